"""Reads the clauses that say how and where a table is stored."""

from dataclasses import dataclass, field, replace

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Constraint, Field, Layout
from querybeat.warehouse.files.formats import FILE_FORMATS
from querybeat.warehouse.files.properties import with_properties
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.statements.columns import read_column
from querybeat.warehouse.statements.options import SPARK_CSV_LAYOUT, read_options
from querybeat.warehouse.statements.reader import Reader

_FORMATS = (*FILE_FORMATS, "AVRO", "SEQUENCEFILE", "RCFILE")
_SYNONYMS = {"PARQUETFILE": "PARQUET", "ORCFILE": "ORC", "AVROFILE": "AVRO", "JSON": "JSONFILE"}
_SERDES = ("LazySimpleSerDe", "OpenCSVSerde", "ParquetHiveSerDe", "OrcSerde", "JsonSerDe")
_HIVE_PACKAGES = ("org.apache.hadoop.hive.", "org.apache.hive.hcatalog.")
_INPUT_FORMATS = {
    "TextInputFormat": "TEXTFILE",
    "MapredParquetInputFormat": "PARQUET",
    "OrcInputFormat": "ORC",
    "RCFileInputFormat": "RCFILE",
    "SequenceFileInputFormat": "SEQUENCEFILE",
}
_DELIMITED = {
    "FIELDS TERMINATED BY": "field.delim",
    "ESCAPED BY": "escape.delim",
    "COLLECTION ITEMS TERMINATED BY": "collection.delim",
    "MAP KEYS TERMINATED BY": "mapkey.delim",
    "LINES TERMINATED BY": "line.delim",
    "NULL DEFINED AS": "serialization.null.format",
}


@dataclass
class Clauses:
    partition_columns: list[Field] = field(default_factory=list)  # One only named has no type.
    layout: Layout = field(default_factory=Layout)
    location: str | None = None
    properties: dict[str, str] = field(default_factory=dict)
    serde_properties: dict[str, str] = field(default_factory=dict)
    buckets: int | None = None
    bucket_columns: tuple[str, ...] = ()
    constraints: list[Constraint] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_clauses(reader: Reader) -> Clauses:
    clauses = Clauses()
    while True:
        if reader.accept("COMMENT"):
            clauses.properties["comment"] = reader.string("a comment")
        elif reader.accept("PARTITIONED BY", "PARTITIONED ON"):
            reader.refuse("SPEC", within="PARTITIONED BY")
            clauses.partition_columns = reader.bracketed(lambda: _partition_column(reader, clauses))
        elif reader.accept("CLUSTERED BY"):
            read_buckets(reader, clauses)
        elif reader.accept("LOCATION"):
            clauses.location = reader.string("a location")
        elif reader.accept("TBLPROPERTIES"):
            clauses.properties |= reader.properties()
        elif reader.accept("SKEWED BY"):
            clauses.notices.append(read_skew(reader))
        elif reader.sees("STORED BY", "CLUSTER BY", "WRITE ORDERED BY", "WRITE LOCALLY"):
            reader.refuse("STORED BY", "CLUSTER BY", "WRITE")
        elif reader.accept("OPTIONS"):
            path, clauses.layout = read_options(reader, clauses.layout)
            clauses.location = path or clauses.location
        elif layout := read_format(reader, clauses.layout, clauses.serde_properties):
            clauses.layout = layout
        else:
            clauses.layout = with_properties(clauses.layout, clauses.properties)
            return clauses


def read_format(reader: Reader, layout: Layout, serde: dict[str, str]) -> Layout | None:
    """One ROW FORMAT or STORED AS clause, if one comes next. `serde` gains its properties."""
    if reader.accept("ROW FORMAT"):
        if reader.expect("DELIMITED", "SERDE") == "SERDE":
            layout = read_serde(reader, layout)
        while clause := reader.accept(*_DELIMITED):
            serde[_DELIMITED[clause]] = reader.string("a character")
    elif reader.accept("USING CSV"):
        layout = SPARK_CSV_LAYOUT
    elif reader.accept("STORED AS", "USING"):
        layout = read_file_format(reader, layout)
    else:
        return None
    if reader.accept("WITH SERDEPROPERTIES"):
        serde |= reader.properties()
    return with_properties(layout, serde)


def read_file_format(reader: Reader, layout: Layout) -> Layout:
    name = _read_classes(reader) if reader.accept("INPUTFORMAT") else _read_format_name(reader)
    if name == "TEXTFILE" and layout.format == "JSONFILE":  # JSON lies in text files.
        return layout
    return replace(layout, format=name)


def read_skew(reader: Reader) -> str:
    """What follows SKEWED BY. Answers the notice for it."""
    reader.bracketed(lambda: reader.word("a column"))
    reader.expect("ON")
    reader.skip()
    reader.accept("STORED AS DIRECTORIES")
    return "SKEWED BY has no effect here. It tunes Hive's joins and files."


def _read_format_name(reader: Reader) -> str:
    name = reader.word("a file format").upper()
    name = _SYNONYMS.get(name, name)
    if name not in _FORMATS:
        raise unsupported(f"the file format {name} (it has {', '.join(FILE_FORMATS)})")
    return name


def _read_classes(reader: Reader) -> str:
    name = reader.string("a class")
    reader.expect("OUTPUTFORMAT")
    reader.string("a class")
    reader.refuse("INPUTDRIVER")
    if (known := _INPUT_FORMATS.get(name.rpartition(".")[2])) is None:
        raise unsupported(f"the input format {name}")
    return known


def _partition_column(reader: Reader, clauses: Clauses) -> Field:
    start = reader.token.start
    name = reader.word("a column's name")
    if reader.sees(",", ")"):
        return Field(name, "")
    if reader.sees("("):
        raise unsupported(f"partitions by the transform {name}()")
    reader.move_to(start)
    column = read_column(reader, clauses.constraints)
    if "<" in column.type or column.type == "binary":
        raise StatementFailed(f"A partition column cannot be of type {column.type}.")
    return column


def read_buckets(reader: Reader, clauses: Clauses) -> None:
    clauses.bucket_columns = tuple(reader.bracketed(lambda: reader.word("a column")))
    if reader.accept("SORTED BY"):
        reader.bracketed(lambda: _sort_key(reader))
        clauses.notices.append("SORTED BY has no effect here. Only ORDER BY orders a result.")
    reader.expect("INTO")
    clauses.buckets = reader.number()
    reader.expect("BUCKETS")


def _sort_key(reader: Reader) -> None:
    reader.word("a column")
    reader.accept("ASC", "DESC")
    reader.accept("NULLS FIRST", "NULLS LAST")


def read_serde(reader: Reader, layout: Layout) -> Layout:
    name = reader.string("a class")
    if not name.startswith(_HIVE_PACKAGES) or not name.endswith(_SERDES):
        advice = " (for JSON, write STORED AS JSONFILE)" * ("json" in name.lower())
        raise unsupported(f"the SerDe {name}{advice}")
    if name.endswith("OpenCSVSerde"):
        return replace(layout, delimiters="," + layout.delimiters[1:], quote='"', escape="\\")
    return replace(layout, format="JSONFILE") if name.endswith("JsonSerDe") else layout
