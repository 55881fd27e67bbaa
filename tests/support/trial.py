"""A worklist run against a real application, and judged from that application's database."""

import contextlib
import csv
import itertools
import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter

FAULTS = (
    "duplicate",
    "wrong_record",
    "session_expiry",
    "timeout_after_commit",
    "no_persist",
    "truncated",
    "dropped_reply",
    "late_duplicate",
    "extra_write",
    "late_commit",
    "partial",
    "double_click",
    "ok",
)


def sizes(clean, faulty):
    """How many clean and faulty rows to run. READBACK_TRIAL_ROWS=100,30 gives the full trial."""
    return map(int, os.environ.get("READBACK_TRIAL_ROWS", f"{clean},{faulty}").split(","))


@contextlib.contextmanager
def colleague(work, every=1.0):
    """Call `work(count)` again and again. Gives a list that grows with each call."""
    stop, done, errors = threading.Event(), [], []

    def keep_working():
        try:
            for count in itertools.count():
                work(count)
                done.append(count)
                if stop.wait(every):
                    return
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=keep_working)
    thread.start()
    try:
        yield done
    finally:
        stop.set()
        thread.join()
    assert done
    assert not errors


class Trial:
    def __init__(self, workflow, deployment, env, proxy, is_right):
        self.workflow, self.deployment, self.env = workflow, deployment, env
        self.proxy, self.is_right = proxy, is_right

    def run(self, name, rows):
        """Run the rows, run them again, and count what went wrong."""
        worklist = self.deployment.with_name(f"{name}.csv")
        with open(worklist, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        started, earlier = time.monotonic(), len(self.proxy.saves)
        results = self._readback(worklist)
        took = time.monotonic() - started
        self.proxy.wait_idle()
        self.proxy.faults.clear()
        right = list(map(self.is_right, rows))
        verified = [result["outcome"] == "VERIFIED" for result in results]
        self._readback(worklist)
        sent = Counter(self.identify(save) for save in self.proxy.saves[earlier:])
        counts = {
            "rows": len(rows),
            "right in the database": sum(right),
            "needless halts": sum(r and not v for r, v in zip(right, verified, strict=True)),
            "false VERIFIED": sum(v and not r for r, v in zip(right, verified, strict=True)),
            "sent twice": sum(count > 1 for count in sent.values()),
        }
        outcomes = Counter(f"{r['outcome']} {r['reason'] or ''}".strip() for r in results)
        print(f"\n{name}: {counts} {dict(outcomes)} in {took:.0f} s")
        for row, result, good in zip(rows, results, right, strict=True):
            if result["outcome"] != "VERIFIED" or not good:
                print(" ", next(iter(row.values())), good, result["outcome"], result["message"])
        assert counts["needless halts"] == counts["false VERIFIED"] == counts["sent twice"] == 0
        assert {result["outcome"] for result in results} <= {"VERIFIED", "HALTED"}
        return sum(verified)

    def identify(self, save):
        """What two requests for the same save have in common."""
        said = ("title", "@note", "time_entry[comments]", "issue[notes]")
        return save.path, tuple(text for name, text in dict(save.fields).items() if name in said)

    def _readback(self, worklist):
        command = [sys.executable, "-m", "prefect_readback.cli", "run", self.workflow]
        flags = ["--on-halt", "exit", "--stop-after", "0", "--json"]
        files = ["--deployment", self.deployment, "--worklist", worklist]
        done = subprocess.run(
            [*command, *files, *flags], env=os.environ | self.env, capture_output=True, text=True
        )
        assert done.stdout, done.stderr
        return json.loads(done.stdout)["rows"]
