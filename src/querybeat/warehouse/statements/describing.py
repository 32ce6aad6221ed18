"""DESCRIBE, in the three columns and the sections that HiveServer2 gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from querybeat.engines.protocol import StatementFailed
from querybeat.errors import suggest
from querybeat.model.result import Result, Row
from querybeat.warehouse import partitions
from querybeat.warehouse.bookkeeping import PARTITIONS
from querybeat.warehouse.catalog import Field, Kind, Name, Privilege, Table
from querybeat.warehouse.duck import text_list
from querybeat.warehouse.files.formats import FILE_FORMATS
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.partitions import Spec
from querybeat.warehouse.statements.analyzing import ROW_COUNT
from querybeat.warehouse.statements.base import Statement, text_rows
from querybeat.warehouse.statements.columns import optional_spec
from querybeat.warehouse.statements.constraint_syntax import clause_of
from querybeat.warehouse.statements.constraints import all_of
from querybeat.warehouse.statements.definitions import serde
from querybeat.warehouse.statements.functions import DescribeFunction
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.statements.showing import properties_of, visible_table
from querybeat.warehouse.views.freshness import freshness
from querybeat.warehouse.work import Work

_COLUMNS = "col_name data_type comment"
_BLANK = ("", None, None)
_COLUMN_HEADING = ("# col_name", "data_type", "comment")


def read_describe(reader: Reader) -> Statement:
    if reader.accept("DATABASE", "SCHEMA"):
        reader.accept("EXTENDED")
        return DescribeDatabase(reader.word("a database"))
    if reader.sees("FUNCTION") and reader.token_at(reader.token.end).text:
        reader.take()
        return DescribeFunction.read(reader)
    reader.refuse("SELECT", "WITH", within="DESCRIBE")
    reader.accept("TABLE")
    detailed = bool(reader.accept("FORMATTED", "EXTENDED"))
    name, spec = reader.table_name(), optional_spec(reader)
    if reader.at_end:
        return Describe(name, detailed, spec)
    column = "" if reader.sees(".") else reader.word("a column")
    if reader.sees("."):
        raise unsupported("DESCRIBE for a part of a column")
    return DescribeColumn(name, detailed, column)


@dataclass(frozen=True)
class DescribeDatabase(Statement):
    name: str

    def run(self, work: Work) -> Result:
        database = work.catalog.database(self.name)
        work.rights.require_sight(database)
        properties = ", ".join(f"{key}={value}" for key, value in database.properties.items())
        owner = (database.owner, "USER") if database.owner else ("public", "ROLE")
        row = (self.name, database.comment or "", "", *owner, properties and f"{{{properties}}}")
        return text_rows("db_name comment location owner_name owner_type parameters", [row])


@dataclass(frozen=True)
class Describe(Statement):
    name: Name
    detailed: bool
    spec: Spec

    def run(self, work: Work) -> Result:
        table = visible_table(work, self.name)
        if self.detailed:
            rows = [_COLUMN_HEADING, *_column_rows(table.columns)]
        else:
            rows = _column_rows(list(table.fields.values()))
        if table.partition_columns:
            rows += [*_section("Partition Information"), _COLUMN_HEADING]
            rows += _column_rows(table.partition_columns)
        details = list(_partition_rows(work, table, self.spec) if self.spec else _table_rows(table))
        if self.detailed:
            rows += [
                *details,
                *_storage_rows(table),
                *_constraint_rows(table),
                *_view_rows(work, table),
            ]
        return text_rows(_COLUMNS, rows)


@dataclass(frozen=True)
class DescribeColumn(Statement):
    name: Name
    detailed: bool
    column: str

    def run(self, work: Work) -> Result:
        table = visible_table(work, self.name)
        column = table.fields.get(self.column)
        if column is None:
            hint = suggest(self.column, table.fields)
            raise StatementFailed(f"{table.name} has no column '{self.column}'. {hint}")
        if not self.detailed:
            return text_rows(_COLUMNS, _column_rows([column]))
        work.rights.require(Privilege.SELECT, table, [column.name])  # min and max are data.
        found = table.statistics.get(column.name)
        figures = (found.low, found.high, found.nulls, found.distinct) if found else [None] * 4
        values = (column.name, column.type, *figures, column.comment)
        labels = ("col_name", "data_type", "min", "max", "num_nulls", "distinct_count", "comment")
        rows = zip(labels, ("" if value is None else str(value) for value in values), strict=True)
        return text_rows("column_property value", rows)


def _column_rows(columns: Sequence[Field]) -> list[Row]:
    return [(column.name, column.type, column.comment or "") for column in columns]


def _section(title: str, facts: Mapping[str, object] = {}) -> Iterator[Row]:
    yield _BLANK
    yield (f"# {title}", None, None)
    yield from ((f"{label}:", str(value), None) for label, value in facts.items() if value)


def _parameters(title: str, properties: Mapping[str, str]) -> Iterator[Row]:
    yield (f"{title}:", None, None)
    yield from (("", key, value) for key, value in sorted(properties.items()))


def _table_rows(table: Table) -> Iterator[Row]:
    facts = {
        "Database": table.name.database,
        "Owner": table.owner,
        "CreateTime": f"{table.created:%a %b %d %H:%M:%S} UTC {table.created:%Y}",
        "Location": table.location,
        "Table Type": table.kind,
    }
    yield from _section("Detailed Table Information", facts)
    yield from _parameters("Table Parameters", properties_of(table))


def _partition_rows(work: Work, table: Table, spec: Spec) -> Iterator[Row]:
    work.rights.require(Privilege.SELECT, table, [c.name for c in table.partition_columns])
    key = partitions.whole_key(work, table, spec)
    found = work.ask(
        f"SELECT location, row_count FROM {PARTITIONS} "
        f"WHERE table_id = '{table.id}' AND key = {text_list(key)}"
    )
    if not found:
        raise partitions.missing(table)
    location, count = found[0]
    facts = {
        "Partition Value": f"[{', '.join(map(str, key))}]",
        "Database": table.name.database,
        "Table": table.name.table,
        "Location": location,
    }
    yield from _section("Detailed Partition Information", facts)
    yield from _parameters("Partition Parameters", {} if count is None else {ROW_COUNT: str(count)})


def _storage_rows(table: Table) -> Iterator[Row]:
    if table.kind is Kind.VIEW:
        return
    name, properties = serde(table.layout)
    facts = {
        "Stored As": table.layout.format,
        "SerDe Library": name if table.layout.format in FILE_FORMATS else None,
        "Num Buckets": table.buckets,
        "Bucket Columns": ", ".join(table.bucket_columns),
    }
    yield from _section("Storage Information", facts)
    yield from _parameters("Storage Desc Params", properties)


def _constraint_rows(table: Table) -> Iterator[Row]:
    if found := list(all_of(table)):
        yield from _section("Constraints")
        yield from ((each.name, ", ".join(each.columns), clause_of(each)) for each in found)


def _view_rows(work: Work, table: Table) -> Iterator[Row]:
    if table.definition is None:
        return
    facts = {"Original Query": table.definition.text}
    if table.kind is Kind.VIEW:
        yield from _section("View Information", facts)
        return
    facts["Rewrite Enabled"] = "Yes" if table.rewrite else "No"
    facts["Outdated for Rewriting"] = freshness(work, table)
    yield from _section("Materialized View Information", facts)
