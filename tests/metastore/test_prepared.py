"""The loop's statements pass SQLAlchemy by, and must act as if they had not."""

import sqlite3
from collections import Counter
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import bindparam, event, select, text

from querybeat.errors import Unavailable
from querybeat.metastore import Metastore, runs, tables
from querybeat.metastore.db.prepared import Prepared
from querybeat.metastore.db.store import Contended
from tests.support.postgres import query


@pytest.mark.slow
def test_rows_come_out_as_sqlalchemy_gives_them(any_rig):
    any_rig.sql("""CREATE SCHEDULED QUERY good EVERY HOUR AS SELECT '100% $nominal_time$ :x ?';
        CREATE SCHEDULED QUERY bad EVERY HOUR AS SELECT assert_true(false)""")
    any_rig.advance(hours=2)
    statement = runs.SELECT.where(tables.runs.c.created_at > bindparam("since"))
    since = any_rig.clock.now() - timedelta(days=1)
    with any_rig.node.store.read() as tx:
        expected = tx.execute(statement, {"since": since}).all()
        found = Prepared(statement).rows(tx, since=since)
    assert {row.state.value for row in expected} == {"succeeded", "failed"}
    assert repr(found) == repr([tuple(row) for row in expected])


def test_sqlite_compiles_each_statement_of_the_loop_once(rig):
    """It compiles one again on each call if a parameter's value could change the plan."""
    rig.sql("CREATE SCHEDULED QUERY hourly EVERY HOUR AS SELECT 1")
    watched, sent, compiled = set(), [], {}

    def note_compilation(action, *_):
        if action == sqlite3.SQLITE_READ:
            compiled[len(sent)] = sent[-1]
        return sqlite3.SQLITE_OK

    @event.listens_for(rig.node.store.engine, "before_cursor_execute")
    def watch(tx, _cursor, sql, *_):
        driver = tx.connection.driver_connection
        sent.append((driver, sql))
        if driver not in watched:
            watched.add(driver)
            driver.set_authorizer(note_compilation)  # Only the compiler calls it.

    rig.tick(6, hours=1)
    counts = Counter(compiled.values())
    assert any("FROM schedules" in sql for _, sql in counts)
    assert [sql for (_, sql), count in counts.items() if count > 1] == []


@pytest.fixture
def store(postgres_url):
    query(postgres_url, "CREATE TABLE numbers AS SELECT 1 AS n")
    with closing(Metastore(postgres_url, lease_seconds=1)) as store:
        yield store


ADD = Prepared(text("INSERT INTO numbers VALUES (:n)"))


@pytest.mark.services
def test_a_broken_connection_is_an_outage_and_the_next_transaction_works(store, postgres_url):
    with pytest.raises(Unavailable), store.write() as tx:
        Prepared(select(text("pg_terminate_backend(pg_backend_pid())"))).rows(tx)
    with store.write() as tx:
        ADD.for_each(tx, [{"n": 3}, {"n": 4}])
    assert query(postgres_url, "SELECT n FROM numbers ORDER BY n") == [(1,), (3,), (4,)]


@pytest.mark.services
def test_a_lock_timeout_is_told_from_an_outage(store):
    with store.write() as holder:
        holder.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0; LOCK numbers")
        with pytest.raises(Contended), store.write() as tx:
            ADD.rows(tx, n=2)


@pytest.mark.services
def test_a_connection_that_has_become_read_only_is_not_used_again(store, postgres_url):
    with store.read() as tx:
        tx.exec_driver_sql("SET default_transaction_read_only = on")
    with pytest.raises(Unavailable, match="read-only"), store.write() as tx:
        ADD.rows(tx, n=2)
    with store.write() as tx:
        ADD.rows(tx, n=3)
    assert query(postgres_url, "SELECT n FROM numbers ORDER BY n") == [(1,), (3,)]


@pytest.mark.services
def test_a_plan_for_a_small_table_does_not_outlive_its_growth(store):
    """PostgreSQL keeps a prepared statement's plan until the table is analyzed."""
    find = Prepared(text("SELECT n FROM numbers WHERE n = 1"))
    scans = "SELECT pg_stat_get_xact_numscans('numbers'::regclass)"
    with store.write() as tx:
        tx.exec_driver_sql("SET LOCAL enable_seqscan = on")
        tx.exec_driver_sql("CREATE UNIQUE INDEX ON numbers (n); ANALYZE numbers")
        find.rows(tx)
        tx.exec_driver_sql("INSERT INTO numbers SELECT generate_series(2, 2000)")

        def reads_the_whole_table():
            before = tx.exec_driver_sql(scans).scalar_one()
            assert find.values(tx) == [1]
            return tx.exec_driver_sql(scans).scalar_one() > before

        assert reads_the_whole_table()
        for _ in range(2000):
            find.rows(tx)
        assert not reads_the_whole_table()
