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
    Unreachable,
)
from querybeat.errors import Denied
from querybeat.model.identity import Identity
from tests.support.clusters import ALICE, AS_ALICE, cancel, check, in_background, marked, run
from tests.support.network import eventually
from tests.support.postgres import query
from tests.support.proxy import Proxy

pytestmark = pytest.mark.services


@pytest.fixture
def proxy(postgres):
    with Proxy(postgres.port) as proxy:
        yield proxy


@pytest.fixture
def engine(cluster, postgres_url, proxy):
    query(postgres_url, "CREATE TABLE t (id int, day date)")
    return cluster(proxy.reroute(postgres_url) + "?sslmode=disable")


def sleepers(url):
    sql = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = %s"
    return len(query(url, sql, [url.rpartition("/")[2]]))


def test_text_arrives_byte_for_byte(engine):
    sql = "/* é */ SELECT current_query(), '$.a :x $1 %s', $q$;$q$\r\nWHERE 'ab' LIKE 'a%'"
    assert run(engine, f"SELECT 1; {sql};").rows == ((sql, "$.a :x $1 %s", ";"),)


def test_values_and_types(engine):
    result = run(
        engine,
        "SELECT true, 1::int8, 'NaN'::float8, 1.50::numeric(5,2), NULL::int, 'ab'::bytea, '', "
        "'2027-01-01 05:30:00.5+05:30'::timestamptz, 'infinity'::timestamptz, '1 mon'::interval",
    )
    assert result.rows == (
        (True, 1, "NaN", "1.50", None, "ab", "", "2027-01-01 00:00:00.5", "infinity", "1 mon"),
    )
    assert [column.type for column in result.columns[:4]] == [
        "boolean",
        "bigint",
        "double",
        "decimal(5,2)",
    ]
    assert [column.name for column in run(engine, "TABLE t").columns] == ["id", "day"]


def test_notices_and_the_place_of_an_error_reach_the_log(engine):
    execution = Execution()
    with pytest.raises(StatementFailed, match=r'^column "idd" does not exist\nHint: .*t\.id'):
        run(engine, "DO $$ BEGIN RAISE NOTICE 'hello'; END $$; SELECT idd FROM t", execution)
    log = execution.take_log()
    assert "NOTICE: hello" in log
    assert "LINE 1: SELECT idd" in log


def test_statements_commit_one_by_one(engine):
    routine = "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; SELECT 2; END"
    with pytest.raises(MissingTable):
        run(engine, f"{routine}; INSERT INTO t VALUES (f()); VACUUM t; TABLE nowhere")
    assert run(engine, "SELECT id FROM t").rows == ((2,),)


def test_a_huge_result_is_abandoned_but_a_write_is_finished(engine):
    with closing(engine.connect(AS_ALICE)) as session:
        result = session.execute("SELECT generate_series(1, 1e12::int8)", Execution(max_rows=2))
        assert (result.rows, result.truncated) == (((1,), (2,)), True)
        insert = "INSERT INTO t SELECT generate_series(1, 5000) RETURNING id"
        assert session.execute(insert, Execution(max_rows=2)).truncated
    assert run(engine, "SELECT count(*) FROM t").rows == ((5000,),)


def test_copy_through_the_client_is_refused(engine):
    with pytest.raises(StatementFailed, match="no STDIN or STDOUT"):
        run(engine, "COPY t FROM STDIN")


@pytest.mark.parametrize(
    "sql", ["SELECT pg_sleep(600)", "INSERT INTO t SELECT 1 FROM pg_sleep(600)"]
)
def test_cancel_stops_the_query_on_the_server(engine, postgres_url, sql):
    execution = Execution()
    with in_background(run, engine, sql, execution) as future:
        eventually(lambda: sleepers(postgres_url))
        assert isinstance(cancel(execution, future), Cancelled)
    assert not sleepers(postgres_url)


def test_a_cancel_that_cannot_be_delivered_is_an_unknown_outcome(engine, postgres_url, proxy):
    execution = Execution()
    with in_background(run, engine, "SELECT pg_sleep(600)", execution) as future:
        eventually(lambda: sleepers(postgres_url))
        proxy.stop_listening()
        assert isinstance(cancel(execution, future), UnknownOutcome)


def test_an_orphan_is_found_by_backend_and_statement(engine, cluster, postgres_url, proxy):
    earlier, orphan = Execution(), Execution()
    run(engine, "SELECT 1", earlier)
    with in_background(run, engine, "SELECT pg_sleep(600)", orphan) as future:
        eventually(lambda: sleepers(postgres_url))
        proxy.drop_all()
        assert isinstance(future.exception(), UnknownOutcome)
    pid, started, statement = orphan.query_id.split("-")
    assert earlier.query_id.startswith(f"{pid}-{started}")

    rescuer = cluster(postgres_url)
    for stranger in (earlier.query_id, f"{pid}-{int(started) - 1}-{statement}", "' OR true --"):
        rescuer.cancel_orphan(stranger)
    assert sleepers(postgres_url)
    assert rescuer.cancel_orphan(orphan.query_id)
    eventually(lambda: not sleepers(postgres_url))


def test_connections_that_died_while_idle_cost_no_run(engine, postgres_url):
    for session in [engine.connect(AS_ALICE) for _ in range(3)]:
        session.close()
    query(
        postgres_url,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE application_name = 'querybeat' AND datname = current_database()",
    )
    assert run(engine, "INSERT INTO t VALUES (1); SELECT id FROM t").rows == ((1,),)


def test_a_session_does_not_go_on_silently_without_its_settings(engine, postgres_url):
    with closing(engine.connect(AS_ALICE)) as session:
        [[pid]] = session.execute("SET search_path = x; SELECT pg_backend_pid()", Execution()).rows
        query(postgres_url, "SELECT pg_terminate_backend(%s, 5000)", [pid])
        with pytest.raises(Unreachable, match="settings"):
            session.execute("DELETE FROM t", Execution())
        assert session.execute("SELECT 1", Execution()).rows == ((1,),)


def test_a_lost_answer_is_an_unknown_outcome(engine, postgres_url, proxy):
    proxy.drop_after(b"INSERT")
    with pytest.raises(UnknownOutcome):
        run(engine, "INSERT INTO t VALUES (1)")
    assert eventually(lambda: query(postgres_url, "SELECT id FROM t")) == [(1,)]


@pytest.mark.parametrize(
    "script",
    [
        "SET work_mem = '77MB'",
        "SELECT set_config('work_mem', '77MB', false)",
        "SELECT 1 AS id INTO TEMP t",
        "SELECT pg_advisory_lock(1)",
        "BEGIN; INSERT INTO t VALUES (1)",
    ],
)
def test_nothing_leaks_into_the_next_run(engine, script):
    state = """SELECT current_setting('work_mem'), (SELECT count(*) FROM t), count(*)
        FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"""
    result = run(engine, script)
    assert run(engine, state).rows == (("4MB", 0, 0),)
    assert bool(result.notices) == script.startswith("BEGIN")


@pytest.mark.parametrize(("marker", "round_trips"), [(None, 1), ("slot", 2)])
def test_round_trips_of_one_insert(engine, proxy, monkeypatch, marker, round_trips):
    monkeypatch.setattr("querybeat.engines.database.postgres.connection._TRUSTED_SECONDS", 600)
    run(engine, "INSERT INTO t VALUES (0)", marked("warm-up"))
    before = proxy.requests
    run(engine, "INSERT INTO t (id, day) VALUES (1, clock_timestamp())", marked(marker))
    assert proxy.requests - before == round_trips


def test_check_finds_faults_and_runs_nothing(engine):
    run(engine, "CREATE SEQUENCE s")
    check(
        engine, "INSERT INTO t SELECT nextval('s'); CREATE TABLE u (a int); TABLE u; DROP TABLE t"
    )
    assert run(engine, "SELECT nextval('s'), count(*) FROM t").rows == ((1, 0),)
    with pytest.raises(MissingTable):
        check(engine, "DELETE FROM t; TABLE u")
    with pytest.raises(StatementFailed, match="syntax error"):
        check(engine, "CREATE TABLE u (a int); SELEC 1")


def test_a_check_takes_one_round_trip_and_outlives_a_broken_one(engine, proxy):
    proxy.drop_after(b"TABLE t")
    with pytest.raises(Unreachable):
        check(engine, "TABLE t")
    check(engine, "TABLE t")
    before = proxy.requests
    check(engine, "TABLE t")
    assert proxy.requests - before == 1


def test_a_partition_is_a_row_with_those_values(engine):
    run(engine, "INSERT INTO t VALUES (30, '2027-01-01')")
    specs = [{"ID": str(number), "day": "2027-01-01"} for number in range(40)]
    found = engine.has_partitions(ALICE, "public", "T", specs)
    assert found == [number == 30 for number in range(40)]
    assert engine.has_partitions(ALICE, "default", "t", [{}]) == [True]
    with pytest.raises(MissingTable):
        engine.has_partitions(ALICE, "nowhere", "t", [{}])
    with pytest.raises(StatementFailed, match="invalid input"):
        engine.has_partitions(ALICE, "public", "t", [{"id": "\\' OR true --"}])


def test_run_as_owner_takes_the_owners_role(cluster, postgres_url):
    name = f'o"{uuid.uuid4().hex}'
    role = '"' + name.replace('"', '""') + '"'
    query(postgres_url, f"CREATE ROLE {role}; CREATE TABLE t (who text); CREATE TABLE secret ()")
    query(postgres_url, f"GRANT INSERT ON t TO {role}")
    engine = cluster(postgres_url, run_as_owner=True)
    owner = SessionOptions(identity=Identity(user=name))

    for marker in (None, "slot"):
        run(engine, "INSERT INTO t VALUES (current_user)", marked(marker), owner)
    assert query(postgres_url, "TABLE t") == [(name,), (name,)]
    assert engine.has_marker("slot")
    with pytest.raises(StatementFailed, match="permission denied"):
        run(engine, "TABLE secret", options=owner)
    for user in ("nobody_here", "none"):
        with pytest.raises(Denied, match=user):
            run(engine, "SELECT 1", options=SessionOptions(identity=Identity(user=user)))
