"""`readback bind-record-checks`."""

import json as jsonlib
from pathlib import Path
from typing import Any

from ..core.errors import Problem, Refused
from ..core.templates import names_in
from ..workflow.binding import bind
from ..workflow.describing import compared_fields, describe_check
from ..workflow.model import Workflow
from ..workflow.rules import compared_inputs, excused_inputs, typed_inputs
from ..workflow.writing import write_text
from .options import Switch


def bind_record_checks(
    workflow: Path,
    /,
    *,
    binding: Path,
    check: Switch = False,
    out: Path | None = None,
    json: Switch = False,
) -> int:
    """Add a binding's checks to a workflow.

    Parameters
    ----------
    workflow
        The workflow file. It is never changed.
    binding
        The binding file, such as the `effect_contract.yaml` of `scaffold-verifier`.
    check
        Print the coverage and write nothing.
    out
        Where to write the workflow with its checks.
    json
        Print the coverage as one JSON object.
    """
    if check == (out is not None):
        raise Refused("give either --check or --out PATH")
    bound = bind(workflow, binding)
    if out and out.exists() and (out.samefile(workflow) or out.samefile(binding)):
        raise Refused(Problem("--out must not replace the workflow or the binding", str(out)))
    if out and not bound.problems:
        write_text(out, bound.text)
    coverage = _coverage(bound.workflow)
    if json:
        print(jsonlib.dumps({**coverage, "problems": list(map(str, bound.problems))}))
    else:
        _print_coverage(coverage)
    if bound.problems:
        raise Refused(bound.problems)
    if not json:
        print(f"All four rules hold. {f'Wrote {out}.' if out else 'Nothing was written.'}")
    return 0


def _coverage(workflow: Workflow) -> dict[str, Any]:
    compared, excused = compared_inputs(workflow), excused_inputs(workflow)
    fields = [pair for check in workflow.checks for pair in compared_fields(check)]

    def status(name: str) -> str:
        if name in compared:
            where = dict.fromkeys(field for field, text in fields if name in names_in(text))
            return f"compared with {', '.join(where)}" if where else "compared through a lookup"
        if name in excused:
            return f"not compared: {workflow.not_compared.get(name, 'see its group')}"
        return "NOT COMPARED, and no reason is given"

    saves = {s.id: list(map(describe_check, s.save.verify)) for s in workflow.saves if s.save}
    return {"saves": saves, "inputs": {name: status(name) for name in typed_inputs(workflow)}}


def _print_coverage(coverage: dict[str, Any]) -> None:
    for name, checks in coverage["saves"].items():
        print(f"save {name}", *(f"  {check}" for check in checks or ["NO CHECK"]), sep="\n")
    width = max(map(len, coverage["inputs"]), default=0)
    lines = [f"  {name:{width}}  {status}" for name, status in coverage["inputs"].items()]
    print("typed inputs", *lines or ["  none"], sep="\n", flush=True)
