"""A PostgreSQL cluster behind a real PgBouncer."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    Cancelled,
    SessionOptions,
    StatementFailed,
    UnknownOutcome,
)
from querybeat.errors import Denied
from querybeat.model.identity import Identity
from tests.support.clusters import cancel, check, in_background, marked, run
from tests.support.network import eventually
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import query
from tests.support.proxy import Proxy

pytestmark = pytest.mark.services

either_mode = pytest.mark.parametrize("mode", ["session", "transaction"])
WHO = "INSERT INTO t VALUES (current_user)"


@pytest.fixture
def url(postgres_url):
    query(postgres_url, "CREATE TABLE t (who text); GRANT ALL ON t TO PUBLIC")
    return postgres_url


@pytest.fixture
def owner(url):
    name = f"owner_{uuid.uuid4().hex}"
    query(url, f"CREATE ROLE {name}")
    return SessionOptions(identity=Identity(user=name))


def outcomes(work, times):
    with ThreadPoolExecutor(8) as threads:
        futures = [threads.submit(work) for _ in range(times)]
    return [future.exception() for future in futures]


def sleepers(url):
    sql = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    return len(query(url, f"{sql} AND datname = current_database()"))


def test_pooled_by_session_every_run_is_its_owners(cluster, url, owner):
    with pgbouncer(url, "session") as pooled:
        engine = cluster(pooled, run_as_owner=True)
        assert outcomes(lambda: run(engine, WHO, options=owner), 100) == [None] * 100
    assert query(url, "SELECT who, count(*) FROM t GROUP BY who") == [(owner.identity.user, 100)]


def test_a_session_pool_of_one_is_not_taken_for_a_shared_one(cluster, url, owner):
    with pgbouncer(url, "session", default_pool_size=1) as pooled:
        run(cluster(pooled, run_as_owner=True), WHO, options=owner)
    assert query(url, "TABLE t") == [(owner.identity.user,)]


@pytest.mark.parametrize(
    "settings", [{}, {"default_pool_size": 1}, {"server_round_robin": 1, "default_pool_size": 3}]
)
@pytest.mark.parametrize("mode", ["transaction", "statement"])
def test_run_as_owner_is_refused_where_backends_are_shared(cluster, url, owner, mode, settings):
    with pgbouncer(url, mode, **settings) as pooled:
        # Each engine finds out anew, amid the traffic of the others.
        errors = outcomes(lambda: run(cluster(pooled, run_as_owner=True), WHO, options=owner), 24)
        assert all(isinstance(error, Denied) for error in errors), errors
        assert "pool_mode = session" in str(errors[0])
    assert query(url, "TABLE t") == []


def test_session_state_is_refused_where_backends_are_shared(cluster, url):
    with pgbouncer(url, "transaction") as pooled:
        engine = cluster(pooled)
        for state in (
            "SET search_path = other",
            "CREATE TEMP TABLE u (a int)",
            "SELECT set_config('TimeZone', 'Asia/Tokyo', false)",
            "SELECT pg_advisory_lock(1)",
        ):
            for attempt in (check, run):
                with pytest.raises(StatementFailed, match="what statement 2 sets"):
                    attempt(engine, f"{WHO}; {state}")
        assert query(url, "TABLE t") == []
        run(
            engine,
            "BEGIN; SET LOCAL TimeZone = 'Asia/Tokyo'; CREATE TEMP TABLE u () ON COMMIT DROP; "
            "INSERT INTO t VALUES (current_setting('TimeZone')); COMMIT",
        )
    assert query(url, "TABLE t") == [("Asia/Tokyo",)]


@either_mode
def test_rows_land_once(cluster, url, mode):
    with pgbouncer(url, mode) as pooled:
        engine = cluster(pooled)
        outcomes(lambda: run(engine, f"{WHO}; {WHO}", marked("raced")), 24)
        assert query(url, "SELECT count(*) FROM t") == [(2,)]

        with Proxy(int(pooled.split(":")[2].partition("/")[0])) as proxy:
            fragile = cluster(proxy.reroute(pooled) + "?sslmode=disable")
            proxy.drop_before(b"'second'")
            with pytest.raises(UnknownOutcome):
                run(fragile, f"{WHO}; INSERT INTO t VALUES ('second')", marked("cut"))
        assert not engine.has_marker("cut")
        assert engine.has_marker("raced")
        assert run(engine, WHO, marked("raced")) is ALREADY_COMMITTED
    assert query(url, "SELECT count(*) FROM t") == [(2,)]


@either_mode
def test_a_cancel_stops_its_own_statement_alone(cluster, url, mode):
    with pgbouncer(url, mode) as pooled:
        engine, first, second = cluster(pooled), marked("first"), Execution()
        sql = "INSERT INTO t SELECT pg_sleep(600)"
        with (
            in_background(run, engine, sql, first) as one,
            in_background(run, engine, sql, second) as other,
        ):
            eventually(lambda: sleepers(url) == 2)
            assert isinstance(cancel(first, one), Cancelled)
            assert (sleepers(url), other.done()) == (1, False)
            # The backend that a shared connection first met may by now be anybody's.
            assert (second.query_id is None) == (mode == "transaction")
            assert isinstance(cancel(second, other), Cancelled)
    assert query(url, "TABLE t") == []
