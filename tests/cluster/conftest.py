import pytest

from tests.cluster import machines
from tests.service.conftest import data, enrolled, vigil  # noqa: F401


@pytest.fixture
def cluster(tmp_path):
    machines.require()
    with machines.cluster(tmp_path) as cluster:
        yield cluster
