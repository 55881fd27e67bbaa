"""The pages' own scripts, in Chromium."""

import pyotp
import pytest
import pytest_asyncio
from prefect_readback.browser.host import BrowserHost

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    host = BrowserHost()
    yield await host.browser()
    await host.aclose()


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, clinic):
    async with await browser.new_context(base_url=clinic.url) as context:
        context.set_default_timeout(90_000)
        yield await context.new_page()


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def fill(page, fields):
    for label, text in fields.items():
        await page.get_by_label(label, exact=True).last.fill(text)


async def open_signed_in(page, clinic, address):
    await page.request.post(
        "/login", form={"username": "robot", "password": clinic.credentials.password}
    )
    await page.goto(address)


async def give_password(page, password):
    await page.goto("/portal")
    await fill(page, {"Username": "robot", "Password": password})
    await press(page, "Continue")


@pytest.mark.parametrize(
    ("fault", "role", "count"),
    [
        ("optimistic", "status", 0),
        ("timeout_after_commit", "alert", 1),
        ("dropped_reply", "status", 2),  # Chromium sends the request again by itself
    ],
)
async def test_what_the_encounter_form_says(page, clinic, fault, role, count):
    await open_signed_in(page, clinic, "/patients/A01234/encounters/new")
    clinic.faults.next(fault)
    await page.get_by_label("Type").select_option("Triage")
    await press(page, "Save")
    await page.get_by_role(role).wait_for()
    assert len(clinic.saved()) == count


async def test_the_phone_mask_takes_keys_only(page, clinic):
    await open_signed_in(page, clinic, "/patients/A01234/contact")
    phone = page.get_by_label("Phone")
    await phone.fill("2025550199")
    assert await phone.input_value() == "(202) 555-0101"
    await phone.clear()
    await phone.press_sequentially("202-555-0199")
    assert await phone.input_value() == "(202) 555-0199"


async def test_the_wizard_stores_nothing_until_it_is_confirmed(page, clinic):
    await open_signed_in(page, clinic, "/billing/claims/new")
    await fill(page, {"Member MRN": "A01234", "Reference": "R1", "Date of service": "03/04/2026"})
    await press(page, "Next")
    for _ in range(2):
        await press(page, "Add line")
        await fill(page, {"Code": "99213", "Charge": "80.00"})
    await press(page, "Next")
    await press(page, "Submit")
    assert clinic.save_requests == 0
    await press(page, "Yes, submit")
    await page.get_by_role("link", name="Open").click()
    await fill(page, {"Note": "Sent."})
    await press(page, "Add note")
    await page.get_by_text("Note saved.").wait_for()
    (note,) = clinic.store.find("claim_notes")
    assert len(clinic.store.find("claim_lines", claim_no=note["claim_no"], charge=80)) == 2


async def test_a_referral_through_the_portal(page, clinic):
    await give_password(page, clinic.credentials.password)
    assert not page.url.startswith(clinic.url + "/")
    code = pyotp.TOTP(clinic.credentials.otp_seed).now()
    await fill(page, {"Code": code})
    await press(page, "Verify")
    await fill(page, {"Patient": "A03117"})
    await press(page, "Search")
    await press(page, "Got it")
    await page.get_by_role("link", name="Refer", exact=True).click()
    await fill(page, {"Provider": "9000000011"})
    await page.get_by_role("option", name="9000000011").click()
    await press(page, "Got it")
    await page.frame_locator("#editor").get_by_label("Reason").fill("Pain & <swelling>")
    await page.get_by_text("Draft saved").wait_for()
    await press(page, "Send referral")
    await page.get_by_text("Referral saved.").wait_for()
    (row,) = clinic.store.find("referrals", status="final", provider_npi="9000000011", id=1)
    assert row["reason"] == "<div>Pain &amp; &lt;swelling&gt;</div>"

    clinic.expire_sessions()
    await give_password(page, clinic.credentials.password)
    await fill(page, {"Code": code})
    await press(page, "Verify")
    await page.get_by_text("This code has been used.").wait_for()


async def test_three_refused_passwords_lock_the_account(page, clinic):
    clinic.sign_on.refused_passwords = 2
    await give_password(page, "guess")
    await page.get_by_text("is not right").wait_for()
    await give_password(page, clinic.credentials.password)
    await page.get_by_text("This account is locked.").wait_for()
    assert clinic.sign_in_attempts == 2


async def test_push_sign_on_waits_for_the_phone(page, clinic):
    clinic.settings.push_sign_on = True
    await give_password(page, clinic.credentials.password)
    await page.get_by_text("Check your phone").wait_for()
    clinic.approve_push()
    await page.get_by_role("link", name="Sign out").wait_for()
    assert page.url == f"{clinic.url}/portal"
