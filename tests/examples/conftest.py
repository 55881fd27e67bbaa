import pytest
from support.jobs import Job


@pytest.fixture
def example(clinic, tmp_path):
    """`example("claim")` is that example, aimed at the test's clinic."""
    return lambda name, **inputs: Job(name, clinic, tmp_path, **inputs)
