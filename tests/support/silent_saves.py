"""Running `readback silent-saves` from a test."""

import contextlib
import io
import json
import os
from pathlib import Path
from unittest import mock

from prefect_readback.cli.app import main

ROOT = Path(__file__).parents[2]
TRUSTING = "python:trusting:Trusting"


def score(agent, *flags, code=0):
    """The results of a run from the repository's root, with the tests' and examples' agents."""
    with (
        contextlib.chdir(ROOT),
        mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(["tests", "examples/agents"])),
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        assert main(["silent-saves", "--agent", agent, "--json", *map(str, flags)]) == code
    return json.loads(output.getvalue())
