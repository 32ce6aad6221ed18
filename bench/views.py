"""Materialized views: what a rebuild after a few new rows saves, and what it costs inserts."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from bench.figures import Cost, Figure, cost_of, elapsed, in_turns, mean_cpu
from bench.site import Site
from tests.support.server import Server

_ROWS = 10_000_000
_NEW_ROWS = 1_000
_MANY_ROWS = 1_000_000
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


def _compared(one: list[Cost], other: list[Cost]) -> tuple[float, str]:
    ratio = elapsed(one).median / elapsed(other).median
    times = f"{elapsed(one).in_ms} against {elapsed(other).in_ms}"
    return ratio, f"{times}: {ratio:.2f} x, in CPU time {mean_cpu(one) / mean_cpu(other):.2f} x"


def _native(node: Server, sql: str) -> None:
    node.api.post("sql", json={"sql": sql, "dialect": "duckdb"}).raise_for_status()


def _insert(table: str, rows: int) -> str:
    if rows == 1:
        return f"INSERT INTO {table} VALUES (1, 2, 3, 4.50)"
    return f"INSERT INTO {table} SELECT * FROM batch{rows}"


def _rebuild(node: Server, script: str, manner: str) -> Cost:
    def rebuild() -> None:
        notice = node.sql(script)["notices"][-1]
        assert manner in notice, notice

    node.sql(_insert("sales", _NEW_ROWS))
    return cost_of(rebuild, node.process.pid)


def _rebuilds(node: Server, name: str) -> Figure:
    node.sql(f"CREATE MATERIALIZED VIEW summary AS {_VIEWS[name]}")
    incrementally = partial(_rebuild, node, _REBUILD, "incrementally")
    in_full = partial(_rebuild, node, _IN_FULL + _REBUILD, "in full")
    # More of the quick kind, whose CPU time is only a tick or two.
    *incremental, full = in_turns(incrementally, incrementally, incrementally, in_full, turns=5)
    node.sql("DROP MATERIALIZED VIEW summary")
    ratio, measured = _compared(full, list(chain(*incremental)))
    return Figure(f"Full against incremental rebuild: {name}", measured, ratio >= 20)


def _inserts(node: Server, rows: int, repeats: int) -> Figure:
    def into(table: str) -> Callable[[], Cost]:
        return partial(cost_of, partial(node.sql, _insert(table, rows)), node.process.pid)

    # Each goes first in turn: a checkpoint must not always fall on the same one.
    watched, plain, plain_again, watched_again = in_turns(
        into("sales"), into("twin"), into("twin"), into("sales"), turns=repeats // 2
    )
    ratio, measured = _compared(watched + watched_again, plain + plain_again)
    return Figure(
        f"Inserting {rows:,} row(s) under three views, against none", measured, ratio <= 1.5
    )


def measure(site: Site) -> Iterator[Figure]:
    with Server(site.folder()) as node:
        sizes = {"sales": _ROWS, "twin": _ROWS} | {f"batch{n}": n for n in (_NEW_ROWS, _MANY_ROWS)}
        for table, rows in sizes.items():
            _native(node, f"CREATE TABLE {table} AS {_SALES.format(rows=rows)}")
        _native(node, f"CREATE TABLE shops AS {_SHOPS}")
        for name in _VIEWS:
            yield _rebuilds(node, name)

        for number, query in enumerate(_VIEWS.values()):
            node.sql(f"CREATE MATERIALIZED VIEW summary{number} AS {query}")
        for rows, repeats in ((1, 100), (_NEW_ROWS, 100), (_MANY_ROWS, 6)):
            yield _inserts(node, rows, repeats)
