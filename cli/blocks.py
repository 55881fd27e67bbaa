"""Prefect for the commands that need it only to load blocks."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from .terminal import quiet_prefect

if TYPE_CHECKING:
    from ..workflow.deployment import Deployment


def server_for_blocks(deployment: "Deployment") -> AbstractContextManager[object]:
    """A connection to Prefect, if the deployment names a block. Otherwise none is needed."""
    if not deployment.names_blocks:
        return nullcontext()
    quiet_prefect()
    from ..deployments.connection import connected

    return connected()
