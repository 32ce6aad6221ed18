"""SHOW: lists of what the user may see, under Hive's column names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from querybeat.engines.results import collect
from querybeat.model.command import Dialect
from querybeat.model.result import Column, Result
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Kind, Name, Privilege, Table
from querybeat.warehouse.files.locations import partition_name
from querybeat.warehouse.hiveql.functions import LIBRARIES
from querybeat.warehouse.partitions import Spec
from querybeat.warehouse.statements.base import Statement, text_rows
from querybeat.warehouse.statements.columns import optional_spec
from querybeat.warehouse.statements.definitions import create_statement
from querybeat.warehouse.statements.granting import ShowGrant
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.views.freshness import Freshness, freshness
from querybeat.warehouse.work import Work

_LISTS = {
    "TABLES": tuple(Kind),
    "VIEWS": (Kind.VIEW,),
    "MATERIALIZED VIEWS": (Kind.MATERIALIZED_VIEW,),
}
_MODES = {
    Freshness.FRESH: "Manual refresh (up to date)",
    Freshness.STALE: "Manual refresh (outdated)",
    Freshness.UNKNOWN: "Manual refresh (freshness unknown)",
}


def read_show(reader: Reader) -> Statement:
    if reader.accept("DATABASES", "SCHEMAS"):
        return ShowDatabases(_read_pattern(reader))
    if what := reader.accept(*_LISTS):
        database = reader.word("a database") if reader.accept("IN", "FROM") else None
        return ShowTables(what, database, _read_pattern(reader))
    if reader.accept("FUNCTIONS"):
        return ShowFunctions(_read_pattern(reader))
    if reader.accept("PARTITIONS"):
        name, spec = reader.table_name(), optional_spec(reader)
        return ShowPartitions(name, spec, reader.number() if reader.accept("LIMIT") else None)
    if reader.accept("COLUMNS IN", "COLUMNS FROM"):
        name = reader.table_name()
        if reader.accept("IN", "FROM"):
            name = name.within(reader.word("a database"))
        return ShowColumns(name, _read_pattern(reader))
    if reader.accept("CREATE TABLE", "CREATE VIEW"):
        return ShowCreate(reader.table_name())
    if reader.accept("TBLPROPERTIES"):
        name = reader.table_name()
        return ShowProperties(name, reader.bracketed(reader.string) if reader.sees("(") else [])
    reader.expect("GRANT", "GRANTS")
    return ShowGrant.read(reader)


@dataclass(frozen=True)
class Pattern:
    """Hive has used `*` and `|`, and later LIKE's `%` and `_`. Both work."""

    text: str

    def matches(self, name: str) -> bool:
        choices = self.text.lower().split("|")
        return any(fnmatchcase(name, _as_glob(choice.strip())) for choice in choices)


@dataclass(frozen=True)
class ShowDatabases(Statement):
    pattern: Pattern

    def run(self, work: Work) -> Result:
        databases = work.catalog.databases
        names = [name for name in sorted(databases) if self.pattern.matches(name)]
        return text_rows(
            "database_name", [(n,) for n in names if work.rights.may_see(databases[n])]
        )


@dataclass(frozen=True)
class ShowTables(Statement):
    what: str
    database: str | None
    pattern: Pattern

    def run(self, work: Work) -> Result:
        tables = list(self._tables(work))
        if self.what != "MATERIALIZED VIEWS":
            return text_rows("tab_name", [(table.name.table,) for table in tables])
        rows = [
            (view.name.table, "Yes" if view.rewrite else "No", _MODES[freshness(work, view)])
            for view in tables
        ]
        return text_rows("mv_name rewrite_enabled mode", rows)

    def _tables(self, work: Work) -> Iterator[Table]:
        database, rights = (
            work.catalog.database(self.database or work.session.database),
            work.rights,
        )
        for table in work.catalog.tables_in(database.name):
            is_wanted = table.kind in _LISTS[self.what] and self.pattern.matches(table.name.table)
            if is_wanted and rights.may_see(table):
                yield table


@dataclass(frozen=True)
class ShowFunctions(Statement):
    pattern: Pattern

    def run(self, work: Work) -> Result:
        names = sorted(LIBRARIES[Dialect.HIVE].functions)
        return text_rows("tab_name", [(name,) for name in names if self.pattern.matches(name)])


@dataclass(frozen=True)
class ShowPartitions(Statement):
    name: Name
    spec: Spec
    limit: int | None

    def run(self, work: Work) -> Result:
        table = work.table(self.name)
        work.rights.require(Privilege.SELECT, table, [c.name for c in table.partition_columns])
        found = partitions.matching(work, table, self.spec)
        names = sorted({partition_name(table, partition.key) for partition in found})
        return collect([Column("partition")], ([n] for n in names[: self.limit]), work.execution)


@dataclass(frozen=True)
class ShowColumns(Statement):
    name: Name
    pattern: Pattern

    def run(self, work: Work) -> Result:
        names = visible_table(work, self.name).fields
        return text_rows("field", [(name,) for name in names if self.pattern.matches(name)])


@dataclass(frozen=True)
class ShowProperties(Statement):
    name: Name
    keys: list[str]

    def run(self, work: Work) -> Result:
        properties = visible_table(work, self.name).properties
        keys = self.keys or sorted(properties)
        return text_rows("prpt_name prpt_value", [(key, properties.get(key)) for key in keys])


@dataclass(frozen=True)
class ShowCreate(Statement):
    name: Name

    def run(self, work: Work) -> Result:
        lines = create_statement(visible_table(work, self.name)).split("\n")
        return text_rows("createtab_stmt", [(line,) for line in lines])


def visible_table(work: Work, name: Name) -> Table:
    table = work.table(name)
    work.rights.require_sight(table)
    return table


def _read_pattern(reader: Reader) -> Pattern:
    is_given = reader.accept("LIKE") or reader.sees_string
    return Pattern(reader.string("a pattern") if is_given else "*")


def _as_glob(pattern: str) -> str:
    wild = {"%": "*", ".*": "*", "_": "?", ".": "?", "\\_": "_", "\\%": "%", "[": "[[]"}
    return re.sub(r"\\[_%]|\.\*|[%_.\[]", lambda found: wild[found[0]], pattern)
