"""Retakes the pictures of the review and the report, with a Prefect server that has a UI.

From tests/: python -m support.screenshots API_URL
"""

import asyncio
import base64
import os
import sys
import tempfile
from pathlib import Path

from prefect_readback.cli.app import main as readback
from prefect_readback.clinic import Clinic
from prefect_readback.deployments.connection import using
from support.clinic import EXAMPLES
from support.deployed import deploy, own_deployment
from support.prefect_ui import Api, prefect_ui
from support.runs import run_rows

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def review_menu(ui, run):
    ui.open_menu(run).hover()
    top = {"x": 0, "y": 0, "width": 1200, "height": 330}
    ui.page.screenshot(path=IMAGES / "review-menu.png", clip=top, animations="disabled")


def review_dialog(ui):
    """The top of the dialog, and beside it the end."""
    dialog = ui.resume()
    shots = [dialog.screenshot(animations="disabled")]
    dialog.get_by_role("button", name="Select Decision").click()
    ui.page.get_by_role("option", name="I fixed it by hand, read again").click()
    dialog.get_by_label("Your name").fill("Front desk")
    dialog.get_by_label("Reason").fill("Typed the rest of the note.")
    dialog.get_by_label("Reason").evaluate("field => field.scrollIntoView()")
    shots.append(dialog.screenshot(animations="disabled"))
    sources = (f"data:image/png;base64,{base64.b64encode(shot).decode()}" for shot in shots)
    pictures = "".join(f'<img width=512 style="border-radius:10px" src="{s}">' for s in sources)
    ui.page.set_content(f'<div style="display:inline-flex;gap:16px">{pictures}</div>')
    ui.page.locator("div").screenshot(path=IMAGES / "review-dialog.png", omit_background=True)


def report(ui, deployment):
    page = deployment.with_name("report.html")
    readback(["report", "--deployment", str(deployment), "--out", str(page)])
    ui.page.goto(page.as_uri())
    top = {"x": 0, "y": 0, "width": 1200, "height": 852}
    ui.page.screenshot(path=IMAGES / "report.png", scale="css", clip=top)


def main(url):
    api = Api(url)
    with Clinic() as clinic, tempfile.TemporaryDirectory() as folder, using(url):
        os.environ |= clinic.env
        clinic.faults.next("truncated")
        deployment, app = own_deployment(clinic, Path(folder))
        asyncio.run(run_rows(deployment, EXAMPLES / "triage-note" / "worklist.csv"))
        deploy(api, deployment)
        (run,) = api.runs(f"readback:{app}", "Suspended")
        with prefect_ui(url, scale=1.5) as ui:
            review_menu(ui, run["id"])
            review_dialog(ui)
            report(ui, deployment)


if __name__ == "__main__":
    main(sys.argv[1])
