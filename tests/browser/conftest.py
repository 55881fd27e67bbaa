from dataclasses import replace

import pytest
import pytest_asyncio
from prefect_readback.browser.dom import DomSurface, SurfaceOptions
from prefect_readback.browser.host import BrowserHost
from support.pages import Site


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def host():
    async with BrowserHost() as host:
        yield host


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest_asyncio.fixture(loop_scope="session")
async def show(host, site):
    """Open a page of this HTML, on a surface with these options."""
    surfaces = []

    async def show(html, **options):
        site.pages["/"] = html
        surfaces.append(DomSurface(host, replace(SurfaceOptions(site.url, 20), **options)))
        await surfaces[-1].rest()
        await surfaces[-1].page.goto(site.url, timeout=60_000)
        return surfaces[-1]

    yield show
    for surface in surfaces:
        await surface.aclose()
