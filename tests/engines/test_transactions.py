"""An engine never answers that a run succeeded while its work is uncommitted."""

from contextlib import closing

import pytest

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import StatementFailed
from querybeat.engines.scripts import STILL_OPEN
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import first_uncommitted, read_statements
from tests.support.clusters import AS_ALICE, check, run

INSERT = "INSERT INTO t VALUES (1)"


def of_a_run():
    execution = Execution()
    execution.ends_session = True
    return execution


@pytest.fixture
def sqlite(cluster, tmp_path):
    engine = cluster(f"sqlite:///{tmp_path}/reports.db")
    run(engine, "CREATE TABLE t (id int)")
    return engine


@pytest.fixture
def postgresql(cluster, postgres_url):
    engine = cluster(postgres_url)
    run(engine, "CREATE TABLE t (id int)")
    return engine


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.services)])
def engine(request):
    return request.getfixturevalue(request.param)


def count(engine):
    return run(engine, "SELECT count(*) FROM t").rows[0][0]


def test_a_missing_commit_is_refused_before_anything_is_sent(engine):
    script, execution = f"{INSERT}; BEGIN; {INSERT}", of_a_run()
    with pytest.raises(StatementFailed, match="Statement 3 .* Add COMMIT"):
        check(engine, script)
    with pytest.raises(StatementFailed, match="Statement 3 .* Add COMMIT"):
        run(engine, script, execution)
    assert (count(engine), execution.sent) == (0, False)


def test_a_transaction_that_only_reads_may_stay_open(engine):
    script = f"BEGIN; {INSERT}; COMMIT; BEGIN; SELECT id FROM t"
    check(engine, script)
    assert run(engine, script, of_a_run()).rows == ((1,),)


def test_an_interactive_session_keeps_its_transaction(engine):
    with closing(engine.connect(AS_ALICE)) as session:
        assert session.execute(f"BEGIN; {INSERT}", Execution()).notices == (STILL_OPEN,)
        assert count(engine) == 0
        assert session.execute("COMMIT", Execution()).notices == ()
    assert count(engine) == 1


def test_sqlite_begins_a_transaction_with_a_savepoint(sqlite):
    with pytest.raises(StatementFailed, match="never commits"):
        run(sqlite, f"SAVEPOINT s; {INSERT}", of_a_run())
    run(sqlite, f"SAVEPOINT s; {INSERT}; RELEASE s", of_a_run())
    assert count(sqlite) == 1


@pytest.mark.services
@pytest.mark.parametrize("script", ["BEGIN; SELECT f()", f"/* /* nested */ */ BEGIN; {INSERT}"])
def test_postgresql_tells_of_work_that_the_text_hides(postgresql, script):
    run(postgresql, f"CREATE FUNCTION f() RETURNS void LANGUAGE sql AS '{INSERT}'")
    with pytest.raises(StatementFailed, match="never commits"):
        run(postgresql, script, of_a_run())
    assert count(postgresql) == 0


@pytest.mark.services
def test_a_commit_that_postgresql_turns_into_a_rollback_fails(postgresql):
    with closing(postgresql.connect(AS_ALICE)) as session:
        with pytest.raises(StatementFailed, match="division by zero"):
            session.execute(f"BEGIN; {INSERT}; SELECT 1 / 0", Execution())
        with pytest.raises(StatementFailed, match="rolled back"):
            session.execute("COMMIT", Execution())
        assert session.execute("SELECT count(*) FROM t", Execution()).rows == ((0,),)


@pytest.mark.parametrize(
    ("script", "number"),
    [
        ("begin isolation level repeatable read, read write; SET a = 1; DROP TABLE t", 3),
        ("BEGIN; INSERT; END", None),
        ("BEGIN; INSERT; ROLLBACK", None),
        ("BEGIN; INSERT; SAVEPOINT s; ROLLBACK TO s", 2),
        ("BEGIN; INSERT INTO t; COMMIT AND CHAIN; DELETE FROM t", 4),
        ("BEGIN; INSERT INTO t; COMMIT AND CHAIN", None),
        ("BEGIN; INSERT INTO t; COMMIT AND NO CHAIN; DELETE FROM t", None),
        ("BEGIN; INSERT INTO t; PREPARE TRANSACTION 'x'", 2),
        ("BEGIN; INSERT INTO t; PREPARE TRANSACTION 'x'; COMMIT PREPARED 'x'", None),
        ("XA START 'x'; INSERT INTO t; XA END 'x'; XA PREPARE 'x'", 2),
        ("XA START 'x'; INSERT INTO t; XA END 'x'; XA COMMIT 'x' ONE PHASE", None),
        ("SET autocommit = 0; INSERT INTO t; COMMIT; INSERT INTO t", 4),
        ("SET @@autocommit=OFF; INSERT INTO t; SET autocommit = 1", None),
        ("SET IMPLICIT_TRANSACTIONS ON; INSERT INTO t", 2),
        ("BEGIN TRAN load; INSERT INTO t; COMMIT TRAN load", None),
        ("DO $$ BEGIN INSERT INTO t; END $$; SELECT 'BEGIN'; INSERT INTO t", None),
    ],
)
def test_the_first_statement_left_uncommitted(script, number):
    assert first_uncommitted(read_statements(script, Quoting.STANDARD)) == number


def test_in_mysql_ddl_commits():
    script = read_statements("BEGIN; INSERT INTO t; DROP TABLE u; INSERT INTO t", Quoting.HIVE)
    assert first_uncommitted(script, ddl_commits=True) is None
