"""Copies every table of a SQLite metastore into a PostgreSQL one of the same schema.

Values go as they are stored, so a row that this release cannot decode still arrives.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import psycopg
from sqlalchemy import Boolean, Connection, Table

from querybeat.errors import Invalid
from querybeat.limits import storable
from querybeat.metastore import tables
from querybeat.metastore.db.columns import metadata
from querybeat.metastore.db.connecting import cause_of

Row = tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Tally:
    """Of a table's rows, in whatever order."""

    rows: int
    checksum: int

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Tally":
        count = checksum = 0
        for row in rows:
            count += 1
            checksum += int.from_bytes(hashlib.sha256(ascii(row).encode()).digest())
        return cls(count, checksum)


@contextmanager
def alone_with(file: Path) -> Iterator[sqlite3.Connection]:
    """SQLite's own lock finds even a frozen node, and keeps one from starting meanwhile."""
    with closing(sqlite3.connect(file, timeout=1, isolation_level=None)) as connection:
        try:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
            connection.execute("ROLLBACK")
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise Invalid(f"{file} cannot be read: {error}.") from None
            raise Invalid(
                f"{file} is in use. Run `querybeat drain`, stop its node, and try again."
            ) from None
        yield connection


class Source:
    def __init__(self, tx: Connection) -> None:
        self._tx = tx
        self.with_nul: set[str] = set()  # The columns in which a NUL had to be replaced.

    def tallies(self) -> dict[Table, Tally]:
        """Parents come before the tables that refer to them."""
        return {table: Tally.of(self.rows(table)) for table in metadata.sorted_tables}

    def rows(self, table: Table) -> Iterator[Row]:
        """As PostgreSQL will hold them."""
        columns = list(table.columns)
        flags = [place for place, column in enumerate(columns) if isinstance(column.type, Boolean)]
        for stored in self._tx.exec_driver_sql(_select(table)):
            row = list(stored)
            for place in flags:
                row[place] = None if row[place] is None else bool(row[place])
            for place, value in enumerate(row):
                if isinstance(value, str) and "\0" in value:
                    row[place] = storable(value)
                    self.with_nul.add(str(columns[place]))
            yield tuple(row)

    def highest_id(self, table: Table, column: str) -> int:
        """Also of rows that were pruned, whose ids links and markers still hold."""
        issued = "SELECT max(seq) FROM sqlite_sequence WHERE name = ?"
        last_issued = self._tx.exec_driver_sql(issued, (table.name,)).scalar()
        present = self._tx.exec_driver_sql(f"SELECT max({column}) FROM {table.name}").scalar()
        return max(last_issued or 0, present or 0)


def require_utf8(tx: Connection) -> None:
    """Another encoding may take today's rows, and then refuse tomorrow's error message."""
    encoding = tx.exec_driver_sql("SHOW server_encoding").scalar_one()
    if encoding != "UTF8":
        raise Invalid(
            f"That database is in the encoding {encoding}, and a metastore needs UTF8. "
            "Make one with `createdb --encoding UTF8 --template template0`."
        )


def reserve(tx: Connection) -> None:
    """Until the commit, no node sets this metastore up and no other copy begins."""
    tx.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
    tx.exec_driver_sql("SET LOCAL statement_timeout = 0")
    tx.exec_driver_sql(f"LOCK TABLE {tables.generation.name}")


def copy(source: Source, expected: dict[Table, Tally], tx: Connection) -> None:
    """Raises unless each table, read back, is what was expected."""
    tx.execute(tables.generation.delete())  # The one row that a new metastore has.
    target = cast(psycopg.Connection[Row], tx.connection.driver_connection)
    for table, tally in expected.items():
        try:
            _fill(target, table, source.rows(table))
            arrived = Tally.of(_read_back(target, table))
            if (serial := table.autoincrement_column) is not None:
                _number_from(target, table, serial.name, source.highest_id(table, serial.name) + 1)
            target.execute(f"ANALYZE {table.name}")
        except (psycopg.Error, UnicodeError) as error:
            cause = cause_of(error)
            raise Invalid(f"PostgreSQL did not take the table {table.name}: {cause}") from None
        if arrived != tally:
            raise Invalid(
                f"The copy of the table {table.name} differs from it. "
                f"Its rows: {tally.rows:,} here, and {arrived.rows:,} in PostgreSQL."
            )


def _fill(target: psycopg.Connection[Row], table: Table, rows: Iterable[Row]) -> None:
    with target.cursor().copy(f"COPY {table.name} ({_columns(table)}) FROM STDIN") as stream:
        for row in rows:
            stream.write_row(row)


def _read_back(target: psycopg.Connection[Row], table: Table) -> Iterator[Row]:
    return target.cursor().stream(_select(table))


def _number_from(target: psycopg.Connection[Row], table: Table, column: str, next_id: int) -> None:
    restart = "SELECT setval(pg_get_serial_sequence(%s, %s), %s, false)"
    target.execute(restart, (table.name, column, next_id))


def _select(table: Table) -> str:
    return f"SELECT {_columns(table)} FROM {table.name}"


def _columns(table: Table) -> str:
    return ", ".join(f'"{column.name}"' for column in table.columns)
