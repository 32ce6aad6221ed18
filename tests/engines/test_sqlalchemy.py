import sqlite3
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import make_url
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite as SQLiteDialect
from sqlalchemy.engine.interfaces import Dialect

from querybeat.engines.database.generic import GenericEngine
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    Cancelled,
    MissingTable,
    StatementFailed,
    UnknownOutcome,
    Unreachable,
)
from querybeat.model.result import Column
from tests.support.clusters import ALICE, AS_ALICE, cancel, check, engine_setup, in_background, run
from tests.support.network import eventually
from tests.support.postgres import query
from tests.support.proxy import Proxy

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


@pytest.fixture
def engine(cluster, tmp_path):
    engine = cluster(f"sqlite:///{tmp_path}/reports.db")
    run(engine, "CREATE TABLE t (id int, day text)")
    return engine


def test_text_is_not_taken_for_placeholders(engine):
    result = run(engine, "SELECT ':x ? %s $1' AS a, 1.5 AS b WHERE 'ab' LIKE 'a%'")
    assert result.rows == ((":x ? %s $1", 1.5),)
    assert result.columns == (Column("a", "string"), Column("b", "double"))


def test_each_statement_commits_and_the_last_answers(engine):
    script = """
        CREATE TRIGGER twice AFTER INSERT ON t BEGIN UPDATE t SET id = id * 2; END;
        INSERT INTO t VALUES (1, 'a;b') RETURNING id; VACUUM; SELECT * FROM nowhere"""
    with pytest.raises(MissingTable, match="nowhere"):
        run(engine, script)
    assert run(engine, "SELECT 1; SELECT * FROM t;").rows == ((2, "a;b"),)


def test_an_endless_result_is_cut(engine):
    result = run(engine, f"{ENDLESS} SELECT i FROM n", Execution(max_rows=2))
    assert (result.rows, result.truncated) == (((1,), (2,)), True)


def test_cancel_interrupts_the_statement(engine, tmp_path):
    execution = Execution()
    script = f"INSERT INTO t VALUES (1, ''); {ENDLESS} INSERT INTO t SELECT max(i), '' FROM n"
    with in_background(run, engine, script, execution) as future:
        eventually(lambda: (tmp_path / "reports.db").read_bytes()[27] > 1)  # Its change counter.
        assert isinstance(cancel(execution, future), Cancelled)
    assert run(engine, "SELECT id FROM t").rows == ((1,),)


def test_state_ends_with_the_session(engine):
    with closing(engine.connect(AS_ALICE)) as session:
        session.execute("CREATE TEMP TABLE mine (a)", Execution())
        assert session.execute("SELECT count(*) FROM mine", Execution()).rows == ((0,),)
    with pytest.raises(MissingTable):
        run(engine, "SELECT * FROM mine")


def test_check_finds_faults_and_runs_nothing(engine):
    check(engine, "INSERT INTO t VALUES (1, ''); CREATE TABLE u (a); SELECT * FROM u")
    assert run(engine, "SELECT count(*) FROM t").rows == ((0,),)
    with pytest.raises(MissingTable):
        check(engine, "SELECT * FROM u")


@pytest.fixture(params=["other levels", "no levels"])
def without_autocommit(request, cluster, tmp_path, monkeypatch):
    """SQLite behind a dialect that lacks it, in each of the two ways that dialects do."""
    if request.param == "other levels":
        monkeypatch.setattr(
            SQLiteDialect, "get_isolation_level_values", lambda *_: ["SERIALIZABLE"]
        )
    else:
        monkeypatch.setattr(SQLiteDialect, "set_isolation_level", Dialect.set_isolation_level)
    engine = cluster(f"sqlite:///{tmp_path}/plain.db")
    run(engine, "CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    return engine


def test_without_autocommit_a_script_cannot_have_a_transaction(without_autocommit):
    refusals = {
        "BEGIN; DELETE FROM t; ROLLBACK": "Statement 1 opens",
        "DELETE FROM t; start transaction; COMMIT": "Statement 2 opens",
        "DELETE FROM t; COMMIT AND CHAIN": "Statement 2 opens",
        "DELETE FROM t; SET autocommit = 0": "Statement 2 opens",
        "DELETE FROM t; /* oops */ rollback": "Statement 2 rolls back",
        "SAVEPOINT s; DELETE FROM t; ROLLBACK TO s": "Statement 3 rolls back",
    }
    for script, refusal in refusals.items():
        execution = Execution()
        with pytest.raises(StatementFailed, match=f"{refusal} .* 'reports'.* no AUTOCOMMIT"):
            run(without_autocommit, script, execution)
        assert not execution.sent
        with pytest.raises(StatementFailed, match=refusal):
            check(without_autocommit, script)
    assert run(without_autocommit, "SELECT id, 'BEGIN' FROM t").rows == ((1, "BEGIN"),)


def test_a_connection_that_fails_at_its_first_setting_is_closed(engine, monkeypatch):
    connections = []

    def fail(dialect, connection, level):
        connections.append(connection)
        raise sqlite3.OperationalError("the server went away")

    monkeypatch.setattr(SQLiteDialect, "set_isolation_level", fail)
    with pytest.raises(Unreachable, match="Cannot connect to cluster 'reports': the server went"):
        engine.connect(AS_ALICE)
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        connections[0].execute("SELECT 1")


def test_a_partition_is_a_row_with_those_values(engine):
    assert engine.has_partitions(ALICE, "default", "t", [{}]) == [False]
    run(engine, "INSERT INTO t VALUES (5, 'it''s')")
    specs = [{}, {"id": "5", "day": "it's"}, {"day": "x' OR ''='"}]
    assert engine.has_partitions(ALICE, "main", "t", specs) == [True, True, False]
    with pytest.raises(MissingTable):
        engine.has_partitions(ALICE, "default", "u", [{}])
    with pytest.raises(StatementFailed, match="no such column"):
        engine.has_partitions(ALICE, "default", "t", [{"Day Of": "1"}])


@pytest.mark.parametrize(
    "sql", ["ATTACH '{}' AS other", "ATTACH '' || '{}' AS o", "VACUUM INTO '{}'"]
)
def test_sqlite_opens_no_other_file(engine, tmp_path, sql):
    with pytest.raises(StatementFailed, match="authoriz"):
        run(engine, sql.format(tmp_path / "other.db"))
    assert not (tmp_path / "other.db").exists()


@pytest.mark.services
def test_a_server_behind_sqlalchemy(postgres, postgres_url):
    with Proxy(postgres.port) as proxy:
        url = proxy.reroute(postgres_url).replace("postgresql", "postgresql+psycopg")
        engine = GenericEngine(engine_setup(url), make_url(url))
        assert run(engine, "SELECT '%s %' WHERE 'ab' LIKE 'a%'").rows == (("%s %",),)

        execution = Execution()
        with in_background(run, engine, "SELECT pg_sleep(600)", execution) as future:
            sleepers = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
            eventually(lambda: query(postgres_url, f"{sleepers} AND datname = current_database()"))
            assert isinstance(cancel(execution, future), Cancelled)

        proxy.drop_after(b"SELECT 42")
        with pytest.raises(UnknownOutcome):
            run(engine, "SELECT 42")


@pytest.mark.services
def test_a_driver_with_no_way_to_stop_is_owned_up_to(make_rig, postgres_url):
    url = postgres_url.replace("postgresql", "postgresql+pg8000")
    rig = make_rig(f'[clusters.old]\nurl = "{url}"\n[clusters.lite]\nurl = "sqlite://"')
    create = "CREATE SCHEDULED QUERY {0} EVERY 1 DAY WITH (cluster = '{0}') AS SELECT 1"
    assert "cannot stop" in str(rig.sql(create.format("old")).notices)
    assert "cannot stop" not in str(rig.sql(create.format("lite")).notices)

    execution, sql = Execution(), "SELECT 1 FROM pg_advisory_xact_lock(7)"
    with psycopg.connect(postgres_url) as holder:
        holder.execute(sql)
        with in_background(run, rig.node.engines["old"], sql, execution) as future:
            eventually(lambda: query(postgres_url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            execution.cancel()
            assert "cannot stop a running statement on cluster 'old'" in execution.take_log()
            holder.commit()
    assert future.result().rows == ((1,),)
