from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, insert, select

from querybeat.errors import NotFound
from querybeat.metastore import outbox, tables
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.definition import Notification
from querybeat.service.runs import outputs, runs
from tests.support.network import free_port
from tests.support.rig import at


def prune(rig):
    rig.node.scheduler.housekeeper.step()


@pytest.mark.slow
def test_history_is_bounded_and_pruning_neither_reruns_nor_blocks(make_rig, metastore):
    rig = make_rig(metastore=metastore, start="2026-12-31 23:59:59", retention_days=7)
    rig.sql("""
        CREATE SCHEDULED QUERY often EVERY 6 HOURS WITH (catch_up = 'all', concurrency = 4)
        AS SELECT 1;
        CREATE SCHEDULED QUERY monthly CRON '0 0 0 1 * ?' AFTER often AS SELECT 1""")
    for _ in range(59):
        rig.advance(days=1)
        prune(rig)

    assert len(rig.runs("often")) == 4 * 8
    assert [run.nominal_time for run in rig.runs("monthly")] == [at("2027-02-01")]
    assert rig.states("monthly") == ["succeeded"]
    assert rig.schedule("often").sequence == 4 * 59


def test_results_and_logs_go_with_their_run(make_rig, metastore):
    rig = make_rig(metastore=metastore, retention_days=1)
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY AS SELECT 1")
    rig.tick(3, days=1)
    first, _, last = rig.runs("q")
    prune(rig)

    with pytest.raises(NotFound, match="Retention"):
        outputs.result(rig.caller(), first.id)
    assert outputs.result(rig.caller(), last.id).rows == ((1,),)
    with rig.node.store.read() as tx:
        assert tx.exec_driver_sql("SELECT count(*) FROM run_results").scalar() == 2


def test_a_dropped_schedule_keeps_its_history_until_retention(make_rig, metastore):
    rig = make_rig(metastore=metastore, retention_days=1)
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY AS SELECT 1")
    rig.advance(days=1)
    schedule_id = rig.schedule("q").id
    rig.sql("DROP SCHEDULED QUERY q")
    prune(rig)
    assert runs.get(rig.caller(), 1).schedule_name == "q"

    rig.advance(days=2)
    prune(rig)
    assert rig.runs() == []
    with pytest.raises(NotFound):
        rig.schedule(schedule_id)


def test_negative_retention_keeps_everything(make_rig):
    rig = make_rig(retention_days=-1)
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY AS SELECT 1")
    rig.tick(3, days=400)
    prune(rig)
    assert len(rig.runs()) == 3


def test_markers_outlive_the_history_and_are_pruned_later(make_rig):
    rig = make_rig(retention_days=1, start="2020-01-01")
    rig.sql(
        "CREATE TABLE t (n INT); CREATE SCHEDULED QUERY q EVERY DAY AS INSERT INTO t VALUES (1)"
    )
    rig.advance(days=1)
    marker = rig.runs("q")[0].marker(0)
    engine = rig.node.engines["default"]
    # Markers are dated by the engine's own clock.
    rig.clock.time = datetime.now(UTC) + timedelta(days=20)
    prune(rig)
    assert engine.has_marker(marker)

    rig.jump(days=20)
    prune(rig)
    assert not engine.has_marker(marker)


def count(rig, table):
    with rig.node.store.read() as tx:
        return tx.scalar(select(func.count()).select_from(table))


@pytest.mark.slow
def test_one_round_prunes_a_backlog_of_audit_entries_and_alerts(any_rig):
    rig = any_rig
    channel = {"name": "ops", "url": f"json://127.0.0.1:{free_port()}"}
    channel_id = rig.api.post("notification_channels", json=channel).json()["id"]
    recent_entries = count(rig, tables.audit_log)
    old = at("2020-01-01")
    entry = {"at": old, "user_name": "a", "door": "sql", "action": "x", "target": "", "detail": ""}
    alert = Alert(kind=AlertKind.FAILED, notification=Notification())
    with rig.node.store.write() as tx:
        tx.execute(insert(tables.audit_log), [entry | {"refused": False}] * 12_000)
        outbox.add(tx, [outbox.Posting(channel_id, alert)] * 10_001, old)
        tx.execute(tables.outbox.update().values(sent_at=old))
        outbox.add(tx, [outbox.Posting(channel_id, alert)], old)

    prune(rig)

    assert count(rig, tables.audit_log) == recent_entries
    assert count(rig, tables.outbox) == 1  # The one that is not delivered yet.
