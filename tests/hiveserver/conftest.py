from contextlib import closing

import pytest

from tests.support.hive import HiveDoor
from tests.support.rig import START, HandClock, Rig, at, write_configuration

CLUSTERS = """
[clusters.ledger]
url = "sqlite:///{home}/../ledger.db"

[clusters.second]
url = "duckdb:///second.duckdb"
"""


@pytest.fixture(scope="session")
def hive_rig(tmp_path_factory):
    """Shared, so each test makes users, tables and schedules under names of its own."""
    home = tmp_path_factory.mktemp("hive") / "home"
    write_configuration(home, CLUSTERS.format(home=home), hive_idle_seconds=600)
    with closing(Rig(home, HandClock(at(START)))) as rig:
        yield rig


@pytest.fixture
def hive(hive_rig):
    with closing(HiveDoor(hive_rig)) as door:
        yield door
