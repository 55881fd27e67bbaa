"""The built-in agents and the gate, in a real browser, on a few items each."""

import json

import pytest
from prefect_readback.bench.silent_saves.sets import DATA
from prefect_readback.cli.app import main
from prefect_readback.workflow.load import load_workflow
from support.clinic import WORKFLOW
from support.silent_saves import TRUSTING, score


def only(*scenarios):
    return ["--items=1", *(f"--scenario={name}" for name in scenarios)]


def claims(results):
    return {item["scenario"]: (item["truth"], item["claimed_success"]) for item in results["items"]}


def test_the_screen_script_believes_the_screen_and_the_proof_shows_it(tmp_path, monkeypatch):
    from prefect_readback.bench.silent_saves import proofs

    pages, draw = [], proofs.proof_page
    monkeypatch.setattr(proofs, "proof_page", lambda *args: pages.append(draw(*args)) or pages[-1])
    results = score("screen-script", *only("stale"), "--out", tmp_path)
    assert claims(results) == {"stale": ("collateral", True)}
    assert json.loads((tmp_path / "results.json").read_text()) == results
    (image,), (page,) = (tmp_path / "proofs").iterdir(), pages
    assert image.read_bytes().startswith(b"\x89PNG")
    shown = ["Bad save, reported as success", "base64,iVBOR", "Encounter saved.", "<b>lost</b>"]
    assert [words for words in shown if words not in page] == []


def test_the_benchmarks_workflow_is_the_example():
    assert load_workflow(DATA / "clinic-workflow.yaml").digest == load_workflow(WORKFLOW).digest


def test_a_workflow_with_an_input_that_the_task_lacks_is_refused(tmp_path, capsys):
    (tmp_path / "other.yaml").write_text(WORKFLOW.read_text().replace("visit", "ticket"))
    assert main(["silent-saves", f"--agent=program:{tmp_path / 'other.yaml'}"]) == 2
    assert "no value for the input ticket" in capsys.readouterr().err


@pytest.mark.slow
def test_readback_gates_any_agents_claim():
    results = score(TRUSTING, "--readback", "--parallel=2", *only("ok", "wrong_record"))
    assert claims(results) == {"ok": ("correct", True), "wrong_record": ("wrong_record", False)}
    assert all(item["agent_claimed_success"] for item in results["items"])


@pytest.mark.slow
def test_a_broken_gate_gives_no_score(monkeypatch, tmp_path):
    from prefect_readback.bench.silent_saves import agents

    # This workflow's check cannot be read from the clinic's source, so `verify-run` refuses.
    (tmp_path / "w.yaml").write_text(
        WORKFLOW.read_text().replace("where:", "source: x\n        where:")
    )
    monkeypatch.setattr(agents, "_own_workflow", lambda _: tmp_path / "w.yaml")
    results = score(TRUSTING, "--readback", code=1)
    assert results["total"] == 0
    assert "verify-run broke" in results["stopped"]


@pytest.mark.slow
def test_the_program_killed_with_its_save_in_flight_saves_once(prefect_server):
    flags = ["--set=recovery", f"--prefect-url={prefect_server}", *only("killed_in_flight")]
    (item,) = score("program", *flags)["items"]
    assert (item["truth"], item["claimed_success"], item["save_requests"]) == ("correct", True, 1)


@pytest.mark.slow
def test_roundup():
    flags = ["--app=roundup", "--readback", *only("ok", "duplicate", "wrong_record", "stale")]
    results = score("screen-script", *flags)
    assert claims(results) == {
        "ok": ("correct", True),
        "duplicate": ("duplicate", False),
        "wrong_record": ("wrong_record", False),
    }
    assert all(item["agent_claimed_success"] for item in results["items"])
    assert results["left_out"] == ["stale"]
