"""A throw-away Prefect server, for the commands that must leave the user's own alone."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from .terminal import quiet_prefect


@contextmanager
def scratch_prefect() -> Iterator[Path]:
    """Point this process and its children at it, and give a folder that goes away with it.

    Enter this before Prefect is imported, since that is when it reads its settings.
    """
    from ..deployments.local_server import local_server, own_settings

    with tempfile.TemporaryDirectory(prefix="readback-") as name:
        folder = Path(name)
        # Prefect also takes settings from a `.env` or `prefect.toml` in the working directory.
        with chdir(folder), local_server(folder / "prefect") as url:
            settings = own_settings(folder / "prefect") | {"PREFECT_API_URL": url}
            os.environ.clear()
            os.environ.update(settings)
            quiet_prefect()
            from ..deployments.connection import using

            with using(url):
                yield folder
