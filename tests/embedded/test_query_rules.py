"""What a query may do beyond Hive, and how it is told of a mistake. The judge compares the rest."""

from contextlib import closing

import pytest

from querybeat.doors.sql.connection import Connection
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect

PAIRS = "(VALUES (1, 10), (1, 20), (2, 30)) AS p(k, v)"


def run(rig, *statements, dialect="hive"):
    with closing(Connection(rig.caller(), dialect=Dialect(dialect))) as connection:
        return [connection.execute(sql) for sql in statements][-1]


def rows(result):
    return sorted(map(tuple, result.rows))


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (f"SELECT v FROM {PAIRS} GROUP BY k", "The column p.v is neither a key of GROUP BY nor"),
        (f"SELECT k FROM {PAIRS} WHERE sum(v) > 1", r"sum\(v\) cannot stand in WHERE. Use HAVING"),
        (f"SELECT rank() OVER (ORDER BY k) r FROM {PAIRS} GROUP BY k HAVING r = 1", "in HAVING"),
        (f"SELECT INPUT__FILE__NAME FROM {PAIRS}", "the virtual column INPUT__FILE__NAME"),
        ("SELECT create_union(0, 'a')", "UNIONTYPE"),
        ("FROM UNIQUEJOIN PRESERVE t a (a.k), u b (b.k) SELECT a.k", "support UNIQUEJOIN"),
        ("SELECT * FROM noop(ON t PARTITION BY k)", r"partitioned table function noop\(\)"),
        ("SELECT * FROM (FROM t MAP k USING 'cat' AS k) m", "MAP and REDUCE"),
    ],
)
def test_a_refusal_is_in_the_users_own_names(shared_rig, query, words):
    with pytest.raises(StatementFailed, match=words):
        run(shared_rig, query)


@pytest.mark.parametrize("key", ["1", "doubled", "k * 2"])
def test_a_key_may_be_a_position_or_an_alias(shared_rig, key):
    query = f"SELECT k * 2 AS doubled, count(*) FROM {PAIRS} GROUP BY {key}"
    assert rows(run(shared_rig, query)) == [(2, 2), (4, 1)]


def test_an_aggregate_of_the_outer_query_may_stand_in_a_subquerys_where(shared_rig):
    test = "EXISTS (SELECT 1 FROM (SELECT 25 AS least) t WHERE max(v) > t.least)"
    assert rows(run(shared_rig, f"SELECT k FROM {PAIRS} GROUP BY k HAVING {test}")) == [(2,)]


def test_spark_gives_a_repeated_grouping_set_twice(shared_rig):
    query = f"SELECT k FROM {PAIRS} WHERE k = 2 GROUP BY k GROUPING SETS ((k), (k))"
    assert rows(run(shared_rig, query, dialect="spark")) == [(2,), (2,)]


def test_a_table_stores_a_column_under_its_name_and_not_its_heading(shared_rig):
    query = f"SELECT CAST(k AS STRING), count(*) OVER () FROM {PAIRS} GROUP BY k"
    assert [column.name for column in run(shared_rig, query).columns] == ["_c0", "count_window_0"]
    stored = run(shared_rig, f"CREATE TEMPORARY TABLE kept AS {query}", "SELECT * FROM kept")
    assert [column.name for column in stored.columns] == ["k", "_c1"]


def test_a_sample_of_rows_is_refused_where_hive_would_prune_first(shared_rig):
    table = "CREATE TABLE sampled_days (n INT) PARTITIONED BY (dt STRING)"
    with pytest.raises(StatementFailed, match="condition on a partition column"):
        run(shared_rig, table, "SELECT n FROM sampled_days TABLESAMPLE (1 ROWS) WHERE dt = 'b'")
