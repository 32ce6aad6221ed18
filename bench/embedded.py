"""What the Hive layer adds to DuckDB."""

from collections.abc import Iterator

import duckdb

from bench.figures import Figure, median_seconds, medians_in_turn, within
from bench.site import Site
from tests.support.server import Server

_ROWS = 10_000_000
_SALES = """CREATE TABLE {name} AS SELECT CAST(hash(n) % 100000 AS INT) AS customer,
    CAST(n % 977 AS INT) AS amount FROM range({rows}) numbers(n)"""
_TOP = """SELECT customer, sum(amount) AS total, count(*) AS n FROM sales
    GROUP BY customer ORDER BY total DESC, customer LIMIT 10"""


def _load(node: Server, name: str, rows: int) -> None:
    body = {"sql": _SALES.format(name=name, rows=rows), "dialect": "duckdb"}
    node.api.post("sql", json=body).raise_for_status()


def _idle_rebuild(node: Server, table: str) -> float:
    node.sql(f"CREATE MATERIALIZED VIEW {table}_v AS SELECT * FROM {table} WHERE amount < 100")
    return median_seconds(lambda: node.sql(f"ALTER MATERIALIZED VIEW {table}_v REBUILD"))


def _one_partition(node: Server, partitions: int) -> float:
    name = f"events{partitions}"
    for number in range(partitions):
        folder = node.home / "data" / name / f"part={number}"
        folder.mkdir(parents=True)
        (folder / "000000_0").write_text(f"{number}\n")
    node.sql(f"""CREATE EXTERNAL TABLE {name} (n INT) PARTITIONED BY (part INT) LOCATION '{name}';
        MSCK REPAIR TABLE {name}""")
    select = f"SELECT n FROM {name} WHERE part = 7"
    assert node.rows(select) == [[7]]
    return median_seconds(lambda: node.sql(select))


def measure(site: Site) -> Iterator[Figure]:
    with Server(site.folder()) as node, duckdb.connect(site.folder() / "bare.duckdb") as bare:
        _load(node, "sales", _ROWS)
        _load(node, "few", _ROWS // 100)
        bare.execute(_SALES.format(name="sales", rows=_ROWS))
        assert node.rows(_TOP) == [list(row) for row in bare.execute(_TOP).fetchall()]
        ours, theirs = medians_in_turn(
            lambda: node.sql(_TOP), lambda: bare.execute(_TOP).fetchall()
        )
        yield within(1.2, "GROUP BY over 10 million rows", ours, theirs, "bare DuckDB")

        large, small = _idle_rebuild(node, "sales"), _idle_rebuild(node, "few")
        yield within(1.5, "No-op rebuild over 10 million rows", large, small, "a hundredth")
        large, small = _one_partition(node, 10_000), _one_partition(node, 100)
        yield within(2, "One partition of 10,000", large, small, "one of 100")
