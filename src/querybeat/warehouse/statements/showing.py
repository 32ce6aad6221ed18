"""SHOW: lists of what the user may see, under Hive's column names."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from querybeat.model.result import Result
from querybeat.sql.wildcards import fits
from querybeat.warehouse.catalog import Kind, Name, Table
from querybeat.warehouse.statements.base import Statement, text_rows
from querybeat.warehouse.statements.definitions import create_database_statement, create_statement
from querybeat.warehouse.statements.functions import function_names
from querybeat.warehouse.statements.granting import ShowGrant
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.statements.show_partitions import ShowPartitions
from querybeat.warehouse.views.freshness import Freshness, freshness
from querybeat.warehouse.work import Work

_LISTS = {
    "TABLES": tuple(Kind),
    "EXTENDED TABLES": tuple(Kind),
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
        kinds = _LISTS[what]
        if reader.accept("WHERE TABLE_TYPE ="):
            wanted = reader.string("a type of table").upper()
            kinds = tuple(kind for kind in kinds if kind == wanted)
        return ShowTables(what, kinds, database, _read_pattern(reader))
    if reader.accept("FUNCTIONS"):
        is_bare = not (reader.at_end or reader.sees("LIKE") or reader.sees_string)
        return ShowFunctions(
            Pattern(str(reader.table_name())) if is_bare else _read_pattern(reader)
        )
    if reader.accept("PARTITIONS"):
        return ShowPartitions.read(reader)
    if words := reader.accept("COLUMNS", "SORTED COLUMNS"):
        reader.expect("IN", "FROM")
        name = reader.table_name()
        if reader.accept("IN", "FROM"):
            name = name.within(reader.word("a database"))
        return ShowColumns(name, _read_pattern(reader), is_sorted=words != "COLUMNS")
    if reader.accept("CREATE DATABASE", "CREATE SCHEMA"):
        return ShowCreateDatabase(reader.word("a database"))
    if reader.accept("CREATE TABLE", "CREATE VIEW", "CREATE MATERIALIZED VIEW"):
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
        return any(fits(name, _as_glob(choice.strip())) for choice in choices)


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
    kinds: tuple[Kind, ...]
    database: str | None
    pattern: Pattern

    def run(self, work: Work) -> Result:
        tables = list(self._tables(work))
        if self.what == "EXTENDED TABLES":
            return text_rows("tab_name table_type", [(t.name.table, t.kind.value) for t in tables])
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
            is_wanted = table.kind in self.kinds and self.pattern.matches(table.name.table)
            if is_wanted and rights.may_see(table):
                yield table


@dataclass(frozen=True)
class ShowFunctions(Statement):
    pattern: Pattern

    def run(self, work: Work) -> Result:
        names = function_names()
        return text_rows("tab_name", [(name,) for name in names if self.pattern.matches(name)])


@dataclass(frozen=True)
class ShowColumns(Statement):
    name: Name
    pattern: Pattern
    is_sorted: bool

    def run(self, work: Work) -> Result:
        names = list(visible_table(work, self.name).fields)
        if self.is_sorted:
            names.sort()
        return text_rows("field", [(name,) for name in names if self.pattern.matches(name)])


@dataclass(frozen=True)
class ShowProperties(Statement):
    name: Name
    keys: list[str]

    def run(self, work: Work) -> Result:
        table = visible_table(work, self.name)
        properties = properties_of(table)
        rows = [
            (key, properties[key])
            if key in properties
            else (f"Table {table.name} does not have property: {key}", None)
            for key in self.keys or sorted(properties)
        ]
        return text_rows("prpt_name prpt_value", rows)


@dataclass(frozen=True)
class ShowCreateDatabase(Statement):
    name: str

    def run(self, work: Work) -> Result:
        database = work.catalog.database(self.name)
        work.rights.require_sight(database)
        lines = create_database_statement(database).split("\n")
        return text_rows("createdb_stmt", [(line,) for line in lines])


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


def properties_of(table: Table) -> Mapping[str, str]:
    external = {"EXTERNAL": "TRUE"} if table.kind is Kind.EXTERNAL else {}
    return {**external, **table.properties}


def _read_pattern(reader: Reader) -> Pattern:
    is_given = reader.accept("LIKE") or reader.sees_string
    return Pattern(reader.string("a pattern") if is_given else "*")


def _as_glob(pattern: str) -> str:
    wild = {"%": "*", ".*": "*", "_": "?", ".": "?", "\\_": "_", "\\%": "%", "[": "[[]"}
    return re.sub(r"\\[_%]|\.\*|[%_.\[]", lambda found: wild[found[0]], pattern)
