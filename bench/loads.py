"""Loads between PostgreSQL and the embedded warehouse, against a bare COPY through a file."""

import os
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import duckdb
import psycopg

from bench.figures import Cost, Figure, Spread, cost_of, elapsed, in_turns, memory_mb
from bench.site import Site
from tests.support.network import eventually
from tests.support.postgres import query
from tests.support.server import Server

_ROWS = 1_000_000
_MEMORY_LIMITS = {"by default": "", "within 128 MB": 'memory_limit = "128MB"'}
_FILL = """
    INSERT INTO orders SELECT n, n % 100000, n % 20000 / 100.0, 'order ' || n,
        timestamptz '2027-01-01Z' + n * interval '1.5 seconds', n % 3 = 0
    FROM generate_series(1, {rows}) n
"""
_COLUMNS = {
    "id": "bigint",
    "customer": "int",
    "total": "decimal(10,2)",
    "note": "text",
    "placed": "timestamp with time zone",
    "paid": "boolean",
}
_DEFINITION = ", ".join(f"{name} {kind}" for name, kind in _COLUMNS.items())
_LOADS = """
    CREATE SCHEDULED QUERY pull EVERY DAY DISABLED WITH (source = 'shop', into = 'orders')
    AS SELECT * FROM {source};
    CREATE SCHEDULED QUERY push EVERY DAY DISABLED
    WITH (cluster = 'shop', source = 'default', into = '{into}') AS SELECT * FROM orders
"""


def _bare_pull(url: str, file: Path, database: duckdb.DuckDBPyConnection) -> None:
    with (
        psycopg.connect(url) as connection,
        file.open("wb") as spool,
        connection.cursor().copy("COPY orders TO STDOUT (FORMAT csv)") as copy,
    ):
        for row in copy:
            spool.write(row)
    rows = f"read_csv('{file}', columns = {_COLUMNS}, header = false, auto_detect = false)"
    database.execute(f"CREATE TABLE orders AS FROM {rows}")


def _bare_push(url: str, file: Path, database: duckdb.DuckDBPyConnection) -> None:
    database.execute(f"COPY orders TO '{file}' (HEADER false)")
    with (
        psycopg.connect(url) as connection,
        file.open("rb") as spool,
        connection.cursor().copy("COPY copy FROM STDIN (FORMAT csv)") as copy,
    ):
        while piece := spool.read(256 * 1024):
            copy.write(piece)


def _run(node: Server, schedule: str, rows: int) -> None:
    """From the request to the run's recorded end."""
    ((_, run_id, _),) = node.rows(f"ALTER SCHEDULED QUERY {schedule} EXECUTE")

    def ended() -> bool:
        run = node.api.get(f"runs/{run_id}").json()
        assert run["error"] is None, run["error"]
        return run["state"] == "succeeded" and run["rows"] == rows

    eventually(ended, timeout=900, every=0.05)


@contextmanager
def _node(
    site: Site, url: str, *, source: str = "orders", into: str = "copy", setting: str = ""
) -> Iterator[Server]:
    """With the loads `pull`, of PostgreSQL's `source`, and `push`, to its table `into`."""
    warehouse = f'[clusters.default]\nurl = "duckdb:///warehouse.duckdb"\n{setting}'
    with Server(site.folder(), f'{warehouse}\n[clusters.shop]\nurl = "{url}"') as node:
        loads = _LOADS.format(source=source, into=into)
        node.sql(f"CREATE TABLE orders (id INT); {loads}; DROP TABLE orders")
        yield node


def _compared(work: str, ours: list[Cost], bare: list[Cost]) -> Figure:
    def shown(costs: list[Cost]) -> str:
        cpu = Spread.of(cost.cpu for cost in costs)
        return f"{elapsed(costs).shown('s')}, CPU {cpu.shown('s')}"

    ratio = elapsed(ours).median / elapsed(bare).median
    return Figure(work, f"{shown(ours)} against {shown(bare)}: {ratio:.2f} x", ratio <= 1.25)


def _speeds(site: Site, url: str) -> Iterator[Figure]:
    folder = site.folder()
    with _node(site, url) as node, duckdb.connect(folder / "bare.duckdb") as database:

        def pull() -> Cost:
            node.sql("DROP TABLE IF EXISTS orders")
            return cost_of(lambda: _run(node, "pull", _ROWS), node.process.pid)

        def bare_pull() -> Cost:
            database.execute("DROP TABLE IF EXISTS orders")
            return cost_of(lambda: _bare_pull(url, folder / "rows.csv", database), os.getpid())

        def push() -> Cost:
            _empty_copy(url)
            return cost_of(lambda: _run(node, "push", _ROWS), node.process.pid)

        def bare_push() -> Cost:
            _empty_copy(url)
            return cost_of(lambda: _bare_push(url, folder / "rows.csv", database), os.getpid())

        pulls, pushes = in_turns(pull, bare_pull), in_turns(push, bare_push)
    yield _compared("A million rows from PostgreSQL, against a bare COPY", *pulls)
    yield _compared("A million rows into PostgreSQL, against a bare COPY", *pushes)


def _empty_copy(url: str) -> None:
    query(url, "TRUNCATE copy")
    query(url, "CHECKPOINT")


def _peaks(site: Site, url: str, times: int, setting: str) -> dict[str, float]:
    """Of loading the table that many times over, in a process that has loaded nothing before."""
    source = f"({' UNION ALL '.join(['SELECT * FROM orders'] * times)}) repeated"
    into = f"copy_{uuid.uuid4().hex}"
    query(url, f"CREATE UNLOGGED TABLE {into} ({_DEFINITION})")
    with _node(site, url, source=source, into=into, setting=setting) as node:
        _run(node, "pull", times * _ROWS)
        pulled = memory_mb(node.process.pid, peak=True)
        node.stop()
        node.start()
        _run(node, "push", times * _ROWS)
        return {"from": pulled, "into": memory_mb(node.process.pid, peak=True)}


def _memory(site: Site, url: str) -> Iterator[Figure]:
    """DuckDB caches a table's blocks up to `memory_limit`, so a low one shows what a load needs.

    Nothing here is timed, so the nodes work side by side.
    """
    with ThreadPoolExecutor() as threads:
        peaks = {
            limit: [threads.submit(_peaks, site, url, times, setting) for times in (1, 10)]
            for limit, setting in _MEMORY_LIMITS.items()
        }
    for limit, both_sizes in peaks.items():
        for way in ("from", "into"):
            small, large = (each.result()[way] for each in both_sizes)
            work = f"Peak memory, 1 and 10 million rows {way} PostgreSQL, {limit}"
            measured = f"{small:.0f} MB and {large:.0f} MB, one load each"
            yield Figure(work, measured, large <= 1.25 * small)


def measure(site: Site) -> Iterator[Figure]:
    url = site.postgres.new_database()
    query(url, f"CREATE TABLE orders ({_DEFINITION}); CREATE TABLE copy ({_DEFINITION})")
    query(url, _FILL.format(rows=_ROWS))
    query(url, "VACUUM ANALYZE orders")
    yield from _speeds(site, url)
    yield from _memory(site, url)
