"""Reading a workflow file."""

from pathlib import Path

from ..core.errors import Refused
from .document import parse_document, read_text
from .model import SCHEMA, Workflow
from .rules import broken_rules
from .validation import validated


def load_workflow(path: Path | str) -> Workflow:
    """A workflow that keeps every rule. Otherwise `Refused`, with all that is wrong."""
    workflow = parse_workflow(read_text(Path(path)), Path(path))
    if problems := broken_rules(workflow):
        raise Refused(problems)
    return workflow


def parse_workflow(text: str, path: Path) -> Workflow:
    """A workflow of the right shape, which may still break a rule."""
    data, origin = parse_document(text, path)
    schema = data.get("schema")
    if schema == SCHEMA:
        return validated(Workflow, data, origin)
    if "binding" in str(schema):
        cause = "this is a binding. Add it to its workflow with `readback bind-record-checks`"
    elif schema is not None:
        cause = f"this version reads workflows with `schema: {SCHEMA}`"
    elif "steps" not in data and data.keys() & {"app", "effects", "sources"}:
        cause = "this is a deployment file. Give it with --deployment, after the workflow"
    else:
        cause = f"a workflow begins with `schema: {SCHEMA}`"
    raise Refused(origin.problem(("schema",), cause))
