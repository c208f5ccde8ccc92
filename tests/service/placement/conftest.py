import pytest

from harness import machines


@pytest.fixture
def cluster(tmp_path):
    machines.require()
    with machines.cluster(tmp_path) as cluster:
        yield cluster
