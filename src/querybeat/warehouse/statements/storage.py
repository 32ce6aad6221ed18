"""Reads the clauses that say how and where a table is stored."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Field, Layout
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.statements.columns import read_column
from querybeat.warehouse.statements.reader import Reader

FILE_FORMATS = ("TEXTFILE", "PARQUET")
_FORMATS = (*FILE_FORMATS, "ORC", "AVRO", "SEQUENCEFILE", "RCFILE", "JSONFILE")
_SERDES = ("LazySimpleSerDe", "OpenCSVSerde", "ParquetHiveSerDe", "OrcSerde")
_INPUT_FORMATS = {
    "TextInputFormat": "TEXTFILE",
    "MapredParquetInputFormat": "PARQUET",
    "OrcInputFormat": "ORC",
}
_DELIMITED = {
    "FIELDS TERMINATED BY": "field.delim",
    "ESCAPED BY": "escape.delim",
    "COLLECTION ITEMS TERMINATED BY": "collection.delim",
    "MAP KEYS TERMINATED BY": "mapkey.delim",
    "LINES TERMINATED BY": "line.delim",
    "NULL DEFINED AS": "serialization.null.format",
}
# The first three keys are misspelt or superseded in Hive, and still in use.
_LEVELS = {
    **{"serialization.format": 0, "colelction.delim": 1, "separatorChar": 0},
    **{"field.delim": 0, "collection.delim": 1, "mapkey.delim": 2},
}
# What a property that shapes the layout falls back to.
UNSET = {
    "skip.header.line.count": "0",
    "skip.footer.line.count": "0",
    "serialization.null.format": Layout.null,
    "serialization.encoding": Layout.encoding,
}


@dataclass
class Clauses:
    partition_columns: list[Field] = field(default_factory=list)  # One only named has no type.
    layout: Layout = field(default_factory=Layout)
    location: str | None = None
    properties: dict[str, str] = field(default_factory=dict)
    buckets: int | None = None
    bucket_columns: tuple[str, ...] = ()


def read_clauses(reader: Reader) -> Clauses:
    clauses = Clauses()
    while True:
        if reader.accept("COMMENT"):
            clauses.properties["comment"] = reader.string("a comment")
        elif reader.accept("PARTITIONED BY", "PARTITIONED ON"):
            clauses.partition_columns = reader.bracketed(lambda: _partition_column(reader))
        elif reader.accept("CLUSTERED BY"):
            _read_buckets(reader, clauses)
        elif reader.accept("LOCATION"):
            clauses.location = reader.string("a location")
        elif reader.accept("TBLPROPERTIES"):
            clauses.properties |= reader.properties()
        elif reader.sees("STORED BY", "SKEWED BY"):
            raise unsupported(f"{reader.token.keyword} BY")
        elif layout := read_format(reader, clauses.layout):
            clauses.layout = layout
        else:
            clauses.layout = with_properties(clauses.layout, clauses.properties)
            return clauses


def read_format(reader: Reader, layout: Layout) -> Layout | None:
    """One ROW FORMAT or STORED AS clause, if one comes next."""
    if reader.accept("ROW FORMAT"):
        if reader.expect("DELIMITED", "SERDE") == "SERDE":
            return _read_serde(reader, layout)
        properties = {}
        while clause := reader.accept(*_DELIMITED):
            properties[_DELIMITED[clause]] = reader.string("a character")
        return with_properties(layout, properties)
    if not reader.accept("STORED AS", "USING"):
        return None
    if not reader.accept("INPUTFORMAT"):
        return replace(layout, format=reader.expect(*_FORMATS))
    name = reader.string("a class")
    reader.expect("OUTPUTFORMAT")
    reader.string("a class")
    if (known := _INPUT_FORMATS.get(name.rpartition(".")[2])) is None:
        raise unsupported(f"the input format {name}")
    return replace(layout, format=known)


def with_properties(layout: Layout, properties: Mapping[str, str]) -> Layout:
    """Hive takes these from the table's properties and the SerDe's alike."""
    delimiters = list(layout.delimiters)
    for key, level in _LEVELS.items():
        if key in properties:
            delimiters[level] = _character(properties[key])
    layout = replace(layout, delimiters="".join(delimiters))
    for key, value in properties.items():
        match key:
            case "line.delim" if value not in ("\n", "10"):
                raise StatementFailed("Lines end in '\\n', as in Hive. Windows line ends work too.")
            case "escape.delim" | "escapeChar":
                layout = replace(layout, escape=_character(value))
            case "quoteChar" if layout.quote:
                layout = replace(layout, quote=_character(value))
            case "serialization.null.format":
                layout = replace(layout, null=value)
            case "skip.header.line.count":
                layout = replace(layout, header_lines=_count(key, value))
            case "skip.footer.line.count":
                layout = replace(layout, footer_lines=_count(key, value))
            case "serialization.encoding":
                layout = replace(layout, encoding=_encoding(value))
    if layout.delimiters[0] in (layout.quote, layout.escape) or layout.delimiters[0] in layout.null:
        raise StatementFailed(
            "The delimiter must differ from the quote, the escape and NULL's mark."
        )
    return layout


def require_file_format(layout: Layout) -> None:
    if layout.format not in FILE_FORMATS:
        raise unsupported(f"{layout.format} files (it reads and writes TEXTFILE and PARQUET)")


def _partition_column(reader: Reader) -> Field:
    start = reader.token.start
    name = reader.word("a column's name")
    if reader.sees(",", ")"):
        return Field(name, "")
    reader.move_to(start)
    column = read_column(reader)
    if "<" in column.type or column.type == "binary":
        raise StatementFailed(f"A partition column cannot be of type {column.type}.")
    return column


def _read_buckets(reader: Reader, clauses: Clauses) -> None:
    clauses.bucket_columns = tuple(reader.bracketed(lambda: reader.word("a column")))
    if reader.accept("SORTED BY"):
        reader.bracketed(lambda: (reader.word("a column"), reader.accept("ASC", "DESC")))
    reader.expect("INTO")
    clauses.buckets = reader.number()
    reader.expect("BUCKETS")


def _read_serde(reader: Reader, layout: Layout) -> Layout:
    name = reader.string("a class")
    if not name.startswith("org.apache.hadoop.hive.") or not name.endswith(_SERDES):
        raise unsupported(f"the SerDe {name}")
    if name.endswith("OpenCSVSerde"):
        layout = replace(layout, delimiters="," + layout.delimiters[1:], quote='"', escape="\\")
    properties = reader.properties() if reader.accept("WITH SERDEPROPERTIES") else {}
    return with_properties(layout, properties)


def _character(text: str) -> str:
    """As in Hive, a number is a character's code."""
    character = chr(int(text)) if re.fullmatch(r"[0-9]{1,3}", text) else text
    if len(character) != 1 or character in "\0\r\n":
        raise StatementFailed(f"A delimiter is one character, such as ',' or '\\t', not {text!r}.")
    if character.isdigit():
        raise StatementFailed(f"The digit {character} cannot be a delimiter.")
    return character


def _count(key: str, value: str) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", value.strip()):
        raise StatementFailed(f"'{key}' must be a whole number below 10,000, not '{value}'.")
    return int(value)


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise StatementFailed(f"There is no encoding '{name}'. Try 'UTF-8' or 'cp1252'.") from None
    return codecs.lookup(name).name
