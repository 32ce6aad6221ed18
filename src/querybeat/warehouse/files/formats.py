"""The formats of files that can be read and written."""

from importlib.util import find_spec

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.hiveql.refusals import unsupported

FILE_FORMATS = ("TEXTFILE", "JSONFILE", "PARQUET", "ORC")
SPARK_CSV = "CSV"  # Only a directory is written so.
_CODECS = {
    "PARQUET": ("snappy", "gzip", "zstd", "brotli", "lz4_raw", "uncompressed"),
    "ORC": ("zlib", "snappy", "zstd", "lz4", "uncompressed"),
}


def require_file_format(layout: Layout) -> None:
    if layout.format not in (*FILE_FORMATS, SPARK_CSV):
        raise unsupported(f"{layout.format} files (it reads and writes {', '.join(FILE_FORMATS)})")
    if layout.format == "ORC" and not (find_spec("pyarrow") and find_spec("pyorc")):
        raise StatementFailed("ORC files need an extra. Run: pip install 'querybeat[orc]'")


def codec_of(layout: Layout) -> str:
    """For writing Parquet or ORC."""
    given = layout.orc_compression if layout.format == "ORC" else layout.parquet_compression
    codec, known = "uncompressed" if given == "none" else given, _CODECS[layout.format]
    if codec not in known:
        raise unsupported(f"writing {layout.format} as {given} (it has {', '.join(known)})")
    return codec
