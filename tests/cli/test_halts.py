"""`readback halts` and `readback resolve`, on halts that real runs have left."""

import json

import pytest
from prefect_readback.cli.app import main
from support.once import (
    colleague_writes_during,
    ends,
    halts_in,
    hasty_deployment,
    notes,
    rows_for,
    run,
)


@pytest.fixture
def deployment(clinic, tmp_path):
    return hasty_deployment(clinic, tmp_path)


@pytest.fixture
def halted(clinic, deployment):
    """Runs a row for each fault, and gives the rows by their faults."""

    def run_with(*faults):
        rows = rows_for(clinic, faults)
        for fault, row in rows.items():
            clinic.faults.when(row["note"], fault.split()[0], times=1)
        assert {row.outcome for row in run(deployment, rows.values()).values()} == {"HALTED"}
        return rows

    return run_with


@pytest.fixture
def resolve(deployment, capsys):
    """Decides a row's open halt, and gives the exit code with the outcome or the refusal."""

    def decide(visit, decision, name=None):
        name = name or halts_in(deployment.parent)[visit].id
        flags = ["--decision", decision, "--by", "Ines", "--deployment", str(deployment), "--json"]
        capsys.readouterr()
        code = main(["resolve", str(name), *flags])
        out, decide.said = capsys.readouterr()
        if code == 2:
            return code, decide.said
        (save,) = json.loads(out)["saves"]
        return code, f"{save['outcome']} {save['reason'] or ''}".strip()

    return decide


@pytest.mark.slow
def test_halts_are_listed_and_each_is_cleared_only_by_what_is_true(
    clinic, deployment, halted, resolve, capsys, monkeypatch
):
    colleague_writes_during(clinic, "[ok]", "A colleague's note.")
    rows = halted("partial", "duplicate", "ok", "no_persist", "no_persist too")
    assert main(["halts", "--deployment", str(deployment), "--json"]) == 0
    listed = {h["inputs"]["visit"]: h for h in json.loads(capsys.readouterr().out)["halts"]}
    reasons = ["wrong_values", "duplicate", "unexplained", "absent", "absent"]
    assert [halt["reason"] for halt in listed.values()] == reasons
    assert [v for v, h in listed.items() if "save-again" in h["decisions"]] == list(rows)[3:]
    assert main(["halts", "--deployment", str(deployment)]) == 0
    text = capsys.readouterr().out
    assert all(halt["id"] in text for halt in listed.values()) and "5 halts wait" in text

    code, refusal = resolve("partial", "save-again")
    assert code == 2 and "not safe" in refusal
    assert resolve("partial", "fixed-by-hand") == (3, "HALTED wrong_values")
    (half,) = clinic.saved(rows["partial"]["mrn"])
    clinic.store.update("records", half["id"], note=rows["partial"]["note"])
    clinic.add_record(half["patient_id"], "The chart has moved on.")
    with monkeypatch.context() as shell:
        shell.delenv("CLINIC_READ_TOKEN")
        assert resolve("partial", "fixed-by-hand") == (3, "HALTED interrupted")
        assert "The decision stands" in resolve.said and "CLINIC_READ_TOKEN" in resolve.said

    assert resolve("duplicate", "read-again") == (3, "HALTED duplicate")
    clinic.store.delete("records", clinic.saved(rows["duplicate"]["mrn"])[0]["id"])
    assert resolve("duplicate", "fixed-by-hand") == (0, "VERIFIED")
    assert resolve("ok", "acknowledge") == (0, "VERIFIED")
    assert resolve("no_persist", "accept-unverified") == (0, "COMPLETED_UNVERIFIED absent")
    assert resolve("no_persist too", "give-up") == (0, "HALTED absent")
    code, refusal = resolve(None, "save-again", listed["no_persist too"]["id"])
    assert code == 2 and "already closed, with give-up" in refusal

    outcomes = [row.outcome for row in run(deployment, rows.values()).values()]
    assert outcomes == [*["VERIFIED"] * 3, "COMPLETED_UNVERIFIED", "HALTED"]
    assert halts_in(deployment.parent) == {} and clinic.save_requests == 5


@pytest.mark.slow
def test_save_again_clicks_once_more_and_only_while_it_is_still_absent(
    clinic, halted, resolve, prefect_server
):
    lost, late = halted("no_persist", "no_persist late").values()
    clinic.add_record(late["mrn"], late["note"], type="Triage", author="robot")
    for row in (lost, late):
        assert resolve(row["visit"], "save-again") == (0, "VERIFIED")
        assert notes(clinic, row) == [row["note"]]
    first, _, again = clinic.proxy.saves
    assert again.key == first.key


@pytest.mark.slow
def test_fixed_by_hand_does_not_excuse_what_comes_with_a_second_click(
    clinic, halted, resolve, prefect_server
):
    (row,) = halted("no_persist").values()
    clinic.add_record(row["mrn"], "The chart has moved on.")
    assert resolve("no_persist", "fixed-by-hand") == (3, "HALTED absent")
    colleague_writes_during(clinic, row["note"], "A note that the click made.")
    assert resolve("no_persist", "save-again") == (3, "HALTED unexplained")
    assert clinic.save_requests == 2


@pytest.mark.slow
def test_a_row_that_comes_again_with_other_values_needs_a_person(
    clinic, deployment, resolve, prefect_server
):
    (first,) = rows_for(clinic, ["V"]).values()
    other = first | {"note": "Corrected."}
    run(deployment, [first])
    assert ends(run(deployment, [other])) == {"V": "HALTED changed"}
    assert resolve("V", "give-up") == (0, "VERIFIED")
    assert ends(run(deployment, [other])) == {"V": "HALTED changed"}
    assert notes(clinic, first) == [first["note"]]
    assert resolve("V", "reopen") == (0, "VERIFIED")
    assert ends(run(deployment, [other])) == {"V": "VERIFIED"}
    assert notes(clinic, first) == [first["note"], "Corrected."]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["h0", "--decision", "read-again", "--by", "Ines"], "There is no ledger"),
        (["h0", "--decision", "resend", "--by", "Ines"], "--decision is one of"),
        (["h0", "--decision", "give-up", "--by", " "], "your name"),
        (["--decision", "give-up", "--by", "Ines"], "Name the halts"),
    ],
)
def test_a_wrong_call_exits_2_and_makes_no_ledger(words, complaint, capsys, readback_home):
    assert main(["resolve", *words]) == 2
    assert complaint in capsys.readouterr().err
    assert not readback_home.exists()
