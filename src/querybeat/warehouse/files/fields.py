"""One field of a text file as a typed value, and back. A malformed field is NULL."""

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.duck import literal, quoted

Type = exp.DataType.Type

# DuckDB's casts would also take 0x1F, 1_000, 1e3 as a whole number, or 'epoch' as a date.
_INTEGER = r"^\s*([+-]?\d+)(\.\d*)?\s*$"
_NUMBER = r"^\s*([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|NaN|[+-]?Infinity)\s*$"
_DATE = r"^\s*(\d{4}-\d\d?-\d\d?)([ T].*|\s*)$"
_TIMESTAMP = r"^\s*(\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?)?)Z?\s*$"


def parsed(text: str, kind: exp.DataType, layout: Layout, depth: int = 1) -> str:
    """SQL for the value of the SQL `text`, in which the mark for NULL is NULL already."""
    target = hiveql.duckdb_type(kind)
    if kind.is_type(Type.ARRAY, Type.MAP, Type.STRUCT):
        return f"CASE WHEN {text} IS NOT NULL THEN {_nested(text, kind, layout, depth)} END"
    if kind.is_type(Type.BOOLEAN):
        return f"CASE lower(trim({text})) WHEN 'true' THEN true WHEN 'false' THEN false END"
    if kind.is_type(Type.BINARY, Type.VARBINARY):
        return f"coalesce(TRY(from_base64({text})), encode({text}))"
    if kind.is_type(*exp.DataType.TEXT_TYPES):
        length = kind.expressions and kind.expressions[0].name
        return f"left({text}, {int(length)})" if length else text
    pattern = _NUMBER
    if kind.is_type(*exp.DataType.INTEGER_TYPES):
        pattern = _INTEGER
    elif kind.is_type(*exp.DataType.TEMPORAL_TYPES):
        pattern = _DATE if kind.is_type(Type.DATE) else _TIMESTAMP
    return f"TRY_CAST(regexp_extract({text}, '{pattern}', 1) AS {target})"


def printed(value: str, kind: exp.DataType, layout: Layout, depth: int = 1) -> str:
    """SQL for the text of the SQL `value`."""
    item = f"item{depth}"

    def inner(part: str, part_kind: exp.DataType, levels: int = 1) -> str:
        return printed(part, part_kind, layout, depth + levels)

    if kind.is_type(Type.ARRAY):
        items = f"list_transform({value}, lambda {item}: {inner(item, kind.expressions[0])})"
        text = f"array_to_string({items}, {_delimiter(layout, depth)})"
    elif kind.is_type(Type.MAP):
        keys, values = kind.expressions
        halves = inner(f"{item}.key", keys, 2), inner(f"{item}.value", values, 2)
        entry = f" || {_delimiter(layout, depth + 1)} || ".join(halves)
        items = f"list_transform(map_entries({value}), lambda {item}: {entry})"
        text = f"array_to_string({items}, {_delimiter(layout, depth)})"
    elif kind.is_type(Type.STRUCT):
        members = [inner(f"({value}).{quoted(m.name)}", m.kind) for m in kind.expressions]
        joined = f" || {_delimiter(layout, depth)} || ".join(members)
        text = f"CASE WHEN {value} IS NOT NULL THEN {joined} END"
    elif kind.is_type(Type.BINARY, Type.VARBINARY):
        text = f"to_base64({value})"
    else:
        text = f"CAST({value} AS VARCHAR)"
    return f"coalesce({text}, {literal(layout.null)})"


def _nested(text: str, kind: exp.DataType, layout: Layout, depth: int) -> str:
    item = f"item{depth}"
    items = f"string_split({text}, {_delimiter(layout, depth)})"

    def inner(part: str, part_kind: exp.DataType, levels: int = 1) -> str:
        return parsed(f"nullif({part}, {literal(layout.null)})", part_kind, layout, depth + levels)

    if kind.is_type(Type.STRUCT):
        members = (
            f"{quoted(member.name)} := {inner(f'{items}[{number}]', member.kind)}"
            for number, member in enumerate(kind.expressions, 1)
        )
        return f"struct_pack({', '.join(members)})"
    items = f"CASE WHEN {text} = '' THEN [] ELSE {items} END"
    if kind.is_type(Type.ARRAY):
        return f"list_transform({items}, lambda {item}: {inner(item, kind.expressions[0])})"
    separator = _delimiter(layout, depth + 1)
    halves = f"string_split({item}, {separator})"
    key = inner(f"{halves}[1]", kind.expressions[0], 2)
    rest = f"CASE WHEN len({halves}) > 1 THEN array_to_string({halves}[2:], {separator}) END"
    value = inner(rest, kind.expressions[1], 2)
    entries = f"list_transform({items}, lambda {item}: {{'key': {key}, 'value': {value}}})"
    # Of two entries with one key, the first counts.
    keys = f"list_transform({items}, lambda {item}: {key})"
    is_first = f"entry.key IS NOT NULL AND list_position({keys}, entry.key) = place"
    return f"map_from_entries(list_filter({entries}, lambda entry, place: {is_first}))"


def _delimiter(layout: Layout, depth: int) -> str:
    if depth >= len(layout.delimiters):
        raise StatementFailed("A type is nested too deeply for a text file. Use Parquet.")
    return literal(layout.delimiters[depth])
