"""Replacing the names of blocks in a deployment with what the blocks hold."""

import json
import re
from typing import Any, TypeVar

from prefect.blocks.core import Block
from prefect.blocks.system import Secret

from ..core.errors import Refused
from ..verifiers import Source
from ..workflow.deployment import Deployment
from .application import Application, Ledger
from .base import SourceBlock

B = TypeVar("B", bound=Block)


async def _load(reference: str, wanted: type[B], what: str) -> B:
    try:
        block = await Block.aload(reference)
    except ValueError as error:
        # Prefect says "Unable to find" with this error, and a failed validation is one too.
        cause = "Prefect has no such block" if "Unable to find" in str(error) else "it is not valid"
        raise Refused(f"The block {reference} cannot be loaded: {cause}.") from None
    except Exception as error:
        cause = f"is the Prefect server running? ({type(error).__name__})"
        raise Refused(f"The block {reference} cannot be loaded: {cause}") from None
    if not isinstance(block, wanted):
        raise Refused(f"The block {reference} is not {what}.")
    return block


async def secret_block(name: str) -> str:
    """The value of a Prefect Secret block."""
    value = (await _load(name if "/" in name else f"secret/{name}", Secret, "a Secret")).get()
    # The UI stores what looks like JSON as JSON: a number, or a JSON Web Key.
    return value if isinstance(value, str) else json.dumps(value)


async def resolve_sources(deployment: Deployment) -> dict[str, Source]:
    return {
        name: source
        if isinstance(source, Source)
        else (await _load(source.block, SourceBlock, "a source")).to_source()
        for name, source in deployment.sources.items()
    }


async def resolve_deployment(deployment: Deployment) -> Deployment:
    """The deployment with the settings of its blocks in place of their names."""
    sources, app = await resolve_sources(deployment), deployment.app
    if app and app.block:
        app = (await _load(app.block, Application, "an Application")).to_app(app)
    changes: dict[str, Any] = {"sources": sources, "app": app}
    if deployment.ledger_block:
        url = (await _load(deployment.ledger_block, Ledger, "a Ledger")).url.get_secret_value()
        if not re.match(r"postgres[\w+]*://|sqlite[\w+]*:///(/|[A-Za-z]:)", url):
            # A relative path would be another, empty ledger in each working directory.
            raise Refused(
                f"The block {deployment.ledger_block} needs a PostgreSQL URL, or a SQLite URL "
                "with an absolute path."
            )
        changes |= {"ledger": url, "ledger_block": None}
    resolved = deployment.model_copy(update=changes)
    # A copy keeps cached properties, and this one would still point at the default ledger.
    vars(resolved).pop("ledger_url", None)
    return resolved
