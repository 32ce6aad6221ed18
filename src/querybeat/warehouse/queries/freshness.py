"""Whether a materialized view is up to date, and whether a query can be answered from one.

A write to a source adds a row to `CHANGES` in its own transaction. A rebuild deletes the rows in
its snapshot, so a write that it did not see leaves the view stale. No table is ever scanned.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.bookkeeping import CHANGES
from querybeat.warehouse.catalog import Table
from querybeat.warehouse.queries import trees
from querybeat.warehouse.queries.binding import bind, bind_definition
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.queries.plan import Plan, Scope
from querybeat.warehouse.rewriting import answer_from_view
from querybeat.warehouse.work import Work

REWRITING = "hive.materializedview.rewriting"


class Freshness(StrEnum):
    """Worded as the answer to Hive's "Outdated for Rewriting"."""

    FRESH = "No"
    STALE = "Yes"
    UNKNOWN = "Unknown"


class Rewritten(NamedTuple):
    view: Table
    plan: Plan


def freshness(work: Work, view: Table) -> Freshness:
    if work.ask(f"SELECT 1 FROM {CHANGES} WHERE view_id = '{view.id}' LIMIT 1"):
        return Freshness.STALE
    plan = bind_definition(view, work.scope)
    watched = all(read.table.name in view.sources for read in plan.reads)
    return Freshness.FRESH if plan.steady and watched else Freshness.UNKNOWN


def forget_changes(work: Work, view: Table) -> None:
    work.change(f"DELETE FROM {CHANGES} WHERE view_id = '{view.id}'")


def from_fresh_view(work: Work, query: HiveQuery, plan: Plan) -> Rewritten | None:
    """`plan` is the query's own, and the user may run it."""
    if not (plan.reads and work.catalog.materialized_views):
        return None
    if work.session.settings.get(REWRITING, "true").lower() == "false":
        return None
    if any(read.table.temporary for read in plan.reads):
        return None
    scope = work.scope
    key = (REWRITING, query, scope.database, scope.user)
    for candidate in scope.catalog.remember(key, lambda: list(_candidates(query, plan, scope))):
        if (
            work.rights.may_run(candidate.plan)
            and freshness(work, candidate.view) is Freshness.FRESH
        ):
            return candidate
    return None


def _candidates(query: HiveQuery, plan: Plan, scope: Scope) -> Iterator[Rewritten]:
    def columns_of(node: exp.Table) -> Mapping[str, exp.DataType] | None:
        table = scope.catalog.find(trees.name_of(node))
        return table.types if table else None

    read = {each.table.name for each in plan.reads}
    for view in scope.catalog.materialized_views:
        definition = view.definition
        assert definition is not None
        if not (view.rewrite and view.sources <= read and definition.dialect is query.dialect):
            continue
        if scope.catalog.find(view.name) is not view:
            continue  # A temporary table hides it.
        try:
            own = HiveQuery.read(definition.text, definition.dialect)
            if bind(own, scope._replace(database=definition.database)).names != tuple(view.fields):
                continue
            answer = answer_from_view(
                _qualified(query, scope.database),
                _qualified(own, definition.database),
                exp.table_(view.name.table, db=view.name.database, quoted=True),
                columns_of,
            )
            if answer:
                rewritten = bind(HiveQuery(answer, query.dialect), scope)
                yield Rewritten(view, replace(rewritten, names=plan.names))
        except StatementFailed:
            continue  # A broken view must not break the queries on its sources.


def _qualified(query: HiveQuery, database: str) -> exp.Query:
    tree = query.tree.copy()
    assert isinstance(tree, exp.Query)
    for node in list(trees.table_references(tree)):
        node.set("db", exp.to_identifier(node.db.lower() or database))
    return tree
