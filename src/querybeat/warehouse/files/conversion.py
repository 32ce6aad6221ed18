"""A value as a file holds it, converted to its column's type. One that does not fit is NULL.

Every format ends here. Text and JSON come as text, nested as the column is.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from duckdb.sqltypes import DuckDBPyType

from querybeat.model.command import Dialect
from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.duck import quoted
from querybeat.warehouse.files.calendars import Calendar
from querybeat.warehouse.hiveql import casts
from querybeat.warehouse.hiveql.functions import date_patterns
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.text_to_time import NANOSECONDS
from querybeat.warehouse.hiveql.types import INTEGER_BITS, STRING, Kind, Type
from querybeat.warehouse.hiveql.values import Value

# DuckDB's casts would also take 0x1F, 1_000, 1e3 as a whole number, or 'epoch' as a date.
_INTEGER = r"^\s*([+-]?\d+)(\.\d*)?\s*$"
_NUMBER = r"^\s*([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|NaN|[+-]?Infinity)\s*$"
_DATE = r"^\s*(\d{4}-\d\d?-\d\d?)([ T].*|\s*)$"
_TIMESTAMP = r"^\s*(\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d?(:\d\d?(\.\d+)?)?)?)Z?\s*$"
_MILLISECONDS = r"^(-?\d+)(\.\d+)?$"
# Matching costs far less than extracting, so text in the usual form is cast as it is.
_USUAL = {
    _INTEGER: r"-?\d+",
    _NUMBER: r"-?\d+(\.\d+)?",
    _DATE: r"\d{4}-\d\d-\d\d",
    _TIMESTAMP: r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?",
}
_NAMED_PATTERNS = {"iso8601": "yyyy-MM-dd'T'HH:mm:ss", "rfc1123": "EEE, d MMM yyyy HH:mm:ss 'GMT'"}

_SIGNED_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64}
_NESTED = ("list", "array", "map", "struct")


class Converted(NamedTuple):
    value: str
    lost: str | None = None  # SQL that is true where the value, or a part of it, turned into NULL.
    garbled: str | None = None  # True where text had bytes that are not UTF-8.
    cut: str | None = None  # True where a timestamp had more than microseconds.


@dataclass(frozen=True)
class Converter:
    layout: Layout
    calendar: Calendar = field(default_factory=Calendar)

    def convert(self, sql: str, source: DuckDBPyType, target: Type, depth: int = 0) -> Converted:
        if not target.parts:
            return self._scalar(sql, source, target)
        if target.kind is Kind.STRUCT and source.id == "struct":
            return self._struct(sql, source, target, depth)
        if target.kind is Kind.ARRAY and source.id in ("list", "array"):
            item = f"item{depth}"
            each = self.convert(item, _parts(source)[0], target.parts[0], depth + 1)
            return _over_list(sql, item, each)
        if target.kind is Kind.MAP and source.id == "map":
            return self._map(f"map_entries({sql})", _parts(source), target, depth)
        if target.kind is Kind.MAP and (halves := _halves_of_entries(source)):
            return self._map(sql, halves, target, depth)
        return Converted(f"NULL::{target.sql}", f"{sql} IS NOT NULL")

    def _struct(self, sql: str, source: DuckDBPyType, target: Type, depth: int) -> Converted:
        names = [name.lower() for name, _ in source.children]
        if self.layout.format == "PARQUET" and self.layout.parquet_by_position:
            names = list(target.names[: len(names)])
        members = []
        for name, kind in zip(target.names, target.parts, strict=True):
            if name in names:
                place = names.index(name)
                member = f"struct_extract_at({sql}, {place + 1})"
                members.append(self.convert(member, _parts(source)[place], kind, depth))
            else:
                members.append(Converted(f"NULL::{kind.sql}"))
        whole = _packed(target.names, members)
        if set(names).isdisjoint(target.names):
            whole = whole._replace(lost=f"{sql} IS NOT NULL")
        return whole._replace(value=f"CASE WHEN {sql} IS NOT NULL THEN {whole.value} END")

    def _map(self, entries: str, halves: list[DuckDBPyType], target: Type, depth: int) -> Converted:
        item = f"item{depth}"
        key, value = (
            self.convert(f"struct_extract_at({item}, {place + 1})", half, kind, depth + 1)
            for place, (half, kind) in enumerate(zip(halves, target.parts, strict=True))
        )
        converted = _over_list(entries, item, _packed(("key", "value"), [key, value]))
        # Of two entries with one key, the first counts.
        keys = _over_list(entries, item, key).value
        is_first = f"entry.key IS NOT NULL AND list_position({keys}, entry.key) = place"
        kept = f"list_filter({converted.value}, lambda entry, place: {is_first})"
        return converted._replace(value=f"map_from_entries({kept})")

    def _scalar(self, sql: str, source: DuckDBPyType, target: Type) -> Converted:
        if source.id == "blob" and target.kind is not Kind.BINARY:
            # Impala and old versions of Spark do not mark their text as text.
            converted = self._from_text(f"decode({sql}, 'replace')", target)
            return converted._replace(garbled=f"{sql} IS NOT NULL AND TRY(decode({sql})) IS NULL")
        if source.id == "varchar":
            return self._from_text(sql, target)
        if source.id == "timestamp_ns" and target.is_time:
            # DuckDB's cast would round, and so carry the last moment of a day into the next.
            rest = f"nanosecond({sql}) % 1000"
            micros = f"make_timestamp((epoch_ns({sql}) - {rest}) // 1000)"
            converted = self._from_typed(f"coalesce({micros}, {sql}::TIMESTAMP)", source, target)
            return converted._replace(cut=f"{rest} <> 0" if target.kind is Kind.TIMESTAMP else None)
        return self._from_typed(sql, source, target)

    def _from_typed(self, sql: str, source: DuckDBPyType, target: Type) -> Converted:
        if source.id == "timestamp with time zone":
            sql = f"timezone('UTC', {sql})"
        if source.id.startswith("timestamp"):
            sql = self.calendar.timestamp(sql)
        if source.id == "date":
            sql = self.calendar.date(sql)
        if target.is_text:
            return self._from_text(_printed(sql, source), target)
        if str(source) == target.sql or _widens(source, target):
            return Converted(f"CAST({sql} AS {target.sql})")
        if source.id in _NESTED:
            return Converted(f"NULL::{target.sql}", f"{sql} IS NOT NULL")
        number = sql
        if target.is_integer and source.id in ("float", "double", "decimal"):
            # Hive cuts a fraction off in ORC, and gives NULL for it in Parquet.
            fits = f"isfinite({sql})" if self.layout.format == "ORC" else f"{sql} % 1 = 0"
            number = f"CASE WHEN {fits} THEN trunc({sql}) END"
        value = f"TRY_CAST({number} AS {target.sql})"
        return Converted(value, f"{sql} IS NOT NULL AND {value} IS NULL")

    def _from_text(self, text: str, target: Type) -> Converted:
        if target.is_text:
            return Converted(casts.convert(Value(text, STRING), target, Dialect.HIVE).sql)
        if target.kind is Kind.BINARY:
            return Converted(self._bytes(text))
        value = self._parsed(text, target)
        # An empty field is how most programs write NULL, so it is no loss.
        lost = f"{value} IS NULL AND trim({text}) <> ''"
        if target.kind is Kind.TIMESTAMP:
            return Converted(value, lost, cut=f"regexp_matches({text}, '{NANOSECONDS}')")
        return Converted(value, lost)

    def _bytes(self, text: str) -> str:
        if not (self.layout.base64 and self.layout.is_text):
            return f"encode({text})"
        padded = text
        if self.layout.format == "TEXTFILE":  # There Hive needs no padding.
            padded = f"{text} || repeat('=', (4 - length({text}) % 4) % 4)"
        return f"coalesce(TRY(from_base64({padded})), encode({text}))"

    def _parsed(self, text: str, target: Type) -> str:
        if target.kind is Kind.BOOLEAN:
            return f"CASE lower(trim({text})) WHEN 'true' THEN true WHEN 'false' THEN false END"
        if target.kind is Kind.TIMESTAMP:
            own = [timestamp_in(text, pattern) for pattern in self.layout.timestamp_patterns]
            return f"coalesce({', '.join([*own, _matched(text, _TIMESTAMP, target.sql)])})"
        if target.kind is Kind.DATE:
            return _matched(text, _DATE, target.sql)
        if target.kind is Kind.DECIMAL:  # DuckDB alone finds no room for 1e-1 in a DECIMAL(1,1).
            return casts.convert(Value(text, STRING), target, Dialect.HIVE).sql
        return _matched(text, _INTEGER if target.is_integer else _NUMBER, target.sql)


def as_text(kind: Type) -> str:
    """DuckDB's type for a value of this type whose scalars are still text."""
    parts = [as_text(part) for part in kind.parts]
    match kind.kind:
        case Kind.ARRAY:
            return f"{parts[0]}[]"
        case Kind.MAP:  # Its keys may still be NULL, or be repeated.
            return f"STRUCT(key {parts[0]}, value {parts[1]})[]"
        case Kind.STRUCT:
            members = zip(kind.names, parts, strict=True)
            return f"STRUCT({', '.join(f'{quoted(name)} {part}' for name, part in members)})"
    return "VARCHAR"


def timestamp_in(text: str, pattern: str) -> str:
    """By one of `timestamp.formats`. Refuses a pattern that it cannot follow."""
    if pattern == "millis":
        return f"TRY(epoch_ms({_matched(text, _MILLISECONDS, 'BIGINT')}))"
    if "[" in pattern:
        raise unsupported(f"optional parts in the pattern {pattern!r} (list each form instead)")
    pattern = _NAMED_PATTERNS.get(pattern, pattern)
    return date_patterns.parsed(Value(text, STRING), pattern).sql


def any_of(conditions: list[str | None]) -> str | None:
    return " OR ".join(f"({each})" for each in conditions if each) or None


def _matched(text: str, pattern: str, duckdb_type: str) -> str:
    found = f"regexp_extract({text}, '{pattern}', 1)"
    if usual := _USUAL.get(pattern):
        found = f"CASE WHEN regexp_full_match({text}, '{usual}') THEN {text} ELSE {found} END"
    return f"TRY_CAST({found} AS {duckdb_type})"


def _printed(sql: str, source: DuckDBPyType) -> str:
    if source.id in ("float", "double"):
        return casts.as_text(Value(sql, Type(Kind(source.id))), Dialect.HIVE).sql
    return f"CAST({sql} AS VARCHAR)"


def _widens(source: DuckDBPyType, target: Type) -> bool:
    return _SIGNED_BITS.get(source.id, 128) <= INTEGER_BITS.get(target.kind, 0)


def _parts(source: DuckDBPyType) -> list[DuckDBPyType]:
    return [part for _, part in source.children if isinstance(part, DuckDBPyType)]


def _halves_of_entries(source: DuckDBPyType) -> list[DuckDBPyType]:
    """The types of the key and the value, if it is a list of pairs."""
    if source.id != "list" or _parts(source)[0].id != "struct":
        return []
    halves = _parts(_parts(source)[0])
    return halves if len(halves) == 2 else []


def _packed(names: tuple[str, ...], members: list[Converted]) -> Converted:
    pairs = zip(names, members, strict=True)
    return Converted(
        f"struct_pack({', '.join(f'{quoted(name)} := {each.value}' for name, each in pairs)})",
        any_of([each.lost for each in members]),
        any_of([each.garbled for each in members]),
        any_of([each.cut for each in members]),
    )


def _over_list(items: str, item: str, each: Converted) -> Converted:
    def for_any(condition: str | None) -> str | None:
        return condition and f"len(list_filter({items}, lambda {item}: {condition})) > 0"

    value = f"list_transform({items}, lambda {item}: {each.value})"
    return Converted(value, for_any(each.lost), for_any(each.garbled), for_any(each.cut))
