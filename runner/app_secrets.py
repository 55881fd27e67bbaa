"""What a run signs in with: the secrets of `app`, one-time codes and a saved session."""

import json
import os
from collections.abc import Callable, Iterable

from ..core.errors import Refused
from ..core.profiles import Profile
from ..core.steps import Fill
from ..ledger.database import Ledger
from ..workflow.deployment import App
from .codes import Codes
from .from_blocks import secret_block
from .lockout import unused_code


class Secrets:
    """The values of `app.secrets`, and one-time codes."""

    def __init__(self, app: App, ledger: Ledger, codes: Codes | None = None) -> None:
        self.app = app
        self.ledger = ledger
        self.codes = codes
        self._values: dict[str, str] = {}

    def known_values(self) -> list[str]:
        return list(self._values.values())

    def known(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self._values[name] for name in names if name in self._values}

    def is_sent(self, name: str | None) -> bool:
        """Whether this is a code that the application sends."""
        return name in self.app.secrets and self.app.secrets[name].is_a_code

    async def value(self, name: str) -> str:
        if name not in self._values:
            self._values[name] = await self.app.secret(name, secret_block)
        return self._values[name]

    async def filled(self, fill: Fill) -> Fill:
        if self.codes and fill.secret and self.is_sent(fill.secret):
            return fill.model_copy(update={"value": await self.codes.receive(fill.secret)})
        text = await self.value(fill.totp or fill.secret or "")
        if fill.totp:
            text = await unused_code(self.ledger, text, f"The secret {fill.totp}")
        return fill.model_copy(update={"value": text})


def guard_storage_state(app: App, profile: Profile, warn: Callable[[str], None]) -> None:
    """Whoever can read a saved session is signed in. No message quotes any of it."""
    path = app.storage_state
    if path is None:
        return
    try:
        state = json.loads(path.read_bytes())
    except OSError as error:
        raise Refused(f"{path} (`app.storage_state`) cannot be read: {error.strerror}.") from None
    except ValueError:
        state = None
    if not (isinstance(state, dict) and state.keys() & {"cookies", "origins"}):
        raise Refused(f"{path} (`app.storage_state`) is not a session as Playwright saves it.")
    if os.name == "posix" and path.stat().st_mode & 0o077:
        exposed = (
            f"{path} (`app.storage_state`) is a secret, and other users have access to it. "
            f"Run: chmod 600 {path}"
        )
        if profile is Profile.REGULATED:
            raise Refused(exposed)
        warn(exposed)
