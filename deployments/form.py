"""The form that Prefect's UI shows under Custom run, with a typed field for each input."""

from typing import Any

from prefect.utilities.callables import ParameterSchema, parameter_schema

from ..flows.deployed import run_workflow
from ..workflow.inputs import Inputs, InputSpec
from ..workflow.model import Workflow

_FOR_THE_RUN = {
    "inputs": "Fill these in to enter one row. Prefect keeps what you type here.",
    "worklist": "Or the path of a worklist, on the worker. Leave both empty to take the inbox.",
    "dry_run": "Do everything up to the first save, and save nothing.",
}


def _field(name: str, spec: InputSpec) -> dict[str, Any]:
    field: dict[str, Any] = {"title": name, "type": "string"}
    hints = [spec.description or "", "May be left blank." if spec.optional else ""]
    if spec.columns:
        field |= {"type": "array", "items": _object(spec.columns)}
    elif spec.type == "date":
        field["format"] = "date"
    elif spec.type == "decimal":
        field["type"] = "number"
    elif spec.type == "file":
        hints.append("The path of a file on the worker.")
    hint = " ".join(filter(None, hints))
    return field | ({"description": hint} if hint else {})


def _object(inputs: Inputs) -> dict[str, Any]:
    # None is `required`, since a run may take a worklist instead. The flow checks them.
    fields = enumerate(inputs.items())
    properties = {name: _field(name, spec) | {"position": at} for at, (name, spec) in fields}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def form_of(workflow: Workflow) -> ParameterSchema:
    schema = parameter_schema(run_workflow.fn)
    fields = schema.properties
    fields["inputs"] = _object(workflow.inputs)
    for position, name in enumerate([*_FOR_THE_RUN, *(n for n in fields if n not in _FOR_THE_RUN)]):
        fields[name] |= {
            "title": name.replace("_", " ").capitalize(),
            "description": _FOR_THE_RUN.get(name, "Set when it was deployed."),
            "position": position,
        }
    return schema
