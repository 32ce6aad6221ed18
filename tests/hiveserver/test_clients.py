"""PyHive and impyla, over both transports."""

from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from math import inf

import pytest

from querybeat.model.audit import AuditFilter
from querybeat.service import audit
from tests.support.hive import counting, rows

WAYS = [("pyhive", False), ("pyhive", True), ("impyla", False), ("impyla", True)]
every_way = pytest.mark.parametrize(("client", "http"), WAYS)

EVERY_TYPE = {
    "boolean": "true",
    "tinyint": "-128",
    "smallint": "32767",
    "int": "-7",
    "bigint": "9223372036854775807",
    "float": "1.5",
    "double": "'-Infinity'",
    "decimal(10,2)": "12.5",
    "string": "'naïve 🐝'",
    "date": "'2027-01-04'",
    "timestamp": "'2027-01-04 05:06:07.25'",
    "binary": "'bytes'",
}


def selecting(value_for):
    casts = (f"CAST({value_for(kind)} AS {kind}) AS c{n}" for n, kind in enumerate(EVERY_TYPE))
    return "SELECT " + ", ".join(casts)


@every_way
def test_a_scheduled_query_from_creation_to_drop(hive, client, http):
    name = f"{client}_{http}".lower()
    with closing(getattr(hive, client)(http)) as connection, closing(connection.cursor()) as cursor:
        cursor.execute(f"CREATE TABLE {name} (n INT)")
        cursor.execute(f"CREATE SCHEDULED QUERY {name} EVERY 2 HOURS AS SELECT 1")
        cursor.execute(f"ALTER SCHEDULED QUERY {name} CRON '0 30 4 1 1 ? 2099'")
        cursor.execute(f"ALTER SCHEDULED QUERY {name} AS INSERT INTO {name} VALUES (42)")
        assert rows(cursor, f"ALTER SCHEDULED QUERY {name} EXECUTE")[0][::2] == (name, "queued")
        hive.rig.settle()

        mine = f"WHERE schedule_name = '{name}'"
        listed = f"SELECT schedule, enabled FROM information_schema.scheduled_queries {mine}"
        history = f"SELECT state FROM information_schema.scheduled_executions {mine}"
        assert rows(cursor, listed) == [("0 30 4 1 1 ? 2099", True)]
        assert rows(cursor, history) == [("FINISHED",)]
        assert rows(cursor, f"SELECT n FROM {name}") == [(42,)]

        cursor.execute(f"DROP SCHEDULED QUERY {name}")
        assert rows(cursor, listed) == []

    entries = audit.search(hive.rig.caller(), AuditFilter(target=name))
    assert {entry.door for entry in entries} == {"hiveserver2"}


@every_way
def test_a_wrong_token_is_refused(hive, client, http):
    reason = "401" if client == "impyla" and http else "The token is not known here"
    with pytest.raises(Exception, match=reason):
        getattr(hive, client)(http, password="qb_wrong").cursor()


@every_way
def test_a_long_statement_and_many_pages(hive, client, http):
    with closing(getattr(hive, client)(http).cursor()) as cursor:
        cursor.arraysize = 300
        sql = f"SELECT nullif(n, 307) AS m FROM ({counting(3)}) t ORDER BY n /* {'x' * 5000} */"
        assert rows(cursor, sql) == [(None if n == 307 else n,) for n in range(1000)]


@pytest.mark.parametrize(
    ("client", "day"), [("pyhive", "2027-01-04"), ("impyla", date(2027, 1, 4))]
)
def test_every_type_and_its_null(hive, client, day):
    with closing(getattr(hive, client)().cursor()) as cursor:
        assert rows(cursor, selecting(EVERY_TYPE.get)) == [
            (
                *(True, -128, 32767, -7, 2**63 - 1, 1.5, -inf, Decimal("12.50"), "naïve 🐝"),
                *(day, datetime(2027, 1, 4, 5, 6, 7, 250000), b"bytes"),
            )
        ]
        assert rows(cursor, selecting(lambda _: "NULL")) == [(None,) * len(EVERY_TYPE)]
        described = [column[1].removesuffix("_TYPE").lower() for column in cursor.description]
        assert described == [kind.partition("(")[0] for kind in EVERY_TYPE]


def test_nested_values_are_text_and_decimals_keep_their_size(hive):
    sql = "SELECT array(1, 2) AS a, map('k', 1) AS m, CAST(1 AS DECIMAL(5,2)) AS d"
    assert rows(hive.pyhive().cursor(), sql) == [("[1,2]", '{"k":1}', Decimal("1.00"))]
    with closing(hive.impyla().cursor()) as cursor:
        cursor.execute(sql)
        assert [column[1] for column in cursor.description] == ["ARRAY", "MAP", "DECIMAL"]
        assert cursor.description[2][4:6] == (5, 2)


def test_a_statement_without_a_table_has_no_description(hive):
    cursor = hive.pyhive().cursor()
    for is_async in (False, True):
        cursor.execute("DROP SCHEDULED QUERY IF EXISTS absent", async_=is_async)
        assert cursor.description is None
    with closing(hive.impyla().cursor()) as cursor:
        cursor.execute("CREATE TABLE many (n INT)")
        cursor.executemany("INSERT INTO many VALUES (%s)", [(1,), (2,)])
        assert cursor.description is None
        assert rows(cursor, "SELECT sum(n) FROM many") == [(3,)]
        assert cursor.ping()


def test_notices_are_in_the_log(hive):
    script = "DROP SCHEDULED QUERY IF EXISTS absent; SELECT 1"
    notice = "NOTICE: There is no 'absent', so nothing was dropped."
    cursor = hive.pyhive().cursor()
    cursor.execute(script)
    assert notice in cursor.fetch_logs()
    with closing(hive.impyla().cursor()) as cursor:
        cursor.execute(script)
        assert notice in cursor.get_log()
