"""The measurements. Each sets a figure against a yardstick that is taken in the same run."""

import asyncio
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ...clinic import Clinic
from ...clinic.state import ClinicCredentials
from ...core.errors import ReadbackError, Refused
from ...core.intents import Intent, collection_key
from ...core.templates import Values
from ...deployments.local_server import local_server
from ...workflow.deployment import load_deployment
from ...workflow.load import load_workflow
from ..triage import WORKFLOW, write_deployment
from . import bare, console_pages, filling, usage
from .long_run import LongRun, long_run

_READBACK = (sys.executable, "-P", "-m", "prefect_readback.cli")
_SHORT = Path(__file__).with_name("short-workflow.yaml")
_CREDENTIALS = ClinicCredentials()  # two clinics may run at once, and there is one environment
_PATIENTS = 100
_SETTLE = 3.0
_UNTIL_PREFECT_HAS_WRITTEN = 6.0
_FLOOR = "one read that only loads our libraries"
_ONLY_THE_LIBRARIES = """
import asyncio, gc, sys
gc.disable()
sys.modules["httpx._main"] = None
import cyclopts, httpx, pydantic, ruamel.yaml
class Settings(pydantic.BaseModel):
    url: str
asyncio.run(httpx.AsyncClient(verify=False).get(Settings(url=sys.argv[1]).url))
gc.freeze()
"""

Rows = Sequence[dict[str, str]]


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    yardstick: float | None
    unit: str
    goal: float | None = None
    """The most that the ratio may be, or the value itself where there is no yardstick."""

    @property
    def ratio(self) -> float | None:
        return self.yardstick and self.value / self.yardstick

    @property
    def met(self) -> bool | None:
        return None if self.goal is None else (self.ratio or self.value) <= self.goal


@dataclass(frozen=True)
class Asked:
    scale: float = 1.0
    against: Path | None = None
    """The Python of another installation."""

    def count(self, at_full_size: int) -> int:
        return math.ceil(at_full_size * self.scale)


class _Bench:
    """A fresh clinic, deployment and ledger."""

    def __init__(self, clinic: Clinic, folder: Path) -> None:
        self.clinic, self.folder = clinic, folder
        self.deployment = write_deployment(clinic.url, folder, timeout=10)

    def rows(self, count: int) -> Rows:
        patients = self.clinic.patients
        return [
            {"visit": f"V{at}", "mrn": patient.mrn, "patient": patient.name, "note": f"Note {at}."}
            for at in range(count)
            for patient in [patients[at % len(patients)]]
        ]

    def worklist(self, rows: Rows) -> Path:
        path = self.folder / "worklist.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def run(self, rows: Rows, sessions: int = 1, env: Mapping[str, str] | None = None) -> LongRun:
        files = WORKFLOW, self.deployment, self.worklist(rows)
        with long_run(*files, len(rows), sessions, env) as run:
            run.start()
            run.finish()
        if len(self.clinic.saved()) != len(rows):
            raise ReadbackError("The clinic does not have one record for each row.")
        return run

    def fill_ledger(self, rows: Iterator[dict[str, str]]) -> None:
        workflow, deployment = load_workflow(WORKFLOW), load_deployment(self.deployment)
        app, save = deployment.require_app().name, workflow.saves[0].id or ""
        saves = (
            (Intent.of(app, workflow.name, save, workflow.once_per_names, values), values)
            for values in map(Values, rows)
        )
        collection = collection_key(app, deployment.loaded_sources["effects"].collection)
        filling.fill(self.folder / "ledger.db", saves, collection)


@contextmanager
def _bench(delay: float = 0.05, patients: int = _PATIENTS) -> Iterator[_Bench]:
    with Clinic(credentials=_CREDENTIALS) as clinic, TemporaryDirectory() as folder:
        clinic.add_patients(patients - len(clinic.patients))
        clinic.proxy.delay = delay
        clinic.settings.page_size = 200
        os.environ.update(clinic.env)
        yield _Bench(clinic, Path(folder))


def _output(*command: object) -> str:
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    except OSError as error:
        raise Refused(f"{command[0]} cannot be run: {error.strerror}.") from None
    if done.returncode:
        raise ReadbackError(f"A command of the benchmark failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _timed(*command: object) -> float:
    began = time.perf_counter()
    _output(*command)
    return time.perf_counter() - began


def _flags(row: dict[str, str]) -> list[str]:
    return [word for name, text in row.items() for word in ("--input", f"{name}={text}")]


def row(asked: Asked) -> Iterator[Figure]:
    yield from _a_row(asked, "the clinic answering in 50 ms", 0.05, dict(os.environ), 1.25)


def row_at_once(asked: Asked) -> Iterator[Figure]:
    with TemporaryDirectory() as name, local_server(Path(name), in_batches=False) as url:
        env = os.environ | {"PREFECT_HOME": name, "PREFECT_API_URL": url}
        yield from _a_row(
            asked, "the clinic answering at once, Prefect at its defaults", 0, env, 1.5
        )


def _a_row(
    asked: Asked, what: str, delay: float, env: Mapping[str, str], goal: float
) -> Iterator[Figure]:
    rows, database = max(asked.count(200), 2), Path(env["PREFECT_HOME"], "prefect.db")

    def used() -> tuple[float, float, float]:
        return usage.machine_seconds(), usage.server_seconds(), usage.kilobytes(database)

    def bare_script() -> tuple[float, float]:
        with _bench(delay) as bench:
            began = time.perf_counter()
            times = asyncio.run(bare.enter(bench.clinic.url, bench.rows(rows)))
            return (time.perf_counter() - began) / rows, _pace(times)

    earlier = bare_script()
    with _bench(delay) as bench:
        before = used()
        run = bench.run(bench.rows(rows), env={**env, **bench.clinic.env})
        time.sleep(_UNTIL_PREFECT_HAS_WRITTEN)
        machine, server, stored = ((b - a) / rows for a, b in zip(before, used(), strict=True))
        kept = usage.kilobytes(bench.folder / "ledger.db") / rows
    # A shared machine is faster in one minute than in the next, so the yardstick is taken twice.
    plain, pace = map(statistics.mean, zip(earlier, bare_script(), strict=True))
    whole = run.seconds / rows, plain
    yield Figure(f"a row, over {rows}, against the bare script, {what}", *whole, "s", goal)
    yield Figure(
        "the same, from the first row's end to the last one's", _pace(run.times), pace, "s"
    )
    yield Figure("processor time a row, of the Prefect server", server, None, "s")
    yield Figure("processor time a row, of all else", machine - server, None, "s")
    yield Figure("Prefect's database, a row", stored, None, "kB", 121)
    yield Figure("the ledger, a row", kept, None, "kB")


def _pace(ends: Sequence[float]) -> float:
    return (ends[-1] - ends[0]) / (len(ends) - 1)


def ledger(asked: Asked) -> Iterator[Figure]:
    saves = asked.count(500)
    with TemporaryDirectory() as folder:
        seconds = filling.enter(Path(folder, "ledger.db"), saves)
    yield Figure("the ledger's five transactions for a save", 1000 * seconds / saves, None, "ms")


def sessions(asked: Asked) -> Iterator[Figure]:
    rows, runs = max(asked.count(60), 8), list[LongRun]()
    with _bench(delay=0) as bench:  # a new Prefect server is slow with its first flow run
        bench.run(bench.rows(1))
    for number in (4, 1):
        with _bench(delay=0.5) as bench:
            runs.append(bench.run(bench.rows(rows), number))
    four, one = runs
    yield Figure(f"{rows} rows in 4 sessions, against 1", four.seconds, one.seconds, "s", 1 / 3.4)


def rerun(asked: Asked) -> Iterator[Figure]:
    with _bench() as bench:
        rows = bench.rows(asked.count(10_000))
        bench.fill_ledger(iter(rows))
        files = WORKFLOW, "--deployment", bench.deployment, "--worklist", bench.worklist(rows)
        seconds = _timed(*_READBACK, "run", *files)
        if bench.clinic.proxy.received.total():
            raise ReadbackError("The rerun reached the application.")
    yield Figure(f"a rerun of {len(rows)} finished rows", seconds, None, "s", 10)


def long_file(asked: Asked) -> Iterator[Figure]:
    rows = max(asked.count(5000), 30)
    few = max(rows // 10, 20)
    with _long_run(rows) as long, _long_run(few) as short:
        long.start(watch_memory=True)
        long.wait_for(rows - few)
        short.start(watch_memory=True)
        yield from _side_by_side(f"at the end of {rows} rows, against {few}", long, short)


def full_ledger(asked: Asked) -> Iterator[Figure]:
    saves, rows = asked.count(1_000_000), max(asked.count(100), 20)
    with _long_run(rows, saves) as full, _long_run(rows) as empty:
        full.start(watch_memory=True)
        empty.start(watch_memory=True)
        yield from _side_by_side(f"with {saves} saves in the ledger, against none", full, empty)


@contextmanager
def _long_run(rows: int, saves_in_the_ledger: int = 0) -> Iterator[LongRun]:
    # Each row has a patient of its own, or the later ones would have more records to read.
    with _bench(delay=0, patients=max(rows, _PATIENTS)) as bench:
        bench.fill_ledger({"visit": f"old-{at}"} for at in range(saves_in_the_ledger))
        with long_run(_SHORT, bench.deployment, bench.worklist(bench.rows(rows)), rows) as run:
            yield run


def _side_by_side(what: str, run: LongRun, yardstick: LongRun) -> Iterator[Figure]:
    run.finish()
    yardstick.finish()
    seconds = run.seconds_a_row(yardstick), yardstick.seconds_a_row(run)
    yield Figure(f"a row {what}", *seconds, "s", 1.1)
    yield Figure(f"memory {what}", run.megabytes, yardstick.megabytes, "MB", 1.1)


def console(asked: Asked) -> Iterator[Figure]:
    saves = max(asked.count(1_000_000), 1000)
    halts = min(10_000, saves // 10)
    for page, (large, small) in console_pages.compare((saves, halts), (1000, 10)):
        what = f"{page}, with {saves} saves and {halts} halts against 1000 and 10"
        yield Figure(what, large, small, "ms", 2)


def judging(asked: Asked) -> Iterator[Figure]:
    size, program = asked.count(100_000), Path(__file__).with_name("judging.py")
    runs = [(sys.executable, size), (sys.executable, size // 10)]
    runs += [(str(asked.against), size)] if asked.against else []
    turns = [[float(_output(python, "-P", program, n)) for python, n in runs] for _ in range(5)]
    whole, tenth, *other = map(statistics.median, zip(*turns, strict=True))
    what = f"judging {size} records, baseline included"
    if other:
        yield Figure(f"{what}, against the other installation", whole, other[0], "s", 1 / 3)
    else:
        yield Figure(what, whole, None, "s")
    yield Figure("the same, against ten times a tenth of them", whole, 10 * tenth, "s", 1.5)


def one_row(asked: Asked) -> Iterator[Figure]:
    guarded, plain = [], []
    with _bench() as bench:
        for job in bench.rows(asked.count(5)):
            files = WORKFLOW, "--deployment", bench.deployment
            guarded.append(_timed(*_READBACK, "run", *files, *_flags(job)) - _SETTLE)
            script = sys.executable, "-P", "-m", bare.__name__
            plain.append(_timed(*script, bench.clinic.url, job["mrn"], job["note"]))
    medians = statistics.median(guarded), statistics.median(plain)
    yield Figure("one row as a process, less `settle`, against a one-task flow", *medians, "s", 1.2)


def start(asked: Asked) -> Iterator[Figure]:
    with _bench(delay=0) as bench:
        files = WORKFLOW, "--deployment", bench.deployment
        begin = "verify-run", "begin", *files, *_flags(bench.rows(1)[0]), "--baseline"
        commands: dict[str, Callable[[int], Sequence[object]]] = {
            "`--help`": lambda _: [*_READBACK, "--help"],
            "`lint`": lambda _: [*_READBACK, "lint", *files],
            "`verify-run begin`": lambda at: [*_READBACK, *begin, bench.folder / f"baseline-{at}"],
            _FLOOR: lambda _: [sys.executable, "-c", _ONLY_THE_LIBRARIES, bench.clinic.url],
        }
        turns = [
            [_timed(*command(at)) for command in commands.values()]
            for at in range(max(asked.count(41), 3))
        ]
    seconds = dict(zip(commands, map(statistics.median, zip(*turns, strict=True)), strict=True))
    helping = seconds.pop("`--help`")
    for name, taken in seconds.items():
        goal = None if name == _FLOOR else 1.5
        yield Figure(f"{name} as a whole process, against `--help`", taken, helping, "s", goal)


CASES = {
    case.__name__.replace("_", "-"): case
    for case in (
        start,
        judging,
        ledger,
        rerun,
        one_row,
        row,
        row_at_once,
        sessions,
        full_ledger,
        long_file,
        console,
    )
}
