"""Awkward jobs, from a demonstration to a qualified workflow with no edit."""

import json
import re
import time
from pathlib import Path

import pyotp
import pytest
from prefect_readback.cli.app import main
from prefect_readback.workflow.load import load_workflow
from support.clinic import deployment_for
from support.demonstrator import demonstrate, readback, sign_in_to_clinic, type_into

pytestmark = pytest.mark.slow


@pytest.fixture
def author(clinic, browser_port, tmp_path):
    """Record a job, draft and bind its check, and qualify it on one other row."""

    def author(example, start, job, row):
        where = deployment_for(clinic, tmp_path, "ledger: ledger.db\n", example)
        where.write_text(re.sub(r"( +)kind: .*\n", r"\g<0>\1settle: 0.1\n", where.read_text()))
        record = ["record", clinic.url + start, "--out", "job", "--deployment", where]
        demonstrate(browser_port, record, job)
        assert main(["scaffold-verifier", "job", "--out", "job"]) == 0
        draft = Path("job/effect_contract.yaml")
        binding = ["--binding", str(draft), "--out", "job.yaml"]
        assert main(["bind-record-checks", "job/workflow.yaml", *binding]) == 0
        inputs = [f"--input={name}={value}" for name, value in row.items()]
        readback("qualify", "job.yaml", "--deployment", where, "--profile", "regulated", *inputs)
        return load_workflow("job.yaml")

    return author


def open_row(page, text, link="Open"):
    page.get_by_role("row").filter(has_text=text).get_by_role("link", name=link).click()


def submit(page, button):
    page.get_by_role("button", name=button).click()
    page.get_by_role("status").filter(has_text="saved").wait_for()


def test_a_payment_with_a_dialog_a_fee_and_a_balance(author, clinic):
    def job(page):
        sign_in_to_clinic(page, clinic)
        page.get_by_role("link", name="Sign out").wait_for()
        page.goto(f"{clinic.url}/billing")
        open_row(page, "L-1003")
        type_into(page.get_by_label("Amount"), "45.10")
        type_into(page.get_by_label("For month"), "2026-02")
        page.get_by_label("Method").select_option("Cheque")
        page.on("dialog", lambda dialog: dialog.accept())
        submit(page, "Post payment")

    row = {"account": "L-1004", "holder": "Lindqvist, Maren", "amount": "7", "for_month": "2026-03"}
    row |= {"method": "Card"}
    workflow = author("monthly-payment", "/login", job, row)
    payment, account = workflow.checks
    assert workflow.saves[0].save.action.dialog.accept == "Post this payment?"
    assert payment.allow_new == ({"kind": "fee"},)
    assert account.updates["balance"].decreases_by == "$amount"
    made = clinic.store.find("payments", author="robot", kind="payment")
    assert [payment["method"] for payment in made] == ["Cheque", "Card"]


def test_an_update_in_a_masked_field_begun_on_the_record(author, clinic):
    def job(page):
        sign_in_to_clinic(page, clinic)
        page.get_by_role("link", name="Sign out").wait_for()
        page.goto(f"{clinic.url}/patients/A03117/contact")
        page.get_by_label("Phone").click()
        page.keyboard.press("Control+a")
        page.keyboard.press("Backspace")
        page.keyboard.type("2025550177")
        submit(page, "Save")

    workflow = author("phone-update", "/login", job, {"mrn": "A04502", "phone": "2025550188"})
    assert workflow.checks[0].updates == {"phone": "$phone"}
    assert clinic.store.first("patients", mrn="A04502")["phone"] == "2025550188"


def test_a_wizard_with_lines_and_a_confirmation(author, clinic):
    def job(page):
        sign_in_to_clinic(page, clinic)
        page.get_by_role("link", name="Sign out").wait_for()
        page.goto(f"{clinic.url}/billing/claims/new")
        type_into(page.get_by_label("Member MRN"), "A03117")
        type_into(page.get_by_label("Reference"), "R-5501")
        type_into(page.get_by_label("Date of service"), "03/04/2026")
        page.get_by_label("Payer").select_option("State Plan")
        page.get_by_role("button", name="Next").click()
        for code, charge in (("99213", "80.00"), ("85025", "12.50")):
            page.get_by_role("button", name="Add line").click()
            type_into(page.get_by_label("Code").last, code)
            type_into(page.get_by_label("Charge").last, charge)
        page.get_by_role("button", name="Next").click()
        page.get_by_role("button", name="Submit", exact=True).click()
        submit(page, "Yes, submit")

    row = {"mrn": "A04502", "ref": "R-5502", "date_of_service": "2026-05-06"}
    lines = [{"code": str(n), "charge": f"{n}.50"} for n in (1, 2, 3)]
    row |= {"payer": "State Plan", "lines": json.dumps(lines)}
    workflow = author("claim", "/login", job, row)
    (step,) = workflow.saves
    assert step.save.confirm.button == "Yes, submit"
    assert clinic.store.first("claims", ref="R-5502")["service_date"] == "2026-05-06"
    assert len(clinic.store.find("claim_lines", ref="R-5502")) == 3


def test_a_portal_with_a_code_a_picker_an_editor_and_drafts(author, clinic):
    clinic.settings.popup_at = ("results",)

    def job(page):
        sign_in_to_clinic(page, clinic)
        totp = pyotp.TOTP(clinic.credentials.otp_seed)
        # The code of the last half minute, which leaves the present one to the run. It is taken
        # only until this half minute ends.
        while time.time() % 30 > 20:
            page.wait_for_timeout(200)
        type_into(page.get_by_label("Code"), totp.at(time.time() - 30))
        page.get_by_role("button", name="Verify").click()
        type_into(page.get_by_label("Patient"), "A03117")
        page.get_by_role("button", name="Search").click()
        page.get_by_role("button", name="Got it").click()
        open_row(page, "A03117", "Refer")
        type_into(page.get_by_label("Provider"), "9000000011")
        page.get_by_role("option").filter(has_text="9000000011").click()
        page.get_by_label("Urgency").select_option("Soon")
        with page.expect_response("**/drafts/**"):
            type_into(page.frame_locator("#editor").get_by_label("Reason"), "Chest pain & cough")
        submit(page, "Send referral")

    row = {
        "mrn": "A04502",
        "name": "Lindqvist, Maren",
        "provider": "9000000021",
        "urgency": "Routine",
        "reason": "Murmur",
    }
    workflow = author("referral", "/portal", job, row)
    assert workflow.secret_names == {"username", "password", "otp_seed"}
    assert clinic.sign_on.codes[0] not in Path("job/recording.json").read_text()
    assert len(clinic.store.find("referrals", status="final")) == 2


def test_a_new_record(author, clinic):
    def job(page):
        sign_in_to_clinic(page, clinic)
        page.get_by_role("link", name="New patient").click()
        type_into(page.get_by_label("Family name"), "Quill")
        type_into(page.get_by_label("Given name"), "Ines")
        type_into(page.get_by_label("Date of birth"), "11/23/1981")
        submit(page, "Register")

    row = {"family_name": "Roos", "given_name": "Tam", "dob": "1990-01-02"}
    workflow = author("new-patient", "/login", job, row)
    assert workflow.saves[0].save.identity[0].new_record.name == "New patient"
    assert clinic.store.first("patients", family="Roos")["dob"] == "1990-01-02"
