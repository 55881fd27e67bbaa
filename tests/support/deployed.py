"""Deploying the demo workflow, and standing in for a worker where processes are not the point."""

import asyncio
import csv
import uuid
from uuid import UUID

from support.clinic import WORKFLOW
from support.runs import quick_deployment


def own_deployment(clinic, folder, extra="", app_lines="", **patience):
    """With an application name of its own, so that tests can share a server. Gives both."""
    path = quick_deployment(clinic, folder, extra, **{"timeout": 0.5, "settle": 0.3} | patience)
    app = f"clinic-{uuid.uuid4().hex[:8]}"
    path.write_text(
        path.read_text().replace("name: demo-clinic\n", f"name: {app}\n  timeout: 90\n{app_lines}")
    )
    return path, app


def row(clinic, at, note):
    who = clinic.patients[at]
    return {"visit": f"V-{uuid.uuid4().hex[:8]}", "mrn": who.mrn, "patient": who.name, "note": note}


def drop(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def outcomes_in(folder):
    (results,) = folder.glob("*.results.csv")
    with results.open(encoding="utf-8-sig") as file:
        return [line["outcome"] for line in csv.DictReader(file)]


def deploy(api, deployment, *flags, workflow=WORKFLOW):
    """`readback deploy`, in this process, to a pool that has no worker yet. Gives its exit code."""
    from prefect_readback.cli.app import main

    api.http.post("/work_pools/", json={"name": "readback", "type": "process"})
    call = ["deploy", workflow, "--deployment", deployment, "--pool", "readback", *flags]
    return main(list(map(str, call)))


def work(api, run):
    """Run a scheduled flow run here, as a worker would in a process. Gives its state."""
    from prefect.client.orchestration import get_client
    from prefect.events.worker import EventsWorker
    from prefect.flow_engine import run_flow_async
    from prefect.flows import load_flow_from_flow_run

    async def execute():
        async with get_client() as client:
            found = await client.read_flow_run(UUID(run))
        flow = await load_flow_from_flow_run(flow_run=found)
        await run_flow_async(flow, found, found.parameters, return_type="state")

    asyncio.run(execute())
    EventsWorker.drain_all(timeout=60)
    return api.state(run)


def webhook_block(url):
    """Gives its name as --notify takes it."""
    from prefect.blocks.notifications import CustomWebhookNotificationBlock

    name, sent = f"hook-{uuid.uuid4().hex[:8]}", {"subject": "{{subject}}", "body": "{{body}}"}
    CustomWebhookNotificationBlock(name=name, url=url, json_data=sent, timeout=120).save(name)
    return f"custom-webhook/{name}"
