"""Materialized views: what a rebuild after a few new rows saves, and what it costs inserts."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from bench.figures import Figure, cpu_seconds
from bench.site import Site
from tests.support.server import Server

_ROWS = 10_000_000
_NEW_ROWS = 1_000
_SALES = """SELECT n AS id, CAST(hash(n) % 100000 AS INT) AS customer, CAST(n % 977 AS INT) AS shop,
    CAST(hash(n, 1) % 20000 / 100 AS DECIMAL(8, 2)) AS amount FROM range({rows}) numbers(n)"""
_SHOPS = "SELECT CAST(n AS INT) AS shop, 'town ' || n % 50 AS town FROM range(977) numbers(n)"
_TOTALS = "count(*) AS n, sum(amount) AS total, avg(amount) AS mean, max(amount) AS high"
_JOIN = "FROM sales JOIN shops ON sales.shop = shops.shop"
_VIEWS = {
    "filter and join": f"SELECT id, customer, town, amount {_JOIN} WHERE amount > 100",
    "100,000 groups": f"SELECT customer, {_TOTALS} FROM sales GROUP BY customer",
    "join, 50 groups": f"SELECT town, {_TOTALS} {_JOIN} GROUP BY town",
}
_IN_FULL = "SET hive.materializedview.rebuild.incremental = false;"
_REBUILD = "ALTER MATERIALIZED VIEW summary REBUILD"


@dataclass
class _Times:
    """Of one contender: by the clock, and in the node's CPU time, which a busy machine spares."""

    node: Server
    elapsed: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)

    def take(self, work: Callable[[], object]) -> None:
        began, used = time.perf_counter(), cpu_seconds(self.node.process.pid)
        work()
        self.elapsed.append(time.perf_counter() - began)
        self.cpu.append(cpu_seconds(self.node.process.pid) - used)

    def __str__(self) -> str:
        low, high = min(self.elapsed) * 1000, max(self.elapsed) * 1000
        return f"{statistics.median(self.elapsed) * 1000:,.1f} ms ({low:,.0f} to {high:,.0f})"


def _compared(one: _Times, other: _Times) -> tuple[float, str]:
    ratio = statistics.median(one.elapsed) / statistics.median(other.elapsed)
    in_cpu = statistics.mean(one.cpu) / statistics.mean(other.cpu)  # It is counted in coarse ticks.
    return ratio, f"{one} against {other}: {ratio:.2f} x, in CPU time {in_cpu:.2f} x"


def _native(node: Server, sql: str) -> None:
    node.api.post("sql", json={"sql": sql, "dialect": "duckdb"}).raise_for_status()


def _insert(table: str, rows: int) -> str:
    if rows == 1:
        return f"INSERT INTO {table} VALUES (1, 2, 3, 4.50)"
    return f"INSERT INTO {table} SELECT * FROM batch{rows}"


def _rebuilds(node: Server, name: str) -> Figure:
    def rebuild(script: str, manner: str) -> None:
        notice = node.sql(script)["notices"][-1]
        assert manner in notice, notice

    node.sql(f"CREATE MATERIALIZED VIEW summary AS {_VIEWS[name]}")
    full, incremental = _Times(node), _Times(node)
    for _ in range(7):
        for _ in range(3):
            node.sql(_insert("sales", _NEW_ROWS))
            incremental.take(lambda: rebuild(_REBUILD, "incrementally"))
        node.sql(_insert("sales", _NEW_ROWS))
        full.take(lambda: rebuild(_IN_FULL + _REBUILD, "in full"))
    node.sql("DROP MATERIALIZED VIEW summary")
    ratio, measured = _compared(full, incremental)
    return Figure(f"Full against incremental rebuild: {name}", measured, ratio >= 20)


def _inserts(node: Server, rows: int, repeats: int) -> Figure:
    watched, plain = _Times(node), _Times(node)
    turns = [(watched, _insert("sales", rows)), (plain, _insert("twin", rows))]
    for _ in range(repeats):
        turns.reverse()  # A checkpoint must not always fall on the same one.
        for times, script in turns:
            times.take(lambda script=script: node.sql(script))
    ratio, measured = _compared(watched, plain)
    return Figure(
        f"Inserting {rows:,} row(s) under three views, against none", measured, ratio <= 1.5
    )


def measure(site: Site) -> Iterator[Figure]:
    with Server(site.folder()) as node:
        sizes = {"sales": _ROWS, "twin": _ROWS} | {f"batch{n}": n for n in (_NEW_ROWS, 1_000_000)}
        for table, rows in sizes.items():
            _native(node, f"CREATE TABLE {table} AS {_SALES.format(rows=rows)}")
        _native(node, f"CREATE TABLE shops AS {_SHOPS}")
        for name in _VIEWS:
            yield _rebuilds(node, name)

        for number, query in enumerate(_VIEWS.values()):
            node.sql(f"CREATE MATERIALIZED VIEW summary{number} AS {query}")
        for rows, repeats in ((1, 300), (_NEW_ROWS, 200), (1_000_000, 10)):
            yield _inserts(node, rows, repeats)
