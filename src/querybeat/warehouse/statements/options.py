"""Reads Spark's OPTIONS."""

from dataclasses import replace

from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.files.formats import SPARK_CSV
from querybeat.warehouse.files.properties import character, flag, with_properties
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.statements.reader import Reader

SPARK_CSV_LAYOUT = Layout(
    format=SPARK_CSV, delimiters=",", quote='"', escape="\\", null="", quotes_all=False
)
_CODEC_PROPERTIES = {"PARQUET": "parquet.compression", "ORC": "orc.compress"}


def read_options(reader: Reader, layout: Layout) -> tuple[str | None, Layout]:
    """What follows the word OPTIONS: the option `path`, and the layout with the others."""
    options = dict(reader.bracketed(lambda: _option(reader)))
    path = options.pop("path", None)
    for key, text in options.items():
        layout = _with_option(layout, key, text)
    return path, layout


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
