from pathlib import Path

import pytest
from prefect_readback.workflow.load import load_workflow
from support.files import NOTE, UNCHECKED, edited, refusal, written

EXAMPLES = Path(__file__).parents[2] / "examples"
FILL = "{label: Note, value: $note}"
IDENTITY = '{css: "#banner", shows: [$mrn, $patient]}'
CREATES = "creates: {note: $note}"


@pytest.fixture
def load(tmp_path):
    return lambda text: load_workflow(written(tmp_path, "w.yaml", text))


@pytest.mark.parametrize(
    "path", sorted(EXAMPLES.glob("*/workflow.yaml")), ids=lambda p: p.parent.name
)
def test_every_example_loads(path):
    assert load_workflow(path).saves


@pytest.mark.parametrize("word", ["001234", "no", "1e3", "12:30", "2026-01-02", "null", "0x1F"])
def test_scalars_stay_text(load, word):
    workflow = load(edited(NOTE, CREATES, f"creates: {{note: $note, code: {word}}}"))
    assert workflow.checks[0].creates[0]["code"] == word


@pytest.mark.parametrize(
    "same",
    [
        "\ufeff" + NOTE.replace("\n", "\r\n"),
        NOTE.encode("utf-16"),
        f"---\n# A comment\n{NOTE}description: What it is for\n...\n",
        edited(NOTE, "once_per: $visit", "once_per: [visit]"),
        edited(NOTE, "[visit, mrn, patient, note]", "{note: text, visit: {}, mrn: , patient: }"),
        edited(NOTE, FILL, "\n      value: $note\n      label: 'Note'"),
        edited(NOTE, FILL, "{<<: {label: Note, value: x}, value: $note}"),
    ],
)
def test_the_digest_goes_by_meaning(load, same):
    assert load(same).digest == load(NOTE).digest


def test_any_change_of_meaning_changes_the_digest(load):
    changes = [
        ("/patients", "/people"),
        ("patient_id", "pid"),
        ("once_per: $visit", "once_per: $mrn"),
    ]
    assert len({load(NOTE).digest, *(load(edited(NOTE, *c)).digest for c in changes)}) == 4


def test_a_name_does_not_depend_on_how_its_accent_is_stored(load):
    assert load(edited(NOTE, "name: note", "name: note\u0301")).name == "not\u00e9"


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("label: Note", "lable: Note", 8, "unknown key `lable` in `fill`. Did you mean `label`?"),
        ("where:", "wehre:", 15, "Did you mean `where`?"),
        ("once_per", "once-per", 4, "Did you mean `once_per`?"),
        ("value: $note", "value: Re ${note}", 8, "needs quotes"),
        ('"#banner"', "#banner", 13, "begins with # needs quotes"),
        ("open: /patients", "open: #patients", 6, "# begins a comment"),
        (CREATES, "creates: {note: $note, by: Doe, Jo}", 16, "comma needs quotes"),
        ("  - open", "\t- open", 6, "tab"),
        ("name: note", "name: note\nname: other", 3, "given twice; it is also on line 2"),
        ("name: note", "name:\u00a0note", 2, "no-break"),
        ("open: /patients", "open: !env HOME", 6, "tags are not read"),
        ("workflow/v1", "workflow/v2", 1, "readback.workflow/v1"),
        ("{button: Save}", "Save", 11, "must be a map"),
        ("{button: Save}", "{button: Save, link: Save}", 11, "exactly one of"),
        ("  - id: save-note\n    save:", "  - save:", 9, "needs an `id`"),
        ("value: $note", "value: $nots", 8, "Did you mean `$note`?"),
        ("value: $note", 'value: "${note.name}"', 8, "only a file input"),
        ("value: $note", 'value: "$note ${visit"', 8, "an input is written"),
        ("once_per: $visit", "once_per: $vist", 4, "Did you mean `$visit`?"),
        ("once_per: $visit\n", "", 1, "`once_per` is missing"),
        (CREATES, "creates: {type: Triage}", 8, "$note is typed, and no check compares it"),
        (CREATES, "may_change: [note]", 14, "must prove a change"),
        (CREATES, "updates: {patient_id: $mrn}", 16, "must prove a change"),
        (CREATES, 'creates: {note: $note, by: "TODO: who"}', 16, "still a TODO"),
        ("patient_id: $mrn", "patient_id: A01234", 15, "through a run input"),
        ("patient_id: $mrn", "patient_id: $idempotency_key", 15, "through a run input"),
        ("patient_id: $mrn", 'patient_id: $mrn, site: ""', 15, "blank value"),
        ("shows: [$mrn, $patient]", "shows: [Chart]", 13, "must use a run input"),
        (IDENTITY, "{new_record: {text: New}}", 13, "needs `already`"),
        (FILL, "{label: Note, secret: note}", 3, "both an input and a secret"),
        ("{button: Save}", "{image: save.png}", 9, "need `surface: pixels`"),
        ("steps:", "surface: pixels\nsteps:", 10, "not among `pixels.regions`"),
        ("steps:", "outputs: [number]\nsteps:", 5, "no `read` or `keep` gives"),
        ("steps:", "not_compared: {note: ''}\nsteps:", 5, "blank"),
        ("steps:", "sign_in: [{fill: {label: U, value: $mrn}}]\nsteps:", 5, "serves every row"),
        ("- open: /patients", "- {for_each: $note, steps: [{open: /}]}", 6, "has `columns`"),
        ("[visit,", "[{day: {type: date, screen_format: '%m'}}, visit,", 3, "no date format"),
    ],
)
def test_a_slip_is_refused_with_its_line_and_cause(load, old, new, line, words):
    problems = refusal(load, edited(NOTE, old, new)).splitlines()
    assert any(f"w.yaml, line {line}: " in p and words in p for p in problems), problems


def test_a_check_may_not_refer_to_a_secret(load):
    text = edited(NOTE, CREATES, "creates: {note: $note, by: $password}")
    text += "sign_in: [{fill: {label: Password, secret: password}}]\n"
    assert "no check may refer to a secret" in refusal(load, text)


def test_text_read_from_the_screen_cannot_say_whose_record_it_is(load):
    text = edited(NOTE, "  - fill", "  - read: {css: .mrn, as: shown}\n  - fill")
    assert load(edited(text, CREATES, "creates: {note: $note, was: $shown}"))
    assert "run input" in refusal(load, edited(text, "patient_id: $mrn", "patient_id: $shown"))
    assert "run input" in refusal(load, edited(text, "shows: [$mrn, $patient]", "is: $shown"))


def test_a_looked_up_id_counts_as_its_input_but_only_afterwards(load):
    lookup = "  - lookup: {source: people, where: {mrn: $mrn}, keep: {pid: id}}\n"
    text = edited(NOTE, "patient_id: $mrn", "subject: $pid")
    text = edited(text, "  - open", "  - fill: {label: Search, value: $mrn}\n  - open")
    assert load(edited(text, "steps:\n", f"steps:\n{lookup}")).source_names == {"effects", "people"}
    assert "no earlier step gives it" in refusal(load, text + lookup)


def test_what_needs_no_comparison(load):
    assert load(edited(NOTE, CREATES, "creates: {a: b}") + "not_compared: {note: not exported}\n")
    assert load(UNCHECKED).checks == ()


def test_all_problems_come_at_once(load):
    text = edited(edited(NOTE, "label:", "lable:"), "button:", "buton:")
    assert [problem.count("Did you mean") for problem in refusal(load, text).splitlines()] == [1, 1]


def test_files_that_are_no_workflow(load, tmp_path):
    laughs = "a0: &a0 [x, x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)
    )
    assert "parts" in refusal(load, laughs)
    assert "contains itself" in refusal(load, "a: &a [*a]")
    assert "empty" in refusal(load, "# nothing\n")
    assert "--deployment" in refusal(load, "app: {name: x}")
    assert "UTF-8" in refusal(load, "name: Zoë".encode("cp1252"))
    assert "no such file" in refusal(load_workflow, tmp_path / "missing.yaml")
    assert "folder" in refusal(load_workflow, tmp_path)
