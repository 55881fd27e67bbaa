"""Pausing a flow run for one halt, until a person decides it in the UI or anywhere else."""

import asyncio
from contextlib import suppress
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.exceptions import FlowPauseTimeout
from prefect.flow_runs import apause_flow_run
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from ..core.errors import Refused
from ..ledger import halts
from ..ledger.database import Ledger, LedgerUnavailable
from ..ledger.halts import Halt
from ..workflow.deployment import Review
from . import dialog
from .plan import Listener


def link_to(flow_run_id: str) -> str | None:
    base = get_current_settings().ui_url
    return base and f"{base.rstrip('/').removesuffix('/v2')}/v2/runs/flow-run/{flow_run_id}"


async def pause_for(ledger: Ledger, halt: Halt, review: Review, listener: Listener) -> Halt:
    """The halt afterwards. It is still open if nobody answered in time."""
    run_id = str(flow_run.get_id())
    complaint, asked = "", 0
    while halt.is_open:
        asked += 1
        screenshot = halts.screenshot(ledger, halt)
        text = dialog.describe(
            halt, show_values=review.show_values, screenshot=screenshot, complaint=complaint
        )
        halts.offer(ledger, halt.id, run_id)
        listener.pausing(halt, link_to(run_id))
        watching = asyncio.create_task(_resume_when_closed(ledger, halt, run_id))
        try:
            # Prefect replays the answer to a key that it has seen, so no key is used twice.
            answer = await apause_flow_run(
                dialog.form(halt, text),
                timeout=int(review.timeout),
                poll_interval=1,
                key=f"h-{halt.id}-{flow_run.get_run_count()}-{asked}",
            )
        except FlowPauseTimeout:
            return halts.get(ledger, halt.id)
        finally:
            watching.cancel()
        try:
            if answer is not None:
                decision, by, why = dialog.decision_of(halt, answer)
                halts.decide(ledger, halt.id, decision, by=by, why=why, facts={"flow_run": run_id})
        except Refused as refusal:
            complaint = str(refusal)
        halt = halts.get(ledger, halt.id)
    return halt


async def _resume_when_closed(ledger: Ledger, halt: Halt, run_id: str) -> None:
    """The answer sent here is never acted on, since a closed halt takes no decision."""
    label, _ = next(iter(dialog.options(halt).values()))
    answer = {dialog.field_name(halt): label, "name": "", "reason": ""}
    while True:
        await asyncio.sleep(1)
        with suppress(LedgerUnavailable):
            if not halts.get(ledger, halt.id).is_open:
                async with get_client() as client:
                    await client.resume_flow_run(UUID(run_id), run_input=answer)
