import pytest
from prefect_readback.core.errors import StepFailed
from prefect_readback.core.steps import Step, bound
from prefect_readback.core.templates import Values, literal, names_in, render, render_url


def test_a_value_is_never_read_as_a_template():
    assert render("$a ${b}x $$c $5", {"a": "$b", "b": "${a}"}) == "$b ${a}x $c $5"
    assert render(literal("$a ${b} $$"), {}) == "$a ${b} $$"


def test_names_leave_out_escapes_and_parts():
    assert names_in("${scan.name} $$not $mrn.") == {"scan", "mrn"}


def test_a_value_stays_inside_its_part_of_an_address():
    assert render_url("/p/$a?q=$a", {"a": "../x&y=%2F#"}) == (
        "/p/..%2Fx%26y%3D%252F%23?q=..%2Fx%26y%3D%252F%23"
    )
    with pytest.raises(StepFailed):
        render_url("/patients/$a/delete", {"a": ".."})


def test_a_value_stays_text_in_a_selector():
    step = bound(Step.model_validate({"click": {"css": '[data-id="$a"]'}}), {"a": 'x"], a'})
    assert step.click.css.count('"') == 2
    assert "," not in step.click.css


def test_values_survive_the_ledger():
    values = Values({"a": "1"}, {"a": "one"}, {"a": "decimal"}, {"lines": (Values({"b": "2"}),)})
    assert Values.from_json(values.to_json()) == values
