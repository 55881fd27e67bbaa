import pytest
from support.stub import Stub


@pytest.fixture
def stub():
    with Stub() as server:
        yield server
