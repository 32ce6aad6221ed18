"""Answers each catalog call with a result in JDBC's layout."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from TCLIService import ttypes

from querybeat.doors.hiveserver.metadata import layouts
from querybeat.doors.hiveserver.metadata.layouts import filled
from querybeat.doors.hiveserver.types import KINDS, ColumnType, Kind
from querybeat.model.result import Result, Value
from querybeat.service.statements.browsing import Browser, Field, Table
from querybeat.sql.wildcards import fits

Answering = Callable[[Browser, Any], Result]
Entry = dict[str, Value]

# Constants of java.sql.DatabaseMetaData.
_NULLABLE = 1
_SEARCHABLE = 3
_RESULT_UNKNOWN = 0
# Hive's own names for the kinds of table, which some tools ask by.
_TABLE_TYPES = {"MANAGED_TABLE": "TABLE", "EXTERNAL_TABLE": "TABLE", "VIRTUAL_VIEW": "VIEW"}
# JDBC's wildcards and escapes, and the two wildcards that impyla and Hive's own tools send.
_WILDCARDS = {"%": "*", ".*": "*", "*": "*", "_": "?"}
_PIECE = re.compile(r"\\(.)|\.\*|.", re.DOTALL)
_SIZE = re.compile(r"\([\d, ]+\)")


class Question(NamedTuple):
    kind: int
    answer: Answering


def _databases(browser: Browser, request: Any) -> list[str]:
    return [name for name in browser.databases() if matches(name, request.schemaName)]


def _tables(browser: Browser, request: Any) -> Iterator[Table]:
    for database in _databases(browser, request):
        yield from (t for t in browser.tables(database) if matches(t.name, request.tableName))


def _table_type(table: Table) -> str:
    return "VIEW" if table.is_view else "TABLE"


def _table_entry(table: Table) -> Entry:
    return {"TABLE_CAT": "", "TABLE_SCHEM": table.database, "TABLE_NAME": table.name}


def schemas(browser: Browser, request: Any) -> Result:
    names = _databases(browser, request)
    return filled(layouts.SCHEMAS, ({"TABLE_SCHEM": name, "TABLE_CATALOG": ""} for name in names))


def table_types(_browser: Browser, _request: Any) -> Result:
    return filled(layouts.TABLE_TYPES, [{"TABLE_TYPE": "TABLE"}, {"TABLE_TYPE": "VIEW"}])


def tables(browser: Browser, request: Any) -> Result:
    wanted = {_TABLE_TYPES.get(each.upper(), each.upper()) for each in request.tableTypes or ()}
    entries = [
        _table_entry(table) | {"TABLE_TYPE": _table_type(table)}
        for table in sorted(_tables(browser, request), key=_table_type)
        if not wanted or _table_type(table) in wanted
    ]
    return filled(layouts.TABLES, entries)


def columns(browser: Browser, request: Any) -> Result:
    entries = [
        _table_entry(table) | _column_entry(field, position)
        for table in _tables(browser, request)
        for position, field in enumerate(browser.fields(table), start=1)
        if matches(field.name, request.columnName)
    ]
    return filled(layouts.COLUMNS, entries)


def _column_entry(field: Field, position: int) -> Entry:
    described = ColumnType.named(field.type)
    return {
        "COLUMN_NAME": field.name,
        "DATA_TYPE": described.kind.jdbc_code,
        "TYPE_NAME": field.type if "<" in field.type else _SIZE.sub("", field.type).upper(),
        "COLUMN_SIZE": described.size,
        "DECIMAL_DIGITS": described.scale if described.kind.scale is None else described.kind.scale,
        "NUM_PREC_RADIX": 10 if described.kind.is_number else None,
        "NULLABLE": _NULLABLE,
        "REMARKS": field.comment,
        "ORDINAL_POSITION": position,
        "IS_NULLABLE": "YES",
        "IS_AUTO_INCREMENT": "NO",
    }


def functions(browser: Browser, request: Any) -> Result:
    entries: list[Entry] = [
        {"FUNCTION_NAME": name, "FUNCTION_TYPE": _RESULT_UNKNOWN, "SPECIFIC_NAME": name}
        for name in sorted(browser.functions())
        if matches(name, request.functionName)
    ]
    return filled(layouts.FUNCTIONS, entries)


def type_info(_browser: Browser, _request: Any) -> Result:
    kinds = sorted(KINDS.values(), key=lambda kind: kind.jdbc_code)
    return filled(layouts.TYPE_INFO, map(_type_entry, kinds))


def _type_entry(kind: Kind) -> Entry:
    return {
        "TYPE_NAME": kind.name.upper(),
        "DATA_TYPE": kind.jdbc_code,
        "PRECISION": kind.size,
        "LITERAL_PREFIX": "'" if kind.is_text else None,
        "LITERAL_SUFFIX": "'" if kind.is_text else None,
        "NULLABLE": _NULLABLE,
        "CASE_SENSITIVE": kind.is_text,
        "SEARCHABLE": _SEARCHABLE,
        "UNSIGNED_ATTRIBUTE": not kind.is_number,
        "FIXED_PREC_SCALE": False,
        "AUTO_INCREMENT": False,
        "MINIMUM_SCALE": 0,
        "MAXIMUM_SCALE": kind.size if kind.name == "decimal" else 0,
        "NUM_PREC_RADIX": 10 if kind.is_number else None,
    }


def _none_of(layout: layouts.Layout) -> Answering:
    """Names here have no catalog part, and keys are not reported."""
    return lambda _browser, _request: filled(layout)


_KIND = ttypes.TOperationType
QUESTIONS = {
    "GetTypeInfo": Question(_KIND.GET_TYPE_INFO, type_info),
    "GetCatalogs": Question(_KIND.GET_CATALOGS, _none_of(layouts.CATALOGS)),
    "GetSchemas": Question(_KIND.GET_SCHEMAS, schemas),
    "GetTables": Question(_KIND.GET_TABLES, tables),
    "GetTableTypes": Question(_KIND.GET_TABLE_TYPES, table_types),
    "GetColumns": Question(_KIND.GET_COLUMNS, columns),
    "GetFunctions": Question(_KIND.GET_FUNCTIONS, functions),
    "GetPrimaryKeys": Question(_KIND.UNKNOWN, _none_of(layouts.PRIMARY_KEYS)),
    "GetCrossReference": Question(_KIND.UNKNOWN, _none_of(layouts.CROSS_REFERENCE)),
}


def matches(name: str, pattern: str | None) -> bool:
    """Case is ignored, and no pattern matches every name."""
    if not pattern:
        return True
    return fits(name.casefold(), _PIECE.sub(_as_glob, pattern.casefold()))


def _as_glob(piece: re.Match[str]) -> str:
    if wildcard := _WILDCARDS.get(piece[0]):
        return wildcard
    literal = piece[1] or piece[0]
    return f"[{literal}]" if literal in "*?[" else literal
