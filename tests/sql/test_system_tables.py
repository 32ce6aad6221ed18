"""information_schema and sys."""

import pytest

from querybeat import catalog
from querybeat.catalog.narrowing import narrowing
from querybeat.errors import Invalid
from querybeat.metastore.catalog import Narrowing

QUERIES = "information_schema.scheduled_queries"
EXECUTIONS = "information_schema.scheduled_executions"


@pytest.fixture
def busy(any_rig):
    """`good` has run three times, `bad` has failed once, and `idle` has never run."""
    any_rig.sql("""
        CREATE TABLE t (n INT);
        CREATE SCHEDULED QUERY good EVERY HOUR AS SELECT 1;
        CREATE SCHEDULED QUERY bad EVERY 3 HOURS AS SELECT * FROM t;
        CREATE SCHEDULED QUERY idle EVERY 2 WEEKS DISABLED AS SELECT 1;
        DROP TABLE t""")
    any_rig.tick(3, hours=1)
    return any_rig


def test_the_columns_are_hives(rig):
    queries = (
        "scheduled_query_id schedule_name enabled cluster_namespace schedule user query "
        "next_execution active_execution_id"
    )
    expected = {
        QUERIES: queries,
        "sys.scheduled_queries": queries,
        EXECUTIONS: "scheduled_execution_id schedule_name executor_query_id state start_time "
        "end_time elapsed error_message last_update_time start_time_since_epoch",
        "sys.scheduled_executions": "scheduled_execution_id scheduled_query_id executor_query_id "
        "state start_time end_time error_message last_update_time",
    }
    for table, names in expected.items():
        assert [
            column.name for column in rig.sql(f"SELECT * FROM {table}").columns
        ] == names.split()
        assert [row[0] for row in rig.rows(f"DESCRIBE {table}")] == names.split()


@pytest.mark.slow
def test_any_select_works(busy):
    answers = {
        f"SELECT * FROM {QUERIES} WHERE NOT enabled": [
            (
                3,
                "idle",
                False,
                "hive",
                "EVERY 2 WEEKS",
                "admin",
                "SELECT 1",
                "2027-01-04 00:00:00",
                None,
            )
        ],
        f"""SELECT q.schedule_name, count(e.state) AS n FROM {QUERIES} q
            LEFT JOIN {EXECUTIONS} e ON q.schedule_name = e.schedule_name
            GROUP BY q.schedule_name ORDER BY n DESC""": [("good", 3), ("bad", 1), ("idle", 0)],
        f"""WITH failed AS (SELECT schedule_name FROM {EXECUTIONS} WHERE state = 'FAILED')
            SELECT `schedule` FROM {QUERIES} WHERE schedule_name IN (SELECT * FROM failed)""": [
            ("0 0 */3 * * ? *",)
        ],
        """SELECT from_unixtime(max(e.start_time)) FROM sys.scheduled_executions e
           JOIN sys.scheduled_queries q ON e.scheduled_query_id = q.scheduled_query_id
           WHERE q.schedule_name = 'good'""": [("2027-01-04 03:00:00",)],
        f"""SELECT state, error_message, last_update_time, elapsed FROM {EXECUTIONS}
            ORDER BY scheduled_execution_id LIMIT 1""": [("FINISHED", None, None, 0)],
        "USE sys; SELECT count(*) FROM Scheduled_Queries": [(3,)],
        "USE information_schema; SHOW TABLES": [
            ("scheduled_executions",),
            ("scheduled_queries",),
            ("scheduled_runs",),
            ("skipped_slots",),
        ],
        "SELECT 'sys.scheduled_queries'": [("sys.scheduled_queries",)],
    }
    for query, rows in answers.items():
        assert busy.rows(query) == rows, query


@pytest.mark.slow
def test_pushing_a_filter_down_never_changes_the_answer(busy):
    conditions = [
        "e.schedule_name = 'good'",
        "q.schedule_name IN ('bad', 'idle')",
        "'GOOD' = q.schedule_name",
        "state = 'FAILED' OR q.schedule_name = 'idle'",
        "state IN ('FINISHED', 'STARTED') AND scheduled_execution_id = 2",
        "NOT q.schedule_name = 'good'",
        "scheduled_query_id = 3",
        "scheduled_query_id = '2'",
        "scheduled_execution_id = 99999999999999999999",
    ]
    source = f"{QUERIES} q FULL JOIN {EXECUTIONS} e ON q.schedule_name = e.schedule_name"
    for condition in conditions:
        query = (
            f"SELECT q.schedule_name, scheduled_execution_id FROM {source} WHERE {{}} ORDER BY 1, 2"
        )
        hidden = f"({condition}) OR false"
        assert busy.rows(query.format(condition)) == busy.rows(query.format(hidden)), condition


def test_a_filter_by_name_reaches_the_metastore():
    query = catalog.catalog_query(
        f"SELECT * FROM {EXECUTIONS} WHERE schedule_name = 'a' AND 1 < 2", None
    )
    assert narrowing(*query.sources[0]) == Narrowing(names={"a"})


def test_what_they_cannot_do_is_said(rig):
    rig.sql("CREATE TABLE t (n INT)")
    with pytest.raises(Invalid, match="cannot be joined with t"):
        rig.sql(f"SELECT * FROM {QUERIES} JOIN t ON n = scheduled_query_id")
    with pytest.raises(Invalid, match="SELECT and DESCRIBE only"):
        rig.sql(f"DELETE FROM {QUERIES}")
