"""Brings a materialized view up to date: from the new rows of its sources, or else in full."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Name, Table
from querybeat.warehouse.duck import OURS, quoted
from querybeat.warehouse.queries import running
from querybeat.warehouse.queries.binding import bind_definition
from querybeat.warehouse.views import changes
from querybeat.warehouse.views.changes import Change
from querybeat.warehouse.views.freshness import is_watched
from querybeat.warehouse.views.recipe import Grouping, Recipe, work_out
from querybeat.warehouse.views.syntax import NeedsFullRebuild
from querybeat.warehouse.work import Work

INCREMENTAL = "hive.materializedview.rebuild.incremental"


def rebuild(work: Work, view: Table) -> str:
    """Answers the notice."""
    pending = changes.pending(work, view)
    if not pending and is_watched(work, view):
        return f"Materialized view {view.name} is up to date. Skipping rebuild."
    try:
        recipe = _usable_recipe(work, view)
        starts = _first_new_rows(work, recipe, pending)
    except NeedsFullRebuild as reason:
        outcome = f": {_rebuild_in_full(work, view):,} row(s), in full because {reason}"
    else:
        if starts:
            _take_in(work, view, recipe, recipe.new_rows(starts))
        grown = set(map(str, starts))
        count = sum(change.appended or 0 for change in pending if change.source in grown)
        outcome = f" incrementally, from {count:,} new row(s)"
    changes.forget(work, view)
    return f"Rebuilt the materialized view {view.name}{outcome}."


def fill(work: Work, view: Table) -> tuple[Table, int]:
    """Fill an empty view. Answers its entry for the catalog, and how many rows it has."""
    recipe = _recipe(work, view)
    if isinstance(recipe, Recipe) and recipe.grouping:
        work.change(f"CREATE OR REPLACE TABLE {_totals(view)} AS {recipe.all_rows()}")
        rows = recipe.finished(f"FROM {_totals(view)}")
    else:
        rows = running.runnable(work, bind_definition(view, work.scope))
    count = work.change(f"INSERT INTO {view.sql} {rows}")
    _list_partitions(work, view)
    return replace(view, recipe=recipe.fingerprint if isinstance(recipe, Recipe) else ""), count


def forget(work: Work, view: Table) -> None:
    """Remove all that is kept beside a view that is dropped."""
    changes.forget(work, view)
    work.change(f"DROP TABLE IF EXISTS {_totals(view)}")


def _totals(view: Table) -> str:
    return f"{OURS}.totals_{view.id}"


def _recipe(work: Work, view: Table) -> Recipe | str:
    """Or the reason why it has none."""

    def make() -> Recipe | str:
        if not is_watched(work, view):
            return "it depends on files, the clock, the user or chance"
        try:
            return work_out(bind_definition(view, work.scope), work.cursor)
        except NeedsFullRebuild as reason:
            return str(reason)

    return work.catalog.remember((Recipe, view), make)


def _usable_recipe(work: Work, view: Table) -> Recipe:
    if work.session.settings.get(INCREMENTAL, "true").lower() == "false":
        raise NeedsFullRebuild("the session's settings ask for that")
    recipe = _recipe(work, view)
    if isinstance(recipe, str):
        raise NeedsFullRebuild(recipe)
    if recipe.fingerprint != view.recipe:
        raise NeedsFullRebuild("Querybeat or the columns of a source changed since it was built")
    return recipe


def _first_new_rows(work: Work, recipe: Recipe, pending: Sequence[Change]) -> Mapping[Name, int]:
    """Tables that it reads only through another materialized view do not count."""
    change_of = {change.source: change for change in pending}
    if None in change_of:
        raise NeedsFullRebuild("a statement ran that may have changed any table")
    grown = {}
    for _, table, obstacle in recipe.readings:
        change = change_of.get(str(table.name))
        if change is None:
            continue
        if change.appended is None:
            raise NeedsFullRebuild(f"{table.name} was changed by more than plain inserts")
        if obstacle:
            raise NeedsFullRebuild(f"{table.name} has new rows and is read {obstacle}")
        grown[table] = change
    starts = {}
    for table, change in grown.items():
        start = changes.first_new_row(work, table, change)
        if start is None:
            raise NeedsFullRebuild(f"the new rows of {table.name} are mixed with older ones")
        starts[table.name] = start
    return starts


def _rebuild_in_full(work: Work, view: Table) -> int:
    work.change(f"DELETE FROM {view.sql}")
    filled, count = fill(work, view)
    if filled.recipe != view.recipe:
        work.put(filled)
    work.wrote(view)
    return count


def _take_in(work: Work, view: Table, recipe: Recipe, new_rows: str) -> None:
    if recipe.grouping:
        _merge(work, view, recipe, recipe.grouping, new_rows)
        return
    if view.partition_columns:
        names = ", ".join(column.sql for column in view.fields.values())
        staged = work.stage(f"FROM ({new_rows}) AS added({names})")
        partitions.add_those_of(work, view, staged)
        new_rows = f"FROM {staged}"
    work.appended(view, work.change(f"INSERT INTO {view.sql} {new_rows}"))


def _merge(work: Work, view: Table, recipe: Recipe, grouping: Grouping, new_totals: str) -> None:
    """Merge new totals into the stored ones, and replace the view's rows that came from those."""
    stored, (keys, merges) = _totals(view), grouping.totals
    touched = work.stage(
        f"WITH added AS MATERIALIZED ({new_totals}) SELECT *, NULL::BIGINT AS place FROM added "
        f"UNION ALL SELECT old.*, old.rowid FROM {stored} AS old "
        f"SEMI JOIN added ON {_same('old', 'added', keys)}"
    )
    merged = f"SELECT {', '.join(keys + merges)} FROM {touched} GROUP BY ({', '.join(keys)})"
    work.change(f"DELETE FROM {stored} WHERE rowid IN (SELECT place FROM {touched})")
    work.change(f"INSERT INTO {stored} {merged}")

    # With the stored names and types, which a sum of counts does not have.
    merged = f"SELECT {_as_columns_of(work, stored)} FROM ({merged})"
    before = recipe.finished(f"FROM {touched} WHERE place IS NOT NULL")
    if not (grouping.by_group and _delete_exactly(work, view, before)):
        work.change(f"DELETE FROM {view.sql}")
        merged = f"FROM {stored}"
    work.change(f"INSERT INTO {view.sql} {recipe.finished(merged)}")
    _list_partitions(work, view)
    work.wrote(view)


def _delete_exactly(work: Work, view: Table, rows: str) -> bool:
    """False if more went, since a view that omits its keys may have one row for two groups."""
    names = [column.sql for column in view.fields.values()]
    ((wanted,),) = work.ask(f"SELECT count(*) FROM ({rows})")
    deleted = work.change(
        f"DELETE FROM {view.sql} AS old "
        f"USING (SELECT {_as_columns_of(work, view.sql)} FROM ({rows})) AS gone "
        f"WHERE {_same('old', 'gone', names)}"
    )
    return bool(deleted == wanted)


def _as_columns_of(work: Work, table: str) -> str:
    """A SELECT list that gives columns the names and types of a table's, by position."""
    found = work.cursor.sql(f"FROM {table}")
    columns = enumerate(zip(found.columns, found.types, strict=True), 1)
    return ", ".join(f"CAST(#{n} AS {kind}) AS {quoted(name)}" for n, (name, kind) in columns)


def _same(left: str, right: str, columns: Sequence[str]) -> str:
    tests = [f"{left}.{name} IS NOT DISTINCT FROM {right}.{name}" for name in columns]
    return " AND ".join(tests) or "true"


def _list_partitions(work: Work, view: Table) -> None:
    if view.partition_columns:
        partitions.drop(work, view)
        partitions.add_those_of(work, view, view.sql)
