"""The HiveServer2 adapter against Spark's real Thrift Server."""

import uuid
from contextlib import closing

import pytest

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    Cancelled,
    MissingTable,
    SessionOptions,
    StatementFailed,
    UnknownOutcome,
)
from querybeat.model.result import Result
from tests.support.clusters import ALICE, AS_ALICE, cancel, check, in_background, run
from tests.support.network import eventually
from tests.support.proxy import Proxy
from tests.support.spark import ENDLESS

pytestmark = pytest.mark.services


@pytest.fixture
def engine(cluster, spark_thrift):
    return cluster(spark_thrift.url)


@pytest.fixture
def database(engine):
    name = f"db_{uuid.uuid4().hex[:8]}"
    run(engine, f"CREATE DATABASE {name}")
    return name


def test_values_and_types_are_hives(engine):
    cells = {
        "true": ("boolean", True),
        "7Y": ("tinyint", 7),
        "9007199254740993": ("bigint", 9007199254740993),
        "CAST('NaN' AS double)": ("double", "NaN"),
        "1.50": ("decimal(3,2)", "1.50"),
        "'naïve %s; ?'": ("string", "naïve %s; ?"),
        "DATE '2027-01-04'": ("date", "2027-01-04"),
        "TIMESTAMP '2027-01-04 05:06:07.5'": ("timestamp", "2027-01-04 05:06:07.5"),
        "X'6869'": ("binary", "hi"),
        "array(1, 2)": ("string", "[1,2]"),
        "CAST(NULL AS int)": ("int", None),
    }
    result = run(engine, f"SELECT {', '.join(cells)}")
    types = [column.type for column in result.columns]
    assert list(zip(types, result.rows[0], strict=True)) == list(cells.values())


def test_rows_come_page_by_page_up_to_the_cap(engine):
    query = "SELECT IF(id % 7 = 3, NULL, id) FROM range(12000)"
    expected = [(None if number % 7 == 3 else number,) for number in range(12000)]
    assert list(run(engine, query).rows) == expected
    cut = run(engine, query, Execution(max_rows=5))
    assert (list(cut.rows), cut.truncated) == (expected[:5], True)


def test_the_run_gets_sparks_query_id_and_log(engine, spark_thrift):
    execution = Execution()
    run(engine, "SELECT count(*) AS marker FROM range(5)", execution)
    assert f"AS marker FROM range(5)' with {execution.query_id}" in spark_thrift.log.read_text()
    assert execution.query_id in execution.take_log()


def test_an_error_gives_its_cause_and_the_log_its_trace(engine):
    execution = Execution()
    with pytest.raises(MissingTable, match=r"^\[TABLE_OR_VIEW_NOT_FOUND\] .*`nope`") as failure:
        run(engine, "SELECT * FROM nope", execution)
    assert "\tat org.apache" not in str(failure.value)
    assert "\tat org.apache" in execution.take_log()
    with pytest.raises(StatementFailed, match=r"^\[PARSE_SYNTAX_ERROR\]"):
        run(engine, "SELEC 1")
    with pytest.raises(StatementFailed, match=r"^\[USER_RAISED_EXCEPTION\] no luck"):
        run(engine, "SELECT raise_error('no luck') FROM range(1)")


def test_use_and_set_last_for_the_session_alone(engine, database):
    state = "SELECT current_database(), current_timezone()"
    before = run(engine, state).rows
    with closing(engine.connect(AS_ALICE)) as session:
        script = f"SET spark.sql.session.timeZone=Asia/Tokyo; -- Then:\nUSE `{database}`;"
        assert session.execute(script, Execution()) == Result()
        assert session.execute(state, Execution()).rows == ((database, "Asia/Tokyo"),)
        assert session.database == database
    assert run(engine, state).rows == before
    inside = SessionOptions(identity=ALICE, database=database)
    assert run(engine, "SELECT current_database()", options=inside).rows == ((database,),)
    with pytest.raises(MissingTable):
        engine.connect(SessionOptions(identity=ALICE, database="nowhere"))


def test_the_url_sets_settings_and_the_owner_is_the_user(cluster, spark_thrift, engine):
    url = f"{spark_thrift.url}?conf.spark.sql.session.timeZone=Asia/Kolkata"
    as_owner = cluster(url, run_as_owner=True)
    who = "SELECT current_user(), current_timezone()"
    assert run(as_owner, who).rows == (("alice", "Asia/Kolkata"),)
    assert run(engine, who).rows[0][0] == "tester"


def test_partitions_and_check(engine, database):
    run(
        engine,
        f"""USE {database};
        CREATE TABLE t (n int, dt string, hour int) USING csv PARTITIONED BY (dt, hour);
        ALTER TABLE t ADD PARTITION (dt = '2027-01-04 10:00/a=b%', hour = 7);
        CREATE VIEW v AS SELECT 'it\\'s' AS `date`""",
    )
    found = {"DT": "2027-01-04 10:00/a=b%"}
    specs = [{}, found, found | {"hour": "07"}, {"hour": "7"}, {"hour": "8"}, {"dt": "2027-01-04"}]
    assert engine.has_partitions(ALICE, database, "t", specs) == [True] * 4 + [False] * 2
    by_rows = [{"date": "it's"}, {"date": "' OR ''='"}]
    assert engine.has_partitions(ALICE, database, "v", by_rows) == [True, False]
    with pytest.raises(MissingTable):
        engine.has_partitions(ALICE, database, "nope", [{}])
    with pytest.raises(StatementFailed, match="`day`"):
        engine.has_partitions(ALICE, database, "t", [{"day": "1"}])

    check(engine, f"INSERT INTO {database}.t VALUES (1, 'x', 1); DROP TABLE {database}.t; SELEC")
    assert engine.has_partitions(ALICE, database, "t", [{"dt": "x"}]) == [False]
    with pytest.raises(MissingTable):
        check(engine, "SELECT 1; SELECT * FROM nope")


def test_cancel_stops_the_query_in_spark(engine, spark_thrift):
    execution = Execution()
    with in_background(run, engine, ENDLESS, execution) as future:
        eventually(lambda: spark_thrift.active_stages() or future.done())
        assert isinstance(cancel(execution, future), Cancelled)
    eventually(lambda: not spark_thrift.active_stages())


def test_a_dropped_connection_is_an_unknown_outcome_and_ends_the_query(cluster, spark_thrift):
    with Proxy(spark_thrift.port) as proxy:
        engine = cluster(proxy.reroute(spark_thrift.url))
        with in_background(run, engine, ENDLESS) as future:
            eventually(lambda: spark_thrift.active_stages() or future.done())
            proxy.drop_all()
            assert isinstance(future.exception(), UnknownOutcome)
        eventually(lambda: not spark_thrift.active_stages())
        engine.ping()
