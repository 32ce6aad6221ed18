"""A query in Hive's, Spark's or Presto's SQL."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Field, Kind, Name, Table, data_type
from querybeat.warehouse.duck import unique_name
from querybeat.warehouse.queries import default_partition, pruning, trees
from querybeat.warehouse.queries.plan import Filter, Scope

if TYPE_CHECKING:
    from querybeat.warehouse.queries.binding import Binder

_PLACEHOLDER = re.compile(r'"?(qb[0-9a-f]{32})"?')
_USER_FUNCTIONS = ("current_user", "currentuser", "logged_in_user", "session_user")
_DATABASE_FUNCTIONS = ("current_database", "currentdatabase", "current_schema", "currentschema")


@dataclass(frozen=True, eq=False)
class HiveQuery:
    """The tree is shared between threads, so it is never changed."""

    tree: exp.Expr
    dialect: Dialect
    # The columns of tables that the caller will put in, by their placeholders.
    given: Mapping[str, Sequence[Field]] = field(default_factory=dict)

    @classmethod
    def read(cls, text: str, dialect: Dialect) -> "HiveQuery":
        tree = hiveql.parse(text, dialect)
        if isinstance(tree, exp.Values):
            tree = exp.Select(expressions=[exp.Star()], from_=exp.From(this=tree))
        if not isinstance(tree, exp.Query):
            raise StatementFailed(f"Expected a query, and found {text.strip()[:40]!r}.")
        return cls(tree, dialect)

    @cached_property
    def tables(self) -> frozenset[Name]:
        return frozenset(map(trees.name_of, self._references(self.tree)))

    def translate(self, binder: "Binder", filters: Sequence[Filter]) -> hiveql.Relation:
        trees.refuse_hidden_statements(self.tree)
        tree = self.tree.copy()
        if trees.has_unsteady_call(tree):
            binder.repeatable = False
            _fill_in_session(tree, binder.scope)
        tables = [(node, binder.table(trees.name_of(node))) for node in self._references(tree)]
        if binder.scope.nulls_last and self.dialect is Dialect.HIVE:
            trees.sort_nulls_last(tree)
        for node, table in tables:
            trees.settle_sample(node, table)
        trees.shorten_columns(tree, [table.name for _, table in tables])
        outer = [each.condition for each in filters if each.dialect is self.dialect]
        sources = [self._source(binder, node, table, outer) for node, table in tables]

        # The translator knows only plain tables, so each goes through it under a placeholder.
        types: dict[str, Mapping[str, exp.DataType]] = {
            placeholder: {column.name: data_type(column.type) for column in columns}
            for placeholder, columns in self.given.items()
        }
        sql_of = {}
        for (node, table), source in zip(tables, sources, strict=True):
            placeholder = unique_name()
            types[placeholder], sql_of[placeholder] = binder.types_of(table), source
            trees.rename(node, placeholder)

        def columns_of(node: exp.Table) -> Mapping[str, exp.DataType] | None:
            return types.get(node.name)

        rows = hiveql.translate(tree, self.dialect, columns_of, keeps_intervals=binder.feeds_query)
        sql = _PLACEHOLDER.sub(lambda found: sql_of.get(found[1], found[1]), rows.sql)
        return replace(rows, sql=sql)

    def _source(
        self, binder: "Binder", node: exp.Table, table: Table, outer: Sequence[exp.Expr]
    ) -> str:
        is_target = node.arg_key == "this" and isinstance(node.parent, exp.DML)
        has_stand_ins = not is_target and default_partition.stand_ins(table, self.dialect)
        conditions = []
        if has_stand_ins or table.kind in (Kind.EXTERNAL, Kind.VIEW):
            seen = default_partition.with_keys_required(node)
            conditions = pruning.conditions_on(seen, list(table.fields), outer)
        filters = [Filter(condition, self.dialect) for condition in conditions]
        sql = binder.source(table, trees.columns_read(node, list(table.fields)), filters)
        return default_partition.as_hive_reads(sql, table, conditions) if has_stand_ins else sql

    def _references(self, tree: exp.Expr) -> Iterator[exp.Table]:
        return (node for node in trees.table_references(tree) if node.name not in self.given)


def _fill_in_session(tree: exp.Expr, scope: Scope) -> None:
    for call in list(tree.find_all(exp.Func)):
        name = trees.function_name(call)
        if name in _USER_FUNCTIONS:
            call.replace(exp.Literal.string(scope.user))
        elif name in _DATABASE_FUNCTIONS:
            call.replace(exp.Literal.string(scope.database))
