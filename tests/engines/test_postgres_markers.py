import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from querybeat.engines.execution import LeaseLost
from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    StatementFailed,
    UnknownOutcome,
    Unreachable,
)
from tests.support.clusters import AS_ALICE, cancel, in_background, marked, run
from tests.support.network import eventually
from tests.support.postgres import query
from tests.support.proxy import Proxy

pytestmark = pytest.mark.services

INSERT = "INSERT INTO t VALUES (1) -- a comment must not swallow the commit"


@pytest.fixture
def engine(cluster, postgres_url):
    query(postgres_url, "CREATE TABLE t (id int)")
    return cluster(postgres_url, exactly_once=True)


@pytest.fixture
def copies(postgres_url):
    return lambda: len(query(postgres_url, "TABLE t"))


@pytest.mark.parametrize("script", [INSERT, "INSERT INTO t VALUES (1) RETURNING id; SELECT 1"])
def test_a_second_attempt_runs_nothing(engine, copies, script):
    assert not engine.has_marker("it's")
    assert run(engine, script, marked("it's")) != ALREADY_COMMITTED
    assert run(engine, script, marked("it's")) == ALREADY_COMMITTED
    assert (copies(), engine.has_marker("it's"), engine.has_marker("other")) == (1, True, False)


def test_a_failure_leaves_neither_rows_nor_marker(engine, copies):
    with pytest.raises(StatementFailed, match="division by zero"):
        run(engine, f"{INSERT}\n; INSERT INTO t VALUES (1 / 0)", marked("slot"))
    assert (copies(), engine.has_marker("slot")) == (0, False)


def test_a_lost_lease_commits_nothing(engine, copies):
    with pytest.raises(LeaseLost):
        run(engine, INSERT, marked("slot", lease_holds=lambda: False))
    assert (copies(), engine.has_marker("slot")) == (0, False)


def test_racing_nodes_make_one_table_and_one_copy(engine, cluster, postgres_url, copies):
    nodes = [cluster(postgres_url, exactly_once=True) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda node: run(node, INSERT, marked("slot")), nodes))
    assert (copies(), results.count(ALREADY_COMMITTED)) == (1, 7)


@pytest.mark.parametrize(
    ("trap", "pattern", "error", "committed"),
    [
        ("drop_after", b"querybeat_markers VALUES", Unreachable, False),
        ("drop_before", b"COMMIT", UnknownOutcome, False),
        ("drop_after", b"COMMIT", UnknownOutcome, True),
    ],
)
@pytest.mark.parametrize("script", [INSERT, "INSERT INTO t VALUES (1) RETURNING id"])
def test_the_marker_settles_a_dropped_connection(
    engine, cluster, postgres, postgres_url, copies, script, trap, pattern, error, committed
):
    with Proxy(postgres.port) as proxy:
        flaky = cluster(proxy.reroute(postgres_url), exactly_once=True)
        getattr(proxy, trap)(pattern)
        with pytest.raises(error):
            run(flaky, script, marked("slot"))
        assert flaky.has_marker("slot") == committed
        assert copies() == committed
        run(flaky, script, marked("slot"))
    assert copies() == 1


def test_a_frozen_node_neither_blocks_its_rescuer_nor_commits(
    engine, cluster, postgres_url, copies
):
    frozen, thaw = threading.Event(), threading.Event()

    def freeze_believing_that_the_lease_holds():
        frozen.set()
        return thaw.wait(60)

    node = cluster(postgres_url, exactly_once=True, lease_seconds=1)
    execution = marked("slot", lease_holds=freeze_believing_that_the_lease_holds)
    with in_background(run, node, INSERT, execution) as future:
        assert frozen.wait(60)
        assert not engine.has_marker("slot")
        run(engine, INSERT, marked("slot"))
        thaw.set()
        assert isinstance(future.exception(), UnknownOutcome)
    assert copies() == 1


def test_a_marker_under_a_running_statement_is_not_called_absent(engine, cluster, postgres_url):
    impatient = cluster(postgres_url, exactly_once=True, lease_seconds=0.2)
    execution = marked("slot")
    with in_background(run, engine, "INSERT INTO t SELECT 1 FROM pg_sleep(600)", execution) as work:
        eventually(lambda: execution.query_id)
        with pytest.raises(Unreachable, match="lock timeout"):
            impatient.has_marker("slot")
        with pytest.raises(Unreachable, match="Another attempt"):
            run(impatient, INSERT, marked("slot"))
        cancel(execution, work)
    assert not engine.has_marker("slot")


def test_our_lock_timeout_is_not_the_users(engine):
    script = f"{INSERT}\n; SHOW lock_timeout"
    assert run(engine, script, marked("slot")).rows == (("0",),)


def test_a_read_needs_no_marker_unless_it_writes_after_all(engine, postgres_url, copies):
    assert run(engine, "SELECT 1", marked("read")).rows == ((1,),)
    assert not engine.has_marker("read")
    query(
        postgres_url,
        "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (1) RETURNING 1';"
        "CREATE VIEW sly AS SELECT f()",
    )
    for _ in range(2):
        run(engine, "SELECT * FROM sly", marked("slot"))
    assert copies() == 1


def test_covers_needs_every_statement_to_fit(engine):
    assert engine.covers("DELETE FROM t; INSERT INTO t SELECT 'commit'", AS_ALICE)
    assert not engine.covers("DELETE FROM t; VACUUM t", AS_ALICE)


def test_old_markers_are_pruned(engine, postgres_url):
    assert engine.prune_markers(datetime.now(UTC)) == 0
    for marker in ("old", "new"):
        run(engine, INSERT, marked(marker))
    query(postgres_url, "UPDATE querybeat_markers SET created_at = '2000-1-1' WHERE marker = 'old'")
    assert engine.prune_markers(datetime(2001, 1, 1, tzinfo=UTC)) == 1
    assert (engine.has_marker("old"), engine.has_marker("new")) == (False, True)


def test_a_dropped_marker_table_is_made_again(engine, postgres_url):
    run(engine, INSERT, marked("first"))
    query(postgres_url, "DROP TABLE querybeat_markers")
    run(engine, INSERT, marked("second"))
    assert engine.has_marker("second")


def test_an_account_that_cannot_make_the_table_is_told(engine, cluster, postgres_url):
    user = postgres_url.rpartition("/")[2]
    query(postgres_url, f"CREATE USER {user}")
    limited = cluster(postgres_url.replace("postgres@", f"{user}@"), exactly_once=True)
    with pytest.raises(StatementFailed, match="querybeat_markers: permission denied"):
        run(limited, INSERT, marked("slot"))
    assert not limited.has_marker("slot")
