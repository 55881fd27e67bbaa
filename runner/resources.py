"""Putting together what a run works with: the context of its saves, and the browser sessions."""

import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from contextvars import ContextVar

from prefect.runtime import flow_run

from ..browser.dom import DomSurface, SurfaceOptions
from ..browser.host import BrowserHost
from ..browser.pixels import require_extra
from ..browser.surface import Surface
from ..core.compare import as_text
from ..core.profiles import Profile
from ..core.snapshots import Snapshot, value_of
from ..core.threads import in_a_thread
from ..ledger.database import Ledger
from ..ledger.leases import holding
from ..ledger.worker import Worker
from ..save.context import SaveContext, Sources
from ..tasks.base import current_tasks
from ..tasks.steps import Steps
from ..verifiers import ReadContext
from ..verifiers.base import since_now
from ..verifiers.passwords import passwords_of
from ..workflow.deployment import App, Deployment
from ..workflow.model import Workflow
from .app_secrets import Secrets
from .codes import Codes
from .doorkeeper import Doorkeeper
from .from_blocks import secret_block
from .sign_in import Session

screen_in_use: ContextVar[Surface] = ContextVar("screen_in_use")
"""The surface of the session that is at work, for a check on the same screen."""


@asynccontextmanager
async def save_context(
    ledger: Ledger, deployment: Deployment, app_name: str
) -> AsyncIterator[SaveContext]:
    """A live worker with the deployment's sources. The browser starts only if it is used."""
    app = deployment.app or App()
    async with BrowserHost(app.browser, app.headless, lambda: app.access(secret_block)) as host:
        reading = ReadContext(
            secret=secret_block,
            browser=host,
            surface=screen_in_use.get,
            app_url=app.url,
            app_secret=lambda name: app.secret(name, secret_block),
            passwords=passwords_of(flow_run.get_id() or str(uuid.uuid4())),
        )
        sources = Sources(app_name, deployment.loaded_sources, reading)
        async with aclosing(sources), in_a_thread(holding(ledger)) as holder:
            yield SaveContext(
                Worker(ledger, holder),
                sources,
                deployment.profile,
                app.idempotency_header,
                app.save_within,
                compensate=deployment.compensate,
                all_screenshots=deployment.screenshots == "all",
                facts={"flow_run": flow_run.get_id()},
                tasks=current_tasks(),
            )


@asynccontextmanager
async def sessions_for(
    context: SaveContext, workflow: Workflow, deployment: Deployment, count: int
) -> AsyncIterator[Sequence[Session]]:
    app, host = deployment.require_app(), context.sources.context.browser
    assert host is not None
    options = SurfaceOptions(
        base_url=app.url or "",
        timeout=app.timeout,
        storage_state=app.storage_state,
        whenever=workflow.whenever,
        drafts=workflow.drafts.requests,
        searches=workflow.searches,
        origins=app.origins,
        relay=app.relay,
        block_unguarded=deployment.profile is Profile.REGULATED,
    )
    codes = Codes(app, workflow.name, context.sources.reader, lambda text: context.announce(text))
    secrets = Secrets(app, context.worker.ledger, codes)
    doorkeeper = Doorkeeper(workflow, secrets, lambda text: context.announce(text))
    async with AsyncExitStack() as stack:
        if workflow.surface == "pixels":  # there is only one desktop to work on
            surfaces = [await stack.enter_async_context(_desktop(context, workflow, host, options))]
        else:
            surfaces = [
                await stack.enter_async_context(DomSurface(host, options)) for _ in range(count)
            ]
        steps = (Steps(context, s, secrets.filled, workflow.calls) for s in surfaces)
        sessions = [Session(one.surface, one, doorkeeper) for one in steps]
        for session in sessions:
            stack.push_async_callback(session.write_back)
        yield sessions


def _desktop(
    context: SaveContext, workflow: Workflow, host: BrowserHost, options: SurfaceOptions
) -> AbstractAsyncContextManager[Surface]:
    require_extra()
    from ..browser.pixels.surface import PixelSurface

    settings = workflow.pixels
    known = settings.known_ids

    async def read_ids() -> list[str]:
        assert known is not None
        reading = await context.sources.reader(known.source).read({}, since_now())
        records = reading.records if isinstance(reading, Snapshot) else ()
        return [as_text(value_of(record.fields, known.field)) for record in records]

    return PixelSurface(host, options, settings, workflow.path.parent, read_ids if known else None)
