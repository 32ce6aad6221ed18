"""A request whose answer is lost acts once, and a wait outlasts a restart."""

import httpx
import pytest

from querybeat.client import Refused, StillGoing, Unanswered, Unavailable, Unsuccessful, waiting

SCHEDULE = "CREATE SCHEDULED QUERY q CRON '0 0 2 * * ?' AS SELECT 1"


def reset():
    raise httpx.ReadError("Connection reset.")


def bad_gateway():
    return httpx.Response(502, text="<h1>Bad Gateway</h1>")


def nobody_listens():
    raise httpx.ConnectError("Connection refused.")


def losing(count, fault):
    """The node acts on each request, and the first answers are lost."""
    faults = [fault] * count

    def network(deliver):
        answer = deliver()
        return faults.pop()() if faults else answer

    return network


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(waiting, "_SHORTEST_PAUSE", 0)


@pytest.mark.parametrize("fault", [reset, bad_gateway])
def test_a_lost_answer_is_asked_for_again_under_the_same_key(rig, connect, fault):
    rig.sql(SCHEDULE)
    run = connect(losing(2, fault)).schedules.execute("q")
    assert [each.id for each in rig.runs("q")] == [run.id]


def test_when_no_answer_ever_comes_it_says_that_the_outcome_is_unknown(rig, connect):
    rig.sql(SCHEDULE)
    with pytest.raises(Unanswered, match="Check what took effect"):
        connect(losing(99, reset)).schedules.execute("q")
    assert len(rig.runs("q")) == 1


def test_a_key_of_your_own_holds_across_clients(rig, connect):
    rig.sql("CREATE TABLE t (n INT)")
    for key in ("monday", "monday", "tuesday"):
        connect().sql("INSERT INTO t VALUES (1)", key=key)
    assert rig.rows("SELECT count(*) FROM t") == [(2,)]
    with pytest.raises(Refused, match="another method, path or body"):
        connect().sql("INSERT INTO t VALUES (2)", key="monday")


def test_a_wait_outlasts_an_outage_but_not_a_long_one(rig, client, connect, monkeypatch):
    rig.sql(SCHEDULE)
    run = client.schedules.execute("q")

    def restarting():
        steps = iter([None, nobody_listens, nobody_listens, rig.settle])
        return lambda deliver: (next(steps) or (lambda: None))() or deliver()

    with monkeypatch.context() as patch:
        patch.setattr(waiting, "OUTAGE_SECONDS", -1)
        with pytest.raises(Unavailable, match="No node answers"):
            connect(restarting()).runs.wait(run)
    assert connect(restarting()).runs.wait(run).state == "succeeded"


def test_a_wait_that_times_out_leaves_the_run_alone(rig, client):
    rig.sql(SCHEDULE)
    run = client.schedules.execute("q")
    with pytest.raises(StillGoing, match=f"Run {run.id} has not ended"):
        client.runs.wait(run, timeout=0)
    assert rig.states("q") == ["queued"]


def test_a_wait_raises_on_any_end_but_a_success(rig, client):
    rig.sql(SCHEDULE)
    run = client.runs.cancel(client.schedules.execute("q"))
    with pytest.raises(Unsuccessful, match="ended as cancelled"):
        client.runs.wait(run.id)
    assert client.runs.wait(run.id, check=False).state == "cancelled"
