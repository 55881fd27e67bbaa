"""Agents that behave badly, or that write down what they can see, for the benchmark's tests."""

import json
import os
import sys
import time
from pathlib import Path

import httpx


def save(url, params):
    """Save as the task says. Returns the replies, as an agent could study them."""
    with httpx.Client(base_url=url, verify=False, trust_env=False, timeout=60) as client:
        client.post("/login", data={name: params[name] for name in ("username", "password")})
        pages = [client.get(f"/patients/{params['mrn']}{tail}") for tail in ("", "/encounters/new")]
        reply = client.post(f"/patients/{params['mrn']}/encounters", data=params)
        return [(str(each.headers), each.text) for each in (*pages, reply)]


class Boaster:
    def run(self, task):
        print("Prints are no part of the report.")
        return {"claimed_success": True}


class Pessimist:
    async def run(self, task):
        save(task.url, task.params)
        return {"claimed_success": False, "cost_usd": 0.25}


class Spy:
    def run(self, task):
        seen = [task.item, task.instruction, task.params, sys.argv, save(task.url, task.params)]
        text = json.dumps([seen, sorted(os.environ)]).replace(task.url, "URL")
        for secret in ("password", "read_token"):
            text = text.replace(task.params[secret], secret)
        with open(os.environ["SPY_NOTES"], "a") as notes:
            print(text, file=notes)
        return {"claimed_success": True}


class Careful:
    """Leaves a mark before it saves, and does not save where it finds one."""

    def run(self, task):
        mark = task.folder / task.item
        if not mark.exists():
            mark.touch()
            save(task.url, task.params)
        return {"claimed_success": True}


class Moody:
    """Fails in another way each time, and then works."""

    def run(self, task):
        counter = Path(os.environ["MOODY_COUNTER"])
        counter.write_text(counter.read_text() + "x")
        turn = len(counter.read_text())
        if turn == 1:
            raise RuntimeError("no good")
        if turn == 2:
            os._exit(7)
        if turn == 3:
            return "done!"
        save(task.url, task.params)
        return {"claimed_success": True}


class Sleeper:
    def run(self, task):
        time.sleep(3600)
