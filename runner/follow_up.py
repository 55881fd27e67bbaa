"""What a worker does for a save outside its worklist's run: after a review or a crash."""

from pathlib import Path

from ..core import stopping
from ..core.errors import Refused
from ..core.states import State
from ..ledger import entries, follow_ups
from ..ledger.database import Ledger
from ..ledger.entries import Entry
from ..ledger.leases import is_alive
from ..workflow.deployment import Deployment
from . import late_reads
from .decided import carry_out
from .from_blocks import resolve_deployment
from .plan import Listener, RunReport, deployment_for
from .run import run_plan

_LEFT_FOR = 60
"""Seconds for which an approval is left to the run that took it."""


class FollowUp:
    def __init__(self, ledger: Ledger, deployment: Deployment, listener: Listener) -> None:
        self.ledger = ledger
        self.deployment = deployment
        self.listener = listener
        self._deployments: dict[tuple[Path | None, str], Deployment] = {}

    async def deployment_of(self, entry: Entry) -> Deployment:
        """The save's own deployment file where this worker has it, and otherwise the worker's."""
        noted = entry.origin.deployment
        path = Path(noted) if noted and Path(noted).exists() else self.deployment.path
        key = path, repr(entry.origin.overrides)
        if key not in self._deployments:
            self._deployments[key] = await resolve_deployment(deployment_for(entry, path))
        return self._deployments[key]

    async def go_on_with(self, entry: Entry) -> RunReport | None:
        """Gives a report if the row was run, for this save or for those that come after it."""
        plan = await carry_out(self.ledger, entry, await self.deployment_of(entry))
        if plan is None:
            return None
        plan.on_halt, plan.listener = "review", self.listener
        await plan.admit()
        return await run_plan(plan)

    async def read_again(self) -> int:
        """Settle the halts that only need a read, and give their number."""
        app = self.deployment.require_app().name
        return await late_reads.read_again(self.ledger, app, self.deployment_of)

    async def run_rows_that_waited(self) -> tuple[RunReport, list[str]]:
        """In the order in which they came. Also gives the reasons why any could not be run."""
        app, rows, refusals = self.deployment.require_app().name, [], []
        while ended := follow_ups.ended_waits(self.ledger, app):
            try:
                report = await self.go_on_with(entries.get(self.ledger, ended[0]))
                rows += report.rows if report else ()
            except Refused as refusal:
                refusals.append(f"Receipt {ended[0]} cannot be taken up here. {refusal}")
            if stopping.requested.is_set():
                break
            follow_ups.forget_wait(self.ledger, ended[0])
        return RunReport(rows), refusals

    async def pick_up(self) -> int:
        """Finish the saves that dead workers left behind, and give their number."""
        states = State.DISPATCHED, State.CONFIRMED, State.APPROVED
        app, count = self.deployment.require_app().name, 0
        for entry in list(entries.each(self.ledger, states=states, app=app)):
            now = self.ledger.now()
            with self.ledger.reading() as connection:
                if is_alive(connection, entry.holder, now):
                    continue
            approved = entry.state is State.APPROVED
            if approved and entry.holder is None and entry.updated_at > now - _LEFT_FOR:
                continue
            try:
                await self.go_on_with(entry)
                count += 1
            except Refused as refusal:
                self.listener.announce(f"Receipt {entry.id} cannot be taken up here. {refusal}")
        return count
