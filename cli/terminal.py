"""What the commands that run rows show in a terminal."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

from ..core.errors import Refused

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def quiet_prefect() -> None:
    """Call before Prefect is imported. Its log of every task goes to the UI, not the terminal."""
    import logging

    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # With its server gone, Prefect would print an error for every event. The run says so once.
    os.environ.setdefault("PREFECT_INTERNAL_LOGGING_LEVEL", "CRITICAL")
    logging.raiseExceptions = False
    os.environ.setdefault("DO_NOT_TRACK", "1")


def complain(error: Exception) -> int:
    """Print why a command ends, and give its exit code."""
    print(error, file=sys.stderr)
    return 2 if isinstance(error, Refused) else 1


def plain(text: str) -> str:
    """Record values must not be able to send escape codes to the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def hanging(head: str, text: str) -> str:
    first, _, rest = plain(text).partition("\n")
    return f"{head} {first}" + (f"\n{textwrap.indent(rest, '    ')}" if rest else "")


@contextmanager
def only_json_on_stdout(wanted: bool) -> Iterator[None]:
    """With `--json`, everything meant for people goes to standard error."""
    with redirect_stdout(sys.stderr if wanted else sys.stdout):
        yield


def print_json(value: Any, file: TextIO | None = None) -> None:
    print(json.dumps(value, indent=2), file=file)
