"""Statements of the scheduling loop, which go straight to the driver.

SQLAlchemy writes their SQL once. Its work on each call and value would double a turn's cost.
"""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import psycopg
from sqlalchemy import ClauseElement, Connection, Dialect, Select, exc
from sqlalchemy.sql.compiler import SQLCompiler

Row = tuple[Any, ...]
_Convert = Callable[[Any], Any]

_PLACEHOLDERS = {"sqlite": "qmark", "postgresql": "numeric_dollar"}
_STATEMENTS_BETWEEN_PLANS = 2000  # About a hundred turns of the loop.
_SENT = "statements sent"  # In a connection's `info`.


class Prepared:
    """A SELECT's values come out by their columns' types, and any other's as they are stored."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._by_dialect: dict[str, _Compiled] = {}

    def rows(self, tx: Connection, **parameters: object) -> list[Row]:
        compiled = self._compiled_for(tx)
        return compiled.read(_send(tx, compiled.sql, [compiled.bind(parameters)]))

    def values(self, tx: Connection, **parameters: object) -> list[Any]:
        """Of the first column."""
        return [row[0] for row in self.rows(tx, **parameters)]

    def for_each(self, tx: Connection, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            compiled = self._compiled_for(tx)
            _send(tx, compiled.sql, [compiled.bind(parameters) for parameters in rows])

    def _compiled_for(self, tx: Connection) -> "_Compiled":
        name = tx.dialect.name
        if name not in self._by_dialect:
            self._by_dialect[name] = _Compiled(self._statement, tx.dialect)
        return self._by_dialect[name]


class _Compiled:
    def __init__(self, statement: ClauseElement, like: Dialect) -> None:
        dialect = type(like)(paramstyle=_PLACEHOLDERS[like.name])  # type: ignore[call-arg]
        compiled = statement.compile(dialect=dialect)
        assert isinstance(compiled, SQLCompiler)
        self.sql = compiled.string
        binds = {name: compiled.binds[name] for name in compiled.positiontup or ()}
        self._constants = {name: bind.value for name, bind in binds.items() if not bind.required}
        self._writers = [
            (name, binds[name].type.bind_processor(dialect)) for name in compiled.positiontup or ()
        ]
        columns = statement.selected_columns if isinstance(statement, Select) else ()
        readers = (column.type.result_processor(dialect, None) for column in columns)
        self._readers = [(place, read) for place, read in enumerate(readers) if read]

    def bind(self, parameters: dict[str, object]) -> list[object]:
        values = self._constants | parameters
        return [write(values[name]) if write else values[name] for name, write in self._writers]

    def read(self, rows: list[Row]) -> list[Row]:
        if not (rows and self._readers):
            return rows
        columns: list[Any] = list(zip(*rows, strict=True))
        for place, read in self._readers:
            columns[place] = _converted(columns[place], read)
        return list(zip(*columns, strict=True))


def _converted(column: Sequence[object], convert: _Convert) -> Iterable[object]:
    """The rows of a burst have most values in common."""
    return map({value: convert(value) for value in set(column)}.__getitem__, column)


def _send(tx: Connection, sql: str, calls: list[list[object]]) -> list[Row]:
    """Listeners hear of it, and errors look, as if SQLAlchemy had sent it."""
    driver: Any = tx.connection.driver_connection
    tx.dispatch.before_cursor_execute(tx, None, sql, calls, None, len(calls) > 1)
    try:
        if tx.dialect.name == "sqlite":
            return _send_to_sqlite(driver, sql, calls)
        _renew_plans(tx, driver)
        return _send_to_postgres(driver, sql, calls)
    except (sqlite3.Error, psycopg.Error) as error:
        # The connection may be broken, or lead to a server that has become a standby.
        tx.invalidate()
        raise exc.DBAPIError.instance(sql, None, error, tx.dialect.loaded_dbapi.Error) from error


def _send_to_sqlite(driver: sqlite3.Connection, sql: str, calls: list[list[object]]) -> list[Row]:
    cursor = driver.executemany(sql, calls) if len(calls) > 1 else driver.execute(sql, calls[0])
    return cursor.fetchall()


def _renew_plans(tx: Connection, driver: psycopg.Connection) -> None:
    """A plan that was made for a small table may read all of it, and would last until ANALYZE."""
    sent = tx.info[_SENT] = tx.info.get(_SENT, 0) + 1
    if sent % _STATEMENTS_BETWEEN_PLANS == 0:
        driver.pgconn.exec_(b"DISCARD PLANS")  # Through a cursor, psycopg would prepare all anew.


def _send_to_postgres(driver: psycopg.Connection, sql: str, calls: list[list[object]]) -> list[Row]:
    cursor = psycopg.RawCursor(driver)
    if len(calls) > 1:
        cursor.executemany(sql, calls)
    else:
        cursor.execute(sql, calls[0], prepare=True)
    return [] if cursor.rownumber is None else cursor.fetchall()
