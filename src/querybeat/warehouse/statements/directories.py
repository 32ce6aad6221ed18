"""Reads where and how INSERT OVERWRITE DIRECTORY writes, in Hive's words or in Spark's."""

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.files.formats import require_file_format
from querybeat.warehouse.files.properties import review, with_properties
from querybeat.warehouse.statements.inserting import ToDirectory
from querybeat.warehouse.statements.options import read_options
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.statements.storage import read_format


def read_directory(reader: Reader) -> ToDirectory:
    location = reader.string("a location") if not reader.sees("USING") else None
    layout, serde = Layout(), dict[str, str]()
    while given := read_format(reader, layout, serde):
        layout = given
    if idle := review(serde, None):
        raise StatementFailed(f"{idle[0]} Leave it out.")
    path, layout = read_options(reader, layout) if reader.accept("OPTIONS") else (None, layout)
    if (location is None) == (path is None):
        raise StatementFailed("Name the folder once: after DIRECTORY, or as the option `path`.")
    require_file_format(layout)
    return ToDirectory(location or path or "", with_properties(layout, {}))
