"""Live runs: overlap, limits, progress, cancel, timeout and retries."""

import pytest

from querybeat.service.runs import outputs, runs
from tests.support.gates import ENDLESS, shell
from tests.support.network import eventually, free_port
from tests.support.rig import at

ENDLESS_JOB = f"WITH (dialect = 'duckdb', timeout = '1 minute') AS {ENDLESS}"


def start(rig, gate, count=1):
    rig.step()
    eventually(lambda: len(gate.entered) == count)


def test_a_run_that_outlasts_its_period_is_followed_by_one_catch_up(any_rig, gate):
    rig = any_rig
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY MINUTE AS {gate.command}")
    rig.jump(minutes=1)
    start(rig, gate)
    for _ in range(3):
        rig.jump(minutes=1)
        rig.step()
    assert rig.states("q") == ["running"]

    gate.open()
    rig.settle()
    assert [run.nominal_time.minute for run in rig.runs("q")] == [1, 4]
    assert rig.states("q") == ["succeeded", "succeeded"]


def test_concurrency_allows_that_many_and_holds_for_execute(any_rig, gate):
    rig = any_rig
    options = "WITH (concurrency = 2, catch_up = 'all')"
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY MINUTE {options} AS {gate.command}")
    rig.jump(minutes=3)
    start(rig, gate, 2)
    rig.sql("ALTER SCHEDULED QUERY q EXECUTE")
    rig.jump(seconds=1)
    rig.step()
    assert rig.states("q") == ["running", "running", "queued"]

    gate.open()
    rig.settle()
    assert rig.states("q") == ["succeeded"] * 4


def test_max_running_limits_a_cluster_and_no_other(make_rig, metastore, gate):
    narrow = '[clusters.narrow]\nurl = "sqlite:///narrow.db"\nmax_running = 2'
    rig = make_rig(narrow, metastore=metastore)
    for name in "abc":
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY HOUR AS {gate.command}", cluster="narrow")
    rig.sql(f"CREATE SCHEDULED QUERY d EVERY HOUR AS {gate.command}")
    rig.jump(hours=1)
    start(rig, gate, 3)
    rig.jump(seconds=1)
    rig.step()
    assert rig.states() == ["running", "running", "queued", "running"]

    gate.open()
    rig.settle()
    assert rig.states() == ["succeeded"] * 4


def test_progress_is_reported_while_a_run_lives(any_rig):
    rig = any_rig
    executions = """
        SELECT state, executor_query_id, end_time, last_update_time, elapsed
        FROM information_schema.scheduled_executions"""
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY HOUR {ENDLESS_JOB}")
    rig.jump(hours=1)
    rig.step()
    assert rig.rows(executions) == [("STARTED", None, None, "2027-01-04 01:00:00", None)]
    assert rig.rows("SELECT state FROM sys.scheduled_executions") == [("INITED",)]
    assert rig.rows("SELECT active_execution_id FROM sys.scheduled_queries") == [(1,)]

    (claim,) = rig.node.scheduler.workers.working
    eventually(lambda: claim.execution.query_id)
    rig.jump(seconds=5)
    rig.step()
    state, query_id, end, update, _ = rig.rows(executions)[0]
    host = rig.node.context.node.partition(":")[0]
    assert (state, end, update) == ("EXECUTING", None, "2027-01-04 01:00:05")
    assert query_id == f"{host}/{claim.execution.query_id}"

    runs.cancel(rig.caller(), 1)
    rig.advance(seconds=2)
    assert rig.rows(executions) == [("FAILED", query_id, "2027-01-04 01:00:07", None, 7)]
    assert rig.states("q") == ["cancelled"]
    assert rig.rows("SELECT active_execution_id FROM sys.scheduled_queries") == [(None,)]


def test_a_timeout_stops_the_query(any_rig):
    rig = any_rig
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY HOUR {ENDLESS_JOB}")
    rig.jump(hours=1)
    rig.step()
    (claim,) = rig.node.scheduler.workers.working
    eventually(lambda: claim.execution.query_id)
    rig.advance(seconds=60)

    (run,) = rig.runs("q")
    assert (run.state, run.error) == ("failed", "It was stopped at its timeout of 1 minute.")


def test_a_live_log_only_grows_at_its_end(rig, gate):
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY HOUR AS {gate.command}")
    rig.jump(hours=1)
    start(rig, gate)

    def log():
        rig.jump(seconds=0.5)
        rig.step()
        return outputs.log(rig.caller(), 1)

    eventually(lambda: "at the gate" in log())
    so_far = log()
    gate.open()
    rig.settle()
    assert log().startswith(so_far)
    assert log().endswith("Run 1 ended as succeeded.\n")


@pytest.mark.slow
def test_disable_lets_a_live_run_end_and_drop_cancels_it(any_rig, gate):
    rig = any_rig
    for name in ("paused", "dropped"):
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY HOUR AS {gate.command}")
    rig.jump(hours=1)
    start(rig, gate, 2)
    rig.sql("ALTER SCHEDULED QUERY paused DISABLE; DROP SCHEDULED QUERY dropped")
    rig.jump(seconds=1)
    eventually(lambda: rig.step() is not None and rig.states()[1] == "cancelled")
    gate.open()
    rig.settle()

    assert rig.states() == ["succeeded", "cancelled"]
    names = rig.rows("SELECT schedule_name FROM information_schema.scheduled_executions")
    assert names == [("paused",)]


def test_retries_wait_their_delay_and_keep_the_version_they_began_with(any_rig):
    rig = any_rig
    rig.sql("""
        CREATE TABLE t (n INT);
        CREATE SCHEDULED QUERY q EVERY DAY WITH (retry = 2, retry_delay = '5 minutes')
        AS INSERT INTO t VALUES (1);
        DROP TABLE t""")
    rig.advance(days=1)
    rig.advance(minutes=4)
    assert (rig.states("q"), rig.runs("q")[0].attempt) == (["queued"], 1)

    rig.sql("CREATE TABLE t (n INT); ALTER SCHEDULED QUERY q AS INSERT INTO t VALUES (2)")
    rig.advance(minutes=1)
    assert rig.rows("SELECT n FROM t") == [(1,)]
    attempts = outputs.attempts(rig.caller(), rig.runs("q")[0].id)
    assert [(a.state, a.started_at) for a in attempts] == [
        ("failed", at("2027-01-05 00:00")),
        ("succeeded", at("2027-01-05 00:05")),
    ]


def test_the_last_retry_fails_the_run(rig):
    options = "WITH (retry = 2, retry_delay = '0 seconds')"
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY DAY {options} AS {shell('exit 3')}")
    rig.advance(days=1)
    (run,) = rig.runs("q")
    assert (run.state, run.attempts_made) == ("failed", 3)


def test_a_rerun_has_the_same_window_and_the_new_definition(any_rig):
    rig = any_rig
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY AS SELECT 'old'")
    rig.advance(days=1)
    rig.sql("ALTER SCHEDULED QUERY q AS SELECT '$window_start$'")
    rig.jump(hours=5)
    again = runs.rerun(rig.caller(), rig.runs("q")[0].id).run
    rig.settle()

    assert again.rerun_number == 2
    assert outputs.result(rig.caller(), again.id).rows == (("2027-01-04 00:00:00",),)


def test_a_dead_cluster_holds_no_worker_and_costs_no_retry(make_rig, metastore):
    rig = make_rig(
        f'[clusters.dead]\nurl = "postgresql://u@127.0.0.1:{free_port()}/db"',
        metastore=metastore,
        workers=1,
    )
    reply = rig.sql("CREATE SCHEDULED QUERY stuck EVERY HOUR AS SELECT 1", cluster="dead")
    assert reply.notices[0].startswith("The command was not checked.")
    rig.sql("CREATE SCHEDULED QUERY fine EVERY HOUR AS SELECT 1")
    rig.tick(2, hours=1)

    assert rig.states("fine") == ["succeeded", "succeeded"]
    assert [(run.state, run.attempts_made) for run in rig.runs("stuck")] == [("queued", 0)]
