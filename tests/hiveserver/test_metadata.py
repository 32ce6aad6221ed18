"""The catalog calls."""

from contextlib import closing

import pytest
from TCLIService import ttypes

from querybeat.doors.hiveserver.metadata.questions import matches
from tests.support.hive import HiveDoor, start
from tests.support.postgres import query


@pytest.fixture(scope="module", autouse=True)
def shop(hive_rig):
    hive_rig.sql(
        """
        CREATE DATABASE shop;
        CREATE TABLE shop.order_lines (id BIGINT COMMENT 'The key', price DECIMAL(8,2),
            tags ARRAY<STRING>) PARTITIONED BY (day STRING);
        CREATE TABLE shop.orderxlines (id INT);
        CREATE VIEW shop.`select` AS SELECT id FROM shop.order_lines;
        """
    )


def ask(connection, name, *wanted, **request):
    """The `wanted` columns of a catalog call's answer, read by PyHive's own cursor."""
    request = getattr(ttypes, f"T{name}Req")(connection.sessionHandle, **request)
    response = getattr(connection.client, name)(request)
    assert response.status.errorMessage is None
    with connection.cursor() as cursor:
        cursor._operationHandle, cursor._state = response.operationHandle, cursor._STATE_RUNNING
        names = [column[0] for column in cursor.description]
        return [tuple(row[names.index(each)] for each in wanted) for row in cursor.fetchall()]


def test_schemas_include_the_system_databases(hive):
    found = ask(hive.pyhive(), "GetSchemas", "TABLE_SCHEM")
    assert found == [("default",), ("information_schema",), ("shop",), ("sys",)]


def test_tables_by_pattern_and_type(hive):
    connection = hive.pyhive()

    def tables(**request):
        return ask(connection, "GetTables", "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE", **request)

    assert tables(schemaName="SHOP") == [
        ("shop", "order_lines", "TABLE"),
        ("shop", "orderxlines", "TABLE"),
        ("shop", "select", "VIEW"),
    ]
    assert tables(tableName=r"order\_lines") == [("shop", "order_lines", "TABLE")]
    assert tables(schemaName="s%", tableTypes=["VIRTUAL_VIEW"]) == [
        ("shop", "select", "VIEW"),
        ("sys", "scheduled_executions", "VIEW"),
        ("sys", "scheduled_queries", "VIEW"),
    ]
    assert tables(schemaName="nowhere") == []


def test_columns_list_a_partition_column_once(hive):
    wanted = [
        "COLUMN_NAME",
        "DATA_TYPE",
        "TYPE_NAME",
        "DECIMAL_DIGITS",
        "ORDINAL_POSITION",
        "REMARKS",
    ]
    assert ask(hive.pyhive(), "GetColumns", *wanted, tableName=r"order\_lines") == [
        ("id", -5, "BIGINT", 0, 1, "The key"),
        ("price", 3, "DECIMAL", 2, 2, None),
        ("tags", 2003, "array<string>", None, 3, None),
        ("day", 12, "STRING", None, 4, None),
    ]


def test_impylas_own_catalog_methods(hive):
    with closing(hive.impyla().cursor()) as cursor:
        assert cursor.database_exists("shop")
        assert cursor.table_exists("orderxlines")
        assert not cursor.table_exists("orderxlines", "default")
        assert cursor.get_table_schema("select", "shop") == [("id", "BIGINT")]
        assert ("enabled", "BOOLEAN") in cursor.get_table_schema("scheduled_queries", "sys")
        cursor.get_functions()
        assert "upper" in [row[2] for row in cursor.fetchall()]


def test_a_user_sees_no_column_of_a_table_that_they_may_not_read(hive):
    connection = hive.new_user("browser").pyhive()
    assert ask(connection, "GetColumns", "COLUMN_NAME", schemaName="shop") == []
    hive.rig.sql("GRANT SELECT ON TABLE shop.orderxlines TO USER browser")
    assert ask(connection, "GetColumns", "COLUMN_NAME", schemaName="shop") == [("id",)]


def test_the_catalog_answers_while_a_statement_runs(hive):
    connection = hive.pyhive()
    start(connection.cursor())
    assert ask(connection, "GetSchemas", "TABLE_SCHEM", schemaName="sh__") == [("shop",)]


def test_the_calls_that_need_no_cluster(hive):
    connection = hive.pyhive()
    assert ask(connection, "GetTableTypes", "TABLE_TYPE") == [("TABLE",), ("VIEW",)]
    assert ("DECIMAL", 3, 38) in ask(
        connection, "GetTypeInfo", "TYPE_NAME", "DATA_TYPE", "PRECISION"
    )
    for name in ("GetCatalogs", "GetPrimaryKeys", "GetCrossReference"):
        assert ask(connection, name) == []

    def info(kind):
        return connection.client.GetInfo(ttypes.TGetInfoReq(connection.sessionHandle, kind))

    assert info(ttypes.TGetInfoType.CLI_USER_NAME).infoValue.stringValue == "admin"
    assert info(ttypes.TGetInfoType.CLI_OJ_CAPABILITIES).status.sqlState == "0A000"


@pytest.mark.services
def test_a_postgresql_cluster_is_listed_by_its_information_schema(make_rig, postgres_url):
    query(postgres_url, """CREATE TABLE "it's" (id integer, paid numeric, at timestamptz)""")
    query(postgres_url, """CREATE VIEW recent AS SELECT id FROM "it's" """)
    with closing(HiveDoor(make_rig(f'[clusters.reports]\nurl = "{postgres_url}"'))) as hive:
        connection = hive.pyhive(configuration={"querybeat.cluster": "reports"})
        tables = ask(connection, "GetTables", "TABLE_NAME", "TABLE_TYPE", schemaName="public")
        assert tables == [("it's", "TABLE"), ("recent", "VIEW")]
        columns = ask(connection, "GetColumns", "COLUMN_NAME", "DATA_TYPE", tableName="it's")
        assert columns == [("id", 4), ("paid", 3), ("at", 93)]


@pytest.mark.parametrize(
    ("pattern", "matched", "missed"),
    [
        ("a_c", "ABC", "ac"),
        (r"a\_c", "a_c", "abc"),
        (r"100\%", "100%", "1000"),
        ("a.*", "ab", "ba"),
        ("a.c", "a.c", "abc"),
        ("[ab]?", "[ab]?", "ax"),
        ("%a" * 40 + "b", "a" * 40 + "b", "a" * 200),
    ],
)
def test_patterns(pattern, matched, missed):
    assert matches(matched, pattern)
    assert not matches(missed, pattern)
