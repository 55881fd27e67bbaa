"""Servers that nobody here wrote, installed on first use into a cache outside the checkout."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from filelock import FileLock
from support.postgres import free_port

CACHE = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "prefect-readback-tests"


def _installed(name, commands):
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for command in commands:
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                assert done.returncode == 0, done.stdout + done.stderr
            (folder / "installed").touch()
    return folder


@contextlib.contextmanager
def serving(command, port, **options):
    """Run a command until the block ends, and give its address once it listens."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        try:
            deadline = time.monotonic() + 300
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise AssertionError(f"{command[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def datasette(database, token=None):
    """REST and GraphQL over a SQLite file. With a token, only its bearer is let in."""
    # Its GraphQL plugin needs an older graphql-core than ours, so it gets its own environment.
    packages = ["datasette==0.65.*", "datasette-graphql==2.*", "datasette-auth-tokens==0.3"]
    uv = shutil.which("uv")
    commands = (
        [[uv, "venv", "-p", sys.executable, "env"], [uv, "pip", "install", "-p", "env", *packages]]
        if uv
        else [[sys.executable, "-m", "venv", "env"], ["env/bin/pip", "install", *packages]]
    )
    program, port = _installed("datasette-0.65", commands) / "env/bin/datasette", free_port()
    command = [program, database, "-h", "127.0.0.1", "-p", port]
    # Its own time limits are too short for a busy machine.
    command += ["--setting", "sql_time_limit_ms", "60000"]
    metadata = "plugins:\n  datasette-graphql: {time_limit_ms: 60000}\n"
    if token:
        metadata += f"  datasette-auth-tokens: {{tokens: [{{token: {token}, actor: {{id: a}}}}]}}\n"
        metadata += "allow: {id: a}\n"
    (path := Path(database).with_name("metadata.yaml")).write_text(metadata)
    return serving([*command, "--metadata", path], port)


def medplum(token):
    """Medplum's FHIR R4 search engine, in memory."""
    packages = [f"@medplum/{name}@5.2" for name in ("fhir-router", "core", "definitions")]
    install = ["npm", "install", "--prefix", ".", "--no-audit", "--no-fund", "--ignore-scripts"]
    modules, port = _installed("medplum-5.2", [[*install, *packages]]) / "node_modules", free_port()
    script = Path(__file__).with_name("medplum.cjs")
    env = os.environ | {"NODE_PATH": str(modules)}
    return serving(["node", "--experimental-websocket", script, port, token], port, env=env)
