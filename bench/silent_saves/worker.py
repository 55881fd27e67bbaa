"""The process in which a Python agent lives. It answers one line of JSON with another."""

import asyncio
import importlib
import inspect
import json
import os
import sys
import traceback
from typing import Any

from .contract import Report, StopRun, Task


def _instance(name: str, options: dict[str, Any]) -> Any:
    module, _, attribute = name.rpartition(":")
    agent = getattr(importlib.import_module(module), attribute)(**options)
    if not callable(getattr(agent, "run", None)):
        raise TypeError(f"{attribute} has no method run(task)")
    return agent


def main() -> None:
    # The agent gets standard streams of its own, so that its prints cannot pass for answers.
    questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path.insert(0, os.getcwd())
    agent, loop = None, asyncio.new_event_loop()
    for line in questions:
        question, answer = json.loads(line), {}
        try:
            if agent is None:
                agent = _instance(question["class"], question["options"])
            else:
                report = getattr(agent, question["method"])(Task(**question["task"]))
                if inspect.isawaitable(report):
                    report = loop.run_until_complete(report)
                answer = {"report": report.model_dump() if isinstance(report, Report) else report}
        except StopRun as error:
            answer = {"stop": str(error)}
        except Exception as error:
            lines = traceback.format_exception(error, limit=-2 if agent else 0, chain=False)
            answer = {"error": "".join(lines)}
        print(json.dumps(answer, default=repr), file=answers, flush=True)


if __name__ == "__main__":
    main()
