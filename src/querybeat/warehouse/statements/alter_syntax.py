"""Reads ALTER TABLE and ALTER VIEW."""

from querybeat.warehouse.catalog import Constraint, Layout, Name
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.partitions import Spec
from querybeat.warehouse.statements import altering, column_changes, partitioning
from querybeat.warehouse.statements.base import Statement
from querybeat.warehouse.statements.columns import read_column, read_columns, read_spec
from querybeat.warehouse.statements.constraint_syntax import OF_A_TABLE, read_constraint
from querybeat.warehouse.statements.creating import Heading
from querybeat.warehouse.statements.partition_moves import ExchangePartitions, RenamePartition
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.statements.repairing import Repair
from querybeat.warehouse.statements.storage import (
    Clauses,
    read_buckets,
    read_file_format,
    read_serde,
    read_skew,
)
from querybeat.warehouse.statements.upkeep import Upkeep
from querybeat.warehouse.statements.views import CreateView

_NEEDS_HIVE = (
    *("ARCHIVE", "UNARCHIVE", "UPDATE COLUMNS", "UPDATE STATISTICS", "PARTITION COLUMN"),
    *("SET SKEWED LOCATION", "UNSET SERDEPROPERTIES", "SET OWNER ROLE", "SET OWNER GROUP"),
    *("DROP COLUMN", "DROP COLUMNS", "ALTER COLUMN"),
    # Iceberg's.
    *("SET PARTITION SPEC", "EXECUTE", "CONVERT TO", "OPTIMIZE"),
    *(f"{verb} {noun}" for verb in ("CREATE", "DROP") for noun in ("BRANCH", "TAG")),
)
_OF_ONE_PARTITION = (
    *("ADD COLUMNS", "REPLACE COLUMNS", "CHANGE", "CLUSTERED BY", "INTO", "NOT"),
    *("SET FILEFORMAT", "SET SERDE", "SET SERDEPROPERTIES"),
)


def read_alter_table(reader: Reader) -> Statement:
    name = reader.table_name()
    reader.refuse(*_NEEDS_HIVE, within="ALTER TABLE")
    if reader.accept("PARTITION"):
        return _on_partition(reader, name, read_spec(reader))
    return (
        _on_columns(reader, name)
        or _on_constraints(reader, name)
        or _on_partitions(reader, name)
        or _on_storage(reader, name)
        or Upkeep.read(reader, name, ())
        or _on_table_or_view(reader, name)
    )


def read_alter_view(reader: Reader) -> Statement:
    name = reader.table_name()
    if reader.sees("ADD", "DROP"):
        raise unsupported("partitioned views")
    reader.refuse("SET OWNER ROLE", "SET OWNER GROUP", within="ALTER VIEW")
    if not reader.sees("AS"):
        return _on_table_or_view(reader, name)
    return CreateView.read(reader, Heading("VIEW", name, replace=True, must_exist=True))


def _on_columns(reader: Reader, name: Name) -> Statement | None:
    constraints: list[Constraint] = []
    if verb := reader.accept("ADD COLUMNS", "ADD COLUMN", "REPLACE COLUMNS"):
        if verb == "ADD COLUMN" and not reader.sees("("):
            columns = [read_column(reader, constraints)]
        else:
            columns = read_columns(reader, constraints)
        if verb == "REPLACE COLUMNS":
            return column_changes.ReplaceColumns(name, columns, constraints, _cascades(reader))
        return column_changes.AddColumns(name, columns, constraints, _cascades(reader))
    if reader.accept("CHANGE COLUMN", "CHANGE"):
        old_name, column = reader.word("a column"), read_column(reader, constraints)
        after = "" if reader.accept("FIRST") else None
        if after is None and reader.accept("AFTER"):
            after = reader.word("a column")
        return column_changes.ChangeColumn(
            name, old_name, column, constraints, after, _cascades(reader)
        )
    if reader.accept("RENAME COLUMN"):
        old_name = reader.word("a column")
        reader.expect("TO")
        return column_changes.RenameColumn(name, old_name, reader.word("its new name"))
    return None


def _cascades(reader: Reader) -> bool:
    return reader.accept("CASCADE", "RESTRICT") == "CASCADE"


def _on_constraints(reader: Reader, name: Name) -> Statement | None:
    if reader.sees(*(f"ADD {phrase}" for phrase in OF_A_TABLE)):
        reader.take()
        return altering.AddConstraint(name, read_constraint(reader))
    if reader.accept("DROP CONSTRAINT"):
        if_exists = bool(reader.accept("IF EXISTS"))
        return altering.DropConstraint(name, reader.word("a constraint's name"), if_exists)
    return None


def _on_partitions(reader: Reader, name: Name) -> Statement | None:
    if reader.accept("ADD"):
        return partitioning.AddPartitions.read(reader, name)
    if reader.accept("DROP"):
        return partitioning.DropPartitions.read(reader, name)
    if reader.accept("RECOVER PARTITIONS"):
        return Repair(name)
    if reader.accept("EXCHANGE PARTITION"):
        spec = read_spec(reader)
        reader.expect("WITH TABLE")
        return ExchangePartitions(name, spec, reader.table_name())
    return None


def _on_partition(reader: Reader, name: Name, spec: Spec) -> Statement:
    reader.refuse(*_NEEDS_HIVE, *_OF_ONE_PARTITION, within="ALTER TABLE ... PARTITION")
    if reader.accept("RENAME TO PARTITION"):
        return RenamePartition(name, spec, read_spec(reader))
    if upkeep := Upkeep.read(reader, name, spec):
        return upkeep
    reader.expect("SET LOCATION")
    return partitioning.MovePartition(name, spec, reader.string("a location"))


def _on_storage(reader: Reader, name: Name) -> Statement | None:
    if reader.accept("SET LOCATION"):
        return altering.SetLocation(name, reader.string("a location"))
    if reader.accept("SET FILEFORMAT"):
        file_format = read_file_format(reader, Layout()).format
        serde = read_serde(reader, Layout()) if reader.accept("SERDE") else Layout()
        is_json = serde.format == "JSONFILE"
        return altering.SetFormat(name, serde.format if is_json else file_format, serde, {})
    if reader.accept("SET SERDE"):
        serde = read_serde(reader, Layout())
        properties = reader.properties() if reader.accept("WITH SERDEPROPERTIES") else {}
        implied = None if serde.format == "TEXTFILE" else serde.format
        return altering.SetFormat(name, implied, serde, properties)
    if reader.accept("CLUSTERED BY"):
        read_buckets(reader, clauses := Clauses())
        return altering.SetBuckets(name, clauses.buckets, clauses.bucket_columns, clauses.notices)
    if reader.accept("INTO"):
        buckets = reader.number()
        reader.expect("BUCKETS")
        return altering.SetBuckets(name, buckets, None)
    if reader.accept("NOT CLUSTERED"):
        return altering.SetBuckets(name, None, ())
    if reader.accept("SKEWED BY"):
        return Upkeep(name, (), read_skew(reader))
    if clause := reader.accept("NOT SORTED", "NOT SKEWED", "NOT STORED AS DIRECTORIES"):
        return Upkeep(name, (), f"{clause} has no effect here. That is so of every table.")
    return None


def _on_table_or_view(reader: Reader, name: Name) -> Statement:
    if reader.accept("RENAME TO"):
        return altering.Rename(name, reader.table_name())
    if reader.accept("SET OWNER USER"):
        return altering.SetOwner(name, reader.word("a user"))
    if reader.accept("UNSET TBLPROPERTIES IF EXISTS", "UNSET TBLPROPERTIES"):
        return altering.UnsetProperties(name, reader.bracketed(lambda: _key(reader)))
    reader.expect("SET TBLPROPERTIES", "SET SERDEPROPERTIES")
    return altering.SetProperties(name, reader.properties())


def _key(reader: Reader) -> str:
    """Hive lets a value follow, and ignores it."""
    key = reader.string("a property's name")
    if reader.accept("="):
        reader.string("its value")
    return key
