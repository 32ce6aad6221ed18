"""Errors that clients tell by their text."""

import pytest
import sqlalchemy
from pyhive.exc import OperationalError

from querybeat.doors.hiveserver.wording import as_hive_says
from querybeat.engines.protocol import MissingTable
from tests.support.hive import status_of


@pytest.fixture
def engine(hive):
    engine = sqlalchemy.create_engine("hive://", creator=hive.pyhive)
    yield engine
    engine.dispose()


def test_has_table_and_create_all(engine, hive):
    hive.rig.sql("CREATE DATABASE alchemy")
    wanted = [("made_here", None), ("MadeHere", None), ("made_here", "alchemy")]
    assert not any(sqlalchemy.inspect(engine).has_table(*each) for each in wanted)
    with pytest.raises(sqlalchemy.exc.NoSuchTableError):
        sqlalchemy.Table("made_here", sqlalchemy.MetaData(), autoload_with=engine)

    tables = sqlalchemy.MetaData()
    for name, schema in wanted:
        sqlalchemy.Table(name, tables, sqlalchemy.Column("n", sqlalchemy.Integer), schema=schema)
    tables.create_all(engine)
    tables.create_all(engine)
    assert all(sqlalchemy.inspect(engine).has_table(*each) for each in wanted)
    tables.drop_all(engine)
    assert hive.rig.rows("SHOW TABLES IN alchemy") == []


def test_has_table_among_the_system_tables(engine):
    assert sqlalchemy.inspect(engine).has_table("scheduled_queries", "sys")
    assert not sqlalchemy.inspect(engine).has_table("absent", "sys")


@pytest.mark.parametrize(
    ("sql", "code", "words"),
    [
        ("DESCRIBE FORMATTED `default`.`Absent`", 10001, "Table not found default.Absent."),
        ("SELECT * FROM absent", 10001, "Table not found"),
        ("USE absent", 10072, "Database does not exist: absent."),
        ("SHOW TABLES IN absent", 10072, "Database does not exist: absent."),
    ],
)
def test_what_is_missing_has_hives_code_and_words(hive, sql, code, words):
    with pytest.raises(OperationalError) as refusal:
        hive.pyhive().cursor().execute(sql)
    status = status_of(refusal)
    assert (status.sqlState, status.errorCode) == ("42S02", code)
    assert status.errorMessage.startswith(f"SemanticException [Error {code}]: {words}")


@pytest.mark.parametrize(
    ("engine_text", "words"),
    [
        ("FAILED: SemanticException [Error 10001]: Table not found default.t", "not found t."),
        ("[TABLE_OR_VIEW_NOT_FOUND] The table or view `t` cannot be found.", "not found t."),
        ("line 1:1: Table 'hive.default.t' does not exist", "not found t."),
        ("[SCHEMA_NOT_FOUND] The schema `d` cannot be found.", "does not exist: d."),
        ("line 1:1: Schema 'd' does not exist", "does not exist: d."),
    ],
)
def test_other_engines_errors_get_the_same_words(engine_text, words):
    assert words in str(as_hive_says(MissingTable(engine_text), "DESCRIBE t"))
