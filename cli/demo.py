"""`readback demo`."""

import asyncio
import os
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

from .options import Switch
from .terminal import quiet_prefect


def demo(*, no_wait: Switch = False) -> int:
    """Start a demo clinic and a Prefect server, enter some notes, and show which went wrong.

    Everything lives in a temporary folder and on free loopback ports.

    Parameters
    ----------
    no_wait
        Exit once the table is printed, and do not wait for a review.
    """
    from rich.console import Console

    from ..browser.host import find_browser
    from ..clinic import Clinic
    from ..deployments.local_server import local_server, own_settings

    find_browser()
    console = Console(markup=False, highlight=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="readback-demo-")))
        clinic = stack.enter_context(Clinic())
        known = clinic.credentials
        console.print(f"The clinic is at {clinic.url} ({known.username}, {known.password}).")
        console.print("Starting a Prefect server, which takes about half a minute.")
        with console.status("Starting Prefect…"):
            url = stack.enter_context(local_server(folder / "prefect"))
            # Prefect reads its settings when it is imported, and must not find the user's.
            settings = own_settings(folder / "prefect") | clinic.env | {"PREFECT_API_URL": url}
            os.environ.clear()
            os.environ.update(settings)
            os.chdir(folder)
            stack.callback(os.chdir, folder.parent)
            quiet_prefect()
            from ..bench.demo.stage import Stage
            from ..deployments.connection import using

        stack.enter_context(using(url))
        if asyncio.run(Stage(clinic, folder, console, wait=not no_wait).play()):
            return 0
    console.print("The outcomes do not agree with the clinic's database.", style="red")
    return 1
