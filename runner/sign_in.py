"""Signing in: once for each browser, and again when the session ends."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext, suppress

from ..browser.dom import DomSurface
from ..browser.entry import LoginRefused
from ..browser.landing import LandingPage
from ..browser.surface import Surface
from ..core.errors import BrowserGone, Rejected, StepFailed
from ..core.steps import Fill, Step, Target, WaitFor, bound
from ..core.templates import Values, literal
from ..tasks.steps import Steps
from .doorkeeper import Doorkeeper
from .failures import Failures
from .lockout import SignInFailed


class SignInSteps:
    """The sign-in as the workflow has it. `RepairingSignIn` may put other steps in their place."""

    async def carry_out(self, sign_in: Callable[[], Awaitable[None]]) -> None:
        await sign_in()

    async def resolve(self, step: Step, values: Values) -> Step:
        return step

    async def was_held_back(self) -> bool:
        """After the step that sends the form: whether it is certain that nothing has left."""
        return False


class Session:
    """One browser context, and whether it is signed in."""

    def __init__(self, surface: Surface, steps: Steps, doorkeeper: Doorkeeper) -> None:
        self.surface = surface
        self.steps = steps
        self.doorkeeper = doorkeeper
        self.workflow = doorkeeper.workflow
        self.app = doorkeeper.secrets.app
        self.failures = Failures(self.workflow, surface, doorkeeper.secrets.known_values)
        # A session that a person opened is trusted until a page shows otherwise.
        self.signed_in = self.app.storage_state is not None or not self.workflow.sign_in
        self._has_been_in = self.signed_in
        self._browser_logs_in = bool(self.app.http_auth or (self.app.proxy and self.app.proxy.auth))
        """The browser has a password of its own to give, and has not tried it yet."""
        first = next((step for step in self.workflow.steps if not step.lookup), None)
        needs_a_start = first and not first.open
        self._landing = (
            LandingPage(surface) if needs_a_start and isinstance(surface, DomSurface) else None
        )
        self._app_url_leads_in: bool | None = None
        """Whether a row can begin at `app.url`. Some applications only show their sign-in there."""
        self._expects_codes = self._has_opened_the_form = False
        self.sign_in_steps = SignInSteps()

    async def ensure(self, values: Values) -> bool:
        """Sign in if that is due. True if the screen is then at the application's start."""
        marker = self.workflow.signed_in
        if self._browser_logs_in:
            await self._try_the_browsers_login(values)
        if not self._expects_codes:  # a step of the row may ask for one, too
            await self.doorkeeper.expect_codes()
            self._expects_codes = True
        await self.write_back()
        if self.signed_in and await self._return_to_the_landing_page(values):
            return True
        if self.signed_in or not (self.workflow.sign_in or marker):
            return False
        if self.workflow.sign_in:
            is_open = await self._get_ready_while_waiting(values)
            async with self.doorkeeper.turn(is_the_first_time=not self._has_been_in) as together:
                # If the session before us has failed, our form may date from an outage.
                self._has_opened_the_form = is_open and together
                await self.doorkeeper.admit()
                await self.doorkeeper.expect_codes()
                await self.sign_in_steps.carry_out(lambda: self._sign_in_and_land(values))
        elif marker:
            await self._require_saved_session(marker, values)
        self.signed_in = self._has_been_in = True
        return True

    async def _get_ready_while_waiting(self, values: Values) -> bool:
        """Starting the browser needs no turn, nor does opening the form. True if that is open.

        It is not opened if that alone might sign us in, or if it could run out during a code.
        """
        if not (self.doorkeeper.one_at_a_time.locked() and isinstance(self.surface, DomSurface)):
            return False
        await self.surface.rest()
        first = self.workflow.sign_in[0]
        may_lead_in = self._has_been_in or self._landing or not self.doorkeeper.secret_fields
        if first.open and not (may_lead_in or self.doorkeeper.has_codes):
            with suppress(StepFailed), self.surface.signing_in():
                await self.steps.run(first, values, "Sign in")
                return True
        return False

    async def write_back(self) -> None:
        """Keep `app.storage_state` as new as the browser's own session."""
        if self.signed_in and isinstance(self.surface, DomSurface):
            await self.doorkeeper.write_back(self.surface)

    async def _open_the_application(self, values: Values) -> None:
        await self.steps.run(Step(open=literal(self.app.url)), values, "Sign in")

    async def _try_the_browsers_login(self, values: Values) -> None:
        """Every row would try a wrong password again, until the account was locked."""
        async with self.doorkeeper.one_at_a_time:
            await self.doorkeeper.admit()
            try:
                with self.surface.signing_in():
                    await self._open_the_application(values)
            except LoginRefused as error:
                if self.app.proxy and self.app.proxy.auth and "app.proxy" not in str(error):
                    error.args = (f"{error}; some proxies say the same of `app.proxy`",)
                raise await self.doorkeeper.turned_away(error, refused=True) from None
        self._browser_logs_in = False

    async def _sign_in_and_land(self, values: Values) -> None:
        landing = None if self._app_url_leads_in else self._landing
        with self.surface.signing_in():
            try:
                async with landing.keeping() if landing else nullcontext():
                    await self._sign_in(values)
            except SignInFailed as error:
                self.doorkeeper.failure = str(error)  # or each session would ask for a code
                raise

    async def _return_to_the_landing_page(self, values: Values) -> bool:
        """True if the screen is then at the application's start."""
        if self._app_url_leads_in or not (self._landing and self._landing.is_kept):
            return False
        if self._app_url_leads_in is None:
            await self._open_the_application(values)
            self._app_url_leads_in = not await self._is_out(values, certainly=False)
        elif await self.has_ended(values, certainly=True):
            return False
        if not self._app_url_leads_in:
            await self._landing.show()
        return True

    async def _require_saved_session(self, marker: Target, values: Values) -> None:
        await self._open_the_application(values)
        if not await self._shows(marker, values) and not await self.surface.is_down():
            raise SignInFailed(
                "The session has ended, and the workflow has no `sign_in`. Sign in by hand and "
                "save `app.storage_state` again."
            )

    async def _sign_in(self, values: Values) -> None:
        sent = has_code = False
        field: Fill | None = None
        marker = self.workflow.signed_in
        steps = self.workflow.sign_in[1:] if self._has_opened_the_form else self.workflow.sign_in
        self._has_opened_the_form = False
        try:
            for written in steps:
                step = await self.sign_in_steps.resolve(written, values)
                if field and not sent and step.kind in ("click", "press"):
                    sent = await self._will_act(step, values)
                # Nobody is asked for a code unless the application has taken the password.
                if step.fill and self.doorkeeper.secrets.is_sent(step.fill.secret):
                    has_code |= await self._will_act(step, values)
                await self.steps.run(step, values, "Sign in")
                if sent and await self.sign_in_steps.was_held_back():
                    raise StepFailed("a repair of the sign-in has not sent the usual request")
                # The cookie may have outlived a crashed page, or the sign-on may remember us.
                if step.open and self._has_been_in and marker and await self._shows(marker, values):
                    return
                field = step.fill if step.fill and step.fill.is_secret else field
            await self._arrive(field, values.on_screen)
        except StepFailed as error:
            if sent and not await self.sign_in_steps.was_held_back():
                # Unless an outage explains it, the password may have been counted as a wrong one.
                outage = isinstance(error, BrowserGone) or await self.surface.is_down()
                refused = (isinstance(error, Rejected) or not outage) and not has_code
                raise await self.doorkeeper.turned_away(error, refused=refused) from None
            # With no marker, only the missing form tells that the session is still alive.
            if marker or field or not self._has_been_in or isinstance(error, BrowserGone):
                raise

    async def _will_act(self, step: Step, values: Values) -> bool:
        """A button that is misspelt in the workflow sends no password."""
        if not await self.steps.applies(step, values):
            return False
        if step.target and not await self._shows(step.target, values, wait=self.app.timeout):
            raise StepFailed(f"{step.describe()}: the target is not on the page")
        return True

    async def _arrive(self, field: Fill | None, values: Mapping[str, str]) -> None:
        if marker := self.workflow.signed_in:
            if not await self.surface.visible(bound(marker, values), wait=self.app.timeout):
                raise StepFailed(f"{marker.describe()} did not appear")
        elif field is not None:
            place = {name: getattr(field, name) for name in field.model_fields_set}
            place = {name: value for name, value in place.items() if name in Target.model_fields}
            await self.surface.perform(bound(Step(wait_for=WaitFor(**place, gone=True)), values))

    async def _shows(self, target: Target, values: Values, wait: float = 0) -> bool:
        return await self.surface.visible(bound(target, values.on_screen), wait=wait)

    async def _shows_secret_field(self, values: Values) -> bool:
        with suppress(StepFailed):
            for field in self.doorkeeper.secret_fields:
                if await self._shows(field, values):
                    return True
        return False

    async def has_ended(self, values: Values, *, certainly: bool = False) -> bool:
        """`certainly` asks for the sign-in page itself, since some pages show neither sign."""
        ended = await self._is_out(values, certainly=certainly)
        # Our copy of the landing page looks signed in whether or not we are. So after a failure,
        # which is when this is asked without `certainly`, we sign in anew.
        in_doubt = self._app_url_leads_in is False and not certainly
        self.signed_in = self.signed_in and not (ended or in_doubt)
        return ended

    async def _is_out(self, values: Values, *, certainly: bool) -> bool:
        marker = self.workflow.signed_in
        try:
            if marker and await self._shows(marker, values):
                return False
        except StepFailed:
            return False
        return bool(marker and not certainly) or await self._shows_secret_field(values)
