"""An answer from a view cannot be told from the tables' own, whatever the types and settings."""

from contextlib import closing

import pytest

from tests.support.views import NO_REWRITING, Embedded

NULLS_LAST = "SET hive.default.nulls.last = true"
LARGE = f"{'9' * 38}BD"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    with closing(Embedded(tmp_path_factory.mktemp("printed"))) as warehouse:
        warehouse.run(f"""CREATE TABLE t (k INT, c CHAR(4), v VARCHAR(6), s STRING, f FLOAT,
                big BIGINT, wide DECIMAL(38, 0), roomy DECIMAL(28, 0));
            INSERT INTO t VALUES (1, 'a', 'a', '4', 1000.1, {2**62}, {LARGE}, 1),
                (1, 'a ', 'a ', 'x', 0.5, 1, {LARGE}, 2), (2, 'b', NULL, '1', 2, {2**62}, 5, 3),
                (NULL, NULL, 'b', NULL, NULL, NULL, NULL, NULL);
            CREATE TABLE names (name VARCHAR(9)); INSERT INTO names VALUES ('a'), ('b')""")
        yield warehouse


def is_answered_from(warehouse, view, query, dialect="hive", setting=""):
    """Once its headings, types, printed values and order have been checked against the tables'."""
    warehouse.run(f"CREATE MATERIALIZED VIEW kept AS {view}", dialect)
    try:
        answer = warehouse.run(f"{setting}; {query}", dialect)
        direct = warehouse.run(f"{NO_REWRITING}; {setting}; {query}", dialect)
        assert (answer.columns, repr(answer.rows)) == (direct.columns, repr(direct.rows))
        return "default.kept" in warehouse.rows(f"{setting}; EXPLAIN {query}", dialect)[0][0]
    finally:
        warehouse.run("DROP MATERIALIZED VIEW kept")


ROWS = "SELECT k, c, v, f, array(c) AS cs FROM t"
GROUPS = "SELECT k, c, v, max(f) AS high, count(*) AS n FROM t GROUP BY k, c, v"
JOIN = "FROM t JOIN names ON v = name"


@pytest.mark.parametrize("setting", ["", NULLS_LAST])
@pytest.mark.parametrize(
    ("view", "query"),
    [
        (ROWS, "SELECT t.k, c, v AS Short, f, array(c), concat(c, '|') FROM t ORDER BY k, v DESC"),
        (GROUPS, "SELECT c, max(v), max(f), count(*) FROM t GROUP BY c ORDER BY c"),
        (GROUPS, "SELECT k, rank() OVER (ORDER BY k) FROM t GROUP BY k ORDER BY 1 DESC LIMIT 2"),
        (f"SELECT v {JOIN}", f"SELECT name {JOIN} ORDER BY name"),
    ],
)
def test_the_answer_looks_the_same(warehouse, view, query, setting):
    assert is_answered_from(warehouse, view, query, setting=setting)


@pytest.mark.parametrize("dialect", ["spark", "presto"])
def test_other_dialects_read_a_char_as_a_string_in_both(warehouse, dialect):
    query = "SELECT c, v, length(c) FROM t WHERE c IN ('a', 'b   ') ORDER BY v"
    assert is_answered_from(warehouse, "SELECT c, v FROM t", query, dialect)


def test_a_char_is_not_compared_as_a_string(warehouse):
    view = "SELECT k, c FROM t WHERE c > 'a'"
    assert not is_answered_from(warehouse, view, "SELECT k FROM t WHERE c >= 'a ' ORDER BY k")


def test_a_timestamp_keeps_its_zone(warehouse):
    local = "CAST(concat('2027-01-0', k) AS TIMESTAMP WITH LOCAL TIME ZONE)"
    query = f"SELECT CAST({local} AS STRING) FROM t ORDER BY 1"
    assert not is_answered_from(warehouse, f"SELECT {local} AS moment FROM t", query)


@pytest.mark.parametrize(
    ("function", "argument", "is_rolled_up"),
    [
        ("avg", "s", False),
        ("avg", "trim(s)", False),
        ("avg", "f * 2", True),
        ("avg", "big", True),
        ("sum", "s", True),
        ("sum", "roomy", True),
        ("sum", "wide", False),
    ],
)
def test_a_total_is_rolled_up_only_if_it_stays_the_same(
    warehouse, function, argument, is_rolled_up
):
    view = f"SELECT k, sum({argument}) AS total, count({argument}) AS n FROM t GROUP BY k"
    assert (
        is_answered_from(warehouse, view, f"SELECT {function}({argument}) FROM t") == is_rolled_up
    )


def test_a_sum_that_overflowed_serves_the_same_grouping(warehouse):
    query = "SELECT k, sum(wide) AS total FROM t GROUP BY k"
    assert is_answered_from(warehouse, query, f"{query} ORDER BY k")


def test_a_default_partition_is_read_from_its_table(warehouse):
    warehouse.run("""CREATE TABLE parts (n INT) PARTITIONED BY (d STRING, h INT);
        CREATE VIEW over_parts AS SELECT n, d FROM parts;
        INSERT INTO parts VALUES (1, 'a', NULL)""")

    def is_answered(table, dialect="hive"):
        view = f"SELECT n, d FROM {table}"
        return is_answered_from(warehouse, view, f"{view} WHERE d IS NOT NULL", dialect)

    assert is_answered("parts")
    warehouse.run("INSERT INTO parts VALUES (2, NULL, 1)")
    assert not is_answered("parts")
    assert not is_answered("over_parts")
    assert is_answered("parts", "spark")
