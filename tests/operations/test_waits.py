"""What a run waited for. Each figure is the time by which the test moved the clock."""

import pytest
from sqlalchemy import event

from querybeat.engines.protocol import Busy, Unreachable
from querybeat.model.repeating import Effect
from querybeat.model.run import Ending, RunState
from querybeat.scheduler.runs import settler, verdict
from querybeat.scheduler.slots import planner
from tests.support.by_hand import claim_ready, look_at_inputs, take_runs
from tests.support.operations import post
from tests.support.sleepy import SleepyCluster

NONE = dict.fromkeys(["inputs", "place", "worker", "cluster", "other"], 0)
HOURLY = "EVERY HOUR STARTING '2027-01-04 01:00'"
AWAITS_FILE = "wait_for_files = ((path = 'ready'))"
ONE_AT_A_TIME = '[clusters.default]\nurl = "duckdb:///warehouse.duckdb"\nmax_running = 1'


def minutes_waited(rig, run_id):
    """By cause, without those that it did not wait for."""
    run = rig.api.get(f"runs/{run_id}").json()
    assert run["waited"].keys() == NONE.keys()
    assert sum(run["waited"].values()) == run["late_seconds"]
    return {cause: seconds / 60 for cause, seconds in run["waited"].items() if seconds}


def create(rig, name, options="retry = 0", after=""):
    rig.sql(f"CREATE SCHEDULED QUERY {name} {HOURLY} {after} WITH ({options}) AS SELECT 1")


def end(rig, ending):
    site = rig.node.context
    with site.store.write() as tx:
        assert settler.settle(tx, site.config, [ending], site.store.now())


def succeed(rig, run):
    end(rig, Ending(run=run, state=RunState.SUCCEEDED))


def test_a_run_that_starts_on_time_waited_for_nothing(rig):
    create(rig, "q")
    rig.advance(hours=1)
    assert rig.api.get("runs/1").json()["waited"] == NONE


@pytest.mark.slow
def test_every_cause_in_turn_and_over_a_restart(any_rig):
    rig = any_rig
    create(rig, "q", AWAITS_FILE)
    rig.sql("ALTER SCHEDULED QUERY q EXECUTE")
    [manual] = take_runs(rig, 1)

    rig.jump("2027-01-04 01:01")  # No node looked for a minute.
    take_runs(rig, 1)
    rig.jump(minutes=2)  # The manual run has the only place.
    succeed(rig, manual)
    take_runs(rig, 0)
    look_at_inputs(rig)
    rig.restart()
    rig.jump(minutes=4)
    rig.node.data.write("ready", b"data")
    look_at_inputs(rig)
    rig.jump(minutes=3)  # Queued, and no worker comes.
    post(rig, "clusters/default/pause")
    rig.advance(minutes=7)
    assert rig.api.get("runs/2").json()["waited"] is None
    rig.restart()
    rig.jump(minutes=9)
    post(rig, "clusters/default/resume")
    rig.advance(minutes=5)

    assert rig.states("q") == ["succeeded"] * 2
    assert minutes_waited(rig, 2) == {
        "other": 1,
        "place": 2,
        "inputs": 4,
        "worker": 8,
        "cluster": 16,
    }


def test_after_counts_as_inputs(rig):
    create(rig, "first")
    create(rig, "second", after="AFTER first")
    rig.jump(hours=1)
    [first] = take_runs(rig, 1)
    look_at_inputs(rig)
    rig.jump(minutes=20)
    succeed(rig, first)
    rig.settle()
    assert minutes_waited(rig, 2) == {"inputs": 20}


def test_catching_up_tells_the_outage_from_the_wait_for_earlier_slots(rig):
    create(rig, "q", "catch_up = 'all'")
    rig.jump("2027-01-04 03:00")
    for _ in range(3):
        [run] = take_runs(rig, 1)
        rig.jump(minutes=10)
        succeed(rig, run)
    assert [minutes_waited(rig, run_id) for run_id in (1, 2, 3)] == [
        {"other": 120},
        {"other": 60, "place": 10},
        {"place": 20},
    ]


def test_a_place_that_stood_free_without_a_node_was_not_waited_for(rig):
    create(rig, "q")
    rig.jump(hours=1)
    [run] = take_runs(rig, 1)
    rig.jump(hours=1)
    take_runs(rig, 1)
    rig.jump(minutes=5)
    succeed(rig, run)
    rig.advance(minutes=30)
    assert minutes_waited(rig, 2) == {"place": 5, "other": 30}


def test_a_pause_is_no_wait_for_a_place(rig):
    create(rig, "q")
    post(rig, "schedules/q/pause")
    rig.tick(3, minutes=25)
    post(rig, "schedules/q/resume")
    rig.settle()
    assert minutes_waited(rig, 1) == {"other": 15}


def test_a_backfill_is_late_from_when_it_was_asked_for(rig):
    create(rig, "q")
    post(rig, "backfills", schedule="q", from_="2027-01-01 00:00", to="2027-01-01 02:00")
    [run] = take_runs(rig, 2)
    rig.jump(minutes=6)
    succeed(rig, run)
    rig.settle()
    assert [minutes_waited(rig, 1), minutes_waited(rig, 2)] == [{}, {"place": 6}]


def test_max_running_is_a_wait_for_the_cluster(make_rig, metastore):
    rig = make_rig(ONE_AT_A_TIME, metastore=metastore)
    for name in "abc":
        create(rig, name)
    rig.jump(hours=1)
    for _ in range(3):
        [run] = take_runs(rig, 10)
        rig.jump(minutes=3)
        succeed(rig, run)
    assert [minutes_waited(rig, each) for each in (1, 2, 3)] == [{}, {"cluster": 3}, {"cluster": 6}]

    rig.settle()
    rig.jump("2027-01-04 02:00")
    take_runs(rig, 0)
    rig.jump(minutes=1)
    assert minutes_waited(rig, take_runs(rig, 10)[0].id) == {"worker": 1}


@pytest.mark.slow
def test_a_cluster_that_a_draining_node_has_emptied_is_not_full(make_rig):
    rig = make_rig(ONE_AT_A_TIME)
    for name in "ab":
        create(rig, name)
    rig.jump(hours=1)
    [run] = take_runs(rig, 10)
    post(rig, "drain")
    rig.jump(minutes=3)
    rig.node.scheduler.workers.ended.append(Ending(run=run, state=RunState.SUCCEEDED))
    rig.step()
    rig.restart()
    rig.advance(minutes=10)
    assert minutes_waited(rig, 2) == {"cluster": 3, "worker": 10}


@pytest.mark.slow
def test_a_cluster_that_sleeps(make_rig, tmp_path):
    rig = make_rig(SleepyCluster(tmp_path / "lake").toml())
    create(rig, "q", "cluster = 'lake'")
    rig.advance(hours=1)
    rig.jump(minutes=2)
    rig.node.scheduler.presence.step()
    rig.node.scheduler.keepers["lake"].step()
    rig.settle()
    assert minutes_waited(rig, 1) == {"cluster": 2}


@pytest.mark.parametrize("refusal", [Unreachable("down"), Busy("busy", retry_seconds=60)])
def test_a_start_that_the_cluster_refuses_is_no_start(rig, refusal):
    create(rig, "q")
    rig.jump(hours=1)
    take_runs(rig, 0)
    rig.jump(minutes=4)
    [run] = take_runs(rig, 1)
    rig.jump(minutes=2)
    put_back = verdict.after_error(run, refusal, Effect.NONE, None, rig.clock.now())
    rig.node.scheduler.workers.ended.append(put_back)
    rig.step()
    rig.jump(minutes=1)
    rig.node.scheduler.keepers["default"].step()
    rig.settle()
    assert minutes_waited(rig, 1) == {"worker": 4, "cluster": 3}


@pytest.mark.slow
def test_retries_change_no_figure(rig):
    rig.sql(f"""CREATE TABLE t (n INT); CREATE SCHEDULED QUERY q {HOURLY}
        WITH (retry = 1, retry_delay = '5 minutes') AS SELECT * FROM t; DROP TABLE t""")
    post(rig, "clusters/default/pause")
    rig.advance(hours=1)
    rig.jump(minutes=3)
    post(rig, "clusters/default/resume")
    rig.settle()
    post(rig, "clusters/default/pause")
    rig.sql("CREATE TABLE t (n INT)")
    rig.advance(minutes=20)
    post(rig, "clusters/default/resume")
    rig.settle()
    assert [(run.state, run.attempts_made) for run in rig.runs()] == [("succeeded", 2)]
    assert minutes_waited(rig, 1) == {"cluster": 3}


@pytest.mark.slow
def test_runs_that_never_start_keep_their_waits(any_rig):
    rig = any_rig
    create(rig, "expires", f"{AWAITS_FILE}, wait_timeout = '10 minutes'")
    create(rig, "queues")
    post(rig, "clusters/default/pause")
    rig.advance(hours=1)
    without_place = post(rig, "schedules/queues/execute")["id"]
    rig.advance(minutes=10)
    for run_id in (without_place, 2):
        post(rig, f"runs/{run_id}/cancel")
    assert rig.states() == ["expired", "cancelled", "cancelled"]
    assert [minutes_waited(rig, each) for each in (1, 2, 3)] == [
        {"inputs": 10},
        {"cluster": 10},
        {"place": 10},
    ]


@pytest.mark.slow
def test_a_larger_burst_costs_no_more_statements(make_rig):
    def statements(size):
        rig, sent = make_rig(), []
        for number in range(size):
            create(rig, f"q{number}")
        rig.jump(hours=1)
        site = rig.node.context
        with site.store.write() as tx:
            event.listen(tx, "before_cursor_execute", lambda *call: sent.append(call[2]))
            planner.plan(tx, site.namespace, site.store.now())
            claims = claim_ready(tx, site, 100)
            endings = [Ending(run=each.run, state=RunState.SUCCEEDED) for each in claims]
            assert len(settler.settle(tx, site.config, endings, site.store.now())) == size
            return len(sent)

    assert statements(20) == statements(2)
