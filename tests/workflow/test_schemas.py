import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from prefect_readback.workflow.schemas import schemas
from ruamel.yaml import YAML
from support.files import NOTE, WHERE, edited

ROOT = Path(__file__).parents[2]
KEPT = {path.name: json.loads(path.read_text()) for path in (ROOT / "docs/schemas").glob("*.json")}


def complaints(kind, text):
    """As an editor has them, which does not read every scalar as text."""
    validator = Draft202012Validator(KEPT[f"{kind}.json"])
    return [error.message for error in validator.iter_errors(YAML(typ="safe").load(text))]


def test_the_published_schemas_are_current():
    assert schemas() == KEPT, "run: python -m prefect_readback.workflow.schemas docs/schemas"


@pytest.mark.parametrize("kind", ["workflow", "deployment"])
def test_every_example_fits_its_schema(kind):
    paths = sorted(ROOT.glob(f"examples/*/{kind}*.yaml"))
    assert paths
    assert {p: found for p in paths if (found := complaints(kind, p.read_text()))} == {}


def test_a_misspelt_key_does_not():
    assert not complaints("workflow", NOTE) and not complaints("deployment", WHERE)
    assert complaints("workflow", edited(NOTE, "label", "lable"))
    assert complaints("deployment", edited(WHERE, "records_path", "record_path"))
