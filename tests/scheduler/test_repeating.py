"""What may be repeated after an interruption, judged by the rows in the target."""

from contextlib import closing, contextmanager

import pytest

from querybeat import limits
from querybeat.engines.execution import Execution
from querybeat.errors import CommitInDoubt, Unavailable
from querybeat.model.repeating import Effect, Repeat, may_repeat
from querybeat.scheduler.runs.claim import Stop
from querybeat.service.admin import backup, restore
from querybeat.service.runs import outputs
from querybeat.sql.quoting import quote_string
from tests.support.gates import ENDLESS, shell
from tests.support.network import eventually
from tests.support.operations import post
from tests.support.rig import Rig

LEASE = 30
OUTSIDE = '[clusters.default]\nurl = "sqlite:///{folder}/target.db"\n'
# The explicit transaction keeps a marker from covering it on the embedded engine.
TWO_INSERTS = "BEGIN; INSERT INTO t VALUES ('a'); COMMIT; INSERT INTO t VALUES ('b')"


def create(rig, script, options="retry = 0"):
    rig.sql("CREATE TABLE IF NOT EXISTS t (s VARCHAR(9))")
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY DAY WITH ({options}) AS SCRIPT {quote_string(script)}")


def rows(rig):
    return sorted(s for (s,) in rig.rows("SELECT s FROM t"))


def after_first_commit(monkeypatch, event):
    """Calls `event` once, between a script's first insert and its next statement."""
    note, pending = Execution.note_committed, [event]

    def noted(execution):
        note(execution)
        while pending:
            pending.pop()()

    monkeypatch.setattr(Execution, "note_committed", noted)


@pytest.fixture(params=["embedded", "outside"])
def either_rig(request, make_rig, tmp_path):
    return make_rig(OUTSIDE.format(folder=tmp_path) if request.param == "outside" else "")


@pytest.mark.parametrize(
    ("effect", "plain"),
    [
        (Effect.NONE, Repeat.FREELY),
        (Effect.FAILED, Repeat.AS_RETRY),
        (Effect.COMMITTED, Repeat.WITH_NOTICE),
        (Effect.UNKNOWN, Repeat.BY_NAME),
    ],
)
def test_the_rule(effect, plain):
    assert may_repeat(effect, idempotent=False) is plain
    assert may_repeat(effect, idempotent=True) is Repeat.FREELY
    assert may_repeat(effect, idempotent=False, covered=True) is Repeat.FREELY


def test_a_script_whose_lease_lapses_half_way_goes_on_if_nobody_took_it(either_rig, monkeypatch):
    rig = either_rig
    create(rig, TWO_INSERTS)
    after_first_commit(monkeypatch, lambda: rig.jump(seconds=LEASE * 6))
    rig.advance(days=1)
    rig.advance(seconds=5)
    assert [(run.state, run.attempt) for run in rig.runs()] == [("succeeded", 1)]
    assert rows(rig) == ["a", "b"]


def test_a_script_cut_off_from_the_metastore_half_way_is_lost(either_rig, monkeypatch):
    rig = either_rig
    create(rig, TWO_INSERTS, "retry = 3")
    store, scheduler = rig.node.store, rig.node.scheduler

    def outage(**_):
        del store.write
        [claim] = scheduler.workers.working
        claim.ask_to_stop(Stop.SHUTDOWN)
        raise Unavailable("The metastore is unavailable.")

    def stall():
        rig.jump(seconds=LEASE * 6)
        store.write = outage

    after_first_commit(monkeypatch, stall)
    rig.jump(days=1)
    scheduler.dispatcher.step()
    rig.wait_for_workers()
    rig.tick(2, minutes=1)
    [run] = rig.runs()
    assert (run.state, rows(rig)) == ("lost", ["a"])
    assert "had committed" in run.error


def test_a_retry_does_not_repeat_a_statement_that_committed(either_rig):
    rig = either_rig
    rig.sql("CREATE TABLE gone (s VARCHAR(9))")
    script = "BEGIN; INSERT INTO t VALUES ('a'); COMMIT; INSERT INTO gone VALUES ('b')"
    create(rig, script, "retry = 2, retry_delay = '0 seconds'")
    rig.sql("DROP TABLE gone")
    rig.advance(days=1)
    [run] = rig.runs()
    assert (run.state, run.attempt, rows(rig)) == ("failed", 1, ["a"])
    assert "not retried" in run.error
    [notice] = post(rig, "reruns", schedule="q", dry_run=True)["notices"]
    assert "repeats the first statements" in notice


def test_a_script_that_only_read_before_it_failed_is_retried(make_rig, tmp_path):
    rig = make_rig(OUTSIDE.format(folder=tmp_path))
    rig.sql("CREATE TABLE gone (s TEXT)")
    create(rig, "SELECT 1; INSERT INTO gone VALUES ('b')", "retry = 2, retry_delay = '0 seconds'")
    rig.sql("DROP TABLE gone")
    rig.advance(days=1)
    assert [(run.state, run.attempt) for run in rig.runs()] == [("failed", 3)]


@pytest.mark.parametrize(
    ("options", "state", "retries_used", "titles"),
    [
        ("retry = 0", "failed", 0, ["Schedule q failed"]),
        ("retry = 1", "queued", 1, []),
        ("idempotent = true", "queued", 0, []),
    ],
)
def test_a_stop_that_cuts_a_program_short_is_a_failure_unless_it_is_safe_to_repeat(
    rig, gate, webhook, options, state, retries_used, titles
):
    post(rig, "notification_channels", name="ops", url=webhook.url("ops"))
    rig.sql(
        f"CREATE SCHEDULED QUERY q EVERY DAY WITH (notify = ('ops'), {options}) AS {gate.command}"
    )
    rig.jump(days=1)
    rig.step()
    eventually(lambda: gate.entered)
    rig.node.scheduler.stop_taking_runs()
    rig.node.scheduler.cancel_live_runs()
    rig.settle()
    assert [(run.state, run.retries_used) for run in rig.runs()] == [(state, retries_used)]
    assert webhook.titles("ops") == titles
    assert post(rig, "reruns", schedule="q", dry_run=True)["owed"] == len(titles)


def test_a_stop_queues_a_covered_query_again(rig):
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY DAY WITH (dialect = 'duckdb') AS {ENDLESS}")
    rig.jump(days=1)
    rig.step()
    [claim] = rig.node.scheduler.workers.working
    eventually(lambda: claim.execution.query_id)
    rig.node.scheduler.stop_taking_runs()
    rig.node.scheduler.cancel_live_runs()
    rig.settle()
    assert [(run.state, run.retries_used) for run in rig.runs()] == [("queued", 0)]


def test_a_drained_node_finishes_its_runs_and_takes_no_more(rig, gate):
    rig.sql(f"CREATE SCHEDULED QUERY slow EVERY DAY AS {gate.command}")
    rig.jump(days=1)
    rig.step()
    eventually(lambda: gate.entered)
    assert post(rig, "drain")["live"] == gate.entered
    post(rig, "commands", command_type="HiveCommand", query="SELECT 1")
    rig.jump(hours=5)
    rig.step()
    assert rig.api.get("drain").json()["live"] == gate.entered

    gate.open()
    rig.settle()
    assert (rig.api.get("drain").json()["live"], rig.states()) == ([], ["succeeded", "queued"])
    rig.api.delete("drain")
    rig.settle()
    assert rig.states() == ["succeeded", "succeeded"]


def test_a_retry_claimed_by_a_commit_that_looked_failed_is_not_left_started(any_rig, monkeypatch):
    rig, store = any_rig, any_rig.node.store
    rig.sql(f"""CREATE SCHEDULED QUERY q EVERY DAY WITH (retry = 1, retry_delay = '0 seconds')
        AS {shell("exit 3")}""")
    rig.jump(days=1)
    rig.step()
    rig.wait_for_workers()
    write = store.write

    @contextmanager
    def lands_in_doubt(**options):
        with write(**options) as tx:
            yield tx
        raise CommitInDoubt("The metastore went away while saving.")

    with monkeypatch.context() as patch:
        patch.setattr(store, "write", lands_in_doubt)
        with pytest.raises(CommitInDoubt):
            rig.node.scheduler.dispatcher.step()
    assert rig.states() == ["started"]
    rig.settle()
    [run] = rig.runs()
    assert (run.state, run.attempt) == ("failed", 2)
    assert [each.number for each in outputs.attempts(rig.caller(), run.id)] == [1, 2]


def test_an_unreadable_definition_fails_only_its_own_run(any_rig):
    rig = any_rig
    rig.sql("""CREATE SCHEDULED QUERY damaged EVERY DAY AS SELECT 1;
        CREATE SCHEDULED QUERY sound EVERY DAY AS SELECT 2;
        ALTER SCHEDULED QUERY damaged EXECUTE""")
    with rig.node.store.write() as tx:
        tx.exec_driver_sql("UPDATE schedule_versions SET definition = '{' WHERE schedule_id = 1")
    rig.settle()
    rig.advance(days=1)
    [run] = rig.runs("damaged")
    assert (run.state, rig.states("sound")) == ("failed", ["succeeded"])
    assert "cannot be read" in run.error

    rig.sql("CREATE OR REPLACE SCHEDULED QUERY damaged EVERY DAY AS SELECT 1")
    rig.settle()
    assert rig.states("damaged") == ["failed", "succeeded"]


def test_a_restored_run_that_no_marker_covers_is_lost(rig, tmp_path):
    create(rig, TWO_INSERTS)
    rig.sql("""CREATE SCHEDULED QUERY covered EVERY DAY AS INSERT INTO t VALUES ('c');
        ALTER SCHEDULED QUERY q EXECUTE; ALTER SCHEDULED QUERY covered EXECUTE""")
    with backup.take(rig.caller()) as packed:
        (tmp_path / "saved.zip").write_bytes(packed.read())
    home = type(rig.home)(tmp_path / "restored")
    restore.restore(home, tmp_path / "saved.zip")
    with closing(Rig(home.path, rig.clock)) as restored:
        restored.settle()
        assert (restored.states(), rows(restored)) == (["lost", "succeeded"], ["c"])


def test_a_long_log_keeps_its_head_and_its_tail(rig):
    script = "echo first >&2; yes 0123456789 | head -c 1300000 >&2; echo the cause >&2; exit 1"
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY DAY AS {shell(script)}")
    rig.advance(days=1)
    log = outputs.log(rig.caller(), 1)
    head, _, tail = log.partition(" characters of the log were cut here.]")
    assert "\nfirst\n" in head
    assert "the cause\n" in tail.partition("Run 1 ended")[0]
    assert f"[{len('first the cause ') + 1_300_000 - limits.LOG_CHARS:,}" in head
