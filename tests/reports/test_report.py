"""`readback report` and `readback purge`, on a ledger that real runs have filled."""

import asyncio
import csv
import re
import sqlite3
from urllib.parse import unquote

import pytest
from prefect_readback.cli.app import main
from prefect_readback.ledger import halts
from prefect_readback.ledger.database import Ledger
from support.deployed import own_deployment, row
from support.runs import run_rows

MARKUP = '=1+1 <script>alert("x")</script>'


def command(*arguments):
    return main(list(map(str, arguments)))


def decide(folder, decision, why="Seen to."):
    with Ledger.open(f"sqlite:///{folder}/ledger.db") as ledger:
        halt = halts.waiting(ledger)[0].id
    signed = "--by", "=Ines", "--why", why, "--ledger", folder / "ledger.db"
    assert command("resolve", halt, "--decision", decision, *signed) == 0


@pytest.mark.slow
def test_an_auditor_is_shown_what_happened_to_every_row(clinic, tmp_path):
    deployment, _ = own_deployment(clinic, tmp_path, "screenshots: all\n")
    clinic.faults.next("ok", "duplicate", "partial")
    rows = [row(clinic, 0, MARKUP), row(clinic, 4, "Twice."), row(clinic, 6, "Cut short.")]
    asyncio.run(run_rows(deployment, rows))
    decide(tmp_path, "accept-unverified", "Removed <b>by phone</b>.")
    out = tmp_path / "audit.html"
    assert command("report", "--deployment", deployment, "--out", out) == 0

    page = out.read_text()
    assert re.findall(r'<details id="receipt-(\d)"( open)?', page) == [
        ("3", " open"),
        ("1", ""),
        ("2", ""),
    ]
    assert len(re.findall(r"<title>\d{4}-\d\d-\d\d: 1 \w+</title></rect>", page)) == 3
    assert page.count('src="data:image/jpeg;base64,') == 3
    assert "<script" not in page
    assert "<b>by phone" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    for said in ("REFUTED duplicate", "looked for A01234", "Verified by a second read", "by =Ines"):
        assert said in page

    with out.with_suffix(".csv").open(encoding="utf-8-sig") as file:
        halted, verified, accepted = csv.DictReader(file)
    ends = [line["outcome"] for line in (halted, verified, accepted)]
    assert ends == ["HALTED", "VERIFIED", "COMPLETED_UNVERIFIED"]
    assert verified["idempotency key"] == clinic.saved("A01234")[0]["idempotency_key"]
    assert verified["sources"] == "effects: rest, record"
    assert len(verified["workflow digest"]) >= 12
    assert accepted["decisions"] == "accept-unverified, by =Ines: Removed <b>by phone</b>."
    assert accepted["decided as"] == "name typed"
    files = out, out.with_suffix(".csv"), tmp_path / "ledger.db"
    assert [file.stat().st_mode & 0o077 for file in files] == [0, 0, 0]

    assert command("report", "--deployment", deployment, "--out", out, "--no-values") == 0
    both = out.read_text() + out.with_suffix(".csv").read_text()
    assert not any(text in both for r in rows for text in (*r.values(), "data:image/"))

    (tmp_path / "monday.csv").write_text("visit,mrn\n")
    assert command("report", "--deployment", deployment, "--out", tmp_path / "monday.html") == 2
    assert (tmp_path / "monday.csv").read_text() == "visit,mrn\n"


@pytest.mark.slow
def test_a_long_report_has_pages_and_a_shorter_one_leaves_none_behind(
    clinic, tmp_path, monkeypatch
):
    deployment, _ = own_deployment(clinic, tmp_path)
    asyncio.run(run_rows(deployment, [row(clinic, at, f"Marker{at}") for at in (0, 4, 6)]))
    out = tmp_path / "audit #1.html"
    with monkeypatch.context() as patched:
        patched.setattr("prefect_readback.reports.report.RECEIPTS_ON_A_PAGE", 1)
        assert command("report", "--deployment", deployment, "--out", out) == 0
    page, found = out, []
    while page:
        text = page.read_text()
        found.append(re.findall(r'<details id="receipt-(\d)"', text))
        assert page.stat().st_mode & 0o077 == 0
        links = re.findall(r'<a href="(.*?)">(.*?)<', text)
        links = {name: page.parent / unquote(link) for link, name in links}
        assert all(target.is_file() for target in links.values())
        page = links.get("Next page")
    assert found == [["1"], ["2"], ["3"]]
    assert re.findall(r">Page (\d)<", out.read_text()) == ["2", "3"]

    assert command("report", "--deployment", deployment, "--out", out, "--no-values") == 0
    assert not (tmp_path / "audit #1-pages").exists()


@pytest.mark.slow
def test_a_purge_drops_values_and_keeps_the_history_and_reruns_safe(clinic, tmp_path):
    deployment, _ = own_deployment(clinic, tmp_path)
    old, halted, later = (row(clinic, at, f"Marker{at}") for at in (0, 4, 6))
    asyncio.run(run_rows(deployment, [old]))
    clinic.faults.next("partial")
    asyncio.run(run_rows(deployment, [halted, later]))
    ledger = sqlite3.connect(tmp_path / "ledger.db", isolation_level=None)
    history = ledger.execute("select * from history").fetchall()

    def purge_leaves(age):
        assert command("purge", "--older-than", age, "--deployment", deployment) == 0
        held = b"".join(file.read_bytes() for file in tmp_path.glob("ledger.db*"))
        return [r["note"] for r in (old, halted, later) if r["note"].encode() in held], held

    assert purge_leaves("1d")[0] == ["Marker0", "Marker4", "Marker6"]
    # The judge needs the later save's check to tell its record from the halted save's.
    assert purge_leaves("0d")[0] == ["Marker4", "Marker6"]
    decide(tmp_path, "give-up")
    notes, held = purge_leaves("0d")
    assert notes == []
    assert not any(t in held for t in (b"JFIF", b"A01234", b"Belford", old["visit"].encode()))

    assert ledger.execute("select * from history").fetchall()[: len(history)] == history
    with pytest.raises(sqlite3.IntegrityError):
        ledger.execute("delete from history")
    again = asyncio.run(run_rows(deployment, [old, halted, later | {"note": "Another."}]))
    assert [r.outcome for r in again.rows] == ["VERIFIED", "HALTED", "HALTED"]
    assert clinic.save_requests == 3
    assert command("report", "--deployment", deployment, "--out", tmp_path / "after.html") == 0
    assert "were purged" in (tmp_path / "after.html").read_text()
