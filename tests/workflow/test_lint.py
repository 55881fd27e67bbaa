import json
import subprocess
import sys

import pytest
from prefect_readback.cli.app import main
from support.files import NOTE, UNCHECKED, WHERE, edited, written

PROTECTED = edited(NOTE, "{note: $note}", "{note: $note, visit: $visit}")
SCREEN = "effects: {kind: onscreen, row_selector: tr, fields: {note: {selector: td}}}\n"


@pytest.fixture
def lint(tmp_path, capsys):
    def lint(workflow, where=WHERE, *flags):
        files = [
            written(tmp_path, "w.yaml", workflow),
            "--deployment",
            written(tmp_path, "d.yaml", where),
        ]
        code = main(["lint", *map(str, [*files, *flags]), "--json"])
        return code, json.loads(capsys.readouterr().out)

    return lint


def test_a_sound_workflow_has_no_finding_and_shows_its_guards(lint):
    code, report = lint(PROTECTED)
    assert (code, report["findings"]) == (0, [])
    (save,) = report["saves"]
    assert save["identity"] == ['element "#banner" shows $mrn, $patient']
    assert save["checks"][0]["strength"] == "record"


@pytest.mark.parametrize(
    ("workflow", "where", "found"),
    [
        (NOTE, WHERE, "no-already"),
        (NOTE + "        already: {type: Triage}\n", WHERE, "already-is-fixed"),
        (edited(PROTECTED, "per: $visit", "per: [$visit, $note]"), WHERE, "once-per-is-all"),
        (
            PROTECTED + "surface: pixels\npixels: {regions: {'#banner': [0, 0, 1, 1]}}\n",
            WHERE,
            "look-alike-ids",
        ),
        (
            edited(PROTECTED, "  - id:", "  - click: {button: Submit order}\n  - id:"),
            WHERE,
            "unmarked-save",
        ),
        (edited(PROTECTED, "once_per: $visit", "once_per: $mrn"), WHERE, "once-per-is-scope"),
        (edited(PROTECTED, "note]", "note, ward]"), WHERE, "unused-input"),
        (PROTECTED, edited(WHERE, "/records", "/records/${mrn}"), "blind-spot"),
        (PROTECTED, SCREEN, "same-screen"),
        (UNCHECKED, WHERE + "profile: demo\n", "no-check"),
        (PROTECTED, WHERE + "profile: regulated\n", "certificate"),
    ],
)
def test_a_warning_exits_0_unless_strict(lint, workflow, where, found):
    code, report = lint(workflow, where)
    assert code == 0 and found in [finding["code"] for finding in report["findings"]]
    assert lint(workflow, where, "--strict")[0] == 2


def test_what_only_looks_like_those_is_not_warned_of(lint):
    text = edited(
        PROTECTED,
        "  - id:",
        "  - click: {button: Apply filter}\n  - click: {link: Record}\n  - id:",
    )
    assert (
        lint(edited(text, "{patient_id: $mrn}", "{patient_id: $mrn, visit: $visit}"))[1]["findings"]
        == []
    )


def test_what_a_run_would_refuse_is_an_error(lint):
    assert lint(UNCHECKED)[0] == 2
    code, report = lint(edited(NOTE, "label", "lable"), WHERE + "profle: demo\n")
    assert code == 2
    assert [(f["code"], f["line"]) for f in report["findings"]] == [
        ("workflow", 8),
        ("deployment", 6),
    ]


def test_rows_are_printed_as_they_were_read(lint, tmp_path):
    rows = written(tmp_path, "rows.csv", "MRN;Visit;Patient\n007;V1;Doe, Jo\n")
    _, report = lint(NOTE, WHERE, "--worklist", rows, "--input", "note=a=b")
    assert report["rows"] == [{"visit": "V1", "mrn": "007", "patient": "Doe, Jo", "note": "a=b"}]
    assert lint(NOTE, WHERE, "--worklist", rows)[0] == 2


@pytest.fixture
def arguments(tmp_path):
    rows = written(tmp_path, "rows.csv", "visit,mrn,patient,note\nV1,M1,Doe,a\n")
    words = ["lint", written(tmp_path, "w.yaml", NOTE), "--worklist", rows]
    return [*words, "--deployment", written(tmp_path, "d.yaml", WHERE)]


def test_lint_imports_nothing_heavy(arguments):
    script = (
        "import sys; from prefect_readback.cli.app import main; assert main(sys.argv[1:]) == 0\n"
        "assert not {'prefect', 'playwright', 'sqlalchemy', 'httpx', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)


def test_lint_as_a_process_puts_off_imports(arguments):
    heavy = {"prefect", "playwright", "sqlalchemy", "httpx", "openpyxl"}
    heavy |= {"asyncio.base_events", "_ssl", "importlib.metadata"}
    script = (
        "import sys; from prefect_readback.cli.app import main; assert main() == 0\n"
        "print(*sys.modules)\n"
        "import asyncio; asyncio.run(asyncio.sleep(0))"  # what was put off is there when it is used
    )
    out = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert not heavy.intersection(out.splitlines()[-1].split())
