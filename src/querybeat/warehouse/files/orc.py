"""Turns ORC into Parquet and back, for DuckDB has no ORC. It needs the extra `orc`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.orc
import pyarrow.parquet
import pyorc
from pyorc.converters import TimestampConverter

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Field, Table
from querybeat.warehouse.files.columnar import JULIAN, places_in
from querybeat.warehouse.hiveql.refusals import unsupported

_ACID_COLUMNS = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"]
_TIMESTAMP = pyarrow.timestamp("us")


class _Microseconds(TimestampConverter):
    """Python's own timestamps do not reach back to the Julian year 1."""

    @staticmethod
    def from_orc(seconds: int, nanoseconds: int, timezone: object) -> Any:
        return seconds * 1_000_000 + nanoseconds // 1000


def to_parquet(
    source: Path,
    target: Path,
    location: str,
    table: Table,
    wanted: Sequence[Field],
    check_cancel: Callable[[], None],
) -> None:
    """The copy has all the file's columns, and values in the wanted ones alone."""
    try:
        with source.open("rb") as content:
            file = pyarrow.orc.ORCFile(content)
            names = file.schema.names
            if names == _ACID_COLUMNS:
                raise unsupported(f"the ORC files of a transactional table, such as {location}")
            places = [place for c, place in places_in(table, names).items() if c in wanted]
            schema = pyarrow.schema(
                (column.name, _in_microseconds(column.type) if place in places else pyarrow.bool_())
                for place, column in enumerate(file.schema)
            )
            if file.writer == "ORC_JAVA":  # Hive and Spark.
                schema = schema.with_metadata({JULIAN: ""})
            with pyarrow.parquet.ParquetWriter(target, schema) as writer:
                for stripe in range(file.nstripes):
                    check_cancel()
                    columns = list(_columns(source, file, stripe, places))
                    writer.write_table(pyarrow.table(columns, schema=schema))
    except (pyarrow.ArrowException, pyorc.ParseError, OSError, OverflowError) as error:
        raise StatementFailed(
            f"Cannot read {location} as ORC: {error}. Mend or remove it."
        ) from None


def from_parquet(source: Path, target: Path, compression: str) -> None:
    file = pyarrow.parquet.ParquetFile(source)
    try:
        with pyarrow.orc.ORCWriter(target, compression=compression) as writer:
            writer.write(file.schema_arrow.empty_table())  # A file with no rows has a schema too.
            for batch in file.iter_batches():
                writer.write(pyarrow.Table.from_batches([batch]))
    except pyarrow.ArrowException as error:
        raise StatementFailed(f"These rows cannot be written as ORC: {error}.") from None


def _in_microseconds(kind: pyarrow.DataType) -> pyarrow.DataType:
    return _TIMESTAMP if pyarrow.types.is_timestamp(kind) else kind


def _columns(
    source: Path, file: pyarrow.orc.ORCFile, stripe: int, places: Sequence[int]
) -> Iterator[pyarrow.Array]:
    # One column must be read to learn how many rows the stripe has.
    found = {place: _column(source, file, stripe, place) for place in places or [0]}
    unread = pyarrow.nulls(len(next(iter(found.values()))), pyarrow.bool_())
    for place in range(len(file.schema)):
        yield found[place] if place in places else unread


def _column(source: Path, file: pyarrow.orc.ORCFile, stripe: int, place: int) -> pyarrow.Array:
    column = file.schema.field(place)
    if not pyarrow.types.is_timestamp(column.type):
        return file.read_stripe(stripe, [place]).column(0)
    try:
        return file.read_stripe(stripe, [place]).column(0).cast(_TIMESTAMP, safe=False)
    except pyarrow.ArrowInvalid:
        # Arrow's nanoseconds end in 2262, and 9999-12-31 is a common "never". pyorc is far slower.
        with source.open("rb") as content:
            converters: dict[Any, Any] = {pyorc.TypeKind.TIMESTAMP: _Microseconds}
            reader = pyorc.Reader(content, column_indices=[place], converters=converters)
            rows = reader.read_stripe(stripe)
            return pyarrow.array([moment for (moment,) in rows], _TIMESTAMP)
