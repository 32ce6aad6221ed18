"""What each property of a table or a SerDe does here. The lists follow the source of Hive 4.

One to which Hive gives a meaning takes effect, holds here anyway, or is refused. One that only
tunes Hive's storage is accepted with a notice. Any other is the user's own, and is just kept.
"""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Kind, Layout, Table
from querybeat.warehouse.files.conversion import timestamp_in
from querybeat.warehouse.hiveql.refusals import unsupported


class _Setting(NamedTuple):
    field: str  # Of a Layout.
    read: Callable[[str, str], object]  # From the key and the text.
    show: Callable[[Any], str] = lambda value: str(value).lower()


def flag(key: str, text: str) -> bool:
    if text.strip().lower() not in ("true", "false"):
        raise StatementFailed(f"'{key}' must be 'true' or 'false', not '{text}'.")
    return text.strip().lower() == "true"


def character(text: str) -> str:
    """As in Hive, a number is a character's code."""
    found = chr(int(text)) if re.fullmatch(r"[0-9]{1,3}", text) else text
    if len(found) != 1 or found in "\0\r\n":
        raise StatementFailed(f"A delimiter is one character, such as ',' or '\\t', not {text!r}.")
    if found.isdigit():
        raise StatementFailed(f"The digit {found} cannot be a delimiter.")
    return found


def _count(key: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", text.strip()):
        raise StatementFailed(f"'{key}' must be a whole number below 10,000, not '{text}'.")
    return int(text)


def _encoding(key: str, name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise StatementFailed(f"There is no encoding '{name}'. Try 'UTF-8' or 'cp1252'.") from None
    return codecs.lookup(name).name


def _timestamp_formats(key: str, text: str) -> str:
    for pattern in Layout(timestamp_formats=text).timestamp_patterns:
        try:
            timestamp_in("NULL", pattern)
        except StatementFailed as error:
            raise StatementFailed(f"'{key}': {error}") from None
    return text


def _word(key: str, text: str) -> str:
    return text.strip().lower()


# The release read these.
_FIRST_SETTINGS = {
    "serialization.null.format": _Setting("null", lambda _, text: text, str),
    "serialization.encoding": _Setting("encoding", _encoding),
    "skip.header.line.count": _Setting("header_lines", _count),
    "skip.footer.line.count": _Setting("footer_lines", _count),
}
# It only kept these, so a table that it stored may have one that its layout lacks.
_LATER_SETTINGS = {
    "applyQuotesToAll": _Setting("quotes_all", flag),
    "serialization.last.column.takes.rest": _Setting("last_takes_rest", flag),
    "timestamp.formats": _Setting("timestamp_formats", _timestamp_formats, str),
    "hive.serialization.decode.binary.as.base64": _Setting("base64", flag),
    "text.null.empty.line": _Setting("blank_is_row", flag),
    "text.ignore.extra.fields": _Setting("ignores_extra", flag),
    "json.stringify.complex.fields": _Setting("stringifies", flag),
    "parquet.column.index.access": _Setting("parquet_by_position", flag),
    "orc.force.positional.evolution": _Setting("orc_by_position", flag),
    # Any codec is read, so one is refused only when a file is to be written with it.
    "parquet.compression": _Setting("parquet_compression", _word),
    "orc.compress": _Setting("orc_compression", _word),
}
_SETTINGS = _FIRST_SETTINGS | _LATER_SETTINGS
_JSON_BINARY = "json.binary.format"

# The first three keys are misspelt or superseded in Hive, and still in use.
_LEVELS = {
    **{"serialization.format": 0, "colelction.delim": 1, "separatorChar": 0},
    **{"field.delim": 0, "collection.delim": 1, "mapkey.delim": 2},
}
_ESCAPES = ("escape.delim", "escapeChar")


class _Refusal(NamedTuple):
    keys: str  # Patterns, with blanks between them.
    reason: str
    allowed: tuple[str, ...] = ()  # The values that say what is so here anyway.
    concerns: Callable[[Table], bool] | None = None  # Which tables, if not all.


def _is_external(table: Table) -> bool:
    return table.kind is Kind.EXTERNAL


def _has_folders(table: Table) -> bool:
    return _is_external(table) and bool(table.partition_columns)


_REFUSALS = (
    _Refusal("external.table.purge", "DROP never deletes files here", ("false",), _is_external),
    _Refusal("transactional", "an external table has no transactions", ("false",), _is_external),
    _Refusal("discover.partitions", "schedule MSCK REPAIR TABLE instead", ("false",), _has_folders),
    _Refusal("partition.retention.period", "schedule ALTER TABLE ... DROP PARTITION instead"),
    _Refusal("textinputformat.record.delimiter", "a row ends with its line", ("\n", "\r\n")),
    _Refusal("orc.encrypt orc.mask orc.key.provider parquet.encryption.*", "it encrypts nothing"),
    _Refusal("avro.schema.literal avro.schema.url", "list the columns instead"),
    _Refusal("storage_handler", "it has no storage handlers"),
    _Refusal("is_archived original_location", "it has no archives", ("false",)),
    _Refusal(
        "columns columns.types column.name.delimiter partition_columns partition_columns.types "
        "bucket_count bucket_field_name file.inputformat file.outputformat serialization.lib",
        "say this in the clauses of CREATE TABLE",
    ),
)
_OF_OTHER_SERDES = """
    input.regex* output.format.string avro.* teradata.* proto.* hbase.* kafka.* druid.* hive.sql.*
    serialization.sort.order* serialization.use.json.object serialization.class
"""
_IDLE = {
    "quote.delim": "Hive ignores it too. For quoted fields, use OpenCSVSerde.",
    "serialization.escape.crlf": "With ESCAPED BY, line breaks are always escaped.",
    "hive.serialization.extend.*": "Text has eight levels of delimiters, and a ninth is refused.",
    "transactional_properties": "Every managed table takes UPDATE and DELETE.",
    "table_type": "Its tables are Hive's own, and never Iceberg's.",
    **dict.fromkeys(["orc.*", "parquet.*"], "It tunes Hive's files."),
    **dict.fromkeys(
        ["compactor.*", "compactorthreshold.*", "no_auto_compaction", "no_cleanup"],
        "Nothing here needs compacting.",
    ),
    **dict.fromkeys(_OF_OTHER_SERDES.split(), "It is for a SerDe that the table does not have."),
    **dict.fromkeys(["repl.*", "hive.repl.*"], "Nothing here is replicated."),
}


def with_properties(layout: Layout, properties: Mapping[str, str]) -> Layout:
    """Hive takes these from the table's properties and the SerDe's alike."""
    delimiters = list(layout.delimiters)
    for key, level in _LEVELS.items():
        # Hive gives every table a `serialization.format` of 1, which OpenCSVSerde does not read.
        is_stock = key == "serialization.format" and properties.get(key) == "1"
        if key in properties and not (is_stock and layout.quote):
            delimiters[level] = character(properties[key])
    layout = replace(layout, delimiters="".join(delimiters))
    for key, text in properties.items():
        _require_supported(key, text, None)
        layout = _with_property(layout, key, text)
    if layout.delimiters[0] in (layout.quote, layout.escape) or layout.delimiters[0] in layout.null:
        raise StatementFailed(
            "The delimiter must differ from the quote, the escape and NULL's mark."
        )
    return layout


def without_properties(layout: Layout, keys: Iterable[str]) -> Layout:
    for key in keys:
        if key in _SETTINGS or key == _JSON_BINARY:
            field = _SETTINGS[key].field if key in _SETTINGS else "base64"
            layout = replace(layout, **{field: getattr(Layout, field)})
    return layout


def of_layout(layout: Layout) -> dict[str, str]:
    """The properties that make this layout, but for its delimiters, quote and escape."""
    return {
        key: setting.show(getattr(layout, setting.field))
        for key, setting in _SETTINGS.items()
        if getattr(layout, setting.field) != getattr(Layout, setting.field)
    }


def review(properties: Mapping[str, str], table: Table | None) -> list[str]:
    """Refuses what this table cannot have, and answers notices about the idle ones."""
    for key, text in properties.items():
        _require_supported(key, text, table)
    notices = []
    for key in properties:
        reasons = [reason for pattern, reason in _IDLE.items() if fnmatchcase(key, pattern)]
        if reasons and key not in _SETTINGS:
            notices.append(f"The property '{key}' has no effect here. {reasons[0]}")
    return notices


def brought_into_effect(table: Table) -> Layout:
    """The layout of a table that the release may have stored. What is refused now stays idle."""
    layout = table.layout
    for key, text in table.properties.items():
        if key in _LATER_SETTINGS:
            with suppress(StatementFailed):
                layout = _with_property(layout, key, text)
    return layout


def stored_in_vain(table: Table) -> Iterator[str]:
    """Notices about the properties that the release accepted, and that would be refused now."""
    for key, text in table.properties.items():
        try:
            _require_supported(key, text, table)
            _with_property(table.layout, key, text)
        except StatementFailed:
            yield (
                f"{table.name}: the property '{key}' = '{text}' has no effect. "
                "Remove it with ALTER TABLE ... UNSET TBLPROPERTIES."
            )


def _with_property(layout: Layout, key: str, text: str) -> Layout:
    if setting := _SETTINGS.get(key):
        changes: dict[str, Any] = {setting.field: setting.read(key, text)}
        return replace(layout, **changes)
    if key == _JSON_BINARY:
        if _word(key, text) not in ("base64", "rawstring"):
            raise StatementFailed(f"'{key}' must be 'base64' or 'rawstring', not '{text}'.")
        return replace(layout, base64=_word(key, text) == "base64")
    if key in _ESCAPES:
        return replace(layout, escape=character(text))
    if key == "quoteChar" and layout.quote:
        return replace(layout, quote=character(text))
    if key == "line.delim" and text not in ("\n", "10"):
        raise StatementFailed("Lines end in '\\n', as in Hive. Windows line ends work too.")
    if key == "immutable":
        flag(key, text)
    return layout


def _require_supported(key: str, text: str, table: Table | None) -> None:
    for keys, reason, allowed, concerns in _REFUSALS:
        if text.lower() in allowed or (concerns and not (table and concerns(table))):
            continue
        if any(fnmatchcase(key, pattern) for pattern in keys.split()):
            raise unsupported(f"the property '{key}' ({reason})")
