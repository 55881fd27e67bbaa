"""Shortcuts for a process that is ours alone. A caller of `main` from Python gets none."""

import atexit
import gc
import os
import sys

_BRIEF_COMMANDS = ("lint", "verify-run")
"""These are called for every save, or from an editor, and most of their time is starting."""


def shorten_start_up(command: str | None) -> None:
    # Importing makes many objects and little garbage, and at the exit none need be looked for.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # httpx imports a command line of its own, with click, rich and pygments, unless that fails.
    sys.modules.setdefault("httpx._main", None)  # pyright: ignore[reportArgumentType]
    if command in _BRIEF_COMMANDS:
        # To find its plugins, pydantic reads the metadata of every installed package.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
