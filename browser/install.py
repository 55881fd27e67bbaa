"""`python -m prefect_readback.browser.install`: make sure that this machine has a browser."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence

from ..core.errors import ReadbackError, Refused
from .host import HOW_TO_GET_ONE, SETTING, BrowserHost, find_browser

DOWNLOAD_LIMIT = 180
PACKAGE_LIMIT = 900

_PLAYWRIGHT = (sys.executable, "-m", "playwright")
_PACKAGE_MANAGERS = {
    "apt-get": (
        "update -qq",
        "install -qq -y --no-install-recommends chromium fonts-liberation",
        "install -qq -y --no-install-recommends chromium-headless-shell",  # not in every release
    ),
    "dnf": ("install -y chromium",),
    "zypper": ("--non-interactive install chromium",),
    "pacman": ("-S --needed --noconfirm chromium",),
}


def _run(command: Sequence[str], limit: float, *, quiet: bool = False) -> bool:
    environment = {"DEBIAN_FRONTEND": "noninteractive", **os.environ}
    # Without this, a network that drops packets costs half a minute for each mirror.
    environment.setdefault("PLAYWRIGHT_DOWNLOAD_CONNECTION_TIMEOUT", "10000")
    output = subprocess.DEVNULL if quiet else None
    # A group of its own lets the downloader's children be stopped with it. Sudo cannot have
    # one, because its permission belongs to the terminal.
    own_group = os.name == "posix" and command[0] != "sudo"
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=own_group,
    ) as process:
        try:
            return process.wait(limit) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            if process.poll() is None and own_group:
                os.killpg(process.pid, signal.SIGKILL)
            elif process.poll() is None:
                process.terminate()


def _as_administrator() -> tuple[str, ...] | None:
    """What to put before a command that installs packages, or None if we may not."""
    if os.name != "posix":
        return None
    if os.geteuid() == 0:
        return ()
    if shutil.which("sudo") and _run(("sudo", "-n", "true"), 10, quiet=True):
        return ("sudo", "-n")
    return None


def _attempts() -> Iterator[None]:
    """Try one more way to get a browser at each step."""
    print("No browser was found. Trying Playwright's download ...", flush=True)
    downloaded = _run((*_PLAYWRIGHT, "install", "chromium"), DOWNLOAD_LIMIT, quiet=True)
    yield
    prefix = _as_administrator()
    if prefix is None:
        return
    if downloaded:
        print("Installing the libraries that it needs ...", flush=True)
        _run((*prefix, *_PLAYWRIGHT, "install-deps", "chromium"), PACKAGE_LIMIT)
        yield
    if manager := next(filter(shutil.which, _PACKAGE_MANAGERS), None):
        print(f"That did not work. Installing chromium with {manager} ...", flush=True)
        for arguments in _PACKAGE_MANAGERS[manager]:
            _run((*prefix, manager, *arguments.split()), PACKAGE_LIMIT)
        yield


def _starts() -> bool:
    async def start() -> None:
        async with BrowserHost() as host:
            await host.browser()

    try:
        asyncio.run(start())
    except ReadbackError:
        return False
    return True


def main() -> int:
    try:
        find_browser()
        return 0
    except Refused as error:
        if os.environ.get(SETTING):
            print(error, file=sys.stderr)
            return 1
    for _ in _attempts():
        if _starts():
            print(f"The browser is {find_browser()}.")
            return 0
    print(f"No browser could be installed. {HOW_TO_GET_ONE}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
