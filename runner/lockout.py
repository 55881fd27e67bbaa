"""What could lock an account if it were sent twice: a refused password, and a one-time code.

Both are noted in the ledger, which every worker shares, and in a folder on this machine, since a
dry run or a rehearsal has a ledger of its own and signs in to the same account.
"""

import asyncio
import hashlib
import secrets
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..core.errors import ReadbackError
from ..core.long_waits import waiting_for
from ..ledger.database import Ledger, home

_TIME_TO_TYPE = 2.0
"""A code with fewer seconds left could expire on its way, and count as a wrong one."""


class SignInFailed(ReadbackError):
    """No row can run. Trying again could lock the account."""


def _name(kind: str, subject: bytes) -> str:
    return f"{kind}-{hashlib.sha256(subject).hexdigest()[:24]}"


def _local(name: str) -> Path:
    return home() / "sign-in" / name


def _create(path: Path, text: str = "") -> None:
    """Raises FileExistsError if another process was first."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(text)


class Refusal:
    """Whether an application has turned some credentials away. Only a slow hash is kept."""

    def __init__(self, ledger: Ledger, app: str) -> None:
        self._ledger = ledger
        self._name = _name("refused", app.encode())

    def is_of(self, credentials: Sequence[str]) -> bool:
        noted = {self._ledger.mark(self._name)}
        with suppress(OSError):
            noted.add(_local(self._name).read_text())
        return any(mark == _hashed(credentials, mark[:32]) for mark in noted if mark)

    def note(self, credentials: Sequence[str]) -> None:
        mark = _hashed(credentials, secrets.token_hex(16))
        self.forget()
        self._ledger.swap_mark(self._name, mark)
        with suppress(OSError):  # a worker may have no home to write to
            _create(_local(self._name), mark)

    def forget(self) -> None:
        self._ledger.swap_mark(self._name, None)
        with suppress(OSError):
            _local(self._name).unlink()


def _hashed(credentials: Sequence[str], salt: str) -> str:
    joined = "\0".join(credentials).encode(errors="surrogatepass")
    return salt + hashlib.scrypt(joined, salt=salt.encode(), n=2**15, r=8, p=1, maxmem=2**26).hex()


async def unused_code(ledger: Ledger, seed: str, called: str) -> str:
    """A time-based code that nobody has been given, if need be from the next period."""
    from pyotp import parse_uri
    from pyotp.exceptions import InsecureSecretWarning
    from pyotp.totp import TOTP

    seed = seed.strip()
    try:
        # The application chooses the seed, so its user can do nothing about a short one.
        with warnings.catch_warnings(action="ignore", category=InsecureSecretWarning):
            is_uri = seed.startswith("otpauth://")
            codes = parse_uri(seed) if is_uri else TOTP("".join(seed.split()))
        if not isinstance(codes, TOTP):
            raise ValueError
        # By the seed, since several applications may share one sign-on.
        name = _name("code", codes.byte_secret())
    except ValueError:
        raise SignInFailed(f"{called} is not the seed of a time-based code.") from None
    while True:
        now = time.time()
        period, left = int(now // codes.interval), codes.interval - now % codes.interval
        in_time = left > min(_TIME_TO_TYPE, codes.interval / 4)
        if in_time and await asyncio.to_thread(_take, ledger, name, period):
            return codes.generate_otp(period)
        with waiting_for("the next time-based code, since none is used twice"):
            await asyncio.sleep(left)


def _take(ledger: Ledger, name: str, period: int) -> bool:
    last = int(ledger.swap_mark(name, str(period)) or 0)
    if last > period:  # another machine's clock is ahead of ours
        ledger.swap_mark(name, str(last))
    if last >= period:
        return False
    path = _local(f"{name}-{period}")
    with suppress(OSError):
        for earlier in path.parent.glob(f"{name}-*"):
            if earlier.name < path.name:
                earlier.unlink(missing_ok=True)
        try:
            _create(path)
        except FileExistsError:
            return not path.exists()
    return True
