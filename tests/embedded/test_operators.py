"""What the comparison with Apache Hive cannot show: other dialects, messages and pruning."""

from contextlib import closing
from decimal import Decimal

import pytest

from querybeat.doors.sql.connection import Connection
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect


def rows_of(rig, sql, dialect="hive"):
    with closing(Connection(rig.caller(), dialect=Dialect(dialect))) as connection:
        return [tuple(row) for row in connection.execute(sql).rows]


@pytest.mark.parametrize(
    ("expression", "hive", "spark"),
    [
        ("2 * 3 ^ 1", 4, 7),
        ("6 & 3 ^ 1", 2, 3),
        ("'abc' NOT LIKE ANY ('a%', 'z%')", False, True),
        ("'abc' LIKE ANY ('a%', NULL)", None, True),
        ("nullif(1, 1.2)", None, 1),
    ],
)
def test_spark_keeps_its_own_rules(shared_rig, expression, hive, spark):
    assert rows_of(shared_rig, f"SELECT {expression}") == [(hive,)]
    assert rows_of(shared_rig, f"SELECT {expression}", "spark") == [(spark,)]


def test_a_product_of_over_38_digits_is_null_in_hive_and_rounded_in_spark(shared_rig):
    factor = "CAST('1234.000000000500000001' AS DECIMAL(38,18))"
    query = f"SELECT {factor} * {factor}"
    assert rows_of(shared_rig, query) == [(None,)]
    [(product,)] = rows_of(shared_rig, query, "spark")
    assert Decimal(product) == Decimal("1522756.000001")


def test_raise_error_fails_only_in_a_branch_that_is_taken(shared_rig):
    query = "SELECT if(n < {}, n, raise_error('No ' || n)) FROM (SELECT explode(array(1, 2)) n) t"
    assert rows_of(shared_rig, query.format(3)) == [(1,), (2,)]
    with pytest.raises(StatementFailed, match=r"^No 2$"):
        rows_of(shared_rig, query.format(2))


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("n NOT IN (1, 'x')", [2, 3]),
        ("n NOT IN (300)", [1, 2, 3]),
        ("c = 'ab  '", [1]),
        ("c IN ('ab', 7)", [1, 2]),
        ("c NOT LIKE ANY ('a%', 'z%')", [2]),
        ("c LIKE ANY ('a%', NULL)", []),
    ],
)
def test_pruning_keeps_the_partitions_that_a_predicate_means(shared_rig, condition, kept):
    for number, name in enumerate(("ab", "7", "z"), 1):
        folder = shared_rig.home.data / "pruned" / f"n={number}" / f"c={name}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "rows").write_text(f"{number}\n")
    shared_rig.sql(
        "CREATE EXTERNAL TABLE IF NOT EXISTS pruned (id INT) "
        "PARTITIONED BY (n TINYINT, c CHAR(4)) LOCATION 'pruned'"
    )
    shared_rig.sql("MSCK REPAIR TABLE pruned")
    found = rows_of(shared_rig, f"SELECT id FROM pruned WHERE {condition} ORDER BY id")
    assert found == [(number,) for number in kept]
