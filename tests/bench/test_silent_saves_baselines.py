"""The committed baselines, and the figures that the docs quote from them."""

import json

import pytest
from prefect_readback.bench.silent_saves.sets import SETS, load_set
from prefect_readback.bench.stats import Rate
from support.silent_saves import ROOT

AGENTS = ("screen-script", "screen-script-readback", "program")
BASELINES = ROOT / "bench" / "baselines"
DOCS = (ROOT / "docs" / "silent-saves.md").read_text()


def baseline(agent, fault_set):
    return json.loads((BASELINES / f"{agent}.{fault_set}.json").read_text())


def table(runs):
    lines = [
        "| set | agent | bad saves called a success | clean saves done "
        "| correct saves called failed | no report | the set's own score |",
        "|---|---|---|---|---|---|---|",
    ]
    for run in runs:
        name = run["set"]["name"]
        own = {
            "prevention": f"{run['wrong_writes']} wrong writes in {run['total']}",
            "recovery": f"{run['duplicates']} duplicates in {run['total']}",
        }
        cells = [
            name,
            f"`{run['agent']}{' --readback' * run['readback']}`",
            Rate(run["bad_reported_success"], run["bad_saves"]).text(),
            f"{run['clean_done']} of {run['clean_saves']}",
            f"{run['correct_reported_failed']} of {run['correct_saves']}",
            str(run["crashed"] + run["timed_out"] + run["bad_reports"]),
            own.get(name, ""),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def clinic_table():
    return table(baseline(agent, name) for name in SETS for agent in AGENTS)


def roundup_table():
    return table(baseline(f"roundup.{agent}", "core") for agent in AGENTS)


def test_the_tables_in_the_docs_are_the_baselines():
    assert f"\n\n{clinic_table()}\n\n" in DOCS
    assert f"\n\n{roundup_table()}\n\n" in DOCS


def test_the_readmes_headline_is_the_baselines():
    readme = " ".join((ROOT / "README.md").read_text().split())
    bare, gated = baseline("screen-script", "core"), baseline("screen-script-readback", "core")
    for run in (bare, gated):
        assert f"calls {run['bad_reported_success']} of {run['bad_saves']} " in readme
    assert f"{gated['clean_done']} of {gated['clean_saves']} clean saves" in readme


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("agent", AGENTS)
def test_a_baseline_is_a_whole_run_of_todays_set(agent, name):
    run, fault_set = baseline(agent, name), load_set(name)
    assert run["set"] == {"name": name, "version": fault_set.version, "digest": fault_set.digest}
    assert run["whole_set"]
    silent = [
        item for item in run["items"] if item["claimed_success"] and item["truth"] != "correct"
    ]
    assert (run["total"], run["bad_reported_success"]) == (len(run["items"]), len(silent))


@pytest.mark.parametrize("name", SETS)
def test_the_program_meets_its_goals(name):
    run = baseline("program", name)
    assert run["bad_reported_success"] == run["readable_reported_failed"] == 0
    assert run["clean_done"] == run["clean_saves"]
    assert name not in ("prevention", "recovery") or run["wrong_writes"] == 0


@pytest.mark.parametrize("name", SETS)
def test_the_docs_list_each_sets_scenarios(name):
    fault_set = load_set(name)
    head = f"| `{name}` | {len(fault_set.scenarios)} × {fault_set.items} |"
    (line,) = [line for line in DOCS.splitlines() if line.startswith(head)]
    assert [each.name for each in fault_set.scenarios if f"`{each.name}`" not in line] == []
