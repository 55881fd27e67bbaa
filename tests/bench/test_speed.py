import json

import pytest
from support.runs import readback


@pytest.mark.slow
def test_the_cases_give_their_figures_at_a_toy_scale():
    done = readback("bench", "speed", "judging", "ledger", "row", "--scale", "0.01", "--json")
    assert done.code == 0, done.err
    figures = {figure["what"]: figure for figure in json.loads(done.out)["figures"]}
    assert len(figures) == 8 and all(figure["value"] > 0 for figure in figures.values())
    row = figures["a row, over 2, against the bare script"]
    assert row["ratio"] == row["value"] / row["yardstick"]
