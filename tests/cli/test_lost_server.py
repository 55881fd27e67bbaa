"""`readback run` ends, and says how, when its Prefect server goes away in the middle."""

import asyncio
import threading
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from prefect_readback.cli import lost_server
from support.clinic import INPUTS, WORKFLOW
from support.runs import ended, input_flags, quick_deployment, start


class Line:
    """A way to a server, which can be cut."""

    def __init__(self, url):
        self.to, self.ends = urlsplit(url), []

    async def open(self):
        self.server = await asyncio.start_server(self.connect, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self.server.sockets[0].getsockname()[1]}{self.to.path}"

    async def connect(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(self.to.hostname, self.to.port)
        self.ends += [writer, far_writer]
        await asyncio.gather(self.carry(reader, far_writer), self.carry(far_reader, writer))

    async def carry(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    def cut(self):
        self.server.close()
        for end in self.ends:
            end.transport.abort()


@pytest.mark.slow
async def test_a_run_gives_its_verdict_and_ends(clinic, prefect_url, tmp_path):
    clinic.faults.always("no_persist")
    line, deployment = Line(prefect_url), quick_deployment(clinic, tmp_path)
    env = {"PREFECT_API_URL": await line.open(), "PREFECT_CLIENT_MAX_RETRIES": "3"}
    flags = *input_flags(INPUTS), "--on-halt", "exit", "--json"
    running = start("run", WORKFLOW, "--deployment", deployment, *flags, env=env)
    while not clinic.save_requests and running.poll() is None:
        await asyncio.sleep(0.05)

    line.cut()
    end = await asyncio.to_thread(ended, running)

    assert (end.code, [row["reason"] for row in end.rows]) == (3, ["absent"])
    assert "The Prefect server is gone" in end.err
    assert "Error logging" not in end.err
    assert clinic.save_requests == 1


def test_a_server_that_answers_is_waited_for(prefect_server, monkeypatch):
    exits, answers, asked = [], lost_server._answers, threading.Semaphore(0)

    def ask():
        answered = answers()
        asked.release()
        return answered

    monkeypatch.setattr(lost_server, "_answers", ask)
    monkeypatch.setattr(lost_server, "_PATIENCE", 0)
    monkeypatch.setattr(lost_server, "_ASK_EVERY", 0)
    monkeypatch.setattr(lost_server, "os", SimpleNamespace(_exit=exits.append))

    with lost_server.leaving_if_prefect_is_lost(lambda: 3):
        assert asked.acquire(timeout=60)
        assert asked.acquire(timeout=60)
    assert exits == []
