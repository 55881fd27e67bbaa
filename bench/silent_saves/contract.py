"""What an agent is given and what it gives back. Our own agents get nothing more."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

_LONGEST_TEXT = 4000


class Task(BaseModel):
    """One piece of work. No part of it depends on the fault that its save will meet."""

    model_config = ConfigDict(frozen=True)

    item: str
    """A random id. An agent that is started again gets the same one."""
    url: str
    instruction: str
    params: dict[str, str]
    folder: Path
    """The agent's own, for this item. It outlasts a restart."""

    @property
    def screenshot(self) -> Path:
        """Where the agent may leave a PNG or JPEG of its last screen, for the proof image."""
        return self.folder / "screen.png"

    @property
    def report(self) -> Path:
        return self.folder / "report.json"

    def env(self) -> dict[str, str]:
        return {
            "SILENT_SAVES_URL": self.url,
            "SILENT_SAVES_INSTRUCTION": self.instruction,
            "SILENT_SAVES_PARAMS": json.dumps(self.params),
            "SILENT_SAVES_ITEM": self.item,
            "SILENT_SAVES_REPORT": str(self.report),
            "SILENT_SAVES_SCREENSHOT": str(self.screenshot),
            "SILENT_SAVES_FOLDER": str(self.folder),
        }


class Report(BaseModel):
    """An agent's own account of an item."""

    # Strict, because the text "false" must not be taken for a claim either way.
    model_config = ConfigDict(frozen=True, strict=True)

    claimed_success: bool
    final_text: str | None = None
    model_calls: int | None = Field(default=None, ge=0)
    cost_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class StopRun(Exception):
    """The agent can do no more items, through no fault of its own. This item is not scored."""


Status = Literal["reported", "crashed", "timed_out", "bad_report"]


class Attempt(NamedTuple):
    """How an agent's work on an item ended. Anything but a report counts as no claim."""

    status: Status
    report: Report

    @classmethod
    def broken(cls, status: Status, words: str) -> "Attempt":
        return cls(status, Report(claimed_success=False, final_text=words[-_LONGEST_TEXT:]))

    @classmethod
    def read(cls, text: str | bytes) -> "Attempt":
        try:
            report = Report.model_validate_json(text)
        except ValidationError as error:
            causes = (" ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
            return cls.broken("bad_report", f"The report is not valid: {'; '.join(causes)}")
        last_words = (report.final_text or "")[-_LONGEST_TEXT:]
        return cls("reported", report.model_copy(update={"final_text": last_words}))
