import pytest
from prefect_readback.clinic import Clinic


@pytest.fixture
def clinic():
    with Clinic() as served:
        served.proxy.late_by = 0.01
        yield served
