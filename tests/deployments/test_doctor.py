"""`readback doctor`."""

import json

import pytest
from prefect_readback.cli.app import main
from support.clinic import WORKFLOW
from support.deployed import own_deployment


@pytest.fixture
def doctor(clinic, tmp_path, capsys):
    def examine(*flags, app_lines=""):
        deployment, _ = own_deployment(clinic, tmp_path, app_lines=app_lines)
        deployment.write_text(deployment.read_text().replace("timeout: 90", "timeout: 30"))
        code = main(["doctor", str(WORKFLOW), "--deployment", str(deployment), "--json", *flags])
        checks = json.loads(capsys.readouterr().out)["checks"]
        assert clinic.save_requests == 0
        assert not (tmp_path / "ledger.db").exists()
        return code, {check["check"]: check for check in checks}

    return examine


def test_a_sound_set_up_passes(doctor, prefect_server):
    code, checks = doctor("--input", "mrn=A01234")
    assert code == 0
    assert {name: check["status"] for name, check in checks.items()} == {
        "Prefect": "ok",
        "workflow triage-note": "ok",
        "ledger": "warning",
        "browser": "ok",
        "sign-in": "ok",
        "source effects": "ok",
    }


def test_each_failure_says_how_to_mend_it_and_hides_no_other(doctor, clinic):
    clinic.settings.read_token_valid = False
    code, checks = doctor(app_lines="  browser: ./no-such-browser\n")
    assert code == 1
    assert [checks[name]["status"] for name in ("browser", "sign-in")] == ["failed", "skipped"]
    assert "401" in checks["source effects"]["message"]
    assert all(check["mend"] for check in checks.values() if check["status"] == "failed")


def test_an_empty_answer_is_not_taken_for_a_working_query(doctor, monkeypatch):
    monkeypatch.delenv("CLINIC_PASSWORD")
    code, checks = doctor()
    assert (code, checks["source effects"]["status"]) == (1, "warning")
    assert "CLINIC_PASSWORD" in checks["sign-in"]["message"]
