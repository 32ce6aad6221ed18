"""Turns ORC into Parquet and back, for DuckDB has no ORC. It needs the extra `orc`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.compute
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


class _Nanoseconds(TimestampConverter):
    """Python's own timestamps do not reach back to the Julian year 1."""

    @staticmethod
    def from_orc(seconds: int, nanoseconds: int, timezone: object) -> Any:
        return seconds * 1_000_000_000 + nanoseconds


def to_parquet(
    source: Path,
    target: Path,
    location: str,
    table: Table,
    wanted: Sequence[Field],
    check_cancel: Callable[[], None],
) -> dict[Field, int]:
    """The copy has all the file's columns, and values in the wanted ones alone.

    Answers how many timestamps of a column lost their nanoseconds, where any did.
    """
    cut = Counter[int]()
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
                    columns = list(_columns(source, file, stripe, places, cut))
                    writer.write_table(pyarrow.table(columns, schema=schema))
    except (pyarrow.ArrowException, pyorc.ParseError, OSError, OverflowError) as error:
        raise StatementFailed(
            f"Cannot read {location} as ORC: {error}. Mend or remove it."
        ) from None
    return {
        column: cut[place]
        for column, place in places_in(table, names).items()
        if cut[place] and column in wanted
    }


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
    source: Path, file: pyarrow.orc.ORCFile, stripe: int, places: Sequence[int], cut: Counter[int]
) -> Iterator[pyarrow.Array]:
    # One column must be read to learn how many rows the stripe has.
    found = {place: _column(source, file, stripe, place, cut) for place in places or [0]}
    unread = pyarrow.nulls(len(next(iter(found.values()))), pyarrow.bool_())
    for place in range(len(file.schema)):
        yield found[place] if place in places else unread


def _column(
    source: Path, file: pyarrow.orc.ORCFile, stripe: int, place: int, cut: Counter[int]
) -> pyarrow.Array:
    column = file.schema.field(place)
    if not pyarrow.types.is_timestamp(column.type):
        return file.read_stripe(stripe, [place]).column(0)
    try:
        exact = file.read_stripe(stripe, [place]).column(0)
    except pyarrow.ArrowInvalid:
        # Arrow's nanoseconds end in 2262, and 9999-12-31 is a common "never". pyorc is far slower.
        with source.open("rb") as content:
            converters: dict[Any, Any] = {pyorc.TypeKind.TIMESTAMP: _Nanoseconds}
            reader = pyorc.Reader(content, column_indices=[place], converters=converters)
            nanos = [moment for (moment,) in reader.read_stripe(stripe)]
        cut[place] += sum(bool(each and each % 1000) for each in nanos)
        return pyarrow.array([each and each // 1000 for each in nanos], _TIMESTAMP)
    moments = exact.cast(_TIMESTAMP, safe=False)
    cut[place] += pyarrow.compute.not_equal(moments.cast(exact.type), exact).true_count
    return moments
