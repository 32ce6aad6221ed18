"""What the Hive layer and the scheduler add to DuckDB."""

import time
import uuid
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial

import duckdb

from bench.figures import (
    Cost,
    Figure,
    Spread,
    at_most,
    cpu_seconds,
    elapsed,
    in_turns,
    seconds_in_turns,
)
from bench.site import Site, end_of_runs
from tests.support.server import Server

_ROWS = 10_000_000
_SALES = """CREATE TABLE {name} AS SELECT CAST(hash(n) % 100000 AS INT) AS customer,
    CAST(n % 977 AS INT) AS amount FROM range({rows}) numbers(n)"""
_TOP = """SELECT customer, sum(amount) AS total, count(*) AS n FROM sales
    GROUP BY customer ORDER BY total DESC, customer LIMIT 10"""

_DAYS = [date(2010, 1, 1) + timedelta(days) for days in range(1000)]
_INSERT = "INSERT INTO {table} VALUES (1, '{slot}')"
_SLOTS = {"a macro": "$nominal_time$", "constant text": "2010-01-01 00:00:00"}


def _load(node: Server, name: str, rows: int) -> None:
    body = {"sql": _SALES.format(name=name, rows=rows), "dialect": "duckdb"}
    node.api.post("sql", json=body).raise_for_status()


def _idle_rebuild(node: Server, table: str) -> Callable[[], object]:
    node.sql(f"CREATE MATERIALIZED VIEW {table}_v AS SELECT * FROM {table} WHERE amount < 100")
    return partial(node.sql, f"ALTER MATERIALIZED VIEW {table}_v REBUILD")


def _one_partition(node: Server, partitions: int) -> Callable[[], object]:
    name = f"events{partitions}"
    for number in range(partitions):
        folder = node.home / "data" / name / f"part={number}"
        folder.mkdir(parents=True)
        (folder / "000000_0").write_text(f"{number}\n")
    node.sql(f"""CREATE EXTERNAL TABLE {name} (n INT) PARTITIONED BY (part INT) LOCATION '{name}';
        MSCK REPAIR TABLE {name}""")
    select = f"SELECT n FROM {name} WHERE part = 7"
    assert node.rows(select) == [[7]]
    return partial(node.sql, select)


def _catch_up(node: Server, slot: str) -> Cost:
    """For each run, from the request that makes the schedule to the recorded end of the last."""
    name = f"t{uuid.uuid4().hex}"
    node.sql(f"CREATE TABLE {name} (n INT, slot STRING)")
    began, cpu_before = time.time(), cpu_seconds(node.process.pid)
    node.sql(f"""CREATE SCHEDULED QUERY {name} EVERY DAY STARTING '{_DAYS[0]}' ENDING '{_DAYS[-1]}'
        WITH (catch_up = 'all') AS {_INSERT.format(table=name, slot=slot)}""")
    ended = end_of_runs(f"sqlite:///{node.home}/metastore.sqlite", name, len(_DAYS))
    took, cpu = ended - began, cpu_seconds(node.process.pid) - cpu_before
    assert node.rows(f"SELECT count(*) FROM {name}") == [[len(_DAYS)]]
    return Cost(took / len(_DAYS), cpu / len(_DAYS))


def _bare_inserts(site: Site) -> Cost:
    """Each with a marker row, in one durable transaction."""
    with duckdb.connect(site.folder() / "bare.duckdb") as bare:
        bare.execute("CREATE TABLE t (n INT, slot VARCHAR)")
        bare.execute("CREATE TABLE markers (key VARCHAR PRIMARY KEY, made TIMESTAMPTZ)")
        began, cpu_before = time.perf_counter(), time.process_time()
        for day in _DAYS:
            bare.begin()
            bare.execute(f"INSERT INTO markers VALUES ('{uuid.uuid4()}', now())")
            bare.execute(_INSERT.format(table="t", slot=f"{day} 00:00:00"))
            bare.commit()
        took, cpu = time.perf_counter() - began, time.process_time() - cpu_before
    return Cost(took / len(_DAYS), cpu / len(_DAYS))


def _small_inserts(site: Site) -> Iterator[Figure]:
    with Server(site.folder()) as node:
        trials = [partial(_catch_up, node, slot) for slot in _SLOTS.values()]
        costs = in_turns(*trials, partial(_bare_inserts, site))
    *ours, bare = map(elapsed, costs)
    *our_cpu, bare_cpu = (Spread.of(cost.cpu for cost in each) for each in costs)
    for text, seconds, cpu in zip(_SLOTS, ours, our_cpu, strict=True):
        work = f"One of {len(_DAYS):,} small inserts in turn, with {text}"
        yield at_most(2.5, work, seconds, bare, "bare DuckDB")
        yield Figure("Its CPU time", f"{cpu.in_ms}; bare DuckDB: {bare_cpu.in_ms}")


def _large_tables(site: Site) -> Iterator[Figure]:
    with Server(site.folder()) as node, duckdb.connect(site.folder() / "bare.duckdb") as bare:
        _load(node, "sales", _ROWS)
        _load(node, "few", _ROWS // 100)
        bare.execute(_SALES.format(name="sales", rows=_ROWS))
        assert node.rows(_TOP) == [list(row) for row in bare.execute(_TOP).fetchall()]
        ours, theirs = seconds_in_turns(
            lambda: node.sql(_TOP), lambda: bare.execute(_TOP).fetchall()
        )
        yield at_most(1.2, "GROUP BY over 10 million rows", ours, theirs, "bare DuckDB")

        large, small = seconds_in_turns(_idle_rebuild(node, "sales"), _idle_rebuild(node, "few"))
        yield at_most(1.5, "No-op rebuild over 10 million rows", large, small, "a hundredth")
        large, small = seconds_in_turns(_one_partition(node, 10_000), _one_partition(node, 100))
        yield at_most(2, "One partition of 10,000", large, small, "one of 100")


def measure(site: Site) -> Iterator[Figure]:
    yield from _small_inserts(site)
    yield from _large_tables(site)
