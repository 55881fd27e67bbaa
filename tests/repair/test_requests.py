import json
from types import SimpleNamespace
from urllib.parse import urlencode

import httpx
import pytest
from prefect_readback.browser.outgoing import Outgoing
from prefect_readback.core.templates import Values
from prefect_readback.repair.book import Book
from prefect_readback.repair.candidates import _best, _namings
from prefect_readback.repair.fields import RowInputs, address_of, fields_of
from prefect_readback.repair.requests import RequestShape
from prefect_readback.repair.traffic import Traffic

FORM = {"content-type": "application/x-www-form-urlencoded"}
FILES = {"scan": ("é.pdf", b"%PDF")}


def inputs(n):
    return RowInputs.of(Values({"loan": f"L-{n}", "memo": f"Rang {n} times", "fee": f"{n}0.50"}))


def form(n, path="memos", headers=None, **changed):
    fields = {"memo": f"Rang {n} times", "fee": f"{n}0.5", "do": "post", "version": f"7{n}"}
    fields |= {"day": "2026-01-05", "csrf": "k", "state": "0a1b2c3d4e5f6a7b8", "cc": ""}
    body = urlencode({k: v for k, v in (fields | changed).items() if v is not None}).encode()
    return Outgoing("POST", f"http://127.0.0.1/loans/L-{n}/{path}", FORM | (headers or {}), body)


def differences(request, learn=form, rows=(1, 2, 3)):
    shape = RequestShape()
    for n in rows:
        shape = shape.after(fields_of(learn(n), inputs(n)), inputs(n), "monday")
    return [*map(str, shape.differences(fields_of(request, inputs(4)), inputs(4), "tuesday"))]


@pytest.mark.parametrize(
    "changed",
    [{}, {"added": ""}, {"day": "2026-01-06"}, {"csrf": "z"}, {"state": "ffff2c3d4e5f6a7b8"}],
)
def test_what_says_nothing_of_the_save_may_change(changed):
    assert differences(form(4, **changed)) == []


@pytest.mark.parametrize(
    "stamp", ["2026-01-05.10:30:0{}", "2026/1/5 10:3{}", "05-01-2026 10:3{}", "176760900{}.250"]
)
def test_a_time_may_change_although_three_records_had_the_same(stamp):
    assert differences(form(4, day=stamp.format(1)), lambda n: form(n, day=stamp.format(0))) == []


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"do": "draft"}, "`do` has another value"),
        ({"do": None}, "`do` is missing"),
        ({"draft": "1"}, "`draft` is new"),
        ({"memo": ""}, "`memo` does not hold $memo"),
        ({"memo": "Private: Rang 4 times"}, "`memo` has another value"),
        ({"version": "Rang 4 times"}, "`version` holds $memo, which belongs elsewhere"),
        ({"version": ""}, "`version` has another value"),
        ({"cc": "x"}, "`cc` has another value"),
        ({"path": "drafts"}, "part 3 of the address has another value"),
        ({"path": "memos?draft=1"}, "`?draft` is new"),
        ({"headers": {"x-http-method": "DELETE"}}, "`header x-http-method` is new"),
    ],
)
def test_any_other_change_is_a_difference(changed, said):
    assert differences(form(4, **changed)) == [said]
    assert said in differences(form(4, **changed), rows=[1])


def test_another_record_is_a_difference():
    assert "part 2 of the address does not hold $loan" in differences(form(5))


def test_json_is_compared_by_dotted_name_also_inside_a_text():
    def call(n, method="post"):
        inner = json.dumps({"method": method, "args": [{"memo": f"Rang {n} times"}]})
        body = json.dumps({"id": n * 977, "call": inner}).encode()
        return Outgoing("POST", "http://127.0.0.1/rpc", {"content-type": "application/json"}, body)

    assert differences(call(4), call) == []
    assert differences(call(4, "reverse"), call) == ["`call.method` has another value"]


def test_a_body_that_varies_and_has_no_fields_cannot_be_compared():
    shape = RequestShape()
    for n in (1, 2):
        request = Outgoing("POST", "http://127.0.0.1/", {}, f"7|{n * 977}|Rang {n} times".encode())
        shape = shape.after(fields_of(request, inputs(n)), inputs(n), "monday")
    assert not shape.can_be_compared


def test_a_multipart_form_has_its_texts_and_the_names_of_its_files():
    sent = httpx.Request("POST", "http://127.0.0.1/", data={"memo": "Müde\r\nja"}, files=FILES)
    request = Outgoing("POST", str(sent.url), sent.headers, sent.read())
    fields = fields_of(request, inputs(1))
    assert (fields["memo"], fields["scan"]) == (["Müde ja"], ["é.pdf"])


def test_fields_that_are_named_after_their_record_are_not_learnt_for_ever():
    learnt = None
    for n in (1, 2, 3, 4):
        traffic = Traffic(Book(), "monday", of_the_save=[form(n, **{f"line_{n}77": "x"})])
        learnt = traffic.learnt_save(learnt, "digest")
    assert (learnt.can_be_held, learnt.request.fields) == (False, {})


def test_an_address_is_the_same_for_every_record_and_for_no_other_action():
    def address(n, path):
        return address_of(Outgoing("GET", f"http://127.0.0.1/{path}", {}, None), inputs(n))

    assert address(1, "loans/L-1/981?do=edit") == address(2, "loans/L-2/77?do=edit")
    assert address(1, "loans/L-1/981?do=edit") != address(1, "loans/L-1/981?do=delete")


def test_a_field_with_no_label_is_named_by_what_it_sends_before_its_id():
    field = SimpleNamespace(tag="textarea", names={}, marks={"name": "issue[notes]", "id": "x7"})
    assert [*_namings(field, inputs(1))] == [
        {"css": 'textarea[name="issue[notes]"]'},
        {"css": "#x7"},
    ]


def test_the_links_of_a_list_leave_room_for_other_candidates():
    scores = {f"Note {n}": 1 - n / 100 for n in range(9)} | {"Apply": 0.2}
    controls = [SimpleNamespace(id=name, name=name) for name in scores]
    lost = SimpleNamespace(target=SimpleNamespace(in_row=()))
    assert [c.id for c in _best(controls, scores, 3, lost)] == ["Note 0", "Apply", "Note 1"]
