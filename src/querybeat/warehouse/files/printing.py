"""Writes rows as text: Hive's delimited text, OpenCSVSerde's, Spark's CSV, or JSON lines."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.catalog import Field, Layout
from querybeat.warehouse.duck import literal, quoted
from querybeat.warehouse.files.delimited import delimiter_at
from querybeat.warehouse.files.formats import SPARK_CSV
from querybeat.warehouse.hiveql import casts
from querybeat.warehouse.hiveql.types import Kind, Type
from querybeat.warehouse.hiveql.values import Value
from querybeat.warehouse.work import Work

_ROWS_PER_FETCH = 10_000
_BLANKS = "".join(map(chr, range(33)))  # What Java's `trim` removes.

Row = Sequence[str | None]


def write_text(work: Work, path: Path, rows: str, columns: Sequence[Field], layout: Layout) -> str:
    """Answers the suffix that the file should have."""
    line: Callable[[Row], str]
    if layout.format == "JSONFILE":
        members = [(column.name, column.sql, column.hive_type) for column in columns]
        fields, line, suffix = [_json_object(members, layout, 1)], _only_field, ".json"
        heading = ""
    else:
        is_spark = layout.format == SPARK_CSV
        field = _spark_field if is_spark else partial(_field, layout=layout, depth=1)
        fields = [field(column.sql, column.hive_type) for column in columns]
        line = partial(_spark_line if is_spark else _line, layout=layout)
        suffix = ".csv" if is_spark else ""
        heading = line([column.name for column in columns]) if layout.header_lines else ""
    work.start(f"SELECT {', '.join(fields)} FROM ({rows})")
    try:
        with path.open("w", encoding=layout.encoding, newline="") as file:
            file.write(f"{heading}\n" * layout.header_lines)
            file.writelines(f"{line(row)}\n" for row in _fetched(work))
            file.write("\n" * layout.footer_lines)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise StatementFailed(f"{character!r} cannot be written as {layout.encoding}.") from None
    return suffix


def _fetched(work: Work) -> Iterator[Row]:
    count = 0
    while rows := work.cursor.fetchmany(_ROWS_PER_FETCH):
        work.check_cancel()
        count += len(rows)
        yield from rows
    work.count_rows(count)


def _scalar(value: str, kind: Type, *, base64: bool = True) -> str:
    if kind.kind is Kind.BINARY:
        return f"to_base64({value})" if base64 else f"decode({value})"
    if kind.is_floating or kind.kind is Kind.DECIMAL:
        return casts.as_text(Value(value, kind), Dialect.HIVE).sql
    if kind.kind is Kind.CHAR:
        return f"rpad({value}, {kind.precision}, ' ')"
    return f"CAST({value} AS VARCHAR)"


def _field(value: str, kind: Type, layout: Layout, depth: int) -> str:
    """SQL for the text of the SQL `value`."""
    if not kind.parts:
        return _escaped(_scalar(value, kind, base64=layout.base64), layout)
    item, delimiter = f"item{depth}", delimiter_at(layout, depth)

    def inner(part: str, part_kind: Type, levels: int = 1) -> str:
        text = _field(part, part_kind, layout, depth + levels)
        return f"coalesce({text}, {literal(layout.null)})"

    if kind.kind is Kind.STRUCT:
        parts = zip(kind.names, kind.parts, strict=True)
        members = [inner(f"({value}).{quoted(name)}", part) for name, part in parts]
        return f"CASE WHEN {value} IS NOT NULL THEN {f' || {delimiter} || '.join(members)} END"
    if kind.kind is Kind.ARRAY:
        return _joined(value, item, inner(item, kind.parts[0]), delimiter)
    halves = inner(f"{item}.key", kind.parts[0], 2), inner(f"{item}.value", kind.parts[1], 2)
    entry = f" || {delimiter_at(layout, depth + 1)} || ".join(halves)
    return _joined(f"map_entries({value})", item, entry, delimiter)


def _escaped(text: str, layout: Layout) -> str:
    escape = layout.escape
    if layout.quote or not escape:
        return text
    spellings = {char: char for char in escape + layout.delimiters} | {"\n": "n", "\r": "r"}
    for char, spelling in spellings.items():
        text = f"replace({text}, {literal(char)}, {literal(escape + spelling)})"
    return text


def _joined(items: str, item: str, text: str, delimiter: str) -> str:
    return f"array_to_string(list_transform({items}, lambda {item}: {text}), {delimiter})"


def _line(row: Row, layout: Layout) -> str:
    delimiter = layout.delimiters[0]
    if layout.quote:
        return delimiter.join([_quoted_field(field, layout) for field in row])
    fields = [layout.null if field is None else field for field in row]
    line = delimiter.join(fields)
    if "\n" in line or "\r" in line:
        raise _unwritable("a line break")
    unsafe = fields[:-1] if layout.last_takes_rest else fields
    if not layout.escape and delimiter in "".join(unsafe):
        raise _unwritable(f"the delimiter {delimiter!r}")
    return line


def _unwritable(what: str) -> StatementFailed:
    return StatementFailed(
        f"A value holds {what}, so its row would be read back wrongly. "
        "Add ESCAPED BY '\\\\' to the row format, or use STORED AS PARQUET."
    )


def _quoted_field(field: str | None, layout: Layout) -> str:
    """OpenCSVSerde has no mark for NULL, unless the table names one."""
    quote, escape = layout.quote or '"', layout.escape
    if field is None:
        return "" if layout.null == Layout.null else layout.null
    special = (layout.delimiters[0], quote, escape or quote, "\n", "\r")
    if not (layout.quotes_all or any(character in field for character in special)):
        return field
    if escape and escape != quote:
        field = field.replace(escape, escape * 2)
    return quote + field.replace(quote, quote * 2) + quote


def _spark_field(value: str, kind: Type) -> str:
    if kind.parts or kind.kind is Kind.BINARY:
        raise StatementFailed(f"A CSV file cannot hold a {kind}. Write USING json or parquet.")
    if kind.kind is Kind.TIMESTAMP:
        return f"strftime({value}, '%Y-%m-%dT%H:%M:%S.%gZ')"
    return _scalar(value, kind)


def _spark_line(row: Row, layout: Layout) -> str:
    delimiter, quote, escape = layout.delimiters[0], layout.quote or '"', layout.escape or "\\"

    def written(field: str | None) -> str:
        text = layout.null if field is None else field.strip(_BLANKS)
        is_empty_string = field is not None and not text
        is_special = any(character in text for character in (delimiter, quote, "\n", "\r"))
        if not (layout.quotes_all or is_empty_string or is_special):
            return text
        if escape != quote:
            text = text.replace(escape, escape * 2)
        return quote + text.replace(quote, escape + quote) + quote

    return delimiter.join(map(written, row))


def _only_field(row: Row) -> str:
    return row[0] or ""


def _json_object(members: Sequence[tuple[str, str, Type]], layout: Layout, depth: int) -> str:
    pairs = (
        f"{_json_string(literal(name))} || ':' || {_json(value, kind, layout, depth)}"
        for name, value, kind in members
    )
    joined = " || ',' || ".join(pairs)
    return f"'{{' || {joined} || '}}'"


def _json(value: str, kind: Type, layout: Layout, depth: int) -> str:
    item = f"item{depth}"
    if kind.kind is Kind.STRUCT:
        parts = zip(kind.names, kind.parts, strict=True)
        members = [(name, f"({value}).{quoted(name)}", part) for name, part in parts]
        text = f"CASE WHEN {value} IS NOT NULL THEN {_json_object(members, layout, depth)} END"
    elif kind.kind is Kind.ARRAY:
        items = _joined(value, item, _json(item, kind.parts[0], layout, depth + 1), "','")
        text = f"'[' || {items} || ']'"
    elif kind.kind is Kind.MAP:
        key = _json_string(_scalar(f"{item}.key", kind.parts[0]))
        entry = f"{key} || ':' || {_json(f'{item}.value', kind.parts[1], layout, depth + 1)}"
        entries = _joined(f"map_entries({value})", item, entry, "','")
        text = f"'{{' || {entries} || '}}'"
    else:
        text = _scalar(value, kind, base64=layout.base64)
        if kind.is_floating:  # JSON has no number for NaN or an infinity.
            text = f"CASE WHEN isfinite({value}) THEN {text} ELSE {_json_string(text)} END"
        elif not (kind.is_number or kind.kind is Kind.BOOLEAN):
            text = _json_string(text)
    return f"coalesce({text}, 'null')"


def _json_string(text: str) -> str:
    return f"CAST(to_json({text}) AS VARCHAR)"
