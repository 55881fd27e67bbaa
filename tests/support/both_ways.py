"""A save against a real source, judged by `verify-run` and by a run on a model of a screen."""

import asyncio
import json
from dataclasses import replace

from prefect_readback.api.verify_run import NoBaseline, VerifyRun
from prefect_readback.core.profiles import Profile
from prefect_readback.core.templates import Values
from prefect_readback.ledger import entries, leases, receipts
from prefect_readback.ledger.worker import Worker
from prefect_readback.runner.app_secrets import Secrets
from prefect_readback.runner.doorkeeper import Doorkeeper
from prefect_readback.runner.edits import shapes_for
from prefect_readback.runner.row import Route
from prefect_readback.runner.rows import Rows
from prefect_readback.runner.sign_in import Session
from prefect_readback.save.context import SaveContext, Sources
from prefect_readback.tasks.steps import Steps
from prefect_readback.verifiers import ReadContext, parse_source
from prefect_readback.workflow.deployment import App, Deployment
from prefect_readback.worklist.load import Job
from support.model import Model, save

CHECK = {"where": {"patient": "$mrn"}, "creates": {"note": "$note"}}
ROW = {"job": "1", "mrn": "P1", "note": "Dry cough."}


class Outcome(str):
    """CONFIRMED, SKIPPED, or why not, with what the person is told."""

    def telling(self, message, blind_spots=(), warnings=()):
        self.message, self.blind_spots, self.warnings = message, list(blind_spots), list(warnings)
        return self


def _set_up(folder, source, check):
    model = Model(folder, "[job, mrn, note]", save("mrn note", json.dumps(check)))
    return model, {"effects": parse_source({"settle": 0, "timeout": 0, **source})}


def by_verify_run(folder, source, write, check=CHECK, profile="standard", rows=1, **row):
    model, sources = _set_up(folder, source, check)
    deployment, baseline = Deployment(sources=sources, profile=profile), folder / "baseline.json"

    def command():  # `begin` and `check` share nothing but the file
        return VerifyRun(model.workflow, deployment, ROW | row, baseline=baseline)

    try:
        if command().begin().action == "skip":
            return Outcome("SKIPPED")
    except NoBaseline as error:
        return Outcome("no baseline").telling(str(error))
    write()
    result = command().check()
    return Outcome(result.reason or "CONFIRMED").telling(result.message, result.blind_spots)


def by_run(folder, source, write, check=CHECK, profile="standard", rows=1, **row):
    model, by_name = _set_up(folder, source, check)
    model.on_click, results, warnings, ledger = write, [], [], model.ledger
    jobs = [Job(n, None, Values(ROW | row | {"job": str(n)})) for n in range(1, rows + 1)]

    async def run():
        sources, app = Sources("app", by_name, ReadContext()), App(name="app")
        with leases.holding(ledger) as holder:
            worker = Worker(ledger, holder)
            context = SaveContext(worker, sources, Profile(profile), announce=warnings.append)
            doorkeeper = Doorkeeper(model.workflow, Secrets(app, ledger))
            sessions = [Session(model, Steps(context, model, None), doorkeeper)]
            route = Route(
                model.workflow, context, shapes_for(ledger, model.workflow, app, jobs), ledger
            )
            route = replace(route, origin=entries.SaveOrigin(profile=Profile(profile)))
            await Rows(route, sessions, results.append, stop_after=0).run(jobs)
        await sources.aclose()

    asyncio.run(run())
    last = results[-1]
    said = {"VERIFIED": "CONFIRMED", "SKIPPED": "SKIPPED"}.get(last.outcome, last.reason)
    if said == "unreadable" and not model.clicked:
        said = "no baseline"
    seen = [s for receipt in receipts.of(ledger, entries.each(ledger)) for s in receipt.sources]
    spots = seen[-1]["blind_spots"] if seen else ()
    return Outcome(said).telling(last.message, spots, warnings)
