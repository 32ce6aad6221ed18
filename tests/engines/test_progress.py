"""What an engine tells of a script that ends early: was any of it sent, and did any commit?"""

from contextlib import suppress
from dataclasses import replace

import pytest

from querybeat.engines import scripts
from querybeat.engines.execution import Execution, LeaseLost
from querybeat.engines.protocol import SessionOptions, StatementFailed
from querybeat.sql.quoting import Quoting
from tests.support.clusters import ALICE, marked, run

AS_ADMIN = SessionOptions(identity=replace(ALICE, is_admin=True))
INSERT = "INSERT INTO t VALUES (1)"
FAIL = "SELECT * FROM nowhere"
POSTGRES = pytest.param("postgres", marks=pytest.mark.services)


@pytest.fixture(params=["duckdb", "sqlite", POSTGRES])
def engine(request, cluster, tmp_path):
    if request.param == "postgres":
        engine = cluster(request.getfixturevalue("postgres_url"))
    else:
        engine = cluster(f"{request.param}:///{tmp_path}/reports.db")
    run(engine, "CREATE TABLE t (id int)", options=AS_ADMIN)
    return engine


def take_rows(engine):
    rows = run(engine, "SELECT * FROM t", options=AS_ADMIN).rows
    run(engine, "DELETE FROM t", options=AS_ADMIN)
    return len(rows)


def test_a_commit_is_noted_just_when_rows_stay(engine):
    for script, rows in [
        (FAIL, 0),
        (INSERT, 1),
        (f"{INSERT}; {FAIL}", 1),
        (f"CREATE TABLE u (id int); DELETE FROM t; {FAIL}", 0),
        (f"BEGIN; {INSERT}; {FAIL}; COMMIT", 0),
        (f"BEGIN; {INSERT}; ROLLBACK; {FAIL}", 0),
        (f"BEGIN; {INSERT}; COMMIT; {FAIL}", 1),
    ]:
        execution = Execution()
        with suppress(StatementFailed):
            run(engine, script, execution, AS_ADMIN)
        found = (take_rows(engine), execution.sent, execution.partly_committed)
        assert found == (rows, True, rows > 0), script


def test_a_lost_lease_stops_the_script_and_leaves_the_truth(engine):
    never = Execution(lease_holds=lambda: False)
    with pytest.raises(LeaseLost):
        run(engine, INSERT, never, AS_ADMIN)
    assert (take_rows(engine), never.sent) == (0, False)

    once = Execution(lease_holds=lambda: not once.sent)
    with pytest.raises(LeaseLost):
        run(engine, f"{INSERT}; {INSERT}", once, AS_ADMIN)
    assert (take_rows(engine), once.partly_committed) == (1, True)


@pytest.mark.parametrize("engine", ["duckdb", POSTGRES], indirect=True)
def test_under_a_marker_only_the_whole_commits(engine):
    failed, whole = marked("a"), marked("b")
    with pytest.raises(StatementFailed):
        run(engine, f"{INSERT}; {FAIL}", failed, AS_ADMIN)
    assert (take_rows(engine), failed.sent, failed.partly_committed) == (0, True, False)
    run(engine, f"{INSERT}; SELECT 1", whole, AS_ADMIN)
    assert (take_rows(engine), whole.partly_committed) == (1, True)


WRITE_AGAIN = [
    "insert into t values (1)",
    "INSERT OR REPLACE INTO t VALUES (1)",
    "FROM s INSERT OVERWRITE TABLE a SELECT 1 INSERT INTO b SELECT 2",
    "WITH moved AS (UPDATE t SET n = n + 1 RETURNING n) SELECT * FROM moved",
    "UPDATE t SET n = n + 1",
    "MERGE INTO t USING s ON true WHEN MATCHED THEN DELETE",
    "COPY t FROM '/to.csv'",
    "COPY (INSERT INTO t VALUES (1) RETURNING n) TO '/out.csv'",
    "LOAD DATA INPATH 'overwrite' INTO TABLE t",
    "EXPLAIN ANALYZE INSERT INTO t VALUES (1)",
    "CALL p()",
    "DO $$ BEGIN END $$",
    "BEGIN p(1)",
    "FROBNICATE t",
]
REPEATABLE = [
    "SELECT 'insert into' FROM t FOR UPDATE -- update",
    "(WITH a AS (SELECT 1) SELECT * FROM a)",
    "SET a = 1",
    "USE d",
    "ADD JAR x",
    "CREATE TABLE u AS SELECT 1",
    "ANALYZE t",
    "DELETE FROM t",
    "TRUNCATE t",
    "FROM s INSERT /* all */ OVERWRITE TABLE a SELECT 1",
    "LOAD DATA INPATH 'x' OVERWRITE INTO TABLE t",
    "COPY (SELECT * FROM t) TO '/out.csv'",
    "EXPLAIN INSERT INTO t VALUES (1)",
    "BEGIN ISOLATION LEVEL SERIALIZABLE",
    "ROLLBACK TO SAVEPOINT s",
]


def test_which_statements_would_write_again():
    found = scripts.statements("\n;".join(WRITE_AGAIN + REPEATABLE), Quoting.STANDARD)
    assert [each.text.strip() for each in found if each.writes_again] == WRITE_AGAIN
