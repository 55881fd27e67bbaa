"""Every test of the ledger runs on both databases."""

import pytest
from prefect_readback.ledger.database import Ledger


@pytest.fixture(scope="package")
def postgres():
    from support.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/ledger.db"
    return request.getfixturevalue("postgres").database()


@pytest.fixture
def ledger(url):
    with Ledger.open(url) as opened:
        yield opened
