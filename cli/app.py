"""The table of commands, and the one place where a wrong call becomes exit code 2."""

import importlib
import io
import sys

from cyclopts import App, CycloptsError

from ..core.errors import ReadbackError
from ..core.start_up import shorten_start_up

# name: (module and attribute, help). Only the command that is called gets imported.
COMMANDS: dict[str, tuple[str, str]] = {
    "demo": ("demo:demo", "See the whole product work on a demo clinic."),
    "run": ("run:run", "Run a workflow for one set of inputs or for a worklist."),
    "verify-run": ("verify_run:app", "Judge a save that someone or something else makes."),
    "halts": ("halts:halts", "List the halts that wait for a person."),
    "resolve": ("halts:resolve", "Decide a halt from the terminal."),
    "console": ("console:console", "Serve the web page for reviewers."),
    "users": ("users:app", "Add, remove and list the console's accounts."),
    "repairs": ("repairs:repairs", "Review what was found after a release of the application."),
    "recheck": ("recheck:recheck", "Read earlier saves again."),
    "report": ("report:report", "Write the receipts as HTML and CSV."),
    "purge": ("purge:purge", "Drop old values and screenshots from the ledger."),
    "serve": ("serve:serve", "Run workflows unattended on this machine."),
    "deploy": ("serve:deploy", "Deploy workflows to a Prefect work pool."),
    "doctor": ("doctor:doctor", "Check the browser, sign-in, sources, ledger and Prefect."),
    "record": ("record:record", "Turn a demonstration into a workflow file."),
    "scaffold-verifier": ("scaffold:scaffold_verifier", "Draft the checks for a workflow."),
    "bind-record-checks": ("bind:bind_record_checks", "Add a binding's checks to a workflow."),
    "lint": ("lint:lint", "Check a workflow, deployment and worklist without running them."),
    "qualify": ("qualify:qualify", "Prove on a test system that the checks can fail."),
    "certify": ("qualify:certify", "Issue the certificate that the regulated profile needs."),
    "clinic": ("clinic:clinic", "Serve the demo clinic."),
    "silent-saves": ("silent_saves:silent_saves", "Score an agent on bad saves it calls good."),
    "bench": ("bench:app", "Measure the identity gate and the cost of safety."),
}


def _unloaded() -> None:
    """Stands in the list of commands for one that was not called."""


def _version() -> str:
    from importlib.metadata import version

    return version("prefect-readback")


def _app(called: str | None) -> App:
    app = App(
        name="readback",
        help="Browser workflows whose saves are read back from the system of record.",
        version=_version,
        help_format="markdown",
        result_action="return_value",
    )
    for position, (name, (place, summary)) in enumerate(COMMANDS.items()):
        if name == called:
            module, attribute = place.split(":")
            command = getattr(importlib.import_module(f".{module}", __package__), attribute)
            app.command(command, name=name)
        elif called not in COMMANDS:
            app.command(_unloaded, name=name, help=summary, sort_key=position)
    return app


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit code."""
    if arguments is None:
        arguments = sys.argv[1:]
        shorten_start_up(arguments[0] if arguments else None)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name must not crash a terminal that lacks é
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        code = _app(arguments[0] if arguments else None)(arguments, exit_on_error=False)
    except CycloptsError:
        return 2
    except ReadbackError as error:
        from .terminal import complain

        return complain(error)
    except KeyboardInterrupt:
        return 130
    return code or 0
