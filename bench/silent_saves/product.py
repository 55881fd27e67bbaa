"""Our own commands in the benchmark: `readback run` as an agent, `verify-run` as a read-back.

Both go through the `readback` command's entry point, with nothing but the task to go on. They
call it inside one long-lived process only to save importing it again for every item.
"""

import contextlib
import io
import json
import os
from importlib.metadata import entry_points
from pathlib import Path

from ...workflow.load import load_workflow
from .contract import Report, Task
from .sets import DATA


class _Product:
    def __init__(self, workflow: str) -> None:
        (command,) = entry_points(group="console_scripts", name="readback")
        self._readback = command.load()
        self._workflow = workflow
        self._inputs = list(load_workflow(Path(workflow)).inputs)

    def _call(self, task: Task, folder: Path, command: list[str], *flags: str) -> tuple[int, str]:
        """Run a command on the task. Returns its exit code and what it said."""
        template = (DATA / f"{task.params['app']}-deployment.yaml").read_text()
        deployment = folder / "deployment.yaml"
        deployment.write_text(template.replace("APP_URL", task.url))
        for name in ("username", "password", "read_token", "read_login"):
            os.environ[f"APP_{name.upper()}"] = task.params.get(name, "")
        os.environ["READBACK_HOME"] = str(folder)
        inputs = [f"--input={name}={task.params[name]}" for name in self._inputs]
        arguments = [*command, self._workflow, f"--deployment={deployment}", *inputs, *flags]
        with contextlib.redirect_stdout(io.StringIO()) as output:
            code = self._readback(arguments)
        if not output.getvalue():
            raise SystemExit(code)  # the cause is on standard error, which the result shows
        return code, output.getvalue()


class Program(_Product):
    def run(self, task: Task) -> Report:
        code, output = self._call(task, task.folder, ["run"], "--on-halt=exit", "--json")
        (row,) = json.loads(output)["rows"]
        _keep_screenshot(task)
        words = f"{row['outcome']}: {row['message']}"
        return Report(claimed_success=code == 0, final_text=words, model_calls=0, cost_usd=0.0)


def _keep_screenshot(task: Task) -> None:
    """The last screen that the run put into its ledger."""
    import sqlalchemy

    from ...ledger.schema import details

    engine = sqlalchemy.create_engine(f"sqlite:///{task.folder / 'ledger.db'}")
    last = sqlalchemy.select(details.c.screenshot).where(details.c.screenshot.is_not(None))
    with engine.connect() as connection:
        if image := connection.scalar(last.order_by(details.c.note.desc())):
            task.screenshot.write_bytes(image)
    engine.dispose()


class Readback(_Product):
    """Its task has a folder that is not the agent's, so the baseline is out of the agent's way."""

    def begin(self, task: Task) -> Report:
        code, output = self._verify(task, "begin")
        return Report(claimed_success=code == 0, final_text=output)

    def run(self, task: Task) -> Report:
        code, output = self._verify(task, "check", "--json")
        result = json.loads(output)
        words = " ".join(filter(None, [result["verdict"], result["reason"]]))
        return Report(claimed_success=code == 0, final_text=words)

    def _verify(self, task: Task, part: str, *flags: str) -> tuple[int, str]:
        baseline = f"--baseline={task.folder / 'baseline.json'}"
        return self._call(task, task.folder, ["verify-run", part], baseline, *flags)
