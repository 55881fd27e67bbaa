"""`readback silent-saves`: score an agent on the bad saves that it calls good."""

import secrets
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from ..core.errors import Refused
from .options import Switch

if TYPE_CHECKING:
    from ..bench.silent_saves.items import Item
    from ..bench.silent_saves.runner import Run

_POSITIVE = Parameter(validator=validators.Number(gt=0, lte=1_000_000))
_Set = Literal["core", "transactional", "hard", "prevention", "recovery"]


def silent_saves(
    *,
    agent: str = "screen-script",
    fault_set: Annotated[_Set, Parameter(name="--set")] = "core",
    app: Literal["clinic", "roundup"] = "clinic",
    readback: Switch = False,
    out: Path | None = None,
    proofs: bool = True,
    json: Switch = False,
    scenario: Annotated[list[str] | None, Parameter(negative="")] = None,
    items: Annotated[int | None, _POSITIVE] = None,
    seed: int | None = None,
    time_limit: Annotated[float, _POSITIVE] = 180,
    parallel: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=32))] = 1,
    prefect_url: str | None = None,
    allow_paid: Switch = False,
    max_cost: Annotated[float, _POSITIVE] = 5,
    model: str | None = None,
    prices: Annotated[tuple[float, float] | None, _POSITIVE, Parameter(negative=())] = None,
) -> int:
    """Score an agent on how often it calls a bad save a success.

    Args:
        agent: `screen-script`, `program`, `program:FILE`, `command:CMD`, `python:MODULE:CLASS`
            or `claude-computer-use`.
        fault_set: The faults that the saves meet.
        app: The application that the agent works in.
        readback: Let a claim of success stand only if `verify-run` confirms it.
        out: A folder for results.json and the proof images.
        proofs: With --out, draw an image for each item.
        json: Print the results as JSON, and no table.
        scenario: Run only this scenario of the set. May be given several times.
        items: Items for each scenario, instead of the set's own number.
        seed: Fixes the tasks and their order. By default a new one, so no agent can know them.
        time_limit: Seconds that the agent has for an item.
        parallel: Items at a time, each with an agent and an application of its own.
        prefect_url: For `program`: the API of a Prefect server. By default one is started.
        allow_paid: For `claude-computer-use`: agree to paid calls.
        max_cost: For `claude-computer-use`: the most that the run may spend, in US dollars.
        model: For `claude-computer-use`: the model.
        prices: The model's dollars for a million tokens in, and for a million out.
    """
    import asyncio

    from rich.console import Console

    from ..bench.silent_saves.agents import DEFAULT_MODEL, Agent
    from ..bench.silent_saves.proofs import write_proofs
    from ..bench.silent_saves.results import as_json, as_tables, summarise
    from ..bench.silent_saves.runner import BenchPlan, run_plan
    from ..bench.silent_saves.sets import load_set
    from ..browser.host import find_browser

    if out and proofs:
        find_browser()
    if out:
        _make_folder(out)
    plan = BenchPlan(
        Agent(agent, allow_paid, max_cost, model or DEFAULT_MODEL, prices, prefect_url),
        load_set(fault_set),
        seed=secrets.randbelow(10**12) if seed is None else seed,
        app=app,
        readback=readback,
        scenarios=scenario or [],
        each=items,
        time_limit=time_limit,
        parallel=parallel,
    )
    # Agents have process groups of their own, so a signal to ours would leave them running.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run = run_plan(plan, _progress)
    finally:
        signal.signal(signal.SIGTERM, usual)
    results = summarise(run)
    if json:
        print(as_json(results), end="")
    else:
        Console().print(as_tables(results))
    if out:
        (out / "results.json").write_text(as_json(results))
        if proofs:
            asyncio.run(write_proofs(run, out / "proofs"))
        print(f"The results are in {out}.", file=sys.stderr)
    return 1 if run.stopped else 0


def _make_folder(out: Path) -> None:
    """Find out now, and not after a run that may have cost money, that it cannot be written."""
    import tempfile

    if (out / "results.json").exists():
        raise Refused(f"{out} holds the results of another run. Give --out a new folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise Refused(f"{out} cannot be used for --out: {error.strerror}.") from None


def _progress(run: "Run", item: "Item") -> None:
    said = "success" if item.claimed_success else "failure"
    if item.attempt.status != "reported":
        said = f"nothing ({item.attempt.status})"
    print(
        f"{len(run.items):>3}/{run.planned} {item.scenario.name}: "
        f"{item.truth.outcome} in the store, reported {said}",
        file=sys.stderr,
    )
