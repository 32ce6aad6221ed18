"""Reads where and how INSERT OVERWRITE DIRECTORY writes, in Hive's words or in Spark's."""

from dataclasses import replace

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.files.formats import SPARK_CSV, require_file_format
from querybeat.warehouse.files.properties import character, flag, review, with_properties
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.statements.inserting import ToDirectory
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.statements.storage import read_format

_SPARK_CSV = Layout(
    format=SPARK_CSV, delimiters=",", quote='"', escape="\\", null="", quotes_all=False
)
_CODEC_PROPERTIES = {"PARQUET": "parquet.compression", "ORC": "orc.compress"}


def read_directory(reader: Reader) -> ToDirectory:
    location = reader.string("a location") if not reader.sees("USING") else None
    layout, serde = Layout(), dict[str, str]()
    if reader.accept("USING CSV"):
        layout = _SPARK_CSV
    else:
        while given := read_format(reader, layout, serde):
            layout = given
    if idle := review(serde, None):
        raise StatementFailed(f"{idle[0]} Leave it out.")
    options = dict(reader.bracketed(lambda: _option(reader))) if reader.accept("OPTIONS") else {}
    path = options.pop("path", None)
    if (location is None) == (path is None):
        raise StatementFailed("Name the folder once: after DIRECTORY, or as the option `path`.")
    for key, text in options.items():
        layout = _with_option(layout, key, text)
    require_file_format(layout)
    return ToDirectory(location or path or "", with_properties(layout, {}))


def _option(reader: Reader) -> tuple[str, str]:
    key = reader.string() if reader.sees_string else reader.word("an option")
    reader.accept("=")
    return key.lower(), reader.string() if reader.sees_string else reader.word("its value")


def _with_option(layout: Layout, key: str, text: str) -> Layout:
    is_csv = layout.format == SPARK_CSV
    match key:
        case "header" if is_csv:
            return replace(layout, header_lines=int(flag(key, text)))
        case "sep" | "delimiter" if is_csv:
            return replace(layout, delimiters=character("\t" if text == "\\t" else text))
        case "quote" if is_csv:
            return replace(layout, quote=character(text))
        case "escape" if is_csv:
            return replace(layout, escape=character(text))
        case "quoteall" if is_csv:
            return replace(layout, quotes_all=flag(key, text))
        case "nullvalue" if is_csv:
            return replace(layout, null=text)
        case "encoding" | "charset" if layout.is_text:
            return with_properties(layout, {"serialization.encoding": text})
        case "compression" if layout.format in _CODEC_PROPERTIES:
            return with_properties(layout, {_CODEC_PROPERTIES[layout.format]: text})
        case "compression" if text.lower() in ("none", "uncompressed"):
            return layout
    raise unsupported(f"the option {key} = '{text}' for {layout.format} files")
