"""The flow that `readback run` starts, and the state that a run ends in."""

import asyncio
from collections.abc import Callable
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from ..core.errors import ReadbackError
from ..core.outcomes import Outcome
from ..review.notices import slug
from ..runner.plan import Plan, RunReport
from ..runner.run import run_plan
from ..tasks.base import safe_text

Ending = RunReport | Exception

_STARTS = 3
"""A busy server may turn a flow run away before it has done anything."""


async def run_as_flow(plan: Plan, on_end: Callable[[Ending], object] = lambda _: None) -> RunReport:
    """Run an admitted plan as a flow run of its own, whose parameters are only file names.

    `on_end` is called when all that is left to do is to tell Prefect.
    """
    ended: list[Ending] = []

    @flow(name=slug(plan.workflow.name), persist_result=False, validate_parameters=False)
    async def workflow_flow(workflow: str, worklist: str | None) -> State[Any]:
        try:
            ending = await run_plan(plan)
        except Exception as error:
            ending = error
        ended.append(ending)
        on_end(ending)
        if isinstance(ending, Exception):
            return Failed(message=safe_text(ending))
        return final_state(ending)

    worklist = plan.worklist and str(plan.worklist.path)
    start: Any = workflow_flow  # its overloads do not know that this is awaitable
    end = ""
    for tries_left in reversed(range(_STARTS)):
        try:
            state = await start(str(plan.workflow.path), worklist, return_state=True)
            end = f"ended as {state.name}"
            break
        except Exception as error:  # the ledger, not Prefect, knows how the rows ended
            status = getattr(getattr(error, "response", None), "status_code", None)
            end = f"lost its Prefect server ({status or type(error).__name__})"
            if ended or not tries_left:
                plan.listener.announce(f"The flow run {end}.")
                break
            await asyncio.sleep(1)
    if not ended:
        raise ReadbackError(f"The flow run {end}. Run it again to go on.")
    if isinstance(ended[-1], Exception):
        raise ended[-1]
    return ended[-1]


def final_state(report: RunReport) -> State[Any]:
    """Only a run whose every row is proven is called Verified, and one with a halt is not green."""
    message = report.summary()
    if report.outcome is Outcome.HALTED:
        return Failed(name="NeedsReview", message=message)
    undone = [row for row in report.rows if row.outcome.exit_code == 1 and row.reason != "dry_run"]
    if report.results_unwritten:
        return Failed(message=f"{message}. The results file was not written.")
    if undone and all(row.reason == "waiting" for row in undone):
        return Completed(name="Waiting", message=f"{message}. Rows wait behind an earlier halt.")
    if report.exit_code == 1:
        return Failed(message=message)
    if report.outcome is Outcome.NOT_RUN:
        return Completed(name="DryRun", message=message)
    name = "Verified" if report.exit_code == 0 else "CompletedUnverified"
    return Completed(name=name, message=message)
