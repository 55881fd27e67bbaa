import json

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from prefect_readback.core.baseline import Baseline
from prefect_readback.core.compare import tidy
from prefect_readback.core.judge import judge
from prefect_readback.core.templates import Values
from support.judging import baseline_of, expecting, note, snapshot, verdict

seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)

# Few values, so that equal records are the rule and not a rarity.
texts = st.sampled_from(["Cough", "Rash", "cough", "Cough.", "1", "01", "é"]) | st.text(min_size=1)
filled = texts.filter(lambda text: bool(tidy(text)))
patients = st.sampled_from(["P1", "P2", "P10"])


@st.composite
def correct_saves(draw):
    """A check, the records before, and the records after a save that went right."""
    text, with_ids = draw(filled), draw(st.booleans())
    kind = draw(st.sampled_from(["creates", "updates", "deletes"]))
    old = draw(st.lists(st.tuples(patients, filled), max_size=5))
    before = [note(at if with_ids else None, *row) for at, row in enumerate(old)]
    before.append(note(50 if with_ids else None, "P9", "Anchor" + text))
    values, new = Values({"mrn": "P1", "note": text}), note(99 if with_ids else None, note=text)
    if kind == "creates":
        return expecting(values), before, [*before, new]
    others = [record for record in before if record["patient"] != "P1"]
    target = {**new, "note": f"Not {text}"}
    if kind == "updates":
        return expecting(values, updates={"note": "$note"}), [*others, target], [*others, new]
    return expecting(values, deletes=True), [*others, target], others


@st.composite
def one_change(draw, after):
    """The records with one of the scope dropped, copied, altered or moved, or one added to it."""
    changed, scope = list(after), [at for at, row in enumerate(after) if row["patient"] == "P1"]
    fresh = None if after[0]["id"] is None else 100
    how = draw(
        st.sampled_from(["add", "drop", "copy", "alter", "blank", "move"] if scope else ["add"])
    )
    if how == "add":
        return [*changed, note(fresh, note=draw(texts))]
    at, field = draw(st.sampled_from(scope)), draw(st.sampled_from(["type", "note"]))
    record = changed.pop(at)
    if how == "copy":
        changed += [record, {**record, "id": fresh}]
    elif how == "alter":
        text = draw(texts)
        assume(tidy(text) != tidy(record[field]))
        changed.append({**record, field: text})
    elif how == "blank":
        changed.append({name: value for name, value in record.items() if name != field})
    elif how == "move":
        changed.append({**record, "patient": "P2"})
    return changed


@seeded
@given(correct_saves(), st.randoms())
def test_a_correct_save_is_confirmed_in_any_order(save, random):
    check, before, after = save
    random.shuffle(after)
    assert verdict(check, before, after) == "CONFIRMED"


@seeded
@given(correct_saves(), st.data())
def test_no_single_change_within_the_scope_is_confirmed(save, data):
    check, before, after = save
    assert verdict(check, before, data.draw(one_change(after))) != "CONFIRMED"


@seeded
@given(correct_saves())
def test_no_change_at_all_is_absent(save):
    check, before, _ = save
    assert verdict(check, before, before) == "REFUTED absent"


@seeded
@given(correct_saves(), st.booleans())
def test_other_work_outside_the_scope_has_no_effect(save, drop):
    check, before, after = save
    kept = [row for row in after if not (drop and row["patient"] == "P2")]
    text = "Not " * 3 + "".join(row["note"] for row in after)
    assert verdict(check, before, [*kept, note(200, "P7", text)]) == "CONFIRMED"


@seeded
@given(correct_saves(), st.data())
def test_a_stored_or_sealed_baseline_gives_the_same_verdict(save, data):
    check, before, after = save
    reading = snapshot(data.draw(st.just(after) | one_change(after)))
    baseline = baseline_of(check, before)
    fresh = judge(check, baseline, reading)
    for kept in (baseline, baseline.sealed()):
        again = judge(check, Baseline.from_json(json.loads(json.dumps(kept.to_json()))), reading)
        assert (again.verdict, again.reason) == (fresh.verdict, fresh.reason)
