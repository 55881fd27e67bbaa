"""The files in `certified/` were written by version 0.1. They are never written anew: a later
version that cannot open them has voided its users' certificates."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from prefect_readback.cli.app import main
from prefect_readback.workflow.admission import admit
from prefect_readback.workflow.certificate import current_certificate
from prefect_readback.workflow.deployment import load_deployment
from prefect_readback.workflow.load import load_workflow
from support.files import edited, refusal

CERTIFICATE = Path("triage.certificate.json")
CERTIFY = ["certify", "triage.yaml", "--deployment", "deployment.yaml"]


@pytest.fixture(autouse=True)
def certified(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("certified"), tmp_path / "copy"))


def start():
    workflow, where = (
        load_workflow("triage.yaml"),
        load_deployment("deployment.yaml", profile="regulated"),
    )
    admit(workflow, where, where.sources, approve_unverified=False)
    return current_certificate(workflow, where, where.sources)


def change(name, old, new):
    Path(name).write_text(edited(Path(name).read_text(), old, new))


def test_a_certificate_of_the_first_version_still_holds():
    assert start().id == json.loads(CERTIFICATE.read_text())["id"]


@pytest.mark.parametrize(
    "edit",
    [
        ("triage.yaml", "steps:", "# Looked over.\nsteps:"),
        ("triage.yaml", "{type: Triage, note: $note}", "{note: '$note', type: Triage}"),
        ("deployment.yaml", "127.0.0.1", "localhost"),
        ("deployment.yaml", "CLINIC_READ_TOKEN", "PRODUCTION_TOKEN"),
    ],
)
def test_what_does_not_void_it(edit):
    change(*edit)
    assert start()


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("triage.yaml", "{type: Triage, note", "{note"), "the workflow's checks changed"),
        (("triage.yaml", "shows: [$mrn, $name]", "shows: [$mrn]"), "the workflow changed"),
        (("triage.yaml", "name: triage", "name: other"), "is for the workflow `triage`"),
        (("deployment.yaml", "  wide:", "  # wide:"), "the source `effects` changed"),
        (("deployment.yaml", "  auth:", "  ignore_fields: note\n  auth:"), "the source `effects`"),
        ((CERTIFICATE, '"trials": ', '"trials": 1'), "edited"),
        ((CERTIFICATE, "certificate/v1", "certificate/v9"), "no certificate that this version"),
        ((CERTIFICATE, "{", "["), "no certificate that this version"),
    ],
)
def test_what_voids_it(edit, words):
    change(*edit)
    assert words in refusal(start)


def test_it_can_expire():
    assert main([*CERTIFY, "--days", "1", "--by", "Records office"]) == 0
    issued = start()
    assert issued.issued_by == "Records office"
    issued.model_copy(update={"expires_at": datetime(2020, 1, 1, tzinfo=UTC)}).write(CERTIFICATE)
    assert "expired on 2020-01-01" in refusal(start)


def test_certify_needs_a_qualification_of_the_workflow_as_it_is(capsys):
    CERTIFICATE.unlink()
    change("triage.yaml", "{type: Triage, note", "{note")
    assert main(CERTIFY) == 2 and "qualification is void" in capsys.readouterr().err
    Path("triage.qualification.json").unlink()
    assert main(CERTIFY) == 2 and "no qualification" in capsys.readouterr().err
    assert not CERTIFICATE.exists()
