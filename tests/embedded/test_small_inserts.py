"""A schedule's small insert does no more than it must, and keeps its marker and its snapshot."""

import duckdb
import pytest

from querybeat.engines.protocol import ALREADY_COMMITTED, SessionOptions, StatementFailed
from querybeat.model.identity import Identity
from querybeat.warehouse.hiveql import selects
from querybeat.warehouse.statements.inserting import Insert
from tests.support.clusters import marked, run

AS_ADMIN = SessionOptions(identity=Identity(user="admin", is_admin=True))


def run_marked(engine, script, marker):
    return run(engine.engine, script, marked(marker), AS_ADMIN)


def calls_of(monkeypatch, owner, *names):
    calls = []

    def recorded(name, original):
        return lambda *args, **named: calls.append(name) or original(*args, **named)

    for name in names:
        monkeypatch.setattr(owner, name, recorded(name, getattr(owner, name)))
    return calls


def test_it_sends_what_bare_duckdb_would_and_translates_no_query(engine, monkeypatch):
    engine.run("CREATE TABLE t (n INT, slot TIMESTAMP)")
    sent = calls_of(monkeypatch, duckdb.DuckDBPyConnection, "begin", "sql", "execute", "commit")
    translated = calls_of(monkeypatch, selects, "select")
    planned = calls_of(monkeypatch, Insert, "claims")

    run_marked(engine, "INSERT INTO t VALUES (-1, '2027-01-31 02:00:00')", "small")

    assert sent == ["begin", "execute", "execute", "commit"]
    assert translated == []
    assert len(planned) == 2  # To learn that it writes, and to take its locks.


def test_a_marker_commits_once_and_only_with_its_work(engine):
    engine.run("CREATE TABLE t (n INT NOT NULL)")
    with pytest.raises(StatementFailed, match="NULL"):
        run_marked(engine, "INSERT INTO t VALUES (NULL)", "it's one")
    assert not engine.engine.has_marker("it's one")

    assert run_marked(engine, "INSERT INTO t VALUES (1)", "it's one") != ALREADY_COMMITTED
    assert run_marked(engine, "INSERT INTO t VALUES (2)", "it's one") == ALREADY_COMMITTED
    assert engine.engine.has_marker("it's one")
    assert engine.rows("FROM t SELECT n") == [(1,)]


@pytest.mark.parametrize("marker", [None, "a marker"])
def test_the_snapshot_is_taken_with_the_catalog(engine, marker):
    engine.run("CREATE TABLE t (n INT)")
    warehouse = engine.engine._warehouse
    cursor = warehouse.borrow()
    (table,) = warehouse.begin(cursor, marker).tables.values()

    engine.run("INSERT INTO t VALUES (1)")

    assert cursor.execute(f"FROM {table.sql}").fetchall() == []
    cursor.rollback()
    warehouse.give_back(cursor)


@pytest.mark.parametrize("dialect", ["hive", "spark", "presto"])
def test_a_row_of_constants_is_stored_as_a_query_of_them_would_be(engine, dialect):
    engine.run("CREATE TABLE t (a TINYINT, b DECIMAL(4, 1), c VARCHAR(3), d DATE, e STRING)")
    row = "300, -1.25, 'abcd', '2027-01-31', CAST(1.50 AS DECIMAL(5, 3))"

    engine.run(f"INSERT INTO t VALUES ({row}); INSERT INTO t SELECT {row}", dialect)

    given, selected = engine.rows("SELECT * FROM t")
    assert given == selected


def test_a_clause_after_the_rows_takes_effect_or_is_refused(engine):
    engine.run("""CREATE TABLE t (n INT);
        INSERT INTO t VALUES (1) LIMIT 0; INSERT INTO t VALUES (3), (2) ORDER BY 1 LIMIT 1""")
    with pytest.raises(StatementFailed, match="WHERE in this VALUES"):
        engine.run("INSERT INTO t VALUES (4) WHERE false")
    assert engine.rows("SELECT n FROM t") == [(2,)]
