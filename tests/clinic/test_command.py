"""`readback clinic`, and the page of the docs that describes it."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from prefect_readback.cli.app import main
from prefect_readback.clinic import Clinic
from prefect_readback.clinic.patients import DRIFTS

DOCS = (Path(__file__).parents[2] / "docs" / "clinic.md").read_text()


def test_it_serves_until_ctrl_c_with_the_credentials_that_it_prints(tmp_path):
    command = [sys.executable, "-m", "prefect_readback.cli", "clinic", "--port=0", "--fault=ok"]
    command += ["--fault=partial", f"--database={tmp_path / 'clinic.db'}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = "".join(process.stdout.readline() for _ in range(10))
            env = dict(re.findall(r"export (\w+)=(.*)", said))
            url = re.search(r"http://[\d.]+:\d+", said)[0]
            with httpx.Client(base_url=url, verify=False, trust_env=False, timeout=60) as client:
                login = {"username": env["CLINIC_USER"], "password": env["CLINIC_PASSWORD"]}
                client.post("/login", data=login)
                for _ in range(3):
                    client.post("/patients/A01234/encounters", data={"type": "Triage", "note": "x"})
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    with Clinic(tmp_path / "clinic.db") as clinic:
        assert [row["note"] for row in clinic.saved()] == ["x", "", ""]


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--fault=lost", "There is no fault 'lost'"),
        ("--drift=lost", "There is no drift 'lost'"),
        (f"--database={__file__}", "cannot be used as the database"),
    ],
)
def test_a_wrong_call_is_refused(flag, words, capsys):
    assert main(["clinic", "--port=0", flag]) == 2
    assert words in capsys.readouterr().err


def test_a_port_in_use_is_refused(clinic, capsys):
    assert main(["clinic", f"--port={httpx.URL(clinic.url).port}"]) == 2
    assert "--port" in capsys.readouterr().err


def test_the_docs_name_every_fault_and_drift(clinic):
    assert [name for name in (*clinic.faults.names, *DRIFTS) if f"`{name}`" not in DOCS] == []


@pytest.mark.parametrize("source", re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL), ids=len)
def test_the_examples_in_the_docs_run(source):
    names = {}
    exec(source, names)
    assert (names.get("clinic") or names["proxy"]).url.startswith("http://127.0.0.1:")
