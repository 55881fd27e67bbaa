"""Checking everything that a run needs, without saving anything."""

import os
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

import httpx
from prefect.client.orchestration import get_client

from ..blocks.sources import resolve_deployment, secret_block
from ..core.errors import ReadbackError, Refused, StepFailed
from ..core.profiles import Profile
from ..core.steps import Step
from ..core.templates import Values, literal
from ..ledger import entries, halts
from ..ledger.database import Ledger, NoLedger
from ..review.runs import review_deployments
from ..runner.app_secrets import guard_storage_state
from ..runner.resources import save_context, sessions_for
from ..save.context import SaveContext
from ..tasks.base import safe_text
from ..workflow.admission import admit
from ..workflow.deployment import Deployment
from ..workflow.model import Workflow
from .connection import check_server, has_server
from .source_doctor import Diagnosis, ExaminedRow, SourceDoctor
from .walking import walks


def _failed(check: str, error: Exception, mend: str = "") -> Diagnosis:
    return Diagnosis(check, "failed", safe_text(error), mend)


class Doctor:
    def __init__(
        self,
        deployment: Deployment,
        workflows: Sequence[Workflow],
        sample: Values | None,
        *,
        retry_sign_in: bool = False,
        walk: bool = False,
    ) -> None:
        """`sample` is a row whose records the sources are asked for."""
        self.deployment = deployment
        self.workflows = workflows
        self.sample = ExaminedRow(sample, is_named=True) if sample else ExaminedRow()
        self.retry_sign_in = retry_sign_in
        self.walk = walk

    async def findings(self, *, embedded: bool) -> AsyncIterator[Diagnosis]:
        yield await self._prefect(embedded)
        try:
            self.deployment = await resolve_deployment(self.deployment)
        except ReadbackError as error:
            yield _failed("blocks", error, "Make the block in Prefect. The other checks need it.")
            return
        for workflow in self.workflows:
            yield self._admitted(workflow)
        with ExitStack() as stack:
            finding, ledger = self._ledger(stack)
            yield finding
            if ledger is None:
                scratch = stack.enter_context(tempfile.TemporaryDirectory())
                ledger = stack.enter_context(Ledger.open(f"sqlite:///{scratch}/ledger.db"))
            elif has_server() and not embedded:
                async for finding in self._tied(ledger):
                    yield finding
            app = self.deployment.app
            name = app.name if app else ""
            last = deque(
                (e for e in entries.each(ledger, app=name) if e.inputs and e.dispatched_at), 1
            )
            if not self.sample.is_named and last and (values := last[0].values):
                entry = last[0]
                since = datetime.fromisoformat(entry.past.since) if entry.past.since else None
                self.sample = ExaminedRow(
                    values.plus(entry.kept or {}), False, since, entry.record_ids or ()
                )
            async with save_context(ledger, self.deployment, name) as context:
                yield (browser := await self._browser(context))
                async for finding in self._sign_ins(context, browser.status == "ok"):
                    yield finding
                # After a sign-in that failed, the same password is not tried again.
                for workflow in self.workflows if self.walk else ():
                    if browser.status == "ok" and finding.status != "failed":
                        row = self.sample.values
                        async for walked in walks(context, workflow, self.deployment, row):
                            yield Diagnosis(*walked)
                for source in self.deployment.loaded_sources:
                    for finding in await self._source(context, source):
                        yield finding

    async def _prefect(self, embedded: bool) -> Diagnosis:
        if embedded or not has_server():
            mend = "For reviews in the UI, run `readback serve` or set PREFECT_API_URL."
            return Diagnosis(
                "Prefect", "warning", "No server is set. Halts wait in the ledger.", mend
            )
        try:
            await check_server()
        except ReadbackError as error:
            return _failed("Prefect", error)
        return Diagnosis("Prefect", "ok", "The server answers.")

    async def _tied(self, ledger: Ledger) -> AsyncIterator[Diagnosis]:
        app = self.deployment.app
        found = []
        with suppress(httpx.HTTPError):  # which the check of Prefect has told
            async with get_client() as client:
                found = await review_deployments(client, app.name if app else "")
        if found and all(each.parameters.get("ledger_id") != ledger.id for each in found):
            message = "What is deployed for this application is tied to another ledger."
            yield Diagnosis(
                "deployments", "failed", message, "Restore that ledger, or deploy again."
            )

    def _admitted(self, workflow: Workflow) -> Diagnosis:
        check = f"workflow {workflow.name}"
        try:
            admit(
                workflow, self.deployment, self.deployment.loaded_sources, approve_unverified=True
            )
        except Refused as refusal:
            return _failed(check, refusal)
        return Diagnosis(check, "ok", f"The {self.deployment.profile} profile admits it.")

    def _ledger(self, stack: ExitStack) -> tuple[Diagnosis, Ledger | None]:
        try:
            ledger = stack.enter_context(Ledger.open(self.deployment.ledger_url, create=False))
            with ledger.writing():
                pass
        except NoLedger as error:
            mend = "The first run makes one. If rows were entered before, restore theirs first."
            return Diagnosis(
                "ledger", "warning", f"There is no ledger at {error.place}.", mend
            ), None
        except ReadbackError as error:
            mend = "Check `ledger` in the deployment file, and that its database can be written."
            return _failed("ledger", error, mend), None
        is_file = ledger.engine.dialect.name == "sqlite"
        if is_file and os.name == "posix" and Path(ledger.place).stat().st_mode & 0o077:
            message = "Other users can read it, and it holds record values."
            return Diagnosis("ledger", "warning", message, f"chmod 600 {ledger.place}*"), ledger
        message = f"{ledger.place}; open halts: {len(halts.waiting(ledger))}."
        return Diagnosis("ledger", "ok", message), ledger

    async def _browser(self, context: SaveContext) -> Diagnosis:
        host = context.sources.context.browser
        assert host is not None
        try:
            return Diagnosis("browser", "ok", f"Version {(await host.browser()).version} starts.")
        except Exception as error:
            return _failed("browser", error, "Or name another with `app.browser`.")

    async def _sign_ins(self, context: SaveContext, has_browser: bool) -> AsyncIterator[Diagnosis]:
        if not (has_browser and self.workflows):
            lacking = "a browser" if not has_browser else "a workflow: readback doctor WORKFLOW"
            yield Diagnosis("sign-in", "skipped", f"It needs {lacking}")
            return
        # A wrong password is tried once, however many workflows share it.
        for workflow in {repr(w.sign_in): w for w in self.workflows}.values():
            yield (finding := await self._sign_in(context, workflow))
            if finding.status == "failed":
                return

    async def _sign_in(self, context: SaveContext, workflow: Workflow) -> Diagnosis:
        values = self.sample.values
        try:
            app = self.deployment.require_app()
            await app.require_secrets(workflow.secret_names & app.secrets.keys(), secret_block)
            exposed: list[str] = []
            guard_storage_state(app, self.deployment.profile, exposed.append)
        except Refused as refusal:
            return _failed("sign-in", refusal, "Mend it for the user that runs the workflows.")
        try:
            async with sessions_for(context, workflow, self.deployment, 1) as (session,):
                if self.retry_sign_in:
                    session.doorkeeper.forget_refusal()
                await session.surface.begin_row(fresh=False)
                if not await session.ensure(values):
                    await session.steps.run(Step(open=literal(app.url)), values, "Open")
                    if await session.has_ended(values):
                        raise StepFailed("The saved session has ended.")
        except Exception as error:
            mend = (
                f"Check that {app.url} opens from here, the credentials, and the `sign_in` steps."
            )
            return _failed("sign-in", error, mend)
        if exposed:
            return Diagnosis("sign-in", "warning", exposed[0])
        return Diagnosis("sign-in", "ok", f"{app.name} lets {workflow.name} in.")

    async def _source(self, context: SaveContext, name: str) -> list[Diagnosis]:
        check, source = f"source {name}", self.deployment.loaded_sources[name]
        if source.strength.is_the_screen:
            return [Diagnosis(check, "skipped", "It can be read only right after a save.")]
        try:
            reader = context.sources.reader(name)
            reader.check_credentials()
        except ReadbackError as error:
            return [_failed(check, error, "Set it for the user that runs the workflows.")]
        checks = [c for workflow in self.workflows for c in workflow.checks if c.source == name]
        strict = self.deployment.profile is Profile.REGULATED
        return await SourceDoctor(name, reader, checks, self.sample, strict).examine()
