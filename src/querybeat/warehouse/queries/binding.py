"""Resolves the tables that a query names, down through its views."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from querybeat import limits
from querybeat.engines.protocol import MissingTable, StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Catalog, Definition, Kind, Name, Table
from querybeat.warehouse.duck import quoted, unique_name
from querybeat.warehouse.hiveql.types import Type, declared
from querybeat.warehouse.queries import default_partition
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.queries.native import NativeQuery
from querybeat.warehouse.queries.plan import Filter, Plan, Read, Scan, Scope
from querybeat.warehouse.queries.pruning import on_partitions, renamed

Query = HiveQuery | NativeQuery


class SourceGone(MissingTable):
    """A table under a view was dropped."""


def read_query(text: str, dialect: Dialect) -> Query:
    if dialect is Dialect.DUCKDB:
        return NativeQuery.read_query(text)
    return HiveQuery.read(text, dialect)


def bind(query: Query, scope: Scope) -> Plan:
    key = (query, scope.database, scope.user, scope.nulls_last)
    return remembered(scope, key, lambda: Binder(scope).plan(query))


def bind_definition(view: Table, scope: Scope) -> Plan:
    """The plan of the rows that a view stands for. No session's setting may change them."""
    scope = scope._replace(nulls_last=False)
    key = (view, scope.user)
    return remembered(scope, key, lambda: Binder(scope).definition(view))


def remembered(scope: Scope, key: Hashable, make: Callable[[], Plan]) -> Plan:
    """But for a plan that names files, since a link to them may have been repointed."""
    return scope.catalog.remember(key, make, keep=lambda plan: not plan.files)


class Binder:
    """Gathers what one query reads, while the query turns itself into DuckDB's SQL."""

    def __init__(self, scope: Scope, views: Sequence[Table] = ()) -> None:
        self.scope = scope
        self.views = views  # Those that this query is inside of, outermost first.
        self.repeatable = True
        self.files: list[str] = []
        self._reads: list[Read] = []
        self._scans: list[Scan] = []
        self._view_types: dict[Table, Mapping[str, exp.DataType]] = {}

    def plan(self, query: Query, filters: Sequence[Filter] = ()) -> Plan:
        rows = query.translate(self, filters)
        return Plan(
            sql=rows.sql,
            names=tuple(rows.names),
            types=tuple(rows.types),
            dialect=query.dialect if isinstance(query, HiveQuery) else Dialect.DUCKDB,
            headings=tuple(rows.headings),
            reads=tuple(self._reads),
            scans=tuple(self._scans),
            files=tuple(self.files),
            given=query.given if isinstance(query, HiveQuery) else {},
            repeatable=self.repeatable,
        )

    @property
    def feeds_query(self) -> bool:
        """Whether its rows go on into another query, and not to a client or a table."""
        return bool(self.views) and self.views[-1].kind is Kind.VIEW

    def table(self, name: Name) -> Table:
        catalog, name = self.scope.catalog, name.within(self.scope.database)
        if not self.views:
            return catalog.table(name)
        view, table = self.views[-1], catalog.find(name)
        if table is None:
            raise SourceGone(f"Table not found: {name}. The view {view.name} is broken without it.")
        if not catalog.may_feed(table, view):
            raise SourceGone(
                f"The view {view.name} is broken: the {name} that it read is gone, and another "
                "user's table has that name now. To read that one, create the view again."
            )
        return table

    def types_of(self, table: Table) -> Mapping[str, exp.DataType]:
        """After `source`. A view has the types that its query gives now, not those it first had."""
        return self._view_types.get(table) or table.types

    def source(self, table: Table, columns: Sequence[str], filters: Sequence[Filter] = ()) -> str:
        """What stands for the table after FROM."""
        self._reads.append(Read(table, tuple(columns), self.views[-1] if self.views else None))
        if table.kind is Kind.EXTERNAL:
            self._scans.append(Scan(unique_name(), table, _partitions_to_read(table, filters)))
            return self._scans[-1].placeholder
        if table.definition:
            inner = self._under(table, filters)
            self._reads += inner.reads
            self.files += inner.files
            if table.kind is Kind.VIEW:
                self._scans += inner.scans
                self.repeatable &= inner.repeatable
                typed = zip(table.fields, inner.types, strict=False)
                self._view_types[table] = {name: declared(of) for name, of in typed}
                return f"({inner.sql})"
        return table.sql

    def _under(self, view: Table, filters: Sequence[Filter]) -> Plan:
        """A materialized view's rows stay readable if a later release refuses its query."""
        try:
            return self.definition(view, filters)
        except SourceGone:
            raise
        except StatementFailed:
            tables = self.scope.catalog.tables
            if view.kind is Kind.VIEW or not view.sources <= tables.keys():
                raise
            sources = [tables[name] for name in sorted(view.sources)]
            dialects = {each.definition.dialect for each in (view, *sources) if each.definition}
            if Dialect.DUCKDB in dialects:  # It may read files, whose rights could not be checked.
                raise
            reads = tuple(Read(source, tuple(source.fields), view) for source in sources)
            return Plan(sql="", reads=reads)

    def definition(self, view: Table, filters: Sequence[Filter] = ()) -> Plan:
        definition = view.definition
        assert definition is not None
        if view in self.views:
            raise StatementFailed(f"The view {view.name} would read itself.")
        limits.check(len(self.views), limits.NESTING, "views within views")
        catalog = self.scope.catalog
        if catalog.temporaries:  # They must not stand in for the tables that a view names.
            catalog = Catalog(catalog.databases, catalog.tables)
        scope = self.scope._replace(catalog=catalog, database=definition.database)
        inner_names = dict(zip(view.fields, definition.names, strict=True))
        plan = Binder(scope, (*self.views, view)).plan(
            read_query(definition.text, definition.dialect), renamed(filters, inner_names)
        )
        return _as_first_defined(view, definition, plan)


def _as_first_defined(view: Table, definition: Definition, plan: Plan) -> Plan:
    """The view's own columns, even if a `*` in it has gained others since."""
    types: tuple[Type, ...] = ()
    if not plan.names:
        chosen, aliases = [quoted(name) for name in definition.names], ""
    else:
        positions: Sequence[int] = range(len(plan.names))
        if plan.names != definition.names:
            if any(plan.names.count(name) != 1 for name in definition.names):
                raise StatementFailed(
                    f"The tables under {view.name} no longer have its columns. Create it again."
                )
            positions = [plan.names.index(name) for name in definition.names]
        chosen = [f"c{position}" for position in positions]
        types = tuple(plan.types[position] for position in positions)
        aliases = f"({', '.join(f'c{position}' for position in range(len(plan.names)))})"
    columns = ", ".join(
        f"{old} AS {new.sql}" for old, new in zip(chosen, view.fields.values(), strict=True)
    )
    sql = f"SELECT {columns} FROM (\n{plan.sql}\n) AS definition{aliases}"
    return replace(plan, sql=sql, names=tuple(view.fields), types=types, headings=())


def _partitions_to_read(table: Table, filters: Sequence[Filter]) -> str | None:
    if not table.partition_columns:
        return None
    listing = partitions.typed(table)
    if filters:
        listing = default_partition.named(f"({listing})", table, filters[0].dialect)
    return on_partitions(table, listing, filters)
