"""Every test runs apart from the user's own Prefect profile and ledger."""

import os
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from filelock import FileLock

# This has to happen before anything imports Prefect. Workers of pytest-xdist inherit it.
OWNS_SCRATCH = "READBACK_TEST_SCRATCH" not in os.environ
if OWNS_SCRATCH:
    os.environ["READBACK_TEST_SCRATCH"] = tempfile.mkdtemp(prefix="readback-tests-")
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
SCRATCH = Path(os.environ["READBACK_TEST_SCRATCH"])
os.environ |= {
    "PREFECT_HOME": str(SCRATCH / "prefect"),
    "PREFECT_PROFILES_PATH": str(SCRATCH / "prefect" / "profiles.toml"),
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    "DO_NOT_TRACK": "1",
}
(SCRATCH / "prefect").mkdir(exist_ok=True)


def pytest_unconfigure():
    if OWNS_SCRATCH:
        shutil.rmtree(SCRATCH, ignore_errors=True)


@pytest.fixture(autouse=True)
def readback_home(tmp_path, monkeypatch):
    monkeypatch.setenv("READBACK_HOME", str(tmp_path / "readback-home"))
    return tmp_path / "readback-home"


@pytest.fixture(scope="session")
def prefect_url():
    """The API of a real Prefect server with its UI. Parallel workers share one."""
    if url := os.environ.get("READBACK_TEST_PREFECT_URL"):
        yield url
        return
    from prefect_readback.deployments.local_server import local_server

    noted, users = SCRATCH / "server-url", SCRATCH / "server-users"
    me, turn = users / str(os.getpid()), FileLock(SCRATCH / "server.lock")
    with ExitStack() as stack:
        with turn:
            if starter := not noted.exists():
                users.mkdir(exist_ok=True)
                noted.write_text(stack.enter_context(local_server(SCRATCH / "server")))
            me.touch()
            url = noted.read_text()
        yield url
        me.unlink()
        for _ in range(3000 if starter else 0):
            with turn:
                if not any(users.iterdir()):
                    noted.unlink()
                    stack.close()
                    break
            time.sleep(0.2)


@pytest.fixture
def prefect_server(prefect_url, monkeypatch):
    """Point this process and its children at the server, for one test."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.setenv("PREFECT_API_URL", prefect_url)
    with temporary_settings({PREFECT_API_URL: prefect_url}):
        yield prefect_url


@pytest.fixture
def clinic(monkeypatch):
    """A fresh demo clinic, with its credentials in the environment."""
    from prefect_readback.clinic import Clinic

    with Clinic() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running
