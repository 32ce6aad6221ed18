"""The Trino adapter against a real Trino."""

import uuid
from contextlib import closing

import pytest

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    Busy,
    Cancelled,
    MissingTable,
    SessionOptions,
    StatementFailed,
    UnknownOutcome,
    Unreachable,
)
from querybeat.errors import Denied
from querybeat.model.result import Result
from tests.support.checked import assert_checked_after_the_commit
from tests.support.clusters import ALICE, AS_ALICE, cancel, check, in_background, run
from tests.support.network import eventually
from tests.support.proxy import Proxy
from tests.support.trino import ENDLESS

pytestmark = pytest.mark.services


@pytest.fixture
def engine(cluster, trino_server):
    return cluster(f"{trino_server.url}/memory/default")


@pytest.fixture
def name():
    return f"n_{uuid.uuid4().hex[:8]}"


def test_values_and_types_are_hives(engine):
    cells = {
        "1": ("int", 1),
        "9007199254740993": ("bigint", 9007199254740993),
        "nan()": ("double", "NaN"),
        "1.50": ("decimal(3,2)", "1.50"),
        "'naïve %s; ? \\'": ("string", "naïve %s; ? \\"),
        "DATE '0000-01-04'": ("date", "0000-01-04"),
        "TIMESTAMP '2027-01-04 05:06:00.000'": ("timestamp", "2027-01-04 05:06:00"),
        "TIMESTAMP '2027-01-04 05:06:07.123456789'": ("timestamp", "2027-01-04 05:06:07.123456789"),
        "X'6869'": ("binary", "hi"),
        "ARRAY[1.5, NULL]": ("array<decimal(2,1)>", "[1.5,null]"),
        "MAP(ARRAY[1], ARRAY['a'])": ("map<int,string>", '{1:"a"}'),
        "CAST(ROW(1, 'b') AS ROW(a int, b varchar))": ("struct<a:int,b:string>", '{"a":1,"b":"b"}'),
        "NULL": ("string", None),
    }
    result = run(engine, f"SELECT {', '.join(cells)};")
    types = [column.type for column in result.columns]
    assert list(zip(types, result.rows[0], strict=True)) == list(cells.values())
    assert [column.name for column in run(engine, "SELECT 1 AS n WHERE false").columns] == ["n"]


def test_an_inline_function_arrives_whole(engine):
    function = "f(x int) RETURNS int BEGIN DECLARE a int DEFAULT 2; RETURN x * a; END"
    result = run(engine, f"SELECT 1; WITH FUNCTION {function} SELECT f(21);")
    assert [tuple(row) for row in result.rows] == [(42,)]


def test_a_result_past_the_cap_is_cut_and_its_query_ended(engine, trino_server):
    execution = Execution(max_rows=3)
    result = run(engine, "SELECT orderkey FROM tpch.sf1000.orders", execution)
    assert (len(result.rows), result.truncated) == (3, True)
    eventually(lambda: trino_server.ending_of(execution.query_id) == "USER_CANCELED")


def test_an_error_gives_its_cause_and_the_log_its_trace(engine):
    execution = Execution()
    with pytest.raises(MissingTable, match="^line 1:15: Table 'memory.default.nope' does not"):
        run(engine, "SELECT * FROM nope", execution)
    log = execution.take_log()
    assert execution.query_id in log
    assert "\tat io.trino." in log
    with pytest.raises(StatementFailed, match="^Division by zero"):
        run(engine, "SELECT 1 / (nationkey - 20) FROM tpch.tiny.nation; SELECT 1")


@pytest.mark.parametrize("scheme", ["trino", "presto"])
def test_use_and_set_last_for_the_session_alone(cluster, trino_server, scheme):
    options = "session.query_max_run_time=7h&time_zone=Asia/Tokyo"
    engine = cluster(f"{trino_server.url.replace('trino', scheme)}/memory/default?{options}")
    state = "SELECT current_user, current_catalog, current_schema, current_timezone()"
    limit = "SHOW SESSION LIKE 'query_max_run_time'"
    with closing(engine.connect(AS_ALICE)) as session:
        script = "SET SESSION query_max_run_time = '2h'; USE tpch.tiny"
        assert session.execute(script, Execution()) == Result()
        assert session.execute(limit, Execution()).rows[0][1] == "2h"
        assert session.database == "tpch.tiny"
    assert run(engine, limit).rows[0][1] == "7h"
    assert run(engine, state).rows == (("tester", "memory", "default", "Asia/Tokyo"),)
    inside = SessionOptions(identity=ALICE, database="tpch.tiny")
    assert run(engine, state, options=inside).rows[0][1:3] == ("tpch", "tiny")


def test_the_owner_is_the_user(cluster, trino_server):
    engine = cluster(trino_server.url, run_as_owner=True)
    assert run(engine, "SELECT current_user").rows == (("alice",),)
    engine.ping()


def test_a_transaction_spans_statements_and_ends_with_the_session(engine, trino_server):
    assert run(engine, "START TRANSACTION; SELECT 1; COMMIT; SELECT 2").rows == ((2,),)
    with pytest.raises(StatementFailed, match="read-only"):
        run(engine, "START TRANSACTION READ ONLY; CREATE TABLE refused AS SELECT 1 AS n")
    run(engine, "START TRANSACTION")
    idle = "SELECT count(*) FROM system.runtime.transactions WHERE NOT auto_commit_context"
    assert trino_server.query(idle) == [[0]]


def test_work_counts_as_committed_only_after_its_commit(engine, name):
    table = f"hive.{name}.t"
    run(engine, f"CREATE SCHEMA hive.{name}; CREATE TABLE {table} (n int)")
    for ending, rows in [("ROLLBACK", 0), ("COMMIT", 1)]:
        execution = Execution()
        run(engine, f"START TRANSACTION; INSERT INTO {table} VALUES 1; {ending}", execution)
        assert run(engine, f"SELECT count(*) FROM {table}").rows == ((rows,),)
        assert execution.partly_committed == bool(rows)


def test_partitions_and_check(engine, name):
    schema = f"hive.{name}"
    run(
        engine,
        f"""CREATE SCHEMA {schema};
        CREATE TABLE {schema}.t (n int, dt date, hour int, kind varchar(2))
            WITH (partitioned_by = ARRAY['dt', 'hour', 'kind']);
        INSERT INTO {schema}.t VALUES (1, DATE '2027-01-04', 7, 'a''')""",
    )
    there = [{}, {"DT": "2027-01-04", "hour": "07"}, {"kind": "a'"}]
    absent = [{"dt": "2027-01-05"}, {"kind": "a' OR ''='"}]
    assert engine.has_partitions(ALICE, schema, "t", there + absent) == [True] * 3 + [False] * 2
    assert engine.has_partitions(ALICE, schema, "t", [{"n": "1"}, {"n": "2"}]) == [True, False]
    with pytest.raises(MissingTable):
        engine.has_partitions(ALICE, schema, "nope", [{}])
    with pytest.raises(StatementFailed, match="Did you mean 'hour'"):
        engine.has_partitions(ALICE, schema, "t", [{"hours": "7"}])

    check(engine, f"DELETE FROM {schema}.t; DROP TABLE {schema}.t; SELEC")
    assert run(engine, f"SELECT n FROM {schema}.t").rows == ((1,),)
    with pytest.raises(MissingTable, match="^line 2:6"):
        check(engine, "SELECT *\nFROM nope")


def test_cancel_stops_the_query_in_trino(engine, trino_server):
    execution = Execution()
    with in_background(run, engine, ENDLESS, execution) as future:
        eventually(lambda: execution.query_id)
        assert isinstance(cancel(execution, future), Cancelled)
    assert trino_server.ending_of(execution.query_id) == "USER_CANCELED"


def test_an_orphan_is_cancelled_by_its_id(engine, cluster, trino_server):
    execution = Execution()
    with in_background(run, engine, ENDLESS, execution) as future:
        eventually(lambda: execution.query_id and trino_server.ending_of(execution.query_id))
        assert cluster(trino_server.url).cancel_orphan(execution.query_id)
        assert "USER_CANCELED" in str(future.exception())


def test_an_account_that_may_not_read_the_pings_table_finds_the_cluster_up(cluster, trino_server):
    engine = cluster(trino_server.url.replace("tester", "blind"))
    with pytest.raises(Denied):
        run(engine, "SELECT count(*) FROM system.runtime.tasks")
    engine.ping()


def test_a_full_queue_runs_nothing_and_is_waited_out_within_a_script(cluster, trino_server, name):
    engine = cluster(f"{trino_server.url.replace('tester', 'narrow')}/memory/default")
    create = f"CREATE TABLE {name} AS SELECT 1 AS n"
    blocker, half_way = Execution(), Execution()
    half_way.note_sent()
    with in_background(run, engine, ENDLESS, blocker) as blocking:
        eventually(lambda: trino_server.ending_of(blocker.query_id) == "RUNNING")
        with pytest.raises(Busy, match="QUERY_QUEUE_FULL"):
            run(engine, create)
        with in_background(run, engine, create, half_way) as waiting:
            eventually(lambda: "Trying again" in half_way.take_log())
            cancel(blocker, blocking)
            waiting.result()
    assert trino_server.query(f"SELECT n FROM memory.default.{name}") == [[1]]


def test_breaks_in_the_network(cluster, trino_server, name):
    with Proxy(trino_server.port) as proxy:
        engine = cluster(f"{proxy.reroute(trino_server.url)}/memory/default?timeout=5")
        create = f"CREATE TABLE {name} AS SELECT 1 AS n"
        proxy.drop_after(b"CREATE TABLE")
        with pytest.raises(Unreachable):
            run(engine, create)

        # That one never started, or this would find its table. A lost page is asked for again.
        lost_page = proxy.drop_after(b"GET /v1/statement/executing")
        run(engine, create)
        assert lost_page.is_set()
        assert run(engine, f"SELECT n FROM {name}").rows == ((1,),)

        execution = Execution()
        with in_background(run, engine, ENDLESS, execution) as future:
            eventually(lambda: execution.query_id and trino_server.ending_of(execution.query_id))
            proxy.close()
            cluster(trino_server.url).cancel_orphan(execution.query_id)
            assert isinstance(future.exception(), UnknownOutcome)


def test_a_schedule_awaits_a_partition_and_refreshes_a_view_on_iceberg(
    make_rig, trino_server, name
):
    rig = make_rig(f'[clusters.trino]\nurl = "{trino_server.url}/hive"')
    rig.sql(
        f"""CREATE SCHEMA hive.{name}; CREATE SCHEMA iceberg.{name};
        CREATE TABLE {name}.sales (amount int, dt varchar) WITH (partitioned_by = ARRAY['dt']);
        CREATE MATERIALIZED VIEW iceberg.{name}.total
            AS SELECT sum(amount) AS amount FROM hive.{name}.sales""",
        cluster="trino",
    )
    rig.sql(f"""CREATE SCHEDULED QUERY refresh EVERY DAY WITH (cluster = 'trino',
        wait_for_tables = ((schema = '{name}', name = 'sales', columns = (dt = '%Y-%m-%d'))))
        AS REFRESH MATERIALIZED VIEW iceberg.{name}.total""")
    rig.advance(days=1)
    assert rig.states() == ["waiting"]

    trino_server.query(f"INSERT INTO hive.{name}.sales VALUES (3, '2027-01-05'), (4, '2027-01-05')")
    rig.advance(seconds=5)
    [refresh] = rig.runs()
    assert (refresh.state, trino_server.ending_of(refresh.query_id)) == ("succeeded", "FINISHED")
    trino_server.query(f"INSERT INTO hive.{name}.sales VALUES (100, '2027-01-06')")
    assert trino_server.query(f"SELECT amount FROM iceberg.{name}.total") == [[7]]


def test_a_run_that_is_cancelled_ends_in_trino(make_server, trino_server):
    node = make_server(f'[clusters.trino]\nurl = "{trino_server.url}"')
    node.sql(f"CREATE SCHEDULED QUERY slow EVERY 2 DAYS WITH (cluster = 'trino') AS {ENDLESS}")
    [slow] = eventually(lambda: [run for run in node.runs() if run["query_id"]])
    node.api.post(f"runs/{slow['id']}/cancel").raise_for_status()
    eventually(lambda: node.runs(state="cancelled"))
    assert trino_server.ending_of(slow["query_id"]) == "USER_CANCELED"


def test_saving_warns_of_a_time_that_the_session_would_misread(make_rig, trino_server):
    rig = make_rig(f'[clusters.default]\nurl = "{trino_server.url}?time_zone=Europe/Paris"')
    [notice] = rig.sql(
        "CREATE SCHEDULED QUERY q EVERY HOUR WITH (time_zone = 'Europe/Berlin') "
        "AS SELECT TIMESTAMP '$window_start$', TIMESTAMP '$window_end_utc$'"
    ).notices
    assert notice.startswith("$window_end_utc$: written in UTC")
    assert "Europe/Paris" in notice


def test_checks_follow_the_commit_and_rows_are_counted(make_rig, trino_server, engine, name):
    run(engine, f"CREATE TABLE {name} (n int)")
    assert_checked_after_the_commit(make_rig, f"{trino_server.url}/memory/default", name)
