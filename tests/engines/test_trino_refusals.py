"""A coordinator that turns a statement away, or denies the ping's table."""

import pytest

from querybeat.engines.protocol import Busy, StatementFailed, Unreachable
from tests.support.clusters import run
from tests.support.paging import PagingCoordinator


@pytest.fixture
def trino():
    with PagingCoordinator() as coordinator:
        yield coordinator


@pytest.mark.parametrize("refusal", [(429, {"Retry-After": "0"}), (503, {}), "QUERY_QUEUE_FULL"])
def test_each_statement_is_sent_again_and_runs_once(cluster, trino, refusal):
    trino.refusals += [refusal, None, refusal]
    run(cluster(trino.url()), "INSERT 1; INSERT 2")
    assert (trino.written, list(trino.refusals)) == (["INSERT 1", "INSERT 2"], [])


@pytest.mark.parametrize(
    ("asked", "seconds"), [("120", 120), ("Fri, 01 Jan 2100 00:00:00 GMT", 300), ("9" * 400, 300)]
)
def test_a_long_retry_after_is_passed_on(cluster, trino, asked, seconds):
    trino.refusals.append((429, {"Retry-After": asked}))
    with pytest.raises(Busy, match="HTTP 429") as refusal:
        run(cluster(trino.url()), "INSERT 1")
    assert refusal.value.retry_seconds == seconds


def test_a_full_queue_fails_a_transaction(cluster, trino):
    trino.refusals += [None, "QUERY_QUEUE_FULL"]
    with pytest.raises(StatementFailed, match="QUERY_QUEUE_FULL"):
        run(cluster(trino.url()), "START TRANSACTION; INSERT 1; COMMIT")
    assert trino.written == []


def test_a_run_waits_in_our_queue_for_a_busy_cluster_that_stays_up(make_rig, trino):
    rig = make_rig(f'[clusters.default]\nurl = "{trino.url()}"')
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY AS SCRIPT 'INSERT 1'")
    trino.refusals.append((429, {"Retry-After": "60"}))
    rig.advance(days=1)
    rig.advance(seconds=59)
    [waiting] = rig.runs()
    assert (waiting.state, waiting.attempts_made) == ("queued", 0)
    assert "is busy: HTTP 429" in waiting.error
    assert rig.api.get("clusters/default").json()["state"] == "up"
    rig.advance(seconds=1)
    assert (rig.states(), trino.written) == (["succeeded"], ["INSERT 1"])


def test_a_denied_ping_is_no_outage(cluster, trino):
    engine = cluster(trino.url())
    trino.refusals += ["PERMISSION_DENIED", "NO_NODES_AVAILABLE"]
    engine.ping()
    with pytest.raises(Unreachable, match="NO_NODES_AVAILABLE"):
        engine.ping()
