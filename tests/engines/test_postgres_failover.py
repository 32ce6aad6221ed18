"""An address that leads to a real standby for a while, and then to the primary again."""

from contextlib import ExitStack, closing

import pytest

from querybeat.engines.protocol import StatementFailed, Unreachable
from querybeat.errors import Unavailable
from querybeat.metastore.db.store import Metastore
from tests.support.clusters import AS_ALICE, marked, run
from tests.support.network import eventually
from tests.support.postgres import Postgres, query
from tests.support.proxy import Proxy

pytestmark = pytest.mark.services

INSERT = "INSERT INTO t VALUES (1)"


@pytest.fixture(scope="module")
def standby(postgres):
    server = Postgres(standby_of=postgres)
    yield server
    server.remove()


@pytest.fixture
def address(postgres, postgres_url, standby):
    query(postgres_url, "CREATE TABLE t (id int)")
    [(written,)] = query(postgres_url, "SELECT pg_current_wal_lsn()::text")
    replayed = "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn"
    eventually(lambda: query(standby.url(), replayed, [written])[0][0])
    with Proxy(postgres.port) as proxy:
        yield proxy


def set_read_only(url, value):
    """As some managed services demote a server: its open connections stay, and refuse writes."""
    query(url, f"ALTER SYSTEM SET default_transaction_read_only = {value}")
    query(url, "SELECT pg_reload_conf()")
    eventually(lambda: query(url, "SHOW default_transaction_read_only") == [(value,)])


@pytest.mark.parametrize("marker", [None, "slot"])
def test_a_cluster_keeps_no_connection_to_the_standby(
    cluster, postgres, postgres_url, standby, address, marker
):
    engine = cluster(address.reroute(postgres_url))
    address.point_at(standby.port)
    with ExitStack() as readers:
        for _ in range(3):
            readers.enter_context(closing(engine.connect(AS_ALICE)))
        with pytest.raises(StatementFailed, match="read-only"):
            run(engine, INSERT, marked(marker))
    assert run(engine, "SELECT pg_is_in_recovery()").rows == ((True,),)
    address.point_at(postgres.port)
    run(engine, INSERT, marked(marker))
    assert query(postgres_url, "TABLE t") == [(1,)]


def test_a_cluster_can_ask_to_wait_for_the_primary(cluster, postgres_url, standby, address):
    engine = cluster(f"{address.reroute(postgres_url)}?target_session_attrs=read-write")
    address.point_at(standby.port)
    with pytest.raises(Unreachable, match="read-only"):
        run(engine, INSERT)


def test_the_metastore_takes_no_standby(postgres, postgres_url, standby, address):
    with closing(Metastore(address.reroute(postgres_url))) as store:
        address.point_at(standby.port)
        with pytest.raises(Unavailable, match="read-only"):
            store.ping()
        address.point_at(postgres.port)
        with store.write() as tx:
            tx.exec_driver_sql(INSERT)
    assert query(postgres_url, "TABLE t") == [(1,)]


def test_connections_that_turn_read_only_are_all_dropped(cluster, postgres, postgres_url, address):
    demoted = Postgres()
    query(demoted.url(), f"CREATE DATABASE {postgres_url.rpartition('/')[2]}")
    url = address.reroute(postgres_url)
    address.point_at(demoted.port)
    engine = cluster(url)
    with ExitStack() as stack:
        stack.callback(demoted.remove)
        store = stack.enter_context(closing(Metastore(url)))
        run(engine, "CREATE TABLE t (id int)")
        with store.read(), store.read(), ExitStack() as sessions:
            for _ in range(2):
                sessions.enter_context(closing(engine.connect(AS_ALICE)))
        set_read_only(demoted.url(), "on")
        address.point_at(postgres.port)

        with pytest.raises(StatementFailed, match="read-only"):
            run(engine, INSERT)
        with pytest.raises(Unavailable, match="read-only"), store.write() as tx:
            tx.exec_driver_sql(INSERT)
        run(engine, INSERT)
        with store.write() as first, store.write() as second:
            first.exec_driver_sql(INSERT)
            second.exec_driver_sql(INSERT)
    assert query(postgres_url, "SELECT count(*) FROM t") == [(3,)]


def test_a_node_goes_on_after_the_standby(make_server, postgres, postgres_url, standby, address):
    url = address.reroute(postgres_url)
    toml = f'[clusters.default]\nurl = "{url}"\nexactly_once = true'
    server = make_server(toml, metastore=url)
    server.sql(f"CREATE SCHEDULED QUERY q EVERY 1 SECOND AS {INSERT}")

    def count():
        return query(postgres_url, "SELECT count(*) FROM t")[0][0]

    eventually(count)
    address.point_at(standby.port)
    address.drop_all()
    eventually(lambda: "read-only" in server.log)
    before = count()
    address.point_at(postgres.port)
    eventually(lambda: count() > before + 2)
