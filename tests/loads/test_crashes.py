"""A real node is killed and frozen while writers race, and every row arrives once."""

import random
import signal
import threading
import time
from contextlib import contextmanager

import psycopg
import pytest

from tests.support.loads import clusters
from tests.support.network import eventually
from tests.support.postgres import query

pytestmark = pytest.mark.services

TABLE = "CREATE TABLE orders (id bigserial PRIMARY KEY, placed timestamptz DEFAULT now())"
LOADS = [(cluster, column) for cluster in ("default", "reports") for column in ("id", "placed")]


@contextmanager
def racing_writers(url):
    """Each pauses before and after its INSERT, so that rows commit out of order."""
    stop = threading.Event()

    def write(seed):
        choose = random.Random(seed)
        with psycopg.connect(url) as connection:
            while not stop.is_set():
                connection.execute("SELECT pg_sleep(%s)", [choose.choice([0, 0.01, 0.2])])
                connection.execute("INSERT INTO orders DEFAULT VALUES")
                connection.execute("SELECT pg_sleep(%s)", [choose.choice([0, 0, 0.05, 0.3, 1.5])])
                (connection.rollback if choose.random() < 0.1 else connection.commit)()

    writers = [threading.Thread(target=write, args=(seed,)) for seed in range(6)]
    for writer in writers:
        writer.start()
    try:
        yield
    finally:
        stop.set()
        for writer in writers:
            writer.join()


def test_no_row_is_missed_or_doubled(make_server, postgres, postgres_url):
    query(postgres_url, TABLE)
    node = make_server(
        clusters(shop=postgres_url, reports=postgres.new_database()), lease_seconds=4
    )
    for cluster, column in LOADS:
        node.sql(
            f"CREATE SCHEDULED QUERY {cluster}_{column} EVERY SECOND WITH (concurrency = 2, "
            f"cluster = '{cluster}', source = 'shop', into = 'by_{column}', "
            f"watermark = (column = '{column}')) AS SELECT id, placed FROM orders"
        )
    choose = random.Random(1)
    with racing_writers(postgres_url):
        for _ in range(4):
            time.sleep(choose.uniform(2, 4))
            node.kill()
            node.start()
    expected = [[number] for (number,) in query(postgres_url, "SELECT id FROM orders ORDER BY 1")]
    for cluster, column in LOADS:

        def arrived(cluster=cluster, column=column):
            ((_, run_id, _),) = node.rows(f"ALTER SCHEDULED QUERY {cluster}_{column} EXECUTE")
            eventually(lambda: node.api.get(f"runs/{run_id}").json()["finished_at"])
            return node.rows(f"SELECT id FROM by_{column} ORDER BY id", cluster)

        assert arrived() == expected
    assert node.runs(state="failed") == node.runs(state="lost") == []
    reports = [load for run in node.runs() for load in run["loads"]]
    assert any(load["held_back"] for load in reports), "No writer was slow enough to matter."
    node.stop()
    assert list((node.home / "spool").iterdir()) == []


def test_a_node_that_freezes_in_its_copy_does_not_block_its_rescuer(make_server, postgres):
    shop, reports = postgres.new_database(), postgres.new_database()
    # The trigger keeps the first COPY from its end until the node has frozen.
    query(
        reports,
        """CREATE TABLE copy (n int, filler text);
        CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
        CREATE TRIGGER gate BEFORE INSERT ON copy EXECUTE FUNCTION wait()""",
    )
    settings = {"metastore": postgres.new_database(), "lease_seconds": 2}
    toml = clusters(shop=shop, reports=reports)
    first = make_server(toml, **settings)
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    with psycopg.connect(reports, autocommit=True) as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        first.sql(
            "CREATE SCHEDULED QUERY pull EVERY YEAR DISABLED "
            "WITH (cluster = 'reports', source = 'shop', into = 'copy') "
            "AS SELECT n, repeat('x', 1000) AS filler FROM generate_series(1, 40000) n;"
            "ALTER SCHEDULED QUERY pull EXECUTE"
        )
        eventually(lambda: query(reports, waiting))
        first.process.send_signal(signal.SIGSTOP)
    second = make_server(toml, token=first.token, **settings)
    eventually(lambda: second.runs(state="succeeded"))
    first.process.send_signal(signal.SIGCONT)
    first.stop()
    assert query(reports, "SELECT count(*), count(DISTINCT n) FROM copy") == [(40000, 40000)]
