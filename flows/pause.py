"""Pausing a flow run for one halt, until a person decides it in the UI or anywhere else."""

import asyncio
import secrets
from contextlib import suppress
from uuid import UUID

import httpx
from prefect.client.orchestration import get_client
from prefect.exceptions import FlowPauseTimeout
from prefect.flow_runs import apause_flow_run
from prefect.input import keyset_from_base_key
from prefect.runtime import flow_run

from ..ledger import halts
from ..ledger.database import Ledger, LedgerUnavailable
from ..ledger.halts import Halt
from ..workflow.deployment import Review
from . import dialog, wording
from .notices import link_to, review_opened
from .plan import Listener


def _new_key(halt: Halt) -> str:
    """Prefect replays the answer to a key that it has seen, so no key is used twice."""
    return f"h-{halt.id}-{secrets.token_hex(4)}"


async def pause_for(ledger: Ledger, halt: Halt, review: Review, listener: Listener) -> Halt:
    """The halt afterwards. It is still open if nobody answered in time, or the run was ended."""
    run_id, complaint = str(flow_run.get_id()), ""
    while halt.is_open:
        form = dialog.form(ledger, halt, show_values=review.show_values, complaint=complaint)
        halts.offer(ledger, halt.id, run_id)
        listener.pausing(halt, link_to(run_id))
        review_opened(halt, run_id)
        key = _new_key(halt)
        pause = asyncio.create_task(
            apause_flow_run(form, timeout=max(1, int(review.timeout)), poll_interval=1, key=key)
        )
        watch = asyncio.create_task(_watch(ledger, halt, UUID(run_id)))
        try:
            await asyncio.wait((pause, watch), return_when=asyncio.FIRST_COMPLETED)
            if not pause.done():
                listener.announce("The paused run was cancelled. The halt waits in the ledger.")
                return halts.get(ledger, halt.id)
            answer = pause.result()
        except (FlowPauseTimeout, httpx.HTTPError) as error:
            late = isinstance(error, FlowPauseTimeout)
            cause = "Nobody answered in time" if late else "The Prefect server was lost"
            listener.announce(f"{cause}. The halt waits in the ledger.")
            return halts.get(ledger, halt.id)
        except ValueError:  # it was set Running without the dialog, so there is no answer
            answer = None
        finally:
            pause.cancel()
            watch.cancel()
            async with get_client() as client:
                await dialog.erase(client, UUID(run_id), keyset_from_base_key(f"paused-{key}"))
        complaint = dialog.take(ledger, halt, answer.model_dump() if answer else {}, run_id)
        halt = halts.get(ledger, halt.id)
    return halt


async def _watch(ledger: Ledger, halt: Halt, run_id: UUID) -> None:
    """Resume the run once its halt is closed elsewhere, and return if the run is ended in the UI.

    The answer sent here is never acted on, since a closed halt takes no decision.
    """
    label, _ = next(iter(wording.options(halt).values()))
    answer = {dialog.field_name(halt): label, "name": "-", "reason": "-"}
    async with get_client() as client:
        while True:
            await asyncio.sleep(1)
            with suppress(LedgerUnavailable, httpx.HTTPError):
                state = (await client.read_flow_run(run_id)).state
                if state and (state.is_final() or state.is_cancelling()):
                    return
                if not halts.get(ledger, halt.id).is_open:
                    await client.resume_flow_run(run_id, run_input=answer)
