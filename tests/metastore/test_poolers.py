"""The metastore behind a real PgBouncer."""

from contextlib import ExitStack, closing

import pytest

from querybeat.errors import Unavailable
from querybeat.metastore.db.store import Contended, Metastore
from tests.support.network import eventually
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import query
from tests.support.server import Server

pytestmark = pytest.mark.services


def test_its_timeouts_hold_on_every_connection(postgres_url):
    with (
        pgbouncer(postgres_url, "session") as url,
        closing(Metastore(url, lease_seconds=8)) as store,
        ExitStack() as held,
    ):
        for _ in range(3):
            tx = held.enter_context(store.read())
            assert tx.exec_driver_sql("SHOW lock_timeout").scalar() == "2s"
            assert tx.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar() == "4s"


def test_a_waiter_gives_up_and_a_frozen_node_loses_its_lock(postgres_url):
    lock = "SELECT pg_advisory_xact_lock(1)"
    with (
        pgbouncer(postgres_url, "session") as url,
        closing(Metastore(url, lease_seconds=1)) as store,
    ):
        with closing(Metastore(url, lease_seconds=600)) as patient, patient.write() as holder:
            holder.exec_driver_sql(lock)
            with pytest.raises(Contended), store.write() as tx:
                tx.exec_driver_sql(lock)

        def freeze():
            with store.write() as frozen:
                frozen.exec_driver_sql(lock)
                eventually(lambda: query(postgres_url, "SELECT pg_try_advisory_lock(1)")[0][0])
                frozen.exec_driver_sql("SELECT 1")

        with pytest.raises(Unavailable):
            freeze()


def test_options_in_the_url_go_before_our_settings(postgres_url):
    url = f"{postgres_url}?options=-c%20lock_timeout%3D9s"
    with closing(Metastore(url)) as store, store.read() as tx:
        assert tx.exec_driver_sql("SHOW lock_timeout").scalar() == "9s"
        assert tx.exec_driver_sql("SHOW jit").scalar() == "off"


def test_a_node_runs_schedules_through_a_session_pool(postgres_url, make_server):
    with pgbouncer(postgres_url, "session") as url:
        server = make_server('[clusters.default]\nurl = "duckdb:///w.duckdb"', metastore=url)
        server.sql("CREATE SCHEDULED QUERY q EVERY 1 SECOND AS SELECT 1")
        eventually(lambda: [run["state"] for run in server.runs("q")].count("succeeded") >= 2)
        assert query(postgres_url, "SELECT 1 FROM pg_stat_activity WHERE query ^@ 'LISTEN'")
        assert server.stop() == 0


def test_a_node_refuses_a_transaction_pool_and_leaves_it_clean(postgres_url, tmp_path):
    with pgbouncer(postgres_url, "transaction") as url:
        server = Server(tmp_path / "node", metastore=url)
        server.launch()
        assert server.process.wait(120) != 0
        assert "Set pool_mode = session" in server.log
        assert "Traceback" not in server.log
        assert query(url, "SHOW enable_seqscan") == [("on",)]
