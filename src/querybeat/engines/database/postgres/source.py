"""PostgreSQL as the source of a load. It needs the right to SELECT, and no other."""

from dataclasses import replace

from querybeat.engines.database.postgres import value_types
from querybeat.engines.database.postgres.connection import Connection, literal
from querybeat.engines.database.postgres.writers import READER, Writers
from querybeat.engines.execution import Execution
from querybeat.engines.loading.spool import Spool, cell, csv_options
from querybeat.engines.loading.types import TEXT, Family, Kind, TypedColumn, ValueType
from querybeat.engines.probes import standard_name
from querybeat.engines.protocol import StatementFailed

# The session's zone stays, since the query may depend on it. Instants carry their offset.
_SPELLING = """
    SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex
"""
_BEGIN = f"BEGIN READ ONLY; SET LOCAL application_name = '{READER}'; {_SPELLING}"


class PostgresSource(Writers):
    def extract(self, query: str, spool: Spool, execution: Execution) -> None:
        with self._session.lent(execution, query) as connection:
            connection.run(_BEGIN)
            columns = _columns(connection, query)
            spooled = [_spooled(cell(place), each, spool) for place, each in enumerate(columns)]
            values = [value for value, _ in spooled]
            spool.columns = [column for _, column in spooled]
            names = ", ".join(map(cell, range(len(columns))))
            rows = f"SELECT {', '.join(values)} FROM (\n{query}\n) AS query({names})"
            options = csv_options(len(columns))
            connection.copy_out(f"COPY ({rows}) TO STDOUT ({options})", spool.add)

    def name_sql(self, name: str) -> str:
        return standard_name(name)

    def constant_sql(self, text: str, of: ValueType) -> str:
        return literal(text)  # It takes the type of the column that it is compared with.

    def close(self) -> None:
        self._session.close()


def _columns(connection: Connection, query: str) -> list[TypedColumn]:
    description = connection.describe(query)
    if not description.nfields:
        raise StatementFailed("The query has no columns. Select some.")
    return value_types.columns_of(connection, description)


def _spooled(value: str, column: TypedColumn, spool: Spool) -> tuple[str, TypedColumn]:
    """The expression that spells a column as a spool must, and the type that it then has."""
    of = column.type
    if of.name == "money":
        return f"{value}::numeric", column
    if of.kind is not Kind.ARRAY:
        return value, column
    if spool.reader is Family.POSTGRES:  # Its own spelling keeps dimensions and bounds.
        return value, replace(column, type=replace(of, kind=Kind.OTHER))
    if of.parts[0].kind in (Kind.JSON, Kind.OTHER) or of.parts[0].name == "money":
        return f"to_json({value}::text[])", replace(column, type=replace(of, parts=(TEXT,)))
    return f"to_json({value})", column
