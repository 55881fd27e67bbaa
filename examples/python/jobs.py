"""The longer jobs in Python, for the demo clinic. Each takes a page that `sign_in` has been given.

Call them from a flow of your own, as `note.py` shows.
"""

import os
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from playwright.async_api import Locator, Page
from prefect_readback import (
    SaveResult,
    changes_by,
    creates,
    lookup,
    new_record,
    shows,
    signing_in,
    step,
    updates,
    verified_save,
)

PATIENCE: dict[str, float] = {"settle": 3, "timeout": 10}


def clinic_url() -> str:
    return os.environ.get("CLINIC_URL", "http://127.0.0.1:8765")


def rest(table: str, by: str, **more: Any) -> dict[str, Any]:
    """A source. `await RestSource.aload("name")` would do as well."""
    return PATIENCE | {
        "kind": "rest",
        "base_url": clinic_url(),
        "records_path": f"/api/{table}?{by}=${{{by}}}",
        "records_key": table,
        "wide": {"records_path": f"/api/{table}?changed_since=${{since}}"},
        "auth": {"bearer_env": "CLINIC_READ_TOKEN"},
        **more,
    }


def sql(query: str, **more: Any) -> dict[str, Any]:
    return PATIENCE | {"kind": "sql", "url_env": "CLINIC_DATABASE_URL", "sql_query": query, **more}


def fhir(resource_type: str, search: dict[str, str], **field_paths: str) -> dict[str, Any]:
    return PATIENCE | {
        "kind": "fhir",
        "base_url": f"{clinic_url()}/fhir",
        "access_token_env": "CLINIC_READ_TOKEN",
        "resource_type": resource_type,
        "search_params": search,
        "field_paths": field_paths,
    }


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def field(page: Page, label: str) -> Locator:
    return page.get_by_label(label, exact=True)


async def sign_in(page: Page) -> None:
    """Through the sign-on at another origin, with a one-time code."""
    password = os.environ["CLINIC_PASSWORD"]
    await step("open the sign-on", page.goto(f"{clinic_url()}/portal"))
    await step("username", field(page, "Username").fill(os.environ["CLINIC_USER"]))
    async with signing_in(page, app="demo-clinic", secrets=password) as door:
        await step("password", field(page, "Password").fill(password))
        await step("continue", button(page, "Continue").click())
        code = await door.code(os.environ["CLINIC_OTP_SEED"])
        await step("code", field(page, "Code").fill(code))
        await step("verify", button(page, "Verify").click())
        await step("arrive", page.get_by_role("link", name="Sign out").wait_for())


async def pay(page: Page, account: str, holder: str, amount: Decimal, period: str) -> SaveResult:
    """A monthly payment. One that was entered by hand is SKIPPED, as on a first day."""
    typed = {field(page, "Amount"): str(amount), field(page, "For month"): period}

    async def steps() -> None:
        await step("open the account", page.goto(f"{clinic_url()}/billing/accounts/{account}"))
        for box, text in typed.items():
            await step("fill", box.fill(text))

    return await verified_save(
        button(page, "Post payment"),
        name="demo-clinic/python-payment",
        once_per={"account": account, "period": period},
        steps=steps,
        filled=typed,
        dialog="Post this payment?",
        rejected_if=page.locator(".validation-error"),
        identity=shows(page.locator("#banner"), account, holder),
        source=sql("SELECT * FROM payments WHERE account = :account"),
        verify=[
            creates(
                {"kind": "payment", "period": period, "amount": amount},
                where={"account": account},
                allow_new={"kind": "fee"},
            ),
            updates(
                {"balance": changes_by(-amount), "paid_total": changes_by(amount)},
                where={"number": account},
                may_change=["last_paid_on", "updated_at"],
                source=sql("SELECT * FROM accounts WHERE number = :number"),
            ),
        ],
    )


async def claim(
    page: Page, ref: str, mrn: str, day: date, lines: list[tuple[str, Decimal]], note: str
) -> str:
    """A wizard and a second save. Gives the number that the server made."""

    async def wizard() -> None:
        await step("open the wizard", page.goto(f"{clinic_url()}/billing/claims/new"))
        await step("member", field(page, "Member MRN").fill(mrn))
        await step("reference", field(page, "Reference").fill(ref))
        await step("date", field(page, "Date of service").fill(f"{day:%m/%d/%Y}"))
        await step("payer", field(page, "Payer").select_option("State Plan"))
        await step("next", button(page, "Next").click())
        for code, charge in lines:
            await step("add a line", button(page, "Add line").click())
            await step("code", field(page, "Code").last.fill(code))
            await step("charge", field(page, "Charge").last.fill(str(charge)))
        await step("next", button(page, "Next").click())

    submitted = await verified_save(
        button(page, "Submit"),
        name="demo-clinic/python-claim/submit",
        once_per={"ref": ref},
        steps=wizard,
        searches="POST /billing/claims/new/*",
        block_unguarded=True,
        confirm=button(page, "Yes, submit"),
        identity=[shows(page.locator("#banner"), mrn), shows(page.locator("#reference"), ref)],
        source=rest("claims", "patient_id"),
        verify=[
            creates(
                {"ref": ref, "service_date": day}, where={"patient_id": mrn}, keep={"no": "number"}
            ),
            creates(
                [{"code": code, "charge": charge} for code, charge in lines],
                where={"ref": ref},
                source=rest("claim_lines", "ref"),
            ),
        ],
    )
    number = submitted.kept["no"]  # on a rerun, from the ledger

    async def write_note() -> None:
        await step("open the claim", page.goto(f"{clinic_url()}/billing/claims/{number}"))
        await step("note", field(page, "Note").fill(note))

    await verified_save(
        button(page, "Add note"),
        name="demo-clinic/python-claim/add-note",
        once_per={"ref": ref},
        steps=write_note,
        identity=shows(page.locator("#claim-number"), number, exactly=True),
        source=rest("claim_notes", "claim_no"),
        verify=creates({"note": note}, where={"claim_no": number}, already={"note": note}),
    )
    return number


async def update_phone(page: Page, batch: str, mrn: str, phone: str) -> SaveResult:
    box = field(page, "Phone")

    async def steps() -> None:
        await step("open the form", page.goto(f"{clinic_url()}/patients/{mrn}/contact"))
        await step("clear", box.clear())
        await step("phone", box.press_sequentially(phone))

    return await verified_save(
        button(page, "Save"),
        name="demo-clinic/python-phone",
        once_per=[batch, mrn],
        steps=steps,
        filled={box: (phone, "digits")},
        identity=shows(page.locator("#banner"), mrn),
        source=rest("patients", "mrn", ignore_fields=["updated_at"]),
        verify=updates({"phone": phone}, where={"mrn": mrn}, compare={"phone": "digits"}),
    )


async def register(page: Page, family: str, given: str, dob: date) -> str:
    """Gives the MRN, of the new chart or of the one that exists."""
    name = {"family": family, "given": given}

    async def steps() -> None:
        await step("open the form", page.goto(f"{clinic_url()}/patients/new"))
        await step("family name", field(page, "Family name").fill(family))
        await step("given name", field(page, "Given name").fill(given))
        await step("date of birth", field(page, "Date of birth").fill(f"{dob:%m/%d/%Y}"))

    result = await verified_save(
        button(page, "Register"),
        name="demo-clinic/python-patient",
        once_per=[family, given, dob],
        steps=steps,
        identity=new_record(page.get_by_role("heading", name="New patient")),
        source=rest("patients", "dob"),
        verify=creates(
            name,
            where={"dob": dob},
            already=name,
            compare=dict.fromkeys(name, "ignore_case"),
            keep={"mrn": "mrn"},
        ),
    )
    return result.kept["mrn"]


async def record_weight(page: Page, mrn: str, kg: Decimal, day: date) -> SaveResult:
    patients = fhir("Patient", {"identifier": "urn:clinic:mrn|${mrn}"}, mrn="identifier.value")
    patient = await lookup(patients, where={"mrn": mrn}, keep={"id": "id"})
    subject = f"Patient/{patient['id']}"

    async def steps() -> None:
        await step("open the form", page.goto(f"{clinic_url()}/patients/{mrn}/vitals"))
        await step("measurement", field(page, "Measurement").select_option("Body weight"))
        await step("value", field(page, "Value").fill(str(kg)))
        await step("date", field(page, "Taken on").fill(f"{day:%m/%d/%Y}"))

    return await verified_save(
        button(page, "Record"),
        name="demo-clinic/python-weight",
        once_per={"subject": subject, "date": day},
        steps=steps,
        identity=shows(page.locator("#banner"), mrn),
        source=fhir(
            "Observation",
            {"subject": "${subject}"},
            subject="subject.reference",
            code="code.coding.code",
            date="effectiveDateTime",
            value="valueQuantity.value",
            unit="valueQuantity.code",
        ),
        verify=creates(
            {"code": "29463-7", "date": day, "value": kg, "unit": "kg"}, where={"subject": subject}
        ),
    )


async def refer(page: Page, order: str, mrn: str, npi: str, reason: str) -> SaveResult:
    editor = page.frame_locator("#editor").get_by_label("Reason")
    news, close = page.get_by_text("What's new"), button(page, "Got it")

    async def steps() -> None:
        await page.add_locator_handler(news, lambda: close.click(), times=1)
        await step("open the form", page.goto(f"{clinic_url()}/portal/referrals/new?patient={mrn}"))
        await step("search", field(page, "Provider").press_sequentially(npi))
        await step("pick", page.get_by_role("option", name=f"NPI {npi}").click())
        await step("focus", editor.click())  # a click waits for the pop-up's handler
        await step("reason", editor.fill(reason))

    return await verified_save(
        button(page, "Send referral"),
        name="demo-clinic/python-referral",
        once_per=order,
        steps=steps,
        filled={editor: reason},
        whenever={news: close},
        drafts="POST /portal/drafts/*",
        identity=shows(page.locator("#banner"), mrn),
        source=rest("referrals", "patient_id"),
        verify=creates(
            {"status": "final", "provider_npi": npi, "reason": reason},
            where={"patient_id": mrn},
            drafts={"status": "draft"},
            compare={"reason": "html_text"},
        ),
    )


async def attach(page: Page, mrn: str, scan: Path, documents: Path) -> SaveResult:
    """A `Path` stands for the SHA-256 of its content, in `once_per` and in a check."""

    async def steps() -> None:
        await step("open the form", page.goto(f"{clinic_url()}/patients/{mrn}/documents"))
        await step("choose the file", field(page, "File").set_input_files(scan))

    return await verified_save(
        button(page, "Upload"),
        name="demo-clinic/python-upload",
        once_per={"folder": mrn, "sha256": scan},
        steps=steps,
        identity=shows(page.locator("#banner"), mrn),
        source=PATIENCE | {"kind": "document-hash", "root": documents, "pattern": "*/*.pdf"},
        verify=creates({"sha256": scan}, where={"folder": mrn}),
    )
