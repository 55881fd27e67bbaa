"""`readback report` and `readback purge`."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..core.errors import Refused
from .ledgers import DEFAULT_LEDGER, LedgerFlags, moment
from .options import Switch
from .terminal import print_json


def report(
    *,
    out: Annotated[Path, Parameter(alias="--html")] = Path("readback-report.html"),
    csv: Path | None = None,
    since: str | None = None,
    values: bool = True,
    screenshots: bool = True,
    where: LedgerFlags = DEFAULT_LEDGER,
) -> int:
    """Write the receipts as one self-contained HTML page, and as CSV.

    Parameters
    ----------
    out
        The page.
    csv
        The CSV file. By default it lies beside the page.
    since
        Only saves changed since then: an age such as 7d, or a date. Open halts are always there.
    values
        Without them, neither file has a record value or a screenshot.
    screenshots
        They take most of the page's size.
    """
    from ..reports.report import Report
    from ..tables.write import check_writable

    start = None if since is None else moment(since, "--since")
    if out.suffix.lower() not in (".html", ".htm"):
        raise Refused("--out names the page, and ends in .html. The CSV file is named by --csv.")
    csv = csv or out.with_suffix(".csv")
    check_writable(csv)
    if csv.exists() and not _is_a_report(csv):
        raise Refused(f"{csv} exists, and is not a report. Give another --csv.")
    with where.opened() as opened:
        made = Report(opened.ledger, start, values, screenshots)
        made.write_html(out)
        made.write_csv(csv)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in made.totals.most_common())
    print(f"Wrote {out} and {csv}: {counts or 'no receipts'}.")
    return 0


def _is_a_report(path: Path) -> bool:
    """`--out monday.html` must not replace the worklist monday.csv."""
    with path.open("rb") as file:
        return path.suffix.lower() != ".csv" or b'"receipt"' in file.read(16) or not file.tell()


def purge(*, older_than: str, where: LedgerFlags = DEFAULT_LEDGER, json: Switch = False) -> int:
    """Drop old values and screenshots from the ledger. The history stays, and reruns stay safe.

    Parameters
    ----------
    older_than
        An age such as 90d, or a date.
    json
        Print one JSON object.
    """
    from ..ledger import purge as purging

    before = moment(older_than, "--older-than")
    if before > time.time():
        raise Refused(
            "--older-than is in the future, which would purge everything. Use 0d for that."
        )
    with where.opened() as opened:
        purged = purging.purge(opened.ledger, before)
    if json:
        print_json(asdict(purged))
        return 0
    print(f"Receipts whose values and screenshots were dropped: {purged.saves}.")
    if purged.still_needed:
        print(
            f"Old receipts that were kept whole: {purged.still_needed}. They are not settled, or "
            "an unsettled save needs them. Clear the open halts, and purge again."
        )
    return 0
