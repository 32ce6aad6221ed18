import pytest

from tests.support.gates import Gate
from tests.support.sleepy import SleepyCluster


@pytest.fixture
def lake(tmp_path):
    cluster = SleepyCluster(tmp_path / "lake")
    yield cluster
    for hold in cluster.folder.glob("hold-*"):
        hold.unlink()


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path)
    yield gate
    gate.open()
