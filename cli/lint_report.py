"""What `readback lint` prints: the saves, the findings and the rows."""

import json as jsonlib
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import Refused
from ..core.templates import Values
from ..workflow import lint as linting
from ..workflow.describing import describe_check, describe_identity, strength_of
from ..workflow.document import read_text
from ..workflow.inputs import Inputs
from ..workflow.lint import LintFinding, findings_of
from ..workflow.load import parse_workflow
from ..workflow.model import Workflow
from ..workflow.rules import broken_rules
from .options import NO_DEPLOYMENT_FLAGS, NO_INPUT_FLAGS, DeploymentFlags, InputFlags

T = TypeVar("T")


def report(
    workflow: Path, where: DeploymentFlags, given: InputFlags, *, json: bool, strict: bool
) -> int:
    """Prints the report, and gives the exit code."""
    findings: list[LintFinding] = []

    def attempt(code: str, load: Callable[[], T]) -> T | None:
        try:
            return load()
        except Refused as refusal:
            findings.extend(findings_of("error", code, refusal.problems))
            return None

    loaded = attempt("workflow", lambda: parse_workflow(read_text(workflow), workflow))
    broken = broken_rules(loaded) if loaded else []
    findings += findings_of("error", "rule", broken)
    deployment = attempt("deployment", where.load) if where != NO_DEPLOYMENT_FLAGS else None
    saves, rows = [], None
    if loaded:
        findings += linting.lint(loaded, deployment)
        saves = _saves(loaded, deployment.loaded_sources if deployment else {})
    if loaded and not broken and given != NO_INPUT_FLAGS:
        jobs, worklist = attempt("worklist", lambda: given.load(loaded)) or (None, None)
        findings += findings_of("warning", "worklist", worklist.warnings if worklist else ())
        rows = None if jobs is None else [_row(loaded.inputs, job.values) for job in jobs]

    counts = Counter(finding.level for finding in findings)
    if json:
        whole = {"findings": [f.to_json() for f in findings], "saves": saves, "rows": rows or []}
        print(jsonlib.dumps(whole))
    else:
        _print_saves(saves)
    for finding in findings:
        if finding.level == "error":
            sys.stdout.flush()
            print(f"error: {finding.problem}", file=sys.stderr)
        elif not json:
            print(f"{finding.level}: {finding.problem}")
    if not json:
        read = [] if rows is None else [f"{_count(len(rows), 'job')} read"]
        totals = [_count(counts["error"], "error"), _count(counts["warning"], "warning")]
        print(", ".join(read + totals) + ".")
    return 2 if counts["error"] or (strict and counts["warning"]) else 0


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _row(inputs: Inputs, values: Values) -> dict[str, Any]:
    return {
        name: [_row(spec.columns, line) for line in values.groups[name]]
        if spec.columns
        else values.text[name]
        for name, spec in inputs.items()
    }


def _saves(workflow: Workflow, sources: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "id": step.id,
            "identity": [describe_identity(identity) for identity in step.save.identity],
            "checks": [
                {
                    "check": describe_check(check),
                    "source": check.source,
                    "strength": strength_of(check, sources),
                }
                for check in step.save.verify
            ],
        }
        for step in workflow.saves
        if step.save
    ]


def _print_saves(saves: list[dict[str, Any]]) -> None:
    for save in saves:
        print(f"save {save['id']}")
        for identity in save["identity"] or ["none"]:
            print(f"  identity  {identity}")
        for check in save["checks"]:
            strength = check["strength"] or "not known without its source"
            print(f"  check     {check['check']}\n  strength  {strength} ({check['source']})")
        print("" if save["checks"] else "  check     none\n")
