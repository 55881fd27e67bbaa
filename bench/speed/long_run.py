"""A run as a process of its own, whose pace and memory can be set against another's.

As a program, `python -m … WORKFLOW DEPLOYMENT WORKLIST SESSIONS` prints a line when it is ready,
and waits for one on its standard input. It then prints a line as each row ends, and when all have.
"""

import asyncio
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import ReadbackError
from ...core.start_up import shorten_start_up
from ...flows.run import run_as_flow
from ...runner.plan import Listener, Plan
from ...save.results import RowResult
from ...workflow.deployment import load_deployment
from ...workflow.load import load_workflow
from ...worklist.load import load_worklist
from .usage import megabytes

_LAST_ROWS = 100
"""Memory rises and falls as tabs are replaced, so the figure is the peak over this many rows."""


class LongRun:
    def __init__(self, process: subprocess.Popen[str], rows: int) -> None:
        self.times: list[float] = []
        self.seconds = self.megabytes = 0.0
        self._process, self._rows = process, rows
        self._reader = threading.Thread(target=self._listen, daemon=True)

    def start(self, *, watch_memory: bool = False) -> None:
        assert self._process.stdout is not None
        self._process.stdout.readline()
        self._began, self._watch_memory = time.perf_counter(), watch_memory
        self._reader.start()
        print(file=self._process.stdin, flush=True)

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            self.seconds = time.perf_counter() - self._began
            if line.strip() == "row":
                self.times.append(time.perf_counter())
                if self._watch_memory and len(self.times) > self._rows - _LAST_ROWS:
                    self.megabytes = max(self.megabytes, megabytes(self._process.pid))

    def wait_for(self, rows: int) -> None:
        while len(self.times) < rows and self._reader.is_alive():
            time.sleep(0.1)

    def finish(self) -> None:
        self._reader.join()
        if self._process.wait():
            raise ReadbackError("Not every row of the benchmark was verified.")

    def seconds_a_row(self, beside: "LongRun") -> float:
        """While both ran, so that whatever else the machine did has slowed them alike."""
        first, last = max(self.times[0], beside.times[0]), min(self.times[-1], beside.times[-1])
        times = [moment for moment in self.times if first <= moment <= last]
        if len(times) < 2:
            raise ReadbackError("The two runs were too short to overlap. Raise --scale.")
        return (times[-1] - times[0]) / (len(times) - 1)


@contextmanager
def long_run(
    workflow: Path,
    deployment: Path,
    worklist: Path,
    rows: int,
    sessions: int = 1,
    env: Mapping[str, str] | None = None,
) -> Iterator[LongRun]:
    command = [sys.executable, "-P", "-m", __name__, workflow, deployment, worklist, str(sessions)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env) as process:
        try:
            yield LongRun(process, rows)
        finally:
            process.kill()


class _LineARow(Listener):
    def row_done(self, result: RowResult) -> None:
        print("row", flush=True)


def main(workflow_file: Path, deployment: Path, worklist: Path, sessions: int) -> int:
    workflow = load_workflow(workflow_file)
    jobs = load_worklist(workflow, worklist).jobs
    plan = Plan(
        workflow, load_deployment(deployment), jobs, sessions=sessions, listener=_LineARow()
    )
    asyncio.run(plan.admit())
    print("ready", flush=True)
    input()
    report = asyncio.run(run_as_flow(plan))
    print("done", flush=True)
    return report.exit_code


if __name__ == "__main__":
    shorten_start_up("run")
    workflow, deployment, worklist = map(Path, sys.argv[1:4])
    sys.exit(main(workflow, deployment, worklist, int(sys.argv[4])))
