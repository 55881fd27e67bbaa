"""The saves of the other pages, each with the faults of its own."""

import hashlib

import pytest
from support.clinic import signed_in

PDF = b"%PDF-1.4\nsome content\n%%EOF\n"


@pytest.fixture
def post(clinic):
    def post(fault, path, files=None, **form):
        clinic.faults.next(fault)
        with signed_in(clinic) as client:
            reply = client.post(path, data=form, files=files, follow_redirects=True)
        clinic.proxy.wait_idle()
        return reply

    return post


def ours(clinic, table, *columns):
    return [tuple(row[c] for c in columns) for row in clinic.store.find(table, author="robot")]


@pytest.mark.parametrize(
    ("fault", "amounts", "balances"),
    [
        ("ok", [50.05, 1.5], [1790.45, 920]),
        ("balance_unmoved", [50.05, 1.5], [1840.5, 920]),
        ("balance_moved_twice", [50.05, 1.5], [1740.4, 920]),
        ("wrong_amount", [500.5, 15], [1790.45, 920]),
        ("wrong_record", [50.05, 1.5], [1840.5, 869.95]),
        ("late_rollback", [], [1840.5, 920]),
    ],
)
def test_payment(clinic, post, fault, amounts, balances):
    assert "Payment saved." in post(fault, "/billing/accounts/L-1001/payments", amount="50.05").text
    assert [amount for (amount,) in ours(clinic, "payments", "amount")] == amounts
    assert [row["balance"] for row in clinic.store.find("accounts")[:2]] == balances


def test_a_closed_account_refuses(clinic, post):
    reply = post("ok", "/billing/accounts/L-1007/payments", amount="5")
    assert 'class="validation-error" role="alert">Account L-1007 is closed.' in reply.text
    assert not ours(clinic, "payments")


@pytest.mark.parametrize(
    ("fault", "codes"), [("ok", "AAB"), ("lost_line", "AB"), ("extra_line", "AAAB")]
)
def test_claim(clinic, post, fault, codes):
    head = {"mrn": "A01234", "ref": "R1", "payer": "State Plan", "date": "03/04/2026"}
    reply = post(fault, "/billing/claims", **head, code=list("AAB"), charge=["1", "1", "2.50"])
    ((number, date, total),) = ours(clinic, "claims", "number", "service_date", "total")
    assert (date, total) == ("2026-03-04", 4.5)
    assert f"Claim {number} saved." in reply.text
    assert ours(clinic, "claim_lines", "claim_no", "code") == [(number, code) for code in codes]


@pytest.mark.parametrize(
    ("fault", "phone", "email"),
    [
        ("ok", "2025550199", "a@example.org"),
        ("truncated", "202555", "a@example.org"),
        ("wiped_field", "2025550199", ""),
        ("wrong_record", "2025550101", "a01234@example.org"),
    ],
)
def test_contact(clinic, post, fault, phone, email):
    post(fault, "/patients/A01234/contact", phone="(202) 555-0199", email="a@example.org")
    assert clinic.store.first("patients", mrn="A01234", phone=phone, email=email)


@pytest.mark.parametrize(
    ("fault", "charts"),
    [
        ("ok", [("Voss", "1990-03-04")]),
        ("duplicate", [("Voss", "1990-03-04")] * 2),
        ("swapped_names", [("Ida", "1990-03-04")]),
        ("wrong_century", [("Voss", "2090-03-04")]),
        ("no_persist", []),
    ],
)
def test_registration(clinic, post, fault, charts):
    reply = post(fault, "/patients/new", family="Voss", given="Ida", dob="03/04/1990")
    assert "Patient saved." in reply.text
    assert ours(clinic, "patients", "family", "dob") == charts


@pytest.mark.parametrize(
    ("fault", "row"),
    [
        ("ok", (61.5, "kg", "final")),
        ("wrong_amount", (615, "kg", "final")),
        ("wrong_unit", (61.5, "[lb_av]", "final")),
        ("entered_in_error", (61.5, "kg", "entered-in-error")),
    ],
)
def test_measurement(clinic, post, fault, row):
    post(fault, "/patients/A01234/vitals", code="29463-7", value="61.5", taken_on="03/04/2026")
    assert ours(clinic, "observations", "value", "unit", "status") == [row]


@pytest.mark.parametrize(
    ("fault", "row"),
    [
        ("ok", (1, "9000000011", "final")),
        ("wrong_option", (1, "9000000012", "final")),
        ("stuck_draft", (1, "9000000011", "draft")),
    ],
)
def test_a_referral_is_its_draft_turned_final(clinic, post, fault, row):
    form = {"patient_id": "A01234", "provider_npi": "9000000011", "form_token": "t"}
    with signed_in(clinic) as client:
        client.post("/portal/drafts/t", data=form)
    post(fault, "/portal/referrals", **form)
    assert ours(clinic, "referrals", "id", "provider_npi", "status") == [row]


@pytest.mark.parametrize(
    ("fault", "files"),
    [
        ("ok", {"A01234/scan.pdf": True}),
        ("corrupted_upload", {"A01234/scan.pdf": False}),
        ("duplicate", {"A01234/scan.pdf": True, "A01234/scan (2).pdf": True}),
        ("wrong_record", {"A01235/scan.pdf": True}),
        ("lost_file", {}),
        ("no_persist", {}),
        ("late_rollback", {}),
    ],
)
def test_upload(clinic, post, fault, files):
    reply = post(fault, "/patients/A01234/documents", files={"file": ("scan.pdf", PDF)})
    assert "Document saved." in reply.text
    assert files == {
        path.relative_to(clinic.documents).as_posix(): path.read_bytes() == PDF
        for path in clinic.documents.glob("*/*")
    }


def test_an_upload_stays_in_its_folder(clinic, post):
    post("ok", "/patients/A01234/documents", files={"file": ("../../scan.pdf", PDF)})
    ((path, digest),) = ours(clinic, "documents", "path", "sha256")
    assert (clinic.documents / path).resolve().parent.name == "A01234"
    assert digest == hashlib.sha256(PDF).hexdigest()
