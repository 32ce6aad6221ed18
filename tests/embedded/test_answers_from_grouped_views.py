import random
from contextlib import closing

import pytest

from tests.support.views import HIVE_LIKE, NO_REWRITING, Embedded

SUMMARY = """SELECT a, b, year(day) AS y, count(*) AS c, count(n) AS cn, sum(n) AS s,
    min(n) AS lo, max(n) AS hi, sum(price) AS sp, count(price) AS cp, count(DISTINCT n) AS kinds
    FROM t WHERE a IS NULL OR a < 3 GROUP BY a, b, year(day)"""
ROWS = "FROM t WHERE (a IS NULL OR a < 3)"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    with closing(Embedded(tmp_path_factory.mktemp("answers"))) as warehouse:
        warehouse.run(
            """CREATE TABLE t AS SELECT nullif(hash(i, 1) % 5, 4)::INT AS a,
                nullif(hash(i, 2) % 3, 2)::INT AS b, nullif(hash(i, 3) % 7, 6)::INT AS n,
                ((hash(i, 4) % 9999)::INT / 100)::DECIMAL(8, 2) AS price,
                DATE '2026-12-30' + (i % 4)::INT AS day FROM range(300) numbers(i);
            CREATE TABLE names AS FROM (VALUES (0, 'x'), (0, 'y'), (1, 'x')) given(id, name);
            CREATE TABLE nothing (n INT)""",
            "duckdb",
        )
        warehouse.run(f"""CREATE MATERIALIZED VIEW summary AS {SUMMARY};
            CREATE MATERIALIZED VIEW tally AS SELECT count(*) AS c FROM nothing""")
        yield warehouse


def view_used(warehouse, query, dialect="hive"):
    """Once the answer, with its names and types, has been checked against the tables'."""
    answer = warehouse.run(query, dialect)
    plain = warehouse.run(f"{NO_REWRITING}; {query}", dialect)
    assert answer.columns == plain.columns, query
    assert sorted(answer.rows, key=repr) == sorted(plain.rows, key=repr), query
    first_line = warehouse.rows(f"EXPLAIN {query}", dialect)[0][0]
    return first_line.partition("materialized view default.")[2]


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT b, a, count(DISTINCT n) {ROWS} GROUP BY 2, year(day), b",
        f"SELECT year(day), avg(n), avg(price), count(1) {ROWS} GROUP BY year(day)",
        f"SELECT a, sum(n) AS total {ROWS} GROUP BY a HAVING min(n) < 1 ORDER BY total, a LIMIT 2",
        "SELECT count(*), sum(price), max(n), count(DISTINCT b) FROM t WHERE a = -1",
        f"SELECT a, b, count(*) {ROWS} GROUP BY a, b WITH ROLLUP",
        "SELECT name, sum(n) FROM t JOIN names ON a = id WHERE a < 2 GROUP BY name",
        f"SELECT a, sum(sum(n)) OVER () {ROWS} GROUP BY a",
    ],
)
def test_a_query_is_answered_from_the_same_or_a_finer_grouping(warehouse, query):
    assert view_used(warehouse, query) == "summary"


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT a {ROWS}",
        f"SELECT a, count(DISTINCT n) {ROWS} GROUP BY a",
        f"SELECT sum(a) {ROWS}",
        f"SELECT count(*) {ROWS} AND n > 2",
        f"SELECT DISTINCT a, count(*) OVER () {ROWS}",
        f"SELECT count(*) FILTER (WHERE n > 1) {ROWS}",
        "SELECT a, count(*) FROM t GROUP BY a",
        "SELECT count(*) FROM nothing GROUP BY 'all'",
        "SELECT count(*) FROM nothing WHERE 1 = 0",
    ],
)
def test_a_query_that_needs_the_single_rows_is_not(warehouse, query):
    assert not view_used(warehouse, query)


def test_the_coarsest_fresh_view_is_chosen(warehouse):
    query = "SELECT count(*) FROM nothing"
    warehouse.run("""CREATE MATERIALIZED VIEW by_n (n, c)
        AS SELECT n, count(*) FROM nothing GROUP BY n;
        ALTER MATERIALIZED VIEW tally DISABLE REWRITE;
        ALTER MATERIALIZED VIEW tally ENABLE REWRITE""")
    assert view_used(warehouse, query) == "tally"
    warehouse.run("INSERT INTO nothing VALUES (1)")
    assert not view_used(warehouse, query)
    warehouse.rebuild("by_n")
    assert view_used(warehouse, query) == "by_n"
    warehouse.run("""DROP MATERIALIZED VIEW by_n; TRUNCATE TABLE nothing;
        ALTER MATERIALIZED VIEW tally REBUILD""")


@pytest.mark.services
@pytest.mark.parametrize("dialect", HIVE_LIKE)
def test_random_queries_agree(warehouse, dialect):
    chance = random.Random(dialect)
    keys = ["a", "b", "year(day)", "coalesce(a, 9)", "id"]
    totals = ["count(*)", "count(n)", "sum(n)", "sum(price)", "count(price)", "min(n)", "max(day)"]
    totals += ["avg(n)", "avg(price)", "count(DISTINCT n)", "max(n) - min(n)", "max(a)", "sum(a)"]
    totals += ["count(DISTINCT b)", "count(*) FILTER (WHERE n > 2)", "sum(DISTINCT n)"]
    conditions = ["", "", "WHERE a > 0", "WHERE b = 1", "WHERE a > 9", "WHERE n < 4"]
    source = "FROM t JOIN names ON a = id"

    def some(choices, fewest, most):
        return chance.sample(choices, chance.randint(fewest, min(most, len(choices))))

    def select(keys, totals, condition, grouping="{}"):
        clause = f"GROUP BY {grouping.format(', '.join(keys))}" if keys else ""
        named = (f"{item} AS c{n}" for n, item in enumerate([*keys, *totals]))
        return f"SELECT {', '.join(named)} {source} {condition} {clause}"

    answered = 0
    for _ in range(6):
        kept, stored, within = some(keys, 0, 4), some(totals, 10, 16), chance.choice(conditions)
        warehouse.run(f"CREATE MATERIALIZED VIEW v AS {select(kept, stored, within)}", dialect)
        for _ in range(10):
            grouped = chance.choice([kept, some(kept, 0, 3), some(keys, 0, 2)])
            condition = chance.choice([within, within, chance.choice(conditions)])
            grouping = chance.choice(["{}", "{}", "ROLLUP ({})"])
            query = select(grouped, some(totals, 1, 2), condition, grouping)
            answered += view_used(warehouse, query, dialect) == "v"
        warehouse.run("DROP MATERIALIZED VIEW v")
    assert answered >= 8
