import gzip
import json
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from querybeat.warehouse.views import changes
from querybeat.warehouse.work import Work
from tests.support.views import NO_REWRITING, Embedded

OURS = 'warehouse."$querybeat"'
RELEASED = Path(__file__).parents[1] / "upgrade/release/sqlite/warehouse.duckdb.gz"
TOTALS = "SELECT k, count(*) AS c, sum(v) AS s, avg(v) AS a FROM t GROUP BY k"
TABLES = """CREATE TABLE t (k INT, v INT); INSERT INTO t VALUES (1, 1), (NULL, NULL);
    CREATE TABLE d (k INT, name STRING); INSERT INTO d VALUES (1, 'one')"""
INSERT = "INSERT INTO t VALUES (1, 2), (NULL, 5), (2, 1)"


@pytest.fixture
def warehouse(tmp_path):
    with closing(Embedded(tmp_path)) as warehouse:
        warehouse.run(TABLES)
        yield warehouse


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with closing(Embedded(tmp_path_factory.mktemp("views"))) as warehouse:
        warehouse.run(TABLES)
        yield warehouse


def rebuilt_after(warehouse, query, write, dialect="hive"):
    """The notice, once the rows have been checked."""
    warehouse.run("DROP MATERIALIZED VIEW IF EXISTS v")
    warehouse.run(f"CREATE MATERIALIZED VIEW v AS {query}", dialect)
    warehouse.run(write)
    notice = warehouse.rebuild("v")
    plain = warehouse.rows(query if dialect == "duckdb" else f"{NO_REWRITING}; {query}", dialect)
    assert sorted(warehouse.rows("SELECT * FROM v"), key=repr) == sorted(plain, key=repr)
    return notice


def ask_duckdb(warehouse, sql):
    return warehouse.engine._ask(sql)


def test_the_null_group_and_a_null_sum_are_merged_also_after_a_restart(warehouse):
    warehouse.run(f"CREATE MATERIALIZED VIEW v AS {TOTALS}; {INSERT}")
    warehouse.reopen()
    assert warehouse.rebuild("v") == (
        "Rebuilt the materialized view default.v incrementally, from 3 new row(s)."
    )
    expected = [(None, 2, 5, 5.0), (1, 2, 3, 1.5), (2, 1, 1, 1.0)]
    assert warehouse.rows("SELECT * FROM v ORDER BY k NULLS FIRST") == expected
    assert "up to date" in warehouse.rebuild("v")


@pytest.mark.parametrize(
    ("dialect", "query"),
    [
        ("hive", "SELECT k, x FROM t LATERAL VIEW explode(array(v, k)) e AS x"),
        ("hive", "SELECT v FROM t WHERE k IN (SELECT k FROM d)"),
        ("hive", "SELECT k, rank() OVER (ORDER BY sum(v)) AS place FROM t GROUP BY k"),
        ("hive", "SELECT array(k) AS ks, sum(v) AS v, NULL AS nothing FROM t GROUP BY array(k)"),
        ("duckdb", "SELECT k % 2 AS odd, sum(v) AS v FROM t GROUP BY odd ORDER BY v"),
        ("duckdb", "SELECT v AS k, k AS v FROM (SELECT k, sum(v) FROM t GROUP BY k) sums(k, v)"),
    ],
)
def test_it_is_incremental(shared, dialect, query):
    assert "incrementally, from 3 new" in rebuilt_after(shared, query, INSERT, dialect)


@pytest.mark.services
@pytest.mark.parametrize(
    ("dialect", "query", "reason"),
    [
        ("hive", "SELECT count(DISTINCT v) AS c FROM t", "DISTINCT values"),
        ("hive", "SELECT k, count(*) AS c FROM t GROUP BY k WITH ROLLUP", "ROLLUP"),
        ("hive", "SELECT name, v FROM d LEFT JOIN t ON t.k = d.k", "optional side"),
        ("hive", "SELECT v FROM t WHERE v = (SELECT max(v) FROM t)", "in a subquery"),
        ("hive", "SELECT k FROM t UNION ALL SELECT k FROM d", "UNION"),
        ("hive", "SELECT count(*) OVER () AS c FROM t", "window"),
        ("hive", "SELECT v FROM t ORDER BY v DESC LIMIT 1", "LIMIT"),
        ("hive", "SELECT v FROM t WHERE year(current_date) > 0", "the clock"),
        ("duckdb", "SELECT round(geomean(v)) FROM t", "aggregate besides"),
        ("duckdb", "SELECT (SELECT max(t.v)) FROM t", "subquery beside an aggregate"),
        ("duckdb", "SELECT sum(v) AS k FROM t GROUP BY k HAVING k > 1", "column and an alias"),
        ("duckdb", "SELECT v, name FROM t POSITIONAL JOIN d", "special kind of join"),
        ("duckdb", "SELECT rowid AS n FROM t", "reads rowid"),
    ],
)
def test_a_full_rebuild_says_why(shared, dialect, query, reason):
    notice = rebuilt_after(shared, query, INSERT, dialect)
    assert reason in notice.partition("in full because")[2]
    assert "incremental" not in notice


def test_a_change_or_a_setting_makes_one_rebuild_full(shared):
    notice = rebuilt_after(shared, TOTALS, f"{INSERT}; DELETE FROM t WHERE k = 2")
    assert notice.endswith("in full because default.t was changed by more than plain inserts.")
    script = f"""{INSERT}; SET hive.materializedview.rebuild.incremental = false;
        ALTER MATERIALIZED VIEW v REBUILD"""
    assert "in full because the session's settings" in shared.run(script).notices[0]
    script = f"{INSERT}; BEGIN; {INSERT}; {INSERT}; ALTER MATERIALIZED VIEW v REBUILD; COMMIT"
    assert "incrementally, from 9 new" in shared.run(script).notices[0]
    assert shared.rows("SELECT sum(c) FROM v") == shared.rows("SELECT count(*) FROM t", "duckdb")


def test_a_view_that_sorts_its_groups_stays_sorted(shared):
    query = "SELECT k, count(*) AS c FROM t WHERE k > 0 GROUP BY k ORDER BY k"
    assert "incrementally" in rebuilt_after(shared, query, "INSERT INTO t VALUES (9, 1), (8, 1)")
    shared.run("INSERT INTO t VALUES (8, 1); ALTER MATERIALIZED VIEW v REBUILD")
    assert shared.rows("SELECT * FROM v")[-2:] == [(8, 2), (9, 1)]


def test_a_table_may_have_any_columns(shared):
    shared.run("CREATE TABLE named (rowid STRING)")
    notice = rebuilt_after(shared, "SELECT count(*) c FROM named", "INSERT INTO named VALUES ('a')")
    assert "has a column named rowid" in notice
    shared.run(
        """CREATE TABLE odd (k VARCHAR COLLATE NOCASE PRIMARY KEY, j JSON, x VARIANT,
            u UNION(a INT), m MAP(INT, INT[]), id UUID DEFAULT uuid());
        INSERT INTO odd (k) VALUES ('a'); CREATE MATERIALIZED VIEW ids AS SELECT k, id FROM odd;
        INSERT INTO odd (k, j, x, u, m) VALUES ('b', '{}', 1, 2, MAP {1: [2]})""",
        "duckdb",
    )
    assert "incrementally" in shared.rebuild("ids")
    shared.run("INSERT OR REPLACE INTO odd (k, j) VALUES ('b', '1')", "duckdb")
    assert "more than plain inserts" in shared.rebuild("ids")
    assert set(shared.rows("SELECT * FROM ids")) == set(
        shared.rows("SELECT k, id FROM odd", "duckdb")
    )


def test_a_key_that_is_rounded_in_the_view_keeps_one_row(shared):
    shared.run(
        "CREATE TABLE ticks AS SELECT TIMESTAMP_NS '2027-01-04 00:00:00.000000001' AS t", "duckdb"
    )
    query = "SELECT t, count(*) AS c FROM ticks GROUP BY t"
    assert "incrementally" in rebuilt_after(shared, query, "INSERT INTO ticks SELECT t FROM ticks")


@pytest.mark.services
def test_new_rows_are_found_after_duckdb_renumbers_them_and_in_a_backup(warehouse, tmp_path):
    warehouse.run("INSERT INTO t SELECT 3, 1 FROM range(250000)", "duckdb")
    warehouse.run("DELETE FROM t WHERE k = 3")
    warehouse.run(f"CREATE MATERIALIZED VIEW v AS {TOTALS}; {INSERT}")
    last = "SELECT max(rowid) FROM warehouse.default.t"
    before = ask_duckdb(warehouse, last)
    warehouse.engine.backup(tmp_path / "backup.duckdb")
    ask_duckdb(warehouse, "CHECKPOINT warehouse")
    assert ask_duckdb(warehouse, last) < before
    for path in (warehouse.path, tmp_path / "backup.duckdb"):
        warehouse.reopen(path)
        assert "incrementally" in warehouse.rebuild("v")
        assert warehouse.rows("SELECT sum(c), sum(s) FROM v") == [(5, 9)]


def test_rows_in_another_order_are_not_taken_for_the_new_ones(warehouse):
    warehouse.run(f"CREATE MATERIALIZED VIEW v AS {TOTALS}; {INSERT}")
    table = "warehouse.default.t"
    ask_duckdb(warehouse, f"CREATE OR REPLACE TABLE {table} AS FROM {table} ORDER BY v DESC")
    assert "mixed with older ones" in warehouse.rebuild("v")
    assert warehouse.rows("SELECT sum(c), sum(s) FROM v") == [(5, 9)]


@pytest.mark.services
def test_a_merge_hashes_the_few_new_groups_and_not_the_many_stored(warehouse, monkeypatch):
    warehouse.run("INSERT INTO t SELECT n % 1000, n FROM range(50000) numbers(n)", "duckdb")
    change, hashed = Work.change, []

    def explained(work, sql):
        if sql.startswith("MERGE"):
            (node,) = json.loads(work.ask(f"EXPLAIN (FORMAT json) {sql}")[0][1])
            while node["name"] != "HASH_JOIN":
                node = node["children"][0]
            hashed.append(json.dumps(node["children"][1]))
        return change(work, sql)

    monkeypatch.setattr(Work, "change", explained)
    assert "incrementally, from 3 new" in rebuilt_after(warehouse, TOTALS, INSERT)
    assert ["totals_" in side for side in hashed] == [False]


def test_little_is_kept_for_a_view_that_nobody_rebuilds(warehouse, monkeypatch):
    monkeypatch.setattr(changes, "FOLD_EVERY", 3)
    kept = f"SELECT count(*) FROM {OURS}.changes"
    warehouse.run(f"CREATE MATERIALIZED VIEW v AS {TOTALS}")
    for _ in range(15):
        warehouse.run(INSERT)
        assert ask_duckdb(warehouse, kept)[0][0] <= 6
    assert "incrementally, from 45 new" in warehouse.rebuild("v")
    for _ in range(10):
        warehouse.run("COMMENT ON TABLE d IS 'anything'", "duckdb")
        assert ask_duckdb(warehouse, kept)[0][0] <= 6
    assert "may have changed any table" in warehouse.rebuild("v")

    warehouse.run(f"{INSERT}; DROP MATERIALIZED VIEW v")
    assert ask_duckdb(warehouse, kept) == [(0,)]
    assert not ask_duckdb(warehouse, "FROM duckdb_tables() WHERE table_name LIKE 'totals%'")


def test_a_view_that_the_release_left_stale_is_rebuilt_in_full_once(warehouse, tmp_path):
    path = tmp_path / "released.duckdb"
    path.write_bytes(gzip.decompress(RELEASED.read_bytes()))
    with duckdb.connect(path) as file:  # An insert, as that release made it.
        file.execute("""INSERT INTO "default".orders VALUES (3, 300);
            INSERT INTO "$querybeat".changes SELECT document ->> 'id' FROM "$querybeat".entries
            WHERE name = 'default.large_orders'""")
    warehouse.reopen(path)
    for order, manner in ((4, "in full"), (5, "incrementally")):
        warehouse.run(f"INSERT INTO orders VALUES ({order}, 400)")
        assert manner in warehouse.rebuild("large_orders")
    assert warehouse.rows("SELECT id FROM large_orders ORDER BY id") == [(2,), (3,), (4,), (5,)]
