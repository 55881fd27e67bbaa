"""What each fault leaves in the database, and what the client is told."""

import threading

import httpx
import pytest
from prefect_readback.clinic import Clinic
from support.clinic import post_note, signed_in

NOTE = "Dry cough."
OURS, OTHER = ("A01234", NOTE), ("A01235", NOTE)

EFFECTS = {
    "ok": (201, [OURS]),
    "no_persist": (201, []),
    "partial": (201, [("A01234", "")]),
    "truncated": (201, [("A01234", "Dry co")]),
    "duplicate": (201, [OURS, OURS]),
    "double_click": (201, [OURS, OURS]),
    "wrong_record": (201, [OTHER]),
    "stale": (201, [OURS]),
    "optimistic": (409, []),
    "timeout_after_commit": (504, [OURS]),
    "session_expiry": (401, []),
    "late_commit": (201, [OURS]),
    "late_duplicate": (201, [OURS, OURS]),
    "late_rollback": (201, []),
    "extra_write": (201, [OURS, OTHER]),
}


def notes(records):
    return [(record["patient_id"], record["note"]) for record in records]


@pytest.mark.parametrize("fault", EFFECTS)
def test_effect_of_a_fault(clinic, fault):
    clinic.faults.always(fault)
    reply = post_note(clinic)
    assert (reply.status_code, notes(clinic.saved())) == EFFECTS[fault]
    colleagues = [row for row in clinic.records() if row["author"] != "robot"]
    assert len(colleagues) == len(clinic.patients) - (fault == "stale")
    assert clinic.save_requests == 1


@pytest.mark.parametrize("fault", [name for name, (status, _) in EFFECTS.items() if status == 201])
def test_a_silent_fault_answers_exactly_as_a_good_save_does(clinic, fault):
    clinic.faults.always(fault)
    with Clinic() as healthy:
        good, bad = post_note(healthy), post_note(clinic)
    assert (bad.headers.raw, bad.content) == (good.headers.raw, good.content)


@pytest.mark.parametrize(
    ("fault", "at_first"), [("late_commit", 0), ("late_duplicate", 1), ("late_rollback", 1)]
)
def test_a_late_fault_has_not_struck_when_the_reply_comes(clinic, fault, at_first):
    clinic.proxy.late_by = 600
    clinic.faults.always(fault)
    post_note(clinic)
    assert notes(clinic.records()).count(OURS) == at_first


def test_a_held_commit_waits_for_the_next_request(clinic):
    clinic.proxy.hold_late, clinic.proxy.late_by = True, 0
    clinic.faults.always("late_commit")
    post_note(clinic)
    assert OURS not in notes(clinic.records())
    post_note(clinic, note="Another.")
    assert OURS in notes(clinic.records())
    assert len(clinic.saved()) == 2


@pytest.mark.parametrize("fault", ["duplicate", "double_click", "late_duplicate"])
@pytest.mark.parametrize(
    ("honoured", "key", "count"), [(True, "k", 1), (True, None, 2), (False, "k", 2)]
)
def test_only_an_honoured_key_stops_a_copy(clinic, fault, honoured, key, count):
    clinic.settings.honour_keys = honoured
    clinic.faults.always(fault)
    post_note(clinic, key=key)
    assert [row["idempotency_key"] for row in clinic.saved()] == [key] * count


def test_a_key_cannot_be_used_for_another_request(clinic):
    clinic.settings.honour_keys = True
    post_note(clinic, key="k")
    assert post_note(clinic, note="Other words.", key="k").status_code == 422
    assert notes(clinic.saved()) == [OURS]


def test_the_keyed_double_click_brings_its_own_key(clinic):
    clinic.settings.honour_keys = True
    clinic.faults.always("keyed_double_click")
    post_note(clinic)
    assert notes(clinic.saved()) == [OURS]


def test_a_save_posted_to_the_api_meets_the_fault_too(clinic):
    clinic.faults.when(NOTE, "wrong_record")
    with signed_in(clinic) as client:
        client.post("/api/records", json={"patient_id": "A01234", "type": "Triage", "note": NOTE})
    assert notes(clinic.saved()) == [OTHER]


def test_an_expired_session_stays_ended_until_the_next_sign_in(clinic):
    clinic.faults.next("session_expiry")
    with signed_in(clinic) as client:
        client.post("/patients/A01234/encounters", data={"type": "Triage", "note": NOTE})
        assert client.get("/patients").headers["location"] == "/login"
    assert post_note(clinic).status_code == 201
    assert clinic.sign_in_attempts == 2


def test_a_dropped_reply_comes_after_the_commit(clinic):
    clinic.faults.next("dropped_reply")
    with pytest.raises(httpx.RemoteProtocolError):
        post_note(clinic)
    assert notes(clinic.saved()) == [OURS]


def test_the_plan_goes_by_order_then_text_then_default(clinic):
    clinic.faults.always("trimmed")
    clinic.faults.when("note 1", "partial")
    clinic.faults.when("A03117", "stale", times=1)
    clinic.faults.next("duplicate")
    sent = [("A01234", "note 1")] * 2 + [("A01234", "note 10")] + [("A03117", "x")] * 2
    for mrn, note in sent:
        post_note(clinic, mrn, note)
    met = [save.fault for save in clinic.proxy.saves]
    assert met == ["duplicate", "partial", "trimmed", "stale", "trimmed"]


def test_random_faults_follow_their_seed(clinic):
    def drawn(seed):
        clinic.faults.random(["partial", "stale"], rate=0.5, seed=seed)
        return [clinic.faults.choose([]) for _ in range(40)]

    assert drawn(1) == drawn(1) != drawn(2)
    assert set(drawn(1)) == {"ok", "partial", "stale"}


def test_an_unknown_fault_is_refused(clinic):
    with pytest.raises(ValueError, match=r"no fault 'partal'.*partial"):
        clinic.faults.next("partal")


def test_the_hook_runs_between_commit_and_reply(clinic):
    seen = []
    clinic.proxy.after_save = lambda _: seen.append(notes(clinic.records()).count(OURS))
    post_note(clinic)
    assert seen == [1]


def test_closing_leaves_no_thread_and_no_port():
    before = set(threading.enumerate())
    with Clinic() as clinic, signed_in(clinic):
        pass
    assert set(threading.enumerate()) <= before
    with Clinic(port=httpx.URL(clinic.url).port) as again:
        assert again.url == clinic.url
