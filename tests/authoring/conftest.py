import pytest
from prefect_readback.clinic import Clinic
from support.demonstrator import running_browser


@pytest.fixture(scope="session")
def browser_port(tmp_path_factory):
    with running_browser(tmp_path_factory.mktemp("profile")) as port:
        yield port


@pytest.fixture
def clinic(monkeypatch, tmp_path):
    with Clinic() as clinic:
        for name, value in clinic.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        yield clinic
