"""The Python API, for a Playwright script of one's own inside one's own flow."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Literal, TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Locator
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from ..blocks.application import Ledger
from ..blocks.sources import secret_block
from ..browser.dom import DomSurface, located
from ..browser.surface import Surface
from ..core.checks import DEFAULT_SOURCE
from ..core.compare import as_text, same, tidy
from ..core.decisions import Decision
from ..core.errors import FieldMismatch, Mismatch, ReadbackError, Refused, StepFailed, Stop
from ..core.intents import Intent
from ..core.outcomes import Outcome
from ..core.profiles import Profile
from ..core.states import UNSENT
from ..core.steps import Click, Dialog, Identity, Lookup, Press, Save, Select, Upload
from ..core.templates import Values, literal
from ..ledger import halts
from ..ledger.worker import Order
from ..tasks.base import PlainTasks, PrefectTasks, Tasks
from ..tasks.desk import Desk
from ..tasks.results import SaveResult, result_of
from ..tasks.save import SaveRun, Waits, words_of
from ..verifiers import ReadContext, Source, parse_source
from ..verifiers.reading import look_up
from ..workflow.deployment import App, Compensate, Deployment, Review
from .outfit import desk_for, open_ledger
from .pause import pause_for
from .plan import Listener
from .spelling import Record, Wanted

T = TypeVar("T")
log = logging.getLogger("prefect.readback")


class NotVerified(ReadbackError):
    """The save did not end as done. `result.message` says more, record values included."""

    def __init__(self, result: SaveResult) -> None:
        self.result = result
        halt = f" Halt {result.halt} waits in the ledger." if result.halt else ""
        super().__init__(f"The save {result.id} ended {result.outcome} ({result.reason}).{halt}")


def _tasks() -> Tasks:
    return PrefectTasks() if flow_run.get_id() else PlainTasks()


async def step(name: str, action: Awaitable[T] | Callable[[], Awaitable[T]]) -> T:
    """Run one Playwright action as a Prefect task: `await step("open", page.goto(url))`.

    Playwright's errors quote what was typed, and Prefect would store them. So one becomes a
    `StepFailed` that has the original text in `detail`.
    """

    async def act() -> T:
        return await (action if inspect.isawaitable(action) else action())

    try:
        return await _tasks().run("step", name, act)
    except PlaywrightError as error:
        failure = StepFailed(f"{name}: the browser reported {type(error).__name__}", str(error))
    raise failure  # out here, it has no cause for a traceback to print


def _source(given: Any) -> Source:
    if isinstance(given, Mapping):
        return parse_source(given, Path.cwd())
    source = given.to_source() if hasattr(given, "to_source") else given
    if not isinstance(source, Source):
        raise Refused("`source` is a source block, or the keys of one as in a deployment file.")
    return source


def _texts(record: Record) -> dict[str, str]:
    return {name: as_text(value) for name, value in record.items()}


def _require_names(source: Source, values: Mapping[str, str]) -> None:
    if missing := sorted(source.names() - values.keys()):
        raise Refused(f"The source's query uses ${missing[0]}. Give it in `where` or in `inputs`.")


async def lookup(
    source: Any, *, where: Record, keep: Mapping[str, str], inputs: Record | None = None
) -> dict[str, str]:
    """Fields of the one record that matches. None or several raise `StepFailed`."""
    parsed, values = _source(source), Values(_texts({**where, **(inputs or {})}))
    _require_names(parsed, values.text)
    wanted = {name: literal(text) for name, text in _texts(where).items()}
    asked = Lookup(source="the source", where=wanted, keep=dict(keep))
    reader = parsed.reader(ReadContext(secret=secret_block))
    try:
        return await _tasks().run("lookup", "look up", lambda: look_up(reader, asked, values))
    finally:
        await reader.aclose()


async def verified_save(
    target: Locator,
    *,
    name: str,
    once_per: object,
    identity: Identity | Sequence[Identity],
    verify: Wanted | Sequence[Wanted],
    source: Any = None,
    steps: Callable[[], Awaitable[object]] | None = None,
    filled: Mapping[Locator, object] | None = None,
    inputs: Record | None = None,
    press: str | None = None,
    select: str | None = None,
    upload: Path | str | None = None,
    confirm: Locator | None = None,
    dialog: str | None = None,
    rejected_if: Locator | None = None,
    idempotency_header: str | None = None,
    compensate: Mapping[str, Any] | None = None,
    ledger: Ledger | str | None = None,
    on_halt: Literal["pause", "exit"] | None = None,
    show_values: bool = True,
) -> SaveResult:
    """Click `target` at most once, ever, and return when a second read has proven the save.

    The outcome is VERIFIED, SKIPPED, or COMPLETED_UNVERIFIED if a reviewer has accepted the save
    without proof. Anything else raises `NotVerified`.

    Args:
        name: `application/workflow`, or `application/workflow/save` for one of several saves.
        once_per: What tells this job from all others: a value, several, or a map of them. A
            check that has the same field names and values recognises work that is already done.
        identity: `shows(...)` or `new_record(...)`: whose record must be on screen.
        verify: `creates(...)`, `updates(...)` or `deletes(...)`, or several.
        source: A source block, or the keys of a source as in a deployment file.
        steps: What leads to the save. It is left out when no click is needed, and run anew when
            a reviewer chooses to save again.
        filled: Fields and what they must hold, read again just before the click.
        inputs: Values for the source's query, beside the fields of `where`.
        press: A key to press on `target`, in place of the click. Likewise `select`, an option to
            choose, and `upload`, a file to give it.
        confirm: The button of an "Are you sure?" box in the page.
        dialog: The text of the browser dialog that is expected and accepted.
        rejected_if: Where the application says no.
        idempotency_header: The header that carries the idempotency key.
        compensate: The request that removes a surplus copy, as in a deployment file.
        ledger: A database URL or a ledger block. By default a file under $READBACK_HOME.
        on_halt: `pause` is the default in a flow with a Prefect server.
        show_values: Whether the review dialog shows values and a screenshot.
    """
    parts = name.split("/")
    if len(parts) not in (2, 3) or not all(map(str.strip, parts)):
        raise Refused("`name` is application/workflow, or application/workflow/save.")
    app, workflow, save_id = [*parts, "save"][:3]
    wanted = [verify] if isinstance(verify, Wanted) else list(verify)
    keys = _once_per(once_per)
    given = [item.source or source for item in wanted]
    sources = {_source_name(given, item): _source(item) for item in given}
    checks = [
        item.check(_source_name(given, its), keys) for item, its in zip(wanted, given, strict=True)
    ]
    if upload is not None:
        action = {"upload": located(target, Upload, file=str(Path(upload).absolute()))}
    elif select is not None:
        action = {"select": located(target, Select, value=select)}
    else:
        action = (
            {"press": located(target, Press, key=press)}
            if press
            else {"click": located(target, Click)}
        )
    save = Save.model_validate(
        {**action, "identity": identity, "verify": checks, "confirm": confirm and located(confirm)}
        | {"dialog": dialog and Dialog(accept=dialog)}
    )
    scope = {field: value for item in wanted for field, value in item.where.items()}
    values = Values({**_texts({**scope, **(inputs or {})}), **keys})
    _admit(save, sources, values, keys)

    intent = Intent.of(app, workflow, save_id, keys, values)
    compared = Values(
        {f"value in check {at}": as_text(w.values()) for at, w in enumerate(wanted, 1)}
    )
    origin = {"profile": Profile.STANDARD, "show_values": show_values}
    order = Order(intent, values, intent.fingerprint(compared.text, compared), origin)
    drafts = next((_texts(item.drafts) for item in wanted if item.drafts), {})
    removal = {DEFAULT_SOURCE: Compensate.model_validate(compensate)} if compensate else {}
    deployment = Deployment(
        app=App(idempotency_header=idempotency_header), sources={**sources}, compensate=removal
    )
    can_pause = bool(flow_run.get_id() and get_current_settings().api.url)

    url = ledger.url.get_secret_value() if isinstance(ledger, Ledger) else ledger
    with open_ledger(url, log.warning) as opened:
        clicked = False
        while True:
            async with desk_for(opened, deployment, app) as desk:
                run = SaveRun(
                    desk,
                    order,
                    save_id,
                    checks,
                    once_per=list(keys),
                    drafts={field: literal(text) for field, text in drafts.items()},
                )
                script = _Script(desk, run, save, target, steps, filled or {}, rejected_if)
                result = await script.attempt(form_is_spent=clicked and steps is None)
            clicked = clicked or run.clicked
            if result.outcome.exit_code in (0, 4):
                return result.made_now() if clicked else result
            if not (result.halt and can_pause and on_halt != "exit"):
                raise NotVerified(result)
            halt = await pause_for(
                opened, halts.get(opened, result.halt), Review(show_values=show_values), Listener()
            )
            dropped = halt.decision is Decision.GIVE_UP and (
                halt.entry.state in UNSENT or run.changed
            )
            if halt.is_open or dropped:
                raise NotVerified(result)


def _once_per(given: object) -> dict[str, str]:
    if isinstance(given, Mapping):
        keys = _texts(given)
    else:
        values = given if isinstance(given, list | tuple) else [given]
        keys = {f"once_per_{at:03}": as_text(value) for at, value in enumerate(values)}
    if not keys or not all(map(tidy, keys.values())):
        raise Refused("`once_per` must not be blank: it is what keeps a save from being repeated.")
    return keys


def _source_name(given: Sequence[Any], source: Any) -> str:
    first = next(at for at, other in enumerate(given) if other is source)
    return f"source {first + 1}" if first else DEFAULT_SOURCE


def _admit(
    save: Save, sources: Mapping[str, Source], values: Values, keys: Mapping[str, str]
) -> None:
    """The rules of the standard profile."""
    if not save.identity or not save.verify:
        raise Refused("A save needs an identity check and a record check.")
    for source in sources.values():
        _require_names(source, values.text)
        if source.strength < Profile.STANDARD.weakest_proof:
            raise Refused("A check on the same screen proves nothing. Use another kind of source.")
    try:
        expectations = [check.expect(values, once_per=keys) for check in save.verify]
    except StepFailed as error:
        raise Refused(str(error)) from None
    protected = any(e.already or e.marks is not None for e in expectations)
    if any(check.new_record for check in save.identity) and not protected:
        raise Refused("`new_record` needs a check with `already`, or it could make a second one.")


class _Script:
    def __init__(
        self,
        desk: Desk,
        run: SaveRun,
        save: Save,
        target: Locator,
        steps: Callable[[], Awaitable[object]] | None,
        filled: Mapping[Locator, object],
        rejected_if: Locator | None,
    ) -> None:
        self.desk, self.run, self.save, self.page = desk, run, save, target.page
        self.steps, self.filled = steps, filled
        self.rejected_if = rejected_if and located(rejected_if)

    async def attempt(self, *, form_is_spent: bool) -> SaveResult:
        run, name = self.run, self.run.order.intent.save
        try:
            await run.claim(wait=True)
            words = await self._to_the_save() if run.needs_click and not form_is_spent else None
        except Waits as waits:
            return SaveResult(name, Outcome.NOT_RUN, reason="waiting", message=str(waits))
        finally:
            run.release()
        await run.settle()
        if words is not None:
            return SaveResult(
                name, Outcome.REJECTED, None, "rejected", f"The application said no: {words}"
            )
        assert run.entry is not None
        return result_of(
            self.desk.worker.ledger, run.entry, clicked=run.clicked, changed=run.changed
        )

    async def _to_the_save(self) -> str | None:
        """Gives the application's words if it said no before the click."""
        run, values = self.run, self.run.order.values
        async with AsyncExitStack() as stack:
            surface = None
            try:
                await run.prepare(values, wait=True)
                if not run.needs_click:
                    return None
                if self.steps:
                    await self.steps()
                surface = await DomSurface.attach(self.page)
                stack.push_async_callback(surface.aclose)
                if (
                    self.rejected_if
                    and (words := await words_of(surface, self.rejected_if)) is not None
                ):
                    return words
                await run.save(
                    surface, self.save, values, self.rejected_if, lambda: self._reread(surface)
                )
            except (Stop, Mismatch) as error:
                await run.stop(error, error.reason, surface and await surface.screenshot())
        return None

    async def _reread(self, surface: Surface) -> None:
        for locator, value in self.filled.items():
            held = await surface.text_of(located(locator))
            if not same(as_text(value), held):
                raise FieldMismatch(
                    "a field does not hold what was put into it", as_text(value), [held]
                )
