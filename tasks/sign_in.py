"""Signing in: once for each browser, again when the session ends, and never twice with a
password that was refused or with one one-time code."""

import asyncio
import hashlib
import os
import time
from collections.abc import Mapping
from contextlib import suppress

from ..blocks.sources import secret_block
from ..browser.surface import Surface
from ..core.errors import ReadbackError, Refused, StepFailed
from ..core.steps import Fill, Step, Target, WaitFor, bound, walk
from ..core.templates import Values
from ..ledger.database import Ledger
from ..workflow.deployment import App
from ..workflow.model import Workflow
from .steps import Rejected, Steps


class SignInFailed(ReadbackError):
    """No row can run. Trying again could lock the account."""


class Secrets:
    """The values of `app.secrets`, and one-time codes made from them."""

    def __init__(self, app: App, ledger: Ledger) -> None:
        self.app = app
        self.ledger = ledger
        self._values: dict[str, str] = {}

    async def value(self, name: str) -> str:
        if name not in self._values:
            self._values[name] = await secret_of(self.app, name)
        return self._values[name]

    async def filled(self, fill: Fill) -> Fill:
        text = await (self._code(fill.totp) if fill.totp else self.value(fill.secret or ""))
        return fill.model_copy(update={"value": text})

    async def _code(self, name: str) -> str:
        from pyotp import parse_uri
        from pyotp.totp import TOTP

        seed = (await self.value(name)).strip()
        try:
            is_uri = seed.startswith("otpauth://")
            codes = parse_uri(seed) if is_uri else TOTP("".join(seed.split()))
            if not isinstance(codes, TOTP):
                raise ValueError
            codes.at(0)
        except ValueError:
            raise SignInFailed(f"The secret {name} is not the seed of a time-based code.") from None
        # The ledger is what all workers and all runs share, so it keeps the last period used.
        while True:
            now = time.time()
            period = str(int(now // codes.interval))
            if self.ledger.swap_mark(f"code:{self.app.name}:{name}"[:200], period) != period:
                return codes.at(int(now))
            await asyncio.sleep(codes.interval - now % codes.interval)


async def secret_of(app: App, name: str) -> str:
    reference = app.secrets[name]
    if reference.value is not None:
        return reference.value.get_secret_value()
    if reference.block:
        return await secret_block(reference.block)
    if value := os.environ.get(reference.env or ""):
        return value
    raise Refused(f"The environment variable {reference.env} (the secret `{name}`) is not set.")


class Doorkeeper:
    """What all the sessions of a run share about signing in."""

    def __init__(self, workflow: Workflow, secrets: Secrets) -> None:
        self.workflow = workflow
        self.secrets = secrets
        self.one_at_a_time = asyncio.Lock()
        self.failure: str | None = None
        self._mark = f"refused:{secrets.app.name}"[:200]

    def forget_refusal(self) -> None:
        self.secrets.ledger.swap_mark(self._mark, None)

    async def _digest(self) -> str:
        names = sorted(
            {s.fill.secret for s in walk(self.workflow.sign_in) if s.fill and s.fill.secret}
        )
        joined = "\0".join(
            [self.secrets.app.url or "", *[await self.secrets.value(n) for n in names]]
        )
        salt = self.secrets.ledger.id.encode()
        return hashlib.scrypt(joined.encode(), salt=salt, n=2**15, r=8, p=1, maxmem=2**26).hex()

    async def admit(self) -> None:
        refused = self.secrets.ledger.mark(self._mark)
        if self.failure is None and refused and refused == await self._digest():
            self.failure = (
                "The application refused this password before, so it was not tried again. "
                "Change the secret, or run with --retry-sign-in."
            )
        if self.failure:
            raise SignInFailed(self.failure)

    async def turned_away(self, why: str, *, refused: bool) -> SignInFailed:
        self.failure = f"Signing in did not succeed: {why}."
        if refused:
            self.secrets.ledger.swap_mark(self._mark, await self._digest())
            self.failure = (
                "The application refused the sign-in. It will not be tried again until the "
                "secret is changed, or a run is given --retry-sign-in."
            )
        return SignInFailed(self.failure)


class Session:
    """One browser context, and whether it is signed in."""

    def __init__(self, surface: Surface, steps: Steps, doorkeeper: Doorkeeper) -> None:
        self.surface = surface
        self.steps = steps
        self.doorkeeper = doorkeeper
        self.workflow = doorkeeper.workflow
        # A session that a person opened is trusted until a page shows otherwise.
        self.signed_in = doorkeeper.secrets.app.storage_state is not None

    async def ensure(self, values: Values) -> bool:
        """Sign in if that is due. True if it was."""
        if self.signed_in or not self.workflow.sign_in:
            return False
        async with self.doorkeeper.one_at_a_time:
            await self.doorkeeper.admit()
            with self.surface.signing_in():
                await self._sign_in(values)
        self.signed_in = True
        return True

    async def _sign_in(self, values: Values) -> None:
        sent = False
        field: Fill | None = None
        try:
            for step in self.workflow.sign_in:
                sent = sent or (field is not None and step.kind in ("click", "press"))
                await self.steps.run(step, values, "Sign in")
                field = step.fill if step.fill and step.fill.is_secret else field
            await self._arrive(field, values.on_screen)
        except StepFailed as error:
            if not sent:
                raise
            refused = isinstance(error, Rejected) or await self._shows_secret_field(values)
            raise await self.doorkeeper.turned_away(str(error), refused=refused) from None

    async def _arrive(self, field: Fill | None, values: Mapping[str, str]) -> None:
        if self.workflow.signed_in:
            timeout = self.doorkeeper.secrets.app.timeout
            if not await self.surface.visible(bound(self.workflow.signed_in, values), wait=timeout):
                raise StepFailed(f"{self.workflow.signed_in.describe()} did not appear")
        elif field is not None:
            place = {name: getattr(field, name) for name in field.model_fields_set}
            place = {name: value for name, value in place.items() if name in Target.model_fields}
            await self.surface.perform(bound(Step(wait_for=WaitFor(**place, gone=True)), values))

    async def _shows_secret_field(self, values: Values) -> bool:
        fields = [s.fill for s in walk(self.workflow.sign_in) if s.fill and s.fill.is_secret]
        with suppress(StepFailed):
            for field in fields:
                if await self.surface.visible(bound(field, values.on_screen)):
                    return True
        return False

    async def has_ended(self, values: Values, *, certainly: bool = False) -> bool:
        """`certainly` asks for the sign-in page itself, since some pages show neither sign."""
        marker = self.workflow.signed_in
        try:
            if marker and await self.surface.visible(bound(marker, values.on_screen)):
                return False
        except StepFailed:
            return False
        ended = bool(marker and not certainly) or await self._shows_secret_field(values)
        self.signed_in = self.signed_in and not ended
        return ended
