"""What the recorded answers of Hive cannot show: notices, files, clients and the other dialects."""

import re
from contextlib import closing

import pyarrow
import pyarrow.orc
import pyarrow.parquet
import pytest

from querybeat.doors.sql.connection import Connection
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from tests.support.hive import HiveDoor, rows

CUT = "2020-01-02 03:04:05.123456"


def run(rig, sql, dialect="hive"):
    with closing(Connection(rig.caller(), dialect=Dialect(dialect))) as connection:
        return connection.execute(sql)


def test_a_char_from_a_file_groups_without_its_spaces_and_shows_them(table_on):
    rig = table_on("(c CHAR(5))", "ab\nab \n")
    result = run(rig, "SELECT c, count(*) FROM t GROUP BY c")
    assert result.rows == (("ab   ", 2),)
    assert result.columns[0].type == "char(5)"


@pytest.mark.parametrize(
    ("constant", "is_cut"),
    [
        (f"TIMESTAMP '{CUT}789'", True),
        ("CAST('2020-01-02T03:04:05.1234567' AS TIMESTAMP)", True),
        ("CAST(1577934245.123456789 AS TIMESTAMP)", True),
        (f"TIMESTAMP '{CUT}000'", False),
        (f"'{CUT}'", False),
    ],
)
def test_a_constant_that_loses_nanoseconds_leaves_a_notice(shared_rig, constant, is_cut):
    result = run(shared_rig, f"SELECT {constant}")
    assert result.rows == ((CUT,),)
    assert any("microseconds" in notice for notice in result.notices) == is_cut


def test_so_does_one_that_is_inserted(shared_rig):
    run(shared_rig, "CREATE OR REPLACE TABLE moments (m TIMESTAMP)")
    result = run(shared_rig, f"INSERT INTO moments VALUES ('{CUT}'), ('{CUT}789')")
    assert any("microseconds" in notice for notice in result.notices)


@pytest.mark.parametrize("stored_as", ["TEXTFILE", "PARQUET", "ORC"])
def test_nanoseconds_in_a_file_are_counted(table_on, stored_as):
    content = f"{CUT}\n{CUT}789\n"
    if stored_as != "TEXTFILE":
        moments = pyarrow.array(content.splitlines()).cast(pyarrow.timestamp("ns"))
        sink = pyarrow.BufferOutputStream()
        writer = pyarrow.orc if stored_as == "ORC" else pyarrow.parquet
        writer.write_table(pyarrow.table({"m": moments}), sink)
        content = sink.getvalue().to_pybytes()
    result = run(table_on(f"(m TIMESTAMP) STORED AS {stored_as}", content), "SELECT m FROM t")
    assert result.rows == ((CUT,), (CUT,))
    assert "1 value(s) of m were cut to microseconds" in result.notices[0]


def test_a_view_has_the_types_that_its_query_gives_now(shared_rig):
    run(shared_rig, "CREATE TABLE widened (n INT); INSERT INTO widened VALUES (7)")
    run(shared_rig, "CREATE VIEW over_widened AS SELECT n FROM widened")
    run(shared_rig, "ALTER TABLE widened CHANGE n n STRING")
    result = run(shared_rig, "SELECT n FROM over_widened")
    assert (result.columns[0].type, result.rows) == ("string", (("7",),))


def test_a_map_drops_the_entries_whose_keys_a_cast_spoils(shared_rig):
    cast = "SELECT CAST(map('1', 'a', 'x', 'b', '01', 'c') AS MAP<INT, STRING>)"
    assert run(shared_rig, cast).rows == (('{1:"a"}',),)


@pytest.mark.parametrize(
    ("value", "to"),
    [
        *(("'x'", to) for to in ("INTEGER", "DOUBLE", "DECIMAL(4,1)", "BOOLEAN", "DATE")),
        *(("'x'", "TIMESTAMP"), ("'1.5'", "BIGINT"), ("300", "TINYINT"), ("1e9", "DECIMAL(2,1)")),
    ],
)
def test_presto_names_what_it_cannot_cast(shared_rig, value, to):
    with pytest.raises(StatementFailed) as raised:
        run(shared_rig, f"SELECT CAST({value} AS {to})", "presto")
    assert re.fullmatch(r"Cannot cast '.+' to \S+\. TRY_CAST would give NULL\.", str(raised.value))
    attempts = f"SELECT TRY_CAST({value} AS {to}), try(CAST({value} AS {to}))"
    assert run(shared_rig, attempts, "presto").rows == ((None, None),)


def test_presto_tries_leave_good_values_alone(shared_rig):
    attempts = "SELECT try(CAST('2020-1-2' AS DATE)), TRY_CAST('1.5' AS DOUBLE), try('error(')"
    assert run(shared_rig, attempts, "presto").rows == (("2020-01-02", 1.5, "error("),)


def test_in_presto_one_bad_element_spoils_a_try_cast(shared_rig):
    casts = (f"TRY_CAST(ARRAY['1', {last}] AS ARRAY(INTEGER))" for last in ("'x'", "NULL"))
    assert run(shared_rig, f"SELECT {', '.join(casts)}", "presto").rows == ((None, "[1,null]"),)


def test_spark_keeps_its_own_literals_and_text(shared_rig):
    result = run(shared_rig, "SELECT 1.50, array(1.50), CAST('a' AS CHAR(3))", "spark")
    assert result.rows == (("1.50", "[1.50]", "a"),)


@pytest.mark.parametrize("client", ["pyhive", "impyla"])
def test_clients_read_the_types_that_only_results_have(shared_rig, client):
    query = "SELECT NULL, CAST('2020-01-02' AS TIMESTAMP WITH LOCAL TIME ZONE), unhex('ff41')"
    with (
        closing(HiveDoor(shared_rig)) as door,
        closing(getattr(door, client)()) as connection,
        closing(connection.cursor()) as cursor,
    ):
        (row,) = rows(cursor, query)
    assert tuple(row) == (None, "2020-01-02 00:00:00.0 UTC", b"\xffA")
