"""Who may try to sign in, and when, so that a run cannot lock its account."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from ..browser.dom import DomSurface
from ..browser.saved_session import SavedSession
from ..browser.waiting import plain_errors
from ..core.errors import StepFailed
from ..core.steps import walk
from ..workflow.model import Workflow
from .app_secrets import Secrets
from .from_blocks import secret_block
from .lockout import Refusal, SignInFailed

_UNTIL = "until the secret is changed, or a run is given --retry-sign-in"


class Doorkeeper:
    """What all the sessions of a run share about signing in."""

    def __init__(
        self, workflow: Workflow, secrets: Secrets, announce: Callable[[str], None] = print
    ) -> None:
        self.workflow = workflow
        self.secrets = secrets
        self.one_at_a_time = asyncio.Lock()
        self._proofs = 0
        self.failure: str | None = None
        self.secret_fields = [s.fill for s in walk(workflow.sign_in) if s.fill and s.fill.is_secret]
        self._refusal = Refusal(secrets.ledger, secrets.app.name)
        self._announce = announce
        path = secrets.app.storage_state
        self._saved_session = SavedSession(path) if path else None

    @property
    def has_codes(self) -> bool:
        return any(f.totp or self.secrets.is_sent(f.secret) for f in self.secret_fields)

    @asynccontextmanager
    async def turn(self, *, is_the_first_time: bool) -> AsyncIterator[bool]:
        """One session signs in at a time, so that a wrong password is tried once. Those that have
        waited while it was found right go together, unless each needs a code of its own.
        Gives True to them."""
        proofs = self._proofs
        async with AsyncExitStack() as alone:
            await alone.enter_async_context(self.one_at_a_time)
            if together := self._proofs > proofs and not self.has_codes:
                await alone.aclose()
            yield together
            self._proofs += is_the_first_time  # a later one may have got in by its cookie

    async def expect_codes(self) -> None:
        if codes := self.secrets.codes:
            for name in filter(self.secrets.is_sent, self.workflow.secret_names):
                await codes.expect(name)

    async def write_back(self, surface: DomSurface) -> None:
        if not self._saved_session:
            return
        try:
            with suppress(StepFailed):  # the browser has gone, or was never needed
                async with plain_errors(30):
                    await self._saved_session.renew(surface.page.context)
        except OSError as error:
            self._saved_session = None
            self._announce(
                f"The renewed session cannot be written to {self.secrets.app.storage_state} "
                f"({error.strerror}), so the next run may find it ended."
            )

    def forget_refusal(self) -> None:
        self._refusal.forget()

    async def _credentials(self) -> list[str]:
        names = sorted({fill.secret or fill.totp or "" for fill in self.secret_fields})
        # A wrong `signed_in` looks like a refusal, so correcting it earns another try.
        marker = self.workflow.signed_in
        place = [self.secrets.app.url, marker.describe() if marker else ""]
        access = await self.secrets.app.access(secret_block)
        logins = [*(access.http_auth or ()), *(access.proxy_auth or ())]
        typed = [await self.secrets.value(n) for n in names if not self.secrets.is_sent(n)]
        return [*place, *typed, *logins]

    async def admit(self) -> None:
        if self.failure is None and await asyncio.to_thread(
            self._refusal.is_of, await self._credentials()
        ):
            self.failure = f"This sign-in was refused before, so it is not tried again {_UNTIL}."
        if self.failure:
            raise SignInFailed(self.failure)

    async def turned_away(self, error: StepFailed, *, refused: bool) -> SignInFailed:
        self.failure = f"Signing in did not succeed: {error}."
        if refused:
            await asyncio.to_thread(self._refusal.note, await self._credentials())
            self.failure = (
                f"The sign-in was refused ({error}). It will not be tried again {_UNTIL}."
            )
        return SignInFailed(self.failure)
