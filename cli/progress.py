"""A run's progress in the terminal: a bar, and a message for each row that needs one."""

import sys
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from ..ledger.halts import Halt
from ..runner.plan import Listener, RunReport
from ..save.results import RowResult
from .terminal import hanging

_SHORT = 20
"""Up to this many rows, those that went well get a line too."""


class Terminal(Listener):
    def __init__(self, total: int) -> None:
        self.total = total
        self._seen: set[int] = set()
        self._console = Console(
            file=sys.stdout, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            disable=total < 2 or not self._console.is_terminal,
        )
        self._rows = self._bar.add_task("rows", total=total)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Take the bar away. Messages are still shown."""
        if not self._bar.disable:
            self._bar.stop()

    def announce(self, text: str) -> None:
        self._console.print(text)

    def row_done(self, result: RowResult) -> None:
        self._seen.add(result.row)
        self._bar.update(self._rows, completed=len(self._seen))
        ordinary = result.outcome.exit_code == 0 or result.reason in ("stopped", "sign_in", "error")
        if self.total <= _SHORT or not ordinary or result.outcome == "FAILED":
            self.announce(hanging(f"Row {result.row} {result.outcome}:", result.message))
        elif self._bar.disable and len(self._seen) % max(100, self.total // 20) == 0:
            self.announce(f"{len(self._seen)} of {self.total} rows")

    def pausing(self, halt: Halt, link: str | None) -> None:
        self.close()
        self.announce(
            f"\nPaused for row {halt.entry.origin.row} (halt {halt.id}). Open\n  {link}\n"
            "and choose Resume in the ⋮ menu. Ctrl-C leaves the halt waiting in the ledger."
        )

    def sum_up(self, report: RunReport) -> None:
        if len(report.rows) != 1:
            earlier = sum(not r.saved_now and r.saved_at is not None for r in report.rows)
            again = (
                f" {earlier} had been sent before and were not entered again." if earlier else ""
            )
            self.announce(f"\n{report.summary()}.{again}")
        stopped = (r for r in report.rows if r.outcome == "NOT_RUN" and r.reason == "stopped")
        if self.total > _SHORT and (row := next(stopped, None)):
            self.announce(row.message)
        if report.halts:
            self.announce("`readback halts` lists what waits for a person.")
