"""Materialized views of many shapes, and random writes of every kind under them."""

import shutil
import uuid
from collections import Counter
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from querybeat.config.settings import StorageConfig
from querybeat.engines.embedded import EmbeddedEngine
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import SessionOptions
from querybeat.model.command import Dialect
from querybeat.model.identity import Identity
from querybeat.storage import Storage
from tests.support.clusters import engine_setup

HIVE_LIKE = ("hive", "spark", "presto")
NO_REWRITING = "SET hive.materializedview.rewriting = false"
TABLES = """
    CREATE TABLE sales (shop INT, n INT, price DECIMAL(20, 3), note STRING) PARTITIONED BY (p INT);
    CREATE TABLE shops (shop INT, town STRING);
    INSERT INTO shops VALUES (0, 'a'), (1, 'b'), (1, 'c'), (NULL, 'a'), (2, NULL)"""


class View(NamedTuple):
    dialect: str
    query: str
    clause: str = ""


_JOIN = "FROM sales JOIN shops ON sales.shop = shops.shop"
# A view that reads another comes after it.
VIEWS = {
    "filtered": View("hive", "SELECT shop, note, n * 2 AS twice FROM sales WHERE n > 1"),
    "joined": View("spark", f"SELECT town, n, p {_JOIN}", "PARTITIONED ON (p)"),
    "paired": View("presto", "SELECT a.town, b.shop FROM shops a JOIN shops b ON a.town = b.town"),
    "grouped": View(
        "hive",
        "SELECT shop, note, count(*) c, count(n) cn, sum(n) s, min(price) lo, max(note) hi, "
        "avg(n) a, avg(price) ap FROM sales GROUP BY shop, note",
    ),
    "overall": View("presto", "SELECT count(*) c, sum(price) s, avg(price) a, max(n) m FROM sales"),
    "keyless": View("spark", f"SELECT max(n) - min(n) AS spread {_JOIN} GROUP BY town, n % 2"),
    "few": View(
        "hive",
        "SELECT count(*) c, p FROM sales GROUP BY p HAVING count(*) < 6",
        "PARTITIONED ON (p)",
    ),
    "top": View(
        "hive", "SELECT shop, sum(n) s FROM sales GROUP BY 1 ORDER BY s DESC, shop LIMIT 2"
    ),
    "optional": View("hive", f"SELECT DISTINCT town, n {_JOIN.replace('JOIN', 'LEFT JOIN')}"),
    "native": View(
        "duckdb",
        "WITH big AS (FROM sales WHERE n > 0) SELECT town, avg(n), sum(price) FILTER (p = 1) "
        "FROM big JOIN shops USING (shop) GROUP BY ALL",
    ),
    "unique_notes": View("hive", "SELECT shop, count(DISTINCT note) c FROM sales GROUP BY shop"),
    "stacked": View("hive", "SELECT note, sum(twice) s FROM filtered GROUP BY note"),
}


class Embedded:
    """The engine alone, which answers faster than a node."""

    def __init__(self, folder):
        self.path, self.data = folder / "warehouse.duckdb", folder / "data"
        self.data.mkdir()
        storage = Storage([str(self.data)], StorageConfig())
        self._setup = replace(engine_setup(f"duckdb:///{self.path}"), data=storage)
        self.engine = EmbeddedEngine(self.path, self._setup)

    def run(self, script, dialect="hive"):
        admin = Identity(user="admin", is_admin=True)
        options = SessionOptions(identity=admin, dialect=Dialect(dialect))
        with closing(self.engine.connect(options)) as session:
            return session.execute(script, Execution())

    def rows(self, script, dialect="hive"):
        return list(self.run(script, dialect).rows)

    def rebuild(self, view):
        return self.run(f"ALTER MATERIALIZED VIEW {view} REBUILD").notices[0]

    def copy_files(self):
        """What a crash at this moment would leave on the disk. Answers the copy's path."""
        copy = self.path.with_name(f"{uuid.uuid4().hex}.duckdb")
        shutil.copy(self.path, copy)
        if (log := self.path.with_name(f"{self.path.name}.wal")).exists():
            shutil.copy(log, f"{copy}.wal")
        return copy

    def reopen(self, path=None):
        self.close()
        self.path = path or self.path
        self.engine = EmbeddedEngine(self.path, self._setup)

    def close(self):
        self.engine.close()


def creation(name):
    """The statement and its dialect."""
    view = VIEWS[name]
    return f"CREATE MATERIALIZED VIEW {name} {view.clause} AS {view.query}", view.dialect


def assert_is_as_if_rebuilt_in_full(rows, name):
    """`rows(script, dialect)` asks the warehouse."""
    view = VIEWS[name]
    query = view.query if view.dialect == "duckdb" else f"{NO_REWRITING}; {view.query}"
    expected = [tuple(row) for row in rows(query, view.dialect)]
    assert Counter(map(tuple, rows(f"SELECT * FROM {name}", "hive"))) == Counter(expected), name
    if view.clause:
        listed = {row[0] for row in rows(f"SHOW PARTITIONS {name}", "hive")}
        assert listed == {f"p={row[-1]}" for row in expected}, name


class Writes:
    """Each is a script and its dialect."""

    def __init__(self, chance, data):
        self._chance, self._data = chance, data

    def inserts(self):
        pick, p = self._chance.choice, self._chance.randrange(3)
        into_sales = f"INSERT INTO sales VALUES {self._sales(p)}"
        into_shops = f"INSERT INTO shops VALUES {self._shop()}"
        copies = "SELECT shop, n, price, note, p FROM sales WHERE n = 3 AND note = 'x' LIMIT 3"
        merge = f"""MERGE INTO shops USING (SELECT {p + 2} AS shop) given ON given.shop = shops.shop
            WHEN NOT MATCHED THEN INSERT VALUES (given.shop, 'm')"""
        in_any_dialect = [
            into_sales,
            into_shops,
            f"INSERT INTO sales (n, p) VALUES ({p}, {p})",
            f"INSERT INTO sales {copies}",
            f"BEGIN; {into_sales}; {into_shops}; {into_sales}; COMMIT",
            f"BEGIN; {into_sales}; ROLLBACK",
        ]
        return [
            *((script, pick([*HIVE_LIKE, "duckdb"])) for script in in_any_dialect),
            (f"INSERT INTO sales PARTITION (p = {p}) VALUES {self._sales()}", pick(HIVE_LIKE)),
            (merge, pick(HIVE_LIKE)),
            (
                f"""FROM (SELECT {p} AS k) one INSERT INTO shops SELECT k, 'multi'
                INSERT INTO sales PARTITION (p = 0) SELECT k, k, k, 'x'""",
                "hive",
            ),
            (f"LOAD DATA LOCAL INPATH '{self._file(chr(1))}' INTO TABLE shops", "hive"),
            (f"COPY shops FROM '{self._data / self._file(',')}' (HEADER false)", "duckdb"),
        ]

    def others(self):
        pick, p = self._chance.choice, self._chance.randrange(3)
        in_any_dialect = [
            f"UPDATE sales SET n = n + 1 WHERE shop = {p}",
            f"DELETE FROM sales WHERE n = {p}",
            f"DELETE FROM shops WHERE shop >= {p + 1}",
            f"""MERGE INTO shops USING (SELECT {p} AS shop) given ON given.shop = shops.shop
            WHEN MATCHED THEN UPDATE SET town = 'u'
            WHEN NOT MATCHED THEN INSERT VALUES ({p}, 'm')""",
            f"""BEGIN; DELETE FROM sales WHERE n = 2;
            INSERT INTO sales VALUES {self._sales(p)}; COMMIT""",
        ]
        return [
            *((script, pick([*HIVE_LIKE, "duckdb"])) for script in in_any_dialect),
            (f"INSERT OVERWRITE TABLE sales PARTITION (p = {p}) VALUES {self._sales()}", "hive"),
            (f"INSERT OVERWRITE TABLE sales PARTITION (p) VALUES {self._sales(p)}", "spark"),
            (f"TRUNCATE TABLE sales PARTITION (p = {p})", "hive"),
            (f"ALTER TABLE sales DROP IF EXISTS PARTITION (p = {p})", "hive"),
            (f"LOAD DATA LOCAL INPATH '{self._file(chr(1))}' OVERWRITE INTO TABLE shops", "hive"),
            (f"INSERT INTO shops VALUES {self._shop()} RETURNING shop", "duckdb"),
            ("TRUNCATE sales", "duckdb"),
            ("ALTER TABLE shops ALTER shop TYPE INT USING (shop + 1) % 4", "duckdb"),
        ]

    def _value(self, *values):
        return self._chance.choice([*values, "NULL"])

    def _sales(self, *partition):
        def row():
            price = self._value("0.001", "10.5", "-7.333", "12345678901234.567")
            cells = [self._value(0, 1, 2), self._value(0, 1, 2, 3), price, self._value("'x'", "''")]
            return f"({', '.join(map(str, [*cells, *partition]))})"

        return ", ".join(row() for _ in range(self._chance.randint(1, 4)))

    def _shop(self):
        town = self._value("'a'", "'b'")
        return f"({self._value(0, 1, 2, 3)}, {town})"

    def _file(self, separator):
        shop = self._chance.randrange(4)
        name = f"shops{shop}-{ord(separator)}.csv"
        if not (self._data / name).exists():
            (self._data / name).write_text(f"{shop}{separator}loaded\n")
        return name
