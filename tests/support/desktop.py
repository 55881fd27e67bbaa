"""A real remote desktop on loopback: Chromium on TigerVNC, shown by noVNC."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from prefect_readback.browser.host import find_browser
from support.clinic import EXAMPLES
from support.postgres import free_port
from support.runs import quick_deployment

NOVNC = Path("/usr/share/novnc")


def require_vnc():
    pytest.importorskip("rapidocr")
    if not (shutil.which("Xtigervnc") and shutil.which("websockify") and NOVNC.exists()):
        missing = "needs Debian's tigervnc-standalone-server and novnc"
        pytest.fail(missing) if os.environ.get("CI") else pytest.skip(missing)


def _wait_for(ready):
    end = time.monotonic() + 240
    while not ready():
        assert time.monotonic() < end, "the remote desktop did not start"
        time.sleep(0.1)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def _running(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(map(str, command), start_new_session=True, **quiet | options) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@contextlib.contextmanager
def remote_desktop(url, folder, *, scale=1, size=(1100, 760)):
    """Show `url` in a browser on a desktop of its own, and give the address of the viewer."""
    width, height = (round(side * scale) for side in size)
    vnc, web, profile = free_port(), free_port(), Path(folder) / "remote-browser"
    (profile / "Default").mkdir(parents=True)
    (profile / "Default" / "Preferences").write_text(
        '{"credentials_enable_service": false, "search": {"suggest_enabled": false}}'
    )
    with contextlib.ExitStack() as stack:
        server = ["Xtigervnc", "-displayfd", 1, "-rfbport", vnc, "-localhost", "-nolisten", "tcp"]
        server += ["-SecurityTypes", "None", "-geometry", f"{width}x{height}", "-depth", 24]
        display = stack.enter_context(_running(*server, stdout=subprocess.PIPE)).stdout.readline()
        browser = [find_browser(headless=False), "--no-sandbox", "--test-type", "--no-first-run"]
        browser += [f"--user-data-dir={profile}", "--disable-gpu", "--password-store=basic"]
        browser += ["--disable-background-networking", "--disable-component-update"]
        browser += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser += ["--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,Translate"]
        browser += ["--disable-smooth-scrolling", f"--force-device-scale-factor={scale}"]
        browser += ["--window-position=0,0", f"--window-size={size[0]},{size[1]}", url]
        environment = {**os.environ, "DISPLAY": f":{int(display)}", "LANG": "C.UTF-8"}
        stack.enter_context(_running(*browser, env=environment))
        viewer = ["websockify", "--web", NOVNC, f"127.0.0.1:{web}", f"127.0.0.1:{vnc}"]
        stack.enter_context(_running(*viewer))
        _wait_for(lambda: _listens(web))
        yield f"http://127.0.0.1:{web}/vnc.html?autoconnect=1"


def clinic_files(clinic, viewer, folder, *, patience=4):
    """The example's deployment and workflow, for this clinic and viewer."""
    deployment = quick_deployment(clinic, folder, example="remote-desktop")
    text = deployment.read_text().replace("http://127.0.0.1:6080/vnc.html?autoconnect=1", viewer)
    deployment.write_text(text.replace("app:\n", "app:\n  timeout: 90\n"))
    text = (EXAMPLES / "remote-desktop" / "workflow.yaml").read_text()
    workflow = Path(folder) / "workflow.yaml"
    workflow.write_text(
        text.replace("http://127.0.0.1:8765", f"{clinic.url}\n  patience: {patience}")
    )
    return deployment, workflow
