"""A review run of its own for each halt."""

from collections.abc import Sequence

from ..ledger.database import Ledger
from .plan import Plan


async def start_reviews(ledger: Ledger, halts: Sequence[str], plan: Plan) -> None:
    if halts:
        plan.listener.announce("There is no review deployment, so the halts wait in the ledger.")
