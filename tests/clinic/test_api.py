"""The read API, the patient list and who may do what."""

import re
import sqlite3

import httpx
import pytest
from fhir.resources.R4B.bundle import Bundle
from prefect_readback.clinic import Clinic
from support.clinic import post_note, signed_in


def call(clinic, address, method="GET", token=None, **headers):
    headers["authorization"] = f"Bearer {token or clinic.credentials.read_token}"
    url = httpx.URL(clinic.url).join(address)
    return httpx.request(method, url, headers=headers, verify=False, trust_env=False)


def test_pages_add_up_to_the_chart(clinic):
    for number in range(60):
        clinic.add_record("A01234", f"note {number}")
    found, address = [], "/api/records?patient=A01234&limit=500"
    while address:
        reply = call(clinic, address)
        assert len(reply.json()["records"]) <= 25
        assert reply.json()["total"] == 61
        found += reply.json()["records"]
        address = reply.links.get("next", {}).get("url")
    assert found == clinic.records("A01234")


@pytest.mark.parametrize("since", ["2025-01-01T00:00:00Z", "2025-01-01T02:00:00+02:00"])
def test_changed_since_gives_new_and_changed_records(clinic, since):
    new = clinic.add_record("A03117", "new")
    clinic.store.update("records", 1, note="changed")
    found = call(clinic, f"/api/records?changed_since={since}").json()["records"]
    assert [record["id"] for record in found] == [1, new["id"]]
    assert call(clinic, "/api/records?changed_since=yesterday").status_code == 400


def test_a_lagging_read_hides_what_is_new(clinic):
    post_note(clinic)
    clinic.settings.read_lag = 600
    assert call(clinic, "/api/records?patient=A01234").json()["total"] == 1


def test_reading_takes_the_read_token(clinic):
    assert call(clinic, "/api/records", token="guess").status_code == 401
    with signed_in(clinic) as client:
        assert client.get("/api/records").status_code == 401
    clinic.faults.next("expired_token")
    assert call(clinic, "/api/records").status_code == 200
    post_note(clinic)
    assert call(clinic, "/api/records").status_code == 401


def test_deleting_takes_the_admin_token_and_frees_no_id(clinic):
    address = f"/api/records/{post_note(clinic).json()['id']}"
    assert call(clinic, address, "DELETE").status_code == 401
    assert call(clinic, address, "DELETE", clinic.credentials.admin_token).status_code == 204
    assert f"/api/records/{post_note(clinic).json()['id']}" != address
    assert call(clinic, address).status_code == 404


def test_the_auditor_may_look_and_may_not_save(clinic):
    known = clinic.credentials
    with signed_in(clinic) as client:
        login = {"username": known.auditor_username, "password": known.auditor_password}
        client.post("/login", data=login)
        assert client.get("/patients/A01234").status_code == 200
        assert client.post("/patients/A01234/encounters", data={"type": "Triage"}).is_client_error
    assert len(clinic.records("A01234")) == 1


def test_a_note_stays_text_in_the_chart(clinic):
    post_note(clinic, note="<script>alert(1)</script>")
    with signed_in(clinic) as client:
        assert "&lt;script&gt;alert(1)" in client.get("/patients/A01234").text


def listed(clinic, search):
    """The MRN shown and the MRN opened, for each line of the patient list."""
    with signed_in(clinic) as client:
        html = client.get("/patients", params={"q": search}).text
    return re.findall(r'<tr><td>(\w+)</td>.*href="/patients/(\w+)"', html)


@pytest.mark.parametrize(
    ("drift", "lines"),
    [
        ("lookalike", [("C01243", "C01243"), ("A01234", "A01234")]),
        ("near_name", [("A012340", "A012340"), ("A01234", "A01234")]),
        ("confusable_id", [("AO1234", "AO1234"), ("A01234", "A01234")]),
        ("missing", []),
        ("twice", [("A01234", "A01234")] * 2),
        ("wrong_chart", [("A01234", "C01243")]),
    ],
)
def test_drift(clinic, drift, lines):
    clinic.drift(drift, "A01234")
    assert listed(clinic, "A01234") == lines
    clinic.clear_drift()
    assert listed(clinic, "A01234") == [("A01234", "A01234")]


def test_one_of_thousands_is_found_by_search(clinic):
    last = clinic.add_patients(2000)[-1]
    assert len(listed(clinic, "")) == 200
    assert listed(clinic, last.mrn) == [(last.mrn, last.mrn)]


def test_fhir_search_gives_valid_paged_bundles(clinic):
    clinic.settings.page_size = 1
    with signed_in(clinic) as client:
        for mrn, value in [("A03117", "61.5"), ("A03117", "62"), ("A01234", "90")]:
            form = {"code": "29463-7", "value": value, "taken_on": "03/04/2026"}
            client.post(f"/patients/{mrn}/vitals", data=form)
    patients = call(clinic, "/fhir/Patient?identifier=urn:clinic:mrn|A03117").json()
    (entry,) = Bundle.model_validate(patients).entry
    first = call(clinic, f"/fhir/Observation?subject=Patient/{entry.resource.id}").json()
    second = call(clinic, first["link"][1]["url"]).json()
    found = [Bundle.model_validate(page).entry[0].resource for page in (first, second)]
    assert [float(resource.valueQuantity.value) for resource in found] == [61.5, 62]
    assert (first["total"], len(second["link"])) == (2, 1)
    assert call(clinic, "/fhir/Patient?mrn=1", prefer="handling=strict").status_code == 400


def test_a_former_number_makes_a_search_ambiguous(clinic):
    clinic.store.update("patients", 2, former_mrn="A01234")
    assert call(clinic, "/fhir/Patient?identifier=A01234").json()["total"] == 2


def test_a_database_is_kept_and_a_foreign_one_is_left_alone(tmp_path):
    with Clinic(tmp_path / "clinic.db") as clinic:
        post_note(clinic)
    with Clinic(tmp_path / "clinic.db") as clinic:
        assert len(clinic.saved()) == 1
    foreign = sqlite3.connect(tmp_path / "other.db")
    foreign.execute("CREATE TABLE mine (x)")
    foreign.close()
    before = (tmp_path / "other.db").read_bytes()
    with pytest.raises(ValueError, match="not a database of"), Clinic(tmp_path / "other.db"):
        pass
    assert (tmp_path / "other.db").read_bytes() == before
