"""Named points at which a test can kill or freeze the process.

`READBACK_FAIL_AT=after-dispatch` kills it the first time that it gets there, `after-dispatch:3`
the third time, and `after-dispatch:1:freeze` stops it until it is sent SIGCONT.
"""

import os
import signal
from collections import Counter
from collections.abc import Callable

from ..core.states import Event

POINTS = (
    *(f"{when}-{event}" for event in Event for when in ("before", "after")),
    "after-hold",
    "after-click",
    "before-removal",
    "after-removal",
)

_passed: Counter[str] = Counter()


def _as_the_environment_says(name: str) -> None:
    point, count, action = [*os.environ.get("READBACK_FAIL_AT", "").split(":"), "", ""][:3]
    if point == name:
        _passed[name] += 1
        if _passed[name] == int(count or 1):
            os.kill(os.getpid(), signal.SIGSTOP if action == "freeze" else signal.SIGKILL)


hook: Callable[[str], None] = _as_the_environment_says
"""The simulation puts its own crashes here."""


def reach(name: str) -> None:
    hook(name)
