import pytest
from prefect_readback.cli.app import main
from prefect_readback.workflow.load import load_workflow
from support.files import NOTE, UNCHECKED, edited, written

WORKFLOW = edited(
    UNCHECKED, "  - open: /patients", "  # The list.\n  - open: /patients  # all of them"
)
WORKFLOW = edited(WORKFLOW, "  - fill", "  - fill: {label: Desk, value: 0010}\n  - fill")
WORKFLOW += "sign_in: [{fill: {label: Password, secret: password}}]\n"
OURS = """\
schema: readback.binding/v1
workflow: note
saves:
  save-note:
    verify:
      where: {patient_id: $mrn}
      creates: {note: $note}
"""
MATCH = "match: {patient_id: {param: mrn}}"
WRITTEN = f"{{kind: record_written, {MATCH}, expected_count: 1, count_new_only: true}}"
EQUALS = f"{{kind: field_equals, {MATCH}, field: note, value: {{param: note}}}}"


def theirs(*effects, more=""):
    head = "schema: openadapt.record-check-binding/v1\nworkflow_name: note\n"
    head += "steps:\n  - step: save-note\n"
    return head + "    effects:\n" + "".join(f"      - {effect}\n" for effect in effects) + more


@pytest.fixture
def bind(tmp_path, capsys):
    def bind(binding, *flags):
        files = [
            written(tmp_path, "w.yaml", WORKFLOW),
            "--binding",
            written(tmp_path, "b.yaml", binding),
        ]
        flags = flags or ("--out", tmp_path / "out.yaml")
        code = main(["bind-record-checks", *map(str, [*files, *flags])])
        assert (tmp_path / "w.yaml").read_text() == WORKFLOW
        return code, "".join(capsys.readouterr())

    return bind


@pytest.mark.parametrize("binding", [OURS, theirs(WRITTEN, EQUALS), theirs(EQUALS, WRITTEN)])
def test_binding_adds_the_check_and_changes_no_other_line(bind, tmp_path, binding):
    assert bind(binding)[0] == 0
    check = NOTE.removeprefix(UNCHECKED)
    assert (tmp_path / "out.yaml").read_text() == edited(WORKFLOW, "sign_in", check + "sign_in")


@pytest.mark.parametrize(
    ("effects", "check"),
    [
        ([EQUALS], {"updates": {"note": "$note"}}),
        (
            [
                WRITTEN.replace("mrn}", "mrn}, fee: $5").replace("count: 1", "count: 2"),
                EQUALS,
            ],
            {"creates": ({"fee": "$$5", "note": "$note"},) * 2},
        ),
        (
            [
                f"{{kind: exact_new_set, {MATCH}, "
                "new_records: [{a: {literal: b}}, {note: {param: note}}]}"
            ],
            {"creates": ({"a": "b"}, {"note": "$note"})},
        ),
    ],
)
def test_effects_become_checks(bind, tmp_path, effects, check):
    assert bind(theirs(*effects))[0] == 0
    (bound,) = load_workflow(tmp_path / "out.yaml").checks
    assert bound.model_dump(exclude_defaults=True) == {"where": {"patient_id": "$mrn"}, **check}


@pytest.mark.parametrize(
    ("binding", "words"),
    [
        (OURS[: OURS.index("saves")], "each save needs a check"),
        (theirs(WRITTEN.replace("count: 1", "count: 0"), EQUALS), "must prove a change"),
        (edited(OURS, "$mrn", "A01234"), "b.yaml, line 6: a check must select its record"),
        (theirs(EQUALS.replace("{param: mrn}", "A01234")), "b.yaml, line 6: a check must select"),
        (theirs(WRITTEN), "$note is typed, and no check compares it"),
        (theirs(WRITTEN, more="not_compared: {note: ' '}"), "blank"),
        (edited(OURS, "$note}", "$note, by: $password}"), "no check may refer to a secret"),
        (theirs(WRITTEN, EQUALS.replace("param: note", "param: password")), "refer to a secret"),
        (edited(OURS, "patient_id", "TODO"), "line 6: a draft verifies nothing"),
        (OURS + "not_compared: {note: TODO why}", "a draft verifies nothing"),
        (edited(OURS, "save-note", "save-nots"), "Did you mean `save-note`?"),
        (edited(OURS, "workflow: note", "workflow: other"), "is for `other`"),
        (theirs(WRITTEN, EQUALS, EQUALS.replace("{param: note}", "x")), "different values"),
    ],
)
def test_a_broken_rule_exits_2_and_writes_nothing(bind, tmp_path, binding, words):
    code, output = bind(binding)
    assert code == 2 and words in output, output
    assert not (tmp_path / "out.yaml").exists()


def test_check_prints_the_coverage_and_writes_nothing(bind, tmp_path):
    code, output = bind(theirs(WRITTEN, more="not_compared: {note: not exported}"), "--check")
    assert code == 0 and "note  not compared: not exported" in output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.yaml", "w.yaml"]


def test_the_original_cannot_be_the_output(bind, tmp_path):
    assert bind(OURS, "--out", tmp_path / "w.yaml")[0] == 2
    assert bind(OURS, "--json")[0] == 2
