"""Reads PostgreSQL's text format. What Hive has no type for stays as the server printed it."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from psycopg.postgres import types
from psycopg.pq.abc import PGresult

from querybeat.model.result import Column


def _instant(text: str) -> datetime | str:
    try:
        return datetime.fromisoformat(text)
    except ValueError:  # Such as 'infinity'.
        return text


def _binary(text: str) -> bytes | str:
    return bytes.fromhex(text[2:]) if text.startswith("\\x") else text


_WRITING_TAGS = ("INSERT", "UPDATE", "DELETE", "MERGE", "COPY")
_Kind = tuple[str, Callable[[str], object]]
_TEXT: _Kind = ("string", str)
_KINDS: dict[int, _Kind] = {
    types["bool"].oid: ("boolean", lambda text: text == "t"),
    types["int2"].oid: ("smallint", int),
    types["int4"].oid: ("int", int),
    types["int8"].oid: ("bigint", int),
    types["float4"].oid: ("float", float),
    types["float8"].oid: ("double", float),
    types["numeric"].oid: ("decimal(38,18)", str),
    types["date"].oid: ("date", str),
    types["timestamp"].oid: ("timestamp", str),
    types["timestamptz"].oid: ("timestamp", _instant),
    types["bytea"].oid: ("binary", _binary),
}


def columns(chunk: PGresult) -> list[Column]:
    found = []
    for index in range(chunk.nfields):
        kind, _ = _KINDS.get(chunk.ftype(index), _TEXT)
        if kind.startswith("decimal") and chunk.fmod(index) > 0:
            precision, scale = divmod(chunk.fmod(index) - 4, 1 << 16)
            kind = f"decimal({precision},{scale})"
        found.append(Column(text_of(chunk.fname(index)), kind))
    return found


def values(chunks: Iterable[PGresult]) -> Iterator[list[object]]:
    for chunk in chunks:
        readers = [_KINDS.get(chunk.ftype(index), _TEXT)[1] for index in range(chunk.nfields)]
        for row in range(chunk.ntuples):
            cells = (chunk.get_value(row, index) for index in range(chunk.nfields))
            yield [
                None if cell is None else read(text_of(cell))
                for read, cell in zip(readers, cells, strict=True)
            ]


def noting_written(chunks: Iterable[PGresult], note: Callable[[int], None]) -> Iterator[PGresult]:
    """Passes an answer on, and tells how many rows the server says were written."""
    count = None
    for chunk in chunks:
        tag = text_of(chunk.command_status)
        # CREATE TABLE AS is tagged as a SELECT, and gives no columns.
        if tag.startswith(_WRITING_TAGS) or (tag.startswith("SELECT") and not chunk.nfields):
            count = chunk.command_tuples
        yield chunk
    if count is not None:
        note(count)


def text_of(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")
