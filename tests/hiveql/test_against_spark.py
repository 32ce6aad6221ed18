"""Each statement of `cases/agree.sql` must give Spark's rows and types."""

from contextlib import closing
from pathlib import Path

import pytest

from querybeat.doors.sql.connection import Connection
from querybeat.sql import splitter
from tests.support.rig import START, HandClock, Rig, at, write_configuration

CASES = Path(__file__).with_name("cases")
# Spark then casts and divides as Hive does, and gives NULL where it would raise an error.
LIKE_HIVE = """SET spark.sql.ansi.enabled = false; SET spark.sql.session.timeZone = UTC;
    SET spark.sql.sources.partitionOverwriteMode = dynamic;
    SET hive.exec.dynamic.partition.mode = nonstrict"""

# The statement, Hive's value (ours), and Spark's.
DIFFERENCES = [
    ("SELECT CAST('false' AS BOOLEAN), CAST('maybe' AS BOOLEAN)", (False, True), (False, None)),
    ("SELECT greatest(1, NULL), least(1, NULL)", (None, None), (1, 1)),
    (
        "SELECT CAST(CAST(1 AS TIMESTAMP) AS STRING)",
        ("1970-01-01 00:00:00.001",),
        ("1970-01-01 00:00:01",),
    ),
    ("SELECT array_contains(tags, 'a') FROM posts WHERE id = 3", (False,), (None,)),
    ("SELECT map_keys(votes) FROM posts WHERE id = 3", ("[]",), (None,)),
    ("SELECT concat_ws('-', array('x', NULL))", ("x-null",), ("x",)),
    ("SELECT map('b', 1, 'a', 2)", ('{"b":1,"a":2}',), ('{"a":2,"b":1}',)),
]


def statements(name):
    return [statement.text for statement in splitter.split((CASES / name).read_text())]


@pytest.fixture(scope="module")
def engines(tmp_path_factory, spark_thrift):
    """A connection to the embedded engine and one to Spark, with the same tables."""
    home = tmp_path_factory.mktemp("differential")
    write_configuration(home, f'[clusters.spark]\nurl = "{spark_thrift.url}"')
    with (
        closing(Rig(home, HandClock(at(START)))) as rig,
        closing(Connection(rig.caller(), None)) as ours,
        closing(Connection(rig.caller(), "spark")) as spark,
    ):
        spark.execute(LIKE_HIVE)
        for connection in (ours, spark):
            connection.execute("CREATE DATABASE differential; USE differential")
            connection.execute((CASES / "tables.sql").read_text())
        yield ours, spark


@pytest.mark.services
@pytest.mark.parametrize("statement", statements("agree.sql"), ids=lambda text: text[:60])
def test_agrees(engines, statement):
    ours, sparks = (connection.execute(statement) for connection in engines)
    if splitter.leading_words(statement, 1)[0] in ("SELECT", "WITH", "SHOW"):
        assert sparks.rows
        assert [pytest.approx(row) for row in sparks.rows] == list(ours.rows)
        assert types(ours) == types(sparks)


def types(result):
    """Spark's server calls a nested type a string."""
    return ["string" if "<" in column.type else column.type.lower() for column in result.columns]


@pytest.mark.services
@pytest.mark.parametrize(("statement", "hive", "spark"), DIFFERENCES)
def test_where_spark_is_not_hive_we_are(engines, statement, hive, spark):
    assert [connection.execute(statement).rows[0] for connection in engines] == [hive, spark]


@pytest.mark.services
def test_last_day_is_a_string_as_in_hive_and_a_date_in_spark(engines):
    ours, sparks = (each.execute("SELECT last_day('2024-02-03')") for each in engines)
    assert ours.rows == sparks.rows == (("2024-02-29",),)
    assert (types(ours), types(sparks)) == (["string"], ["date"])
