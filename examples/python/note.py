"""The smallest use of the Python API: a Playwright script of your own, with one proven save.

Start `readback clinic`, export what it prints, and run:

    python examples/python/note.py V-1 A01234 "Belford, Phil" "Dry cough."
"""

import asyncio
import os
import sys
from dataclasses import dataclass

from playwright.async_api import async_playwright
from prefect import flow
from prefect_readback import creates, shows, step, verified_save
from prefect_readback.browser.host import find_browser


@dataclass
class Note:
    visit: str
    mrn: str
    patient: str
    text: str


async def enter(note: Note) -> str:
    url = os.environ.get("CLINIC_URL", "http://127.0.0.1:8765")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find_browser())
        page = await browser.new_page(base_url=url)
        field = page.get_by_label

        await step("open", page.goto("/login"))
        await step("username", field("Username").fill(os.environ["CLINIC_USER"]))
        await step("password", field("Password").fill(os.environ["CLINIC_PASSWORD"]))
        await step("sign in", page.get_by_role("button", name="Sign in").click())
        await step("open the form", page.goto(f"/patients/{note.mrn}/encounters/new"))
        await step("type", field("Type").select_option("Triage"))
        await step("note", field("Note").fill(note.text))

        result = await verified_save(
            page.get_by_role("button", name="Save"),
            name="demo-clinic/python-note",
            once_per=note.visit,
            identity=shows(page.locator("#banner"), note.mrn, note.patient),
            filled={field("Note"): note.text},
            verify=creates({"type": "Triage", "note": note.text}, where={"patient_id": note.mrn}),
            source={
                "kind": "rest",
                "base_url": url,
                "records_path": "/api/records?patient=${patient_id}",
                "records_key": "records",
                "wide": {"records_path": "/api/records?changed_since=${since}"},
                "auth": {"bearer_env": "CLINIC_READ_TOKEN"},
            },
        )
    return f"{result.outcome}: {result.message}"


async def enter_in_a_flow(note: Note) -> str:
    # Prefect stores a flow's parameters, so the note is not one of them.
    @flow(name="python-note")
    async def python_note() -> str:
        return await enter(note)

    return await python_note()


if __name__ == "__main__":
    print(asyncio.run(enter_in_a_flow(Note(*sys.argv[1:]))))
