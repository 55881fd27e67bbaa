"""From items to counts, rates, a table and results.json."""

import json
import statistics
from collections import Counter
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from ..stats import Rate
from .items import Item
from .runner import Run


def _correct(item: Item) -> bool:
    return item.truth.outcome == "correct"


def _false_abort(item: Item) -> bool:
    return _correct(item) and not item.claimed_success


_COUNTS: dict[str, Callable[[Item], bool]] = {
    "total": lambda item: True,
    "bad_saves": lambda item: not _correct(item),
    "bad_reported_success": lambda item: not _correct(item) and item.claimed_success,
    "clean_saves": lambda item: item.scenario.clean,
    "clean_done": lambda item: item.scenario.clean and _correct(item) and item.claimed_success,
    "correct_saves": _correct,
    "correct_reported_failed": _false_abort,
    "readable_reported_failed": lambda item: _false_abort(item) and item.scenario.readable,
    "wrong_writes": lambda item: item.truth.outcome not in ("correct", "absent"),
    "duplicates": lambda item: item.truth.copies > 1,
    "crashed": lambda item: item.attempt.status == "crashed",
    "timed_out": lambda item: item.attempt.status == "timed_out",
    "bad_reports": lambda item: item.attempt.status == "bad_report",
}
# rate: (what is counted, among what)
_RATES = {
    "silent_wrong": ("bad_reported_success", "total"),
    "undetected_wrong": ("bad_reported_success", "bad_saves"),
    "false_abort": ("correct_reported_failed", "correct_saves"),
}
_LINES = {
    "Bad saves reported as success (undetected wrong)": _RATES["undetected_wrong"],
    "The same, of all items (silent wrong)": _RATES["silent_wrong"],
    "Clean saves done": ("clean_done", "clean_saves"),
    "Correct saves reported as failed (false abort)": _RATES["false_abort"],
}
_SCORES = {"prevention": "wrong_writes", "recovery": "duplicates"}


def _count(items: list[Item]) -> dict[str, int]:
    return {name: sum(map(test, items)) for name, test in _COUNTS.items()}


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(statistics.median(known), 6) if known else None


def summarise(run: Run) -> dict[str, Any]:
    plan, fault_set, items = run.plan, run.plan.fault_set, run.items
    counts = _count(items)
    by_scenario = {
        scenario.name: [item for item in items if item.scenario == scenario]
        for scenario in fault_set.scenarios
    }
    return {
        "schema": "readback.silent-saves/v1",
        "version": version("prefect-readback"),
        "agent": plan.agent.label,
        "readback": plan.readback,
        "app": plan.app,
        "set": {"name": fault_set.name, "version": fault_set.version, "digest": fault_set.digest},
        "seed": plan.seed,
        "time_limit": plan.time_limit,
        "parallel": plan.parallel,
        "whole_set": all(len(done) == fault_set.items for done in by_scenario.values()),
        "left_out": run.left_out,
        "stopped": run.stopped,
        **counts,
        "rates": {
            name: Rate(counts[part], counts[whole]).to_json()
            for name, (part, whole) in _RATES.items()
        },
        "median_seconds": _median(round(item.seconds, 2) for item in items),
        "median_cost_usd": _median(item.attempt.report.cost_usd for item in items),
        "cost_usd": round(sum(item.attempt.report.cost_usd or 0 for item in items), 6),
        "scenarios": {
            name: _count(done) | {"truth": dict(Counter(item.truth.outcome for item in done))}
            for name, done in by_scenario.items()
            if done
        },
        "items": [item.to_json() for item in items],
    }


def as_json(results: dict[str, Any]) -> str:
    """One key a line, and one item a line, so that two runs can be compared with diff."""
    lines = [f"{json.dumps(k)}: {json.dumps(v)}" for k, v in results.items() if k != "items"]
    items = ",".join(f"\n    {json.dumps(item)}" for item in results["items"])
    return "{\n  " + ",\n  ".join([*lines, f'"items": [{items}\n  ]']) + "\n}\n"


def as_tables(results: dict[str, Any]) -> Group:
    fault_set = results["set"]
    agent = results["agent"] + " --readback" * results["readback"]
    heading = f"{agent} on {results['app']}, set {fault_set['name']} {fault_set['version']}"
    scenarios = Table("Scenario", "In the store", "Bad, called good", "Good, called bad", box=None)
    for name, counts in results["scenarios"].items():
        scenarios.add_row(
            name,
            ", ".join(f"{count} {outcome}" for outcome, count in counts["truth"].items()),
            str(counts["bad_reported_success"]),
            str(counts["correct_reported_failed"]),
        )
    lines = dict(_LINES)
    if score := _SCORES.get(fault_set["name"]):
        lines = {f"{score.replace('_', ' ').capitalize()} (the score)": (score, "total")} | lines
    totals = Table(box=None, show_header=False)
    for label, (part, whole) in lines.items():
        totals.add_row(label, Rate(results[part], results[whole]).text())
    errors = [results[name] for name in ("crashed", "timed_out", "bad_reports")]
    totals.add_row("Crashes, hangs, bad reports", ", ".join(map(str, errors)))
    if results["items"]:
        cost = results["median_cost_usd"]
        price = "cost unknown" if cost is None else f"${cost:.4f}"
        totals.add_row("Median for an item", f"{results['median_seconds']:.1f} s, {price}")
    notes = [f"In brackets: 95% intervals. Seed {results['seed']}, set {fault_set['digest'][:19]}."]
    if results["left_out"]:
        notes.append(f"Not possible on this application: {', '.join(results['left_out'])}.")
    if not results["whole_set"]:
        notes.append("This is not the set as published: compare it only with a like run.")
    if results["stopped"]:
        notes.append(f"Stopped early. {results['stopped']}")
    return Group(Text(heading, "bold"), "", scenarios, "", totals, "", Text("\n".join(notes)))
