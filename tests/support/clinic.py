"""Helpers for tests that use the demo clinic."""

import contextlib
from pathlib import Path

import httpx

EXAMPLES = Path(__file__).parents[2] / "examples"
WORKFLOW = EXAMPLES / "triage-note" / "workflow.yaml"
INPUTS = {"visit": "V-1", "mrn": "A01234", "patient": "Belford, Phil", "note": "Dry cough."}


def deployment_for(clinic, folder, extra="", example="triage-note"):
    """Write an example's deployment file, aimed at this clinic, with `extra` lines at its end."""
    text = (EXAMPLES / example / "deployment.yaml").read_text()
    path = Path(folder) / "deployment.yaml"
    path.write_text(text.replace("http://127.0.0.1:8765", clinic.url) + extra)
    return path


@contextlib.contextmanager
def signed_in(clinic):
    """An HTTP client with the robot's session, for saves that need no browser."""
    with httpx.Client(base_url=clinic.url, verify=False, trust_env=False, timeout=60) as client:
        known = clinic.credentials
        client.post("/login", data={"username": known.username, "password": known.password})
        yield client


def post_note(clinic, mrn=INPUTS["mrn"], note=INPUTS["note"], *, type="Triage", key=None):
    """Save an encounter through the proxy, faults and all, as the form does."""
    headers = {"Accept": "application/json"} | ({"Idempotency-Key": key} if key else {})
    with signed_in(clinic) as client:
        return client.post(
            f"/patients/{mrn}/encounters", data={"type": type, "note": note}, headers=headers
        )
