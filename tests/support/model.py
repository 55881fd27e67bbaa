"""The real rows, ledger and judge, on a screen and sources that are plain Python."""

import asyncio
import itertools
from typing import ClassVar

from prefect_readback.browser.surface import Sent
from prefect_readback.core.profiles import Strength
from prefect_readback.core.snapshots import Record, Snapshot
from prefect_readback.core.templates import Values
from prefect_readback.ledger import halts, leases
from prefect_readback.ledger.database import Ledger
from prefect_readback.ledger.worker import Worker
from prefect_readback.runner.app_secrets import Secrets
from prefect_readback.runner.doorkeeper import Doorkeeper
from prefect_readback.runner.edits import shapes_for
from prefect_readback.runner.row import Route
from prefect_readback.runner.rows import Rows
from prefect_readback.runner.sign_in import Session
from prefect_readback.save.context import SaveContext, Sources
from prefect_readback.tasks.steps import Steps
from prefect_readback.verifiers import Source
from prefect_readback.workflow.deployment import App
from prefect_readback.workflow.load import load_workflow
from prefect_readback.worklist.load import Job


class _Table(Source):
    def reader(self, context):
        return _Reader(self, context.tables[self.records_name])


class _OnScreen(_Table):
    strength: ClassVar = Strength.SAME_SCREEN


class _Reader:
    def __init__(self, source, table):
        self.source, self.table = source, table

    async def read(self, values, since):
        return Snapshot([Record(str(row["id"]), dict(row)) for row in self.table])


def save(fills, verify, *keys, name="save", before=()):
    """The steps of one save, which types each input of `fills` into a field of that name."""
    lines = ["- open: /", *(f"- fill: {{label: {fill}, value: ${fill}}}" for fill in fills.split())]
    lines += [*before, f"- id: {name}", *(f"  {key}" for key in keys), "  save:"]
    lines += ["    click: {button: Save}", "    identity: {css: b, shows: $mrn}"]
    return "\n".join([*lines, f"    verify: {verify}", ""])


class Model:
    """An application whose click calls `on_click`, by default to add the form as a record.

    Its sources are `tables`, of which the one called `screen` is on the same screen.
    """

    unguarded_writes = ()
    sent_a_draft = False

    def __init__(self, folder, inputs, steps, settle=0.05, **tables):
        head = f"schema: readback.workflow/v1\nname: model\ninputs: {inputs}\nonce_per: $job\n"
        (folder / "workflow.yaml").write_text(f"{head}steps:\n{steps}")
        self.workflow = load_workflow(folder / "workflow.yaml")
        self.ledger = Ledger.open(f"sqlite:///{folder}/ledger.db")
        self.tables = {"effects": [], **tables}
        self.records = self.tables["effects"]
        self.sources = {
            name: (_OnScreen if name == "screen" else _Table)(
                kind="model", records_name=name, timeout=0.05, settle=settle
            )
            for name in self.tables
        }
        self.form, self.clicked, self.shows = {}, [], ()
        self.on_click, self.on_open = self.add, lambda: asyncio.sleep(0)
        self._ids = itertools.count(100)

    def add(self, table="effects", **fields):
        self.tables[table].append({"id": next(self._ids), **self.form, **fields})

    async def run(self, *rows):
        results = []
        with leases.holding(self.ledger) as holder:
            sources = Sources("app", self.sources, self)
            context = SaveContext(Worker(self.ledger, holder), sources)
            app = App(name="app")
            doorkeeper = Doorkeeper(self.workflow, Secrets(app, self.ledger))
            sessions = [Session(self, Steps(context, self, None), doorkeeper)]
            jobs = [Job(number, None, Values(row)) for number, row in enumerate(rows, 1)]
            shapes = shapes_for(self.ledger, self.workflow, app, jobs)
            route = Route(self.workflow, context, shapes, self.ledger)
            await Rows(route, sessions, results.append, stop_after=0).run(jobs)
        return sorted(results, key=lambda result: result.row)

    def halt(self, result):
        return halts.get(self.ledger, result.halts[0])

    async def begin_row(self, *, fresh):
        await self.on_open()

    async def perform(self, step):
        if step.fill:
            self.form[step.fill.label] = step.fill.value

    async def fire(self, save, permit):
        self.clicked.append(dict(self.form))
        self.on_click()
        return Sent()

    async def gate(self, checks):
        return ()

    async def visible(self, target):
        return target.css in self.shows

    async def text_of(self, target):
        return "Words"

    async def _nothing(self, *_):
        return None

    check_fields = aim = is_down = screenshot = _nothing
