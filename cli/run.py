"""`readback run`."""

import asyncio
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from ..core import start_up
from ..core.errors import Refused
from .options import NO_DEPLOYMENT_FLAGS, NO_INPUT_FLAGS, DeploymentFlags, InputFlags, Switch
from .terminal import complain, only_json_on_stdout, print_json, quiet_prefect

if TYPE_CHECKING:
    from ..runner.plan import Plan


def run(
    workflow: Path,
    /,
    *,
    where: DeploymentFlags = NO_DEPLOYMENT_FLAGS,
    given: InputFlags = NO_INPUT_FLAGS,
    out: Path | None = None,
    on_halt: Literal["pause", "review", "exit"] | None = None,
    stop_after: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 5,
    sessions: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 1,
    dry_run: Switch = False,
    approve_unverified_writes: Switch = False,
    retry_sign_in: Switch = False,
    new_jobs: Switch = False,
    new_ledger: Switch = False,
    trace: Path | None = None,
    json: Switch = False,
) -> int:
    """Run a workflow for one set of inputs or for a worklist.

    It is always safe to run it again: a save that was sent is only verified.

    Parameters
    ----------
    workflow
        The workflow file.
    out
        Write the worklist with each row's outcome to this CSV or xlsx file.
    on_halt
        Pause in Prefect (the default with a server), start a review run for each halt, or
        leave halts in the ledger (the default without).
    stop_after
        Stop when this many rows in a row halt or fail. 0 never stops.
    sessions
        Work on this many records at once, each in a browser context of its own.
    dry_run
        Do everything up to the first save, and save nothing.
    approve_unverified_writes
        Under the demo profile, allow a save that has no check.
    retry_sign_in
        Try a password again that the application has refused.
    new_jobs
        After an edit that the ledger refuses: the rows really are new jobs.
    new_ledger
        Begin a new ledger where one was lost during a run.
    trace
        Keep a Playwright trace of each row that fails or halts in this folder.
    json
        Print one JSON object, and nothing else, on standard output.
    """
    from ..workflow.load import load_workflow

    loaded, deployment = load_workflow(workflow), where.load()
    jobs, worklist = given.load(loaded)
    if out and worklist is None:
        raise Refused("--out goes with --worklist. For one row, use --json.")
    for warning in worklist.warnings if worklist else ():
        print(f"warning: {warning}", file=sys.stderr)

    quiet_prefect()
    from ..deployments.connection import has_server
    from ..runner.plan import Plan

    if on_halt in ("pause", "review") and not has_server():
        raise Refused(f"--on-halt {on_halt} needs a Prefect server: set PREFECT_API_URL.")
    plan = Plan(
        loaded,
        deployment,
        jobs,
        worklist,
        overrides=where.overrides(),
        on_halt=on_halt or ("pause" if has_server() else "exit"),
        approve_unverified=approve_unverified_writes,
        dry_run=dry_run,
        sessions=sessions,
        stop_after=stop_after,
        retry_sign_in=retry_sign_in,
        new_jobs=new_jobs,
        new_ledger=new_ledger,
        out=out,
        trace=trace,
    )
    return run_in_terminal(plan, json=json, may_exit=start_up.process_is_ours)


def run_in_terminal(plan: "Plan", *, json: bool = False, may_exit: bool = False) -> int:
    """Gives the exit code. With `may_exit`, a lost Prefect server ends the process with it."""
    from ..deployments.connection import connected, has_server
    from ..flows.run import Ending, run_as_flow
    from ..runner.run import is_finished, run_plan
    from .lost_server import leaving_if_prefect_is_lost
    from .progress import Terminal

    stdout = sys.stdout

    def conclude(ending: Ending) -> int:
        if isinstance(ending, Exception):
            return complain(ending)
        terminal.sum_up(ending)
        if json:
            rows = [row.to_json() for row in ending.rows]
            print_json({"rows": rows, "flow_run": ending.flow_run_id}, stdout)
        return ending.exit_code

    def on_end(ending: Ending) -> None:
        terminal.close()
        if may_exit:
            stack.enter_context(leaving_if_prefect_is_lost(lambda: conclude(ending)))

    with only_json_on_stdout(json), ExitStack() as stack:
        # An embedded server takes long to start. So what can be refused without one is refused
        # first, and none is started only to say that every row is done.
        needs_blocks = plan.deployment.names_blocks
        if needs_blocks:
            stack.enter_context(connected())
        plan.listener = terminal = Terminal(len(plan.jobs))
        asyncio.run(plan.admit())
        as_flow = has_server() or not asyncio.run(is_finished(plan))
        if as_flow and not needs_blocks:
            if not has_server():
                print("No Prefect server is set, so an embedded one is starting.", file=sys.stderr)
            stack.enter_context(connected())
        with terminal:
            report = asyncio.run(run_as_flow(plan, on_end) if as_flow else run_plan(plan))
    return conclude(report)
