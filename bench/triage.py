"""The triage note workflow and its deployment on the clinic, for the demo and the benchmarks."""

import re
from pathlib import Path

_DATA = Path(__file__).with_name("silent_saves") / "data"

WORKFLOW = _DATA / "clinic-workflow.yaml"


def write_deployment(url: str, folder: Path, *, timeout: float) -> Path:
    """A deployment that takes its credentials from `Clinic.env`, with its ledger in `folder`."""
    text = (_DATA / "clinic-deployment.yaml").read_text()
    names = {"APP_URL": url, "APP_USERNAME": "CLINIC_USER", "APP_": "CLINIC_"}
    for placeholder, value in names.items():
        text = text.replace(placeholder, value)
    path = folder / "deployment.yaml"
    path.write_text(re.sub(r"timeout: \d+", f"timeout: {timeout}", text))
    return path
