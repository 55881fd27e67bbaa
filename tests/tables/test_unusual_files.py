"""Small files that stand for much, other flavours of xlsx, and results that lose nothing."""

import json
import os
from datetime import date, datetime, time

import openpyxl
import pytest
from prefect_readback.tables import table, xlsx
from prefect_readback.tables.read import read_records, read_table
from prefect_readback.tables.write import write_table
from prefect_readback.workflow.load import load_workflow
from prefect_readback.worklist.load import load_worklist
from support.files import NOTE, refusal, written
from support.memory import traced_memory
from support.workbooks import (
    DAY,
    MOMENT,
    PADDED,
    STRICT,
    TIME,
    parts_of,
    raw_workbook,
    text_cell,
    text_row,
    zipped,
)

WANTED = ["loan_no", "holder"]
HEAD = text_row(*WANTED)
COLUMNS = ["visit", "mrn", "patient", "note"]
JOBS = [[f"V{n}", f"A{n}", "Ek", "Seen"] for n in range(500)]
LINES = "".join(",".join(job) + "\n" for job in JOBS)
ROWS = "".join(text_row(*job) for job in JOBS)
WIDE = {
    "trailing commas": ",".join(COLUMNS) + "," * 16_380 + "\n" + LINES,
    "an empty cell at XFD1": raw_workbook(text_row(*COLUMNS, more='<c r="XFD1" s="1"/>') + ROWS),
    "a space at XFD1": raw_workbook(text_row(*COLUMNS, more=text_cell(" ", "XFD1")) + ROWS),
    "an empty cell at the end of each row": raw_workbook(
        (text_row(*COLUMNS) + ROWS).replace("</row>", '<c r="XFD9" s="1"/></row>')
    ),
}


@pytest.fixture
def read(tmp_path):
    return lambda content: read_records(written(tmp_path, "t", content), wanted=WANTED)


@pytest.fixture
def load(tmp_path):
    workflow = load_workflow(written(tmp_path, "w.yaml", NOTE))
    return lambda path: load_worklist(workflow, path)


@pytest.mark.parametrize("name", WIDE)
def test_empty_cells_take_no_memory_and_stay_out_of_the_results(tmp_path, load, name):
    path = written(tmp_path, "wide", WIDE[name])
    with traced_memory() as memory:
        worklist = load(path)
    assert [list(job.values.text.values()) for job in worklist.jobs] == JOBS
    assert memory.peak < len(JOBS) * 16_384  # less than a byte for each cell; a list takes eight
    worklist.write_results(tmp_path / "out.csv", {1: {"outcome": "VERIFIED"}})
    assert list(read_table(tmp_path / "out.csv").header.values()) == [*COLUMNS, "outcome"]


def test_commas_at_the_end_of_every_row_cost_no_more_than_the_file_and_its_text(tmp_path, load):
    jobs = JOBS[:120]
    content = "".join(",".join(cells) + "," * 16_380 + "\n" for cells in [COLUMNS, *jobs])
    path = written(tmp_path, "wide.csv", content)
    with traced_memory() as memory:
        worklist = load(path)
    assert [list(job.values.text.values()) for job in worklist.jobs] == jobs
    assert memory.peak < 3 * len(content)


def test_a_column_with_no_title_keeps_its_values_in_the_results(tmp_path, load):
    worklist = load(written(tmp_path, "t.csv", "visit,mrn,patient,note,,,\nV1,A1,Ek,Seen,,mine,\n"))
    worklist.write_results(tmp_path / "out.csv", {1: {"outcome": "VERIFIED"}})
    assert read_table(tmp_path / "out.csv").rows[0].texts[-2:] == ("mine", "VERIFIED")


def test_commas_after_the_header_do_not_hide_a_shifted_row(read):
    assert "line 3: this row has 3 cells" in refusal(read, "loan_no,holder,,,\n1,Li\n2,Ek, Åsa\n")


def test_a_table_of_nearly_nothing_but_titles_is_refused(read, monkeypatch):
    monkeypatch.setattr(table, "LARGE_GRID", 10_000)
    titles = text_row(*WANTED, *(f"c{n}" for n in range(400)))
    assert "cells are empty" in refusal(read, raw_workbook(titles + text_row("1", "Ek") * 30))
    assert len(read(raw_workbook(titles + text_row(*"12345") * 30))) == 30


def test_json_rows_that_share_no_keys_are_refused(tmp_path):
    content = "\n".join(json.dumps({f"key{n}": n}) for n in range(4_000))
    assert "cells are empty" in refusal(read_table, written(tmp_path, "t.jsonl", content))


def test_a_row_keeps_its_number_up_to_the_last_that_a_sheet_has(tmp_path, read):
    content = raw_workbook(HEAD + text_row("1", "Ek", number=1_048_576))
    assert read_table(written(tmp_path, "t.xlsx", content)).rows[0].line == 1_048_576
    beyond = raw_workbook(HEAD + text_row("1", "Ek", number=1_000_000_000))
    assert "number 1,000,000,000, and the limit" in refusal(read, beyond)
    twice = raw_workbook(HEAD + text_row("1", "Ek", number=2) + text_row("2", "Li", number=2))
    assert "row 2 comes after row 2" in refusal(read, twice)


def test_a_text_counts_for_every_cell_that_shows_it(read, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", 1_000_000)
    shared = HEAD + '<row><c t="s"><v>0</v></c></row>' * 101
    assert "unpacked" in refusal(read, raw_workbook(shared, strings=[f"<t>{'x' * 10_000}</t>"]))
    merged = HEAD + text_row("x" * 10_000, "Ek") + text_row("", "Li") * 101
    assert "unpacked" in refusal(read, raw_workbook(merged, after='<mergeCell ref="A2:A900"/>'))


def test_the_limit_on_merged_cells(read, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_MERGED_CELLS", 100)
    content = raw_workbook(HEAD + text_row("1", "Ek") * 20, after='<mergeCell ref="A2:A21"/>' * 6)
    assert "100 merged cells" in refusal(read, content)


@pytest.mark.parametrize(
    ("before", "inside"),
    [('<!DOCTYPE worksheet [<!ENTITY name "Ek">]>', ""), ("", "<a>" * 200 + "</a>" * 200)],
    ids=["entities", "nesting"],
)
def test_xml_that_no_spreadsheet_writes_is_refused(read, before, inside):
    parts = parts_of(HEAD + text_row("1", "Ek"), after=inside)
    parts["xl/worksheets/sheet1.xml"] = before + parts["xl/worksheets/sheet1.xml"]
    assert "damaged" in refusal(read, zipped(parts))


def test_strict_open_xml(read):
    cells = (
        f'<c s="{PADDED}"><v>1234</v></c><c t="s"><v>0</v></c>'
        f'<c s="{DAY}" t="d"><v>2026-04-03</v></c>'
        f'<c s="{MOMENT}" t="d"><v>2026-04-03T10:29:59.99999979045242400</v></c>'
        f'<c s="{TIME}" t="d"><v>08:14:59.999999999998081</v></c>'
    )
    rows = text_row(*WANTED, "day", "moment", "time") + f"<row>{cells}</row>"
    holder = "<r><t>Åsa </t></r><r><t>Ek</t></r><rPh><t>oh-sa</t></rPh>"
    (record,) = read(raw_workbook(rows, strings=[holder], flavour=STRICT))
    moments = date(2026, 4, 3), datetime(2026, 4, 3, 10, 30), time(8, 15)
    assert list(record.values()) == ["001234", "Åsa Ek", *moments]


def test_dates_of_a_workbook_that_counts_from_1904(read):
    rows = f'{HEAD}<row><c><v>1</v></c><c s="{DAY}"><v>366</v></c></row>'
    assert read(raw_workbook(rows, properties='date1904="1"'))[0]["holder"] == date(1905, 1, 1)


def test_a_shared_text_that_only_looks_like_a_code_stays(read):
    rows = HEAD + '<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'
    content = raw_workbook(rows, strings=["<t>a_x005F_x000D_b</t>", "<t>a_x000D_b</t>"])
    assert read(content) == [{"loan_no": "a_x000D_b", "holder": "a\rb"}]


def test_xlsx_results_hold_every_character(tmp_path):
    texts = ["a_x000D_b", "a\r\nb", "_x000D\r", "_x005F_", "_x0041_", "bell\x07", "x" * 32_767]
    write_table(tmp_path / "t.xlsx", ["text", "n"], [[text, "1"] for text in texts])
    assert [row.cell(0) for row in read_table(tmp_path / "t.xlsx").rows] == texts
    stored = [row[0].value for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active]
    assert stored[1:3] == ["a_x005F_x000D_b", "a_x000D_\nb"]


@pytest.mark.parametrize("note", ["x" * 40_000, "😀" * 20_000], ids=["letters", "emoji"])
def test_a_cell_that_had_to_be_cut_says_so_and_is_never_entered(tmp_path, load, note):
    write_table(tmp_path / "t.xlsx", COLUMNS, [["V1", "A1", "Ek", note]])
    stored = openpyxl.load_workbook(tmp_path / "t.xlsx").active["D2"].value
    assert stored.startswith(note[:16_000]) and "[cut to fit" in stored
    assert len(stored.encode("utf-16-le")) <= 2 * 32_767
    assert "was cut when" in refusal(load, tmp_path / "t.xlsx")


@pytest.mark.parametrize("mark", ["\ufeff", ""], ids=["mark", "no mark"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_form_of_unicode(tmp_path, encoding, mark):
    path = written(tmp_path, "t.csv", f"{mark}loan_no,holder\n1,Åsa 😀\n\x1a".encode(encoding))
    for named in (None, "windows-1252" if mark else encoding):
        assert read_records(path, encoding=named) == [{"loan_no": "1", "holder": "Åsa 😀"}]


def test_results_get_the_permissions_of_their_folder_or_of_the_file_they_replace(tmp_path):
    def rows():
        # On Windows a file inherits from the folder in which it is made, and keeps that when moved.
        assert [file.is_file() for file in tmp_path.glob(".readback*")] == [True]
        yield ["1"]

    usual = written(tmp_path, "usual.csv", "").stat().st_mode
    write_table(path := tmp_path / "t.csv", ["a"], rows())
    assert path.stat().st_mode == usual
    group = 4242 if os.geteuid() == 0 else max([os.getgid(), *os.getgroups()])
    os.chown(path, -1, group)
    path.chmod(0o660)
    write_table(path, ["a"], rows())
    assert (path.stat().st_mode & 0o777, path.stat().st_gid) == (0o660, group)
