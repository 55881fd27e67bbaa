"""`readback verify-run begin|check`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import App, Parameter

from .options import NO_DEPLOYMENT_FLAGS, DeploymentFlags, Repeated, Switch, pairs
from .terminal import plain

if TYPE_CHECKING:
    from ..api.verify_run import VerifyRun

app = App(help="Judge a save that someone or something else makes.")

_NOT_CONFIRMED = 3


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SaveFlags:
    baseline: Path
    """The file that `begin` writes and `check` reads."""
    input: Repeated = ()
    """NAME=VALUE, the same for `begin` and `check`."""
    save: str | None = None
    """The id of the one save to judge. By default, all of the workflow's."""
    json: Switch = False
    """Print one JSON object."""


@app.command
def begin(
    workflow: Path,
    /,
    *,
    flags: SaveFlags,
    where: DeploymentFlags = NO_DEPLOYMENT_FLAGS,
    strict: Switch = False,
) -> int:
    """Read the sources before the save. Exits 0 with a baseline, and 3 with none.

    Args:
        workflow: The workflow file, of which only the checks and lookups are used.
        strict: Also exit 3 if the work is already done, or partly done.
    """
    from ..api.verify_run import NoBaseline

    try:
        left = _run(workflow, flags, where).begin()
    except NoBaseline as error:
        answer = {"action": "halt", "verdict": "INDETERMINATE", "reason": error.reason}
        _say(flags, f"INDETERMINATE ({error.reason}): {error}", **answer, message=str(error))
        return _NOT_CONFIRMED
    message = {
        "go": "Make the save, then run `verify-run check`.",
        "skip": "The record already shows this work. Do not save it again.",
        "halt": left.message,
    }[left.action]
    message = f"The baseline is in {flags.baseline}. {message}"
    _say(flags, message, action=left.action, reason=left.reason, message=message)
    return _NOT_CONFIRMED if strict and left.action != "go" else 0


@app.command
def check(
    workflow: Path, /, *, flags: SaveFlags, where: DeploymentFlags = NO_DEPLOYMENT_FLAGS
) -> int:
    """Judge the save against the baseline. Exits 0 on CONFIRMED, and otherwise 3.

    Args:
        workflow: The workflow file that `begin` was given.
    """
    result = _run(workflow, flags, where).check()
    headline = f"{result.verdict} ({result.reason})" if result.reason else str(result.verdict)
    lines = [f"{headline}: {result.message}", *result.blind_spots]
    lines += [f"  {name} = {text}" for name, text in result.kept.items()]
    more = {"kept": dict(result.kept), "blind_spots": result.blind_spots}
    answer = {"verdict": result.verdict, "reason": result.reason, "message": result.message}
    _say(flags, "\n".join(lines), **answer, **{key: value for key, value in more.items() if value})
    return 0 if result else _NOT_CONFIRMED


def _run(path: Path, flags: SaveFlags, where: DeploymentFlags) -> "VerifyRun":
    from ..api.verify_run import VerifyRun
    from ..runner.from_blocks import secret_block
    from ..workflow.deployment import BlockRef
    from ..workflow.load import load_workflow

    workflow, deployment = load_workflow(path), where.load()
    # Prefect takes seconds to import, so only a source that is kept there brings it in.
    used = {name: s for name, s in deployment.sources.items() if name in workflow.source_names}
    if any(isinstance(source, BlockRef) for source in used.values()):
        import asyncio

        from ..blocks.sources import resolve_sources

        sources = asyncio.run(resolve_sources(deployment.model_copy(update={"sources": used})))
        deployment = deployment.model_copy(update={"sources": sources})
    inputs = pairs(flags.input, "--input")
    return VerifyRun(
        workflow, deployment, inputs, baseline=flags.baseline, save=flags.save, secret=secret_block
    )


def _say(flags: SaveFlags, text: str, **answer: Any) -> None:
    sys.stdout.write((json.dumps(answer) if flags.json else plain(text)) + "\n")
