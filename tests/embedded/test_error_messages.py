from contextlib import closing

import pytest

from querybeat.doors.sql.connection import Connection
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect


def run(rig, sql, dialect):
    with closing(Connection(rig.caller(), dialect=Dialect(dialect))) as connection:
        return connection.execute(sql)


def message_of(rig, sql, dialect="hive"):
    with pytest.raises(StatementFailed) as raised:
        run(rig, sql, dialect)
    return str(raised.value)


def test_a_message_of_the_translation_has_no_prefix(shared_rig):
    assert message_of(shared_rig, "SELECT ARRAY[1][5]", "presto") == (
        "Array subscript out of bounds: 5"
    )


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a + 1 FROM (SELECT 2147483647 AS a) t",
        "SELECT a * a FROM (SELECT 100Y AS a) t",
        "SELECT sum(a) FROM (SELECT explode(array(9223372036854775807, 1)) AS a) t",
    ],
)
def test_integer_overflow_is_named(shared_rig, query):
    message = message_of(shared_rig, query)
    assert message.startswith("Integer overflow in ")
    assert "Hive would wrap round" in message
    assert "wider type" in message


def test_duckdbs_own_words_reach_only_those_who_wrote_its_sql(shared_rig, caplog):
    view = "CREATE OR REPLACE VIEW broken AS SELECT a::INT AS a FROM (VALUES ('x')) t(a)"
    run(shared_rig, view, "duckdb")
    assert message_of(shared_rig, "SELECT a FROM broken") == (
        "The embedded engine could not run this statement: a value cannot be converted to the "
        "type that is needed. The node's log has DuckDB's own words."
    )
    assert "Could not convert string 'x'" in caplog.text
    assert message_of(shared_rig, "FROM broken", "duckdb").startswith("Conversion Error: Could not")
    assert message_of(shared_rig, "SELECT error('Mine')", "duckdb") == "Invalid Input Error: Mine"


def test_a_message_can_be_raised_in_the_key_of_a_window(shared_rig):
    key = "CASE WHEN i = 1 THEN steady_error('It''s one.') END"
    query = f"SELECT rank() OVER (ORDER BY {key}) AS place FROM range(2) t(i)"
    run(shared_rig, f"CREATE OR REPLACE VIEW ranked AS {query}", "duckdb")
    assert message_of(shared_rig, "SELECT * FROM ranked") == "It's one."


def test_a_date_beyond_the_calendar_is_named(shared_rig):
    query = "SELECT date_add('2027-01-04', n) FROM (SELECT explode(array(2147483647)) AS n) t"
    assert "is out of range. They reach about" in message_of(shared_rig, query)
