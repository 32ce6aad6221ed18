"""Probes that no file records, put to a running Apache Hive."""

import pytest

from tests.hiveql.judge import areas, servers
from tests.hiveql.judge.search import Search, described
from tests.hiveql.judge.verdicts import FAULTS

pytestmark = pytest.mark.services
SHARE_OF_A_SEED = 0.25


@pytest.fixture(scope="module")
def search(apache_hive):
    with servers.apache_hive_on(apache_hive.port) as hive, servers.embedded() as ours:
        yield Search(hive, ours)


@pytest.mark.parametrize("area", areas.NAMES)
def test_no_difference_is_silent_and_no_error_obscure(search, area):
    count = max(round(areas.named(area).PER_SEED * SHARE_OF_A_SEED), 1)
    trials = search.trials(areas.drawn(area, 0, count))
    verdicts = [(trial, trial.verdict(search.known)) for trial in trials]
    assert any(not trial.hive.error for trial in trials)
    faults = [described(trial, verdict) for trial, verdict in verdicts if verdict in FAULTS]
    assert not faults, "\n".join(faults)
