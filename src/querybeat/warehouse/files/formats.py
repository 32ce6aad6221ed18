"""The formats of files that can be read and written."""

from importlib.util import find_spec

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.hiveql.refusals import unsupported

FILE_FORMATS = ("TEXTFILE", "JSONFILE", "PARQUET", "ORC")
SPARK_CSV = "CSV"  # Only a directory is written so.


def require_file_format(layout: Layout) -> None:
    if layout.format not in (*FILE_FORMATS, SPARK_CSV):
        raise unsupported(f"{layout.format} files (it reads and writes {', '.join(FILE_FORMATS)})")
    if layout.format == "ORC" and not (find_spec("pyarrow") and find_spec("pyorc")):
        raise StatementFailed("ORC files need an extra. Run: pip install 'querybeat[orc]'")
