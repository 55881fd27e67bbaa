"""Retakes docs/images/review-dialog.png. From tests/: `python -m support.screenshots API_URL`."""

import base64
import sys
import tempfile
from pathlib import Path

from prefect_readback.clinic import Clinic
from support.clinic import INPUTS, WORKFLOW
from support.prefect_ui import Api, eventually, prefect_ui
from support.runs import input_flags, quick_deployment, start

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def review_dialog(url, run):
    """The top of the dialog, and beside it the end."""
    with prefect_ui(url, height=1000, scale=1.5) as ui:
        dialog = ui.open_review(run)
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


def main(url):
    api = Api(url)
    with Clinic() as clinic, tempfile.TemporaryDirectory() as folder:
        clinic.faults.next("truncated")
        inputs = input_flags(INPUTS | {"note": "Dry cough for three days, no fever."})
        deployment = quick_deployment(clinic, Path(folder))
        env = {**clinic.env, "PREFECT_API_URL": url}
        process = start("run", WORKFLOW, "--deployment", deployment, *inputs, env=env)
        try:
            link = next(line for line in process.stdout if "/flow-run/" in line)
            run = link.strip().rpartition("/")[2]
            eventually(lambda: api.question(run))
            review_dialog(url, run)
        finally:
            process.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
