"""Brings a materialized view up to date: from the new rows of its sources, or else in full."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Name, Table
from querybeat.warehouse.duck import OURS, quoted
from querybeat.warehouse.queries import running
from querybeat.warehouse.queries.binding import bind_definition
from querybeat.warehouse.views import changes
from querybeat.warehouse.views.changes import Change, Tail
from querybeat.warehouse.views.freshness import is_watched, translation
from querybeat.warehouse.views.recipe import Grouping, Recipe, recipe_for
from querybeat.warehouse.views.syntax import NeedsFullRebuild
from querybeat.warehouse.work import Work

INCREMENTAL = "hive.materializedview.rebuild.incremental"
_MADE_OTHERWISE = (
    "its query is translated differently now, after an upgrade or a change to a source's columns"
)


def rebuild(work: Work, view: Table) -> str:
    """Answers the notice."""
    pending = changes.take(work, view)
    if not pending and is_watched(work, view) and view.translation == translation(work, view):
        return f"Materialized view {view.name} is up to date. Skipping rebuild."
    try:
        recipe = _usable_recipe(work, view)
        tails = _tails(work, recipe, pending)
    except NeedsFullRebuild as reason:
        outcome = f": {_rebuild_in_full(work, view):,} row(s), in full because {reason}"
    else:
        for new_rows in recipe.new_rows(tails):
            _take_in(work, view, recipe, new_rows)
        count = sum(tail.rows for tail in tails.values())
        outcome = f" incrementally, from {count:,} new row(s)"
    return f"Rebuilt the materialized view {view.name}{outcome}."


def fill(work: Work, view: Table) -> tuple[Table, int]:
    """Fill an empty view. Answers its entry for the catalog, and how many rows it has."""
    recipe = _recipe(work, view)
    if isinstance(recipe, Recipe) and recipe.grouping:
        totals = f"SELECT *, 0::BIGINT AS last_merge FROM ({recipe.all_rows()})"
        work.change(f"CREATE OR REPLACE TABLE {_totals(view)} AS {totals}")
        rows = recipe.finished(f"FROM {_totals(view)}")
    else:
        rows = running.runnable(work, bind_definition(view, work.scope))
    count = work.change(f"INSERT INTO {view.sql} {rows}")
    _list_partitions(work, view)
    fingerprint = recipe.fingerprint if isinstance(recipe, Recipe) else ""
    return replace(view, translation=translation(work, view), recipe=fingerprint), count


def forget(work: Work, view: Table) -> None:
    """Remove all that is kept beside a view that is dropped."""
    changes.take(work, view)
    work.change(f"DROP TABLE IF EXISTS {_totals(view)}")


def _totals(view: Table) -> str:
    return f"{OURS}.totals_{view.id}"


def _recipe(work: Work, view: Table) -> Recipe | str:
    """Or the reason why it has none."""

    def make() -> Recipe | str:
        if not is_watched(work, view):
            return "it depends on files, the clock, the user or chance"
        try:
            return recipe_for(view, bind_definition(view, work.scope), work.cursor)
        except NeedsFullRebuild as reason:
            return str(reason)

    return work.catalog.remember((Recipe, view), make)


def _usable_recipe(work: Work, view: Table) -> Recipe:
    if work.session.settings.get(INCREMENTAL, "true").lower() == "false":
        raise NeedsFullRebuild("the session's settings ask for that")
    if is_watched(work, view) and view.translation != translation(work, view):
        raise NeedsFullRebuild(_MADE_OTHERWISE)
    recipe = _recipe(work, view)
    if isinstance(recipe, str):
        raise NeedsFullRebuild(recipe)
    if recipe.fingerprint != view.recipe:
        raise NeedsFullRebuild(_MADE_OTHERWISE)
    return recipe


def _tails(work: Work, recipe: Recipe, pending: Sequence[Change]) -> Mapping[Name, Tail]:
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
    tails = {}
    for table, change in grown.items():
        tail = changes.find_tail(work, table, change)
        if tail is None:
            raise NeedsFullRebuild(f"the new rows of {table.name} are mixed with older ones")
        tails[table.name] = tail
    return tails


def _rebuild_in_full(work: Work, view: Table) -> int:
    filled, count = fill(work, _emptied(work, view))
    if (filled.translation, filled.recipe) != (view.translation, view.recipe):
        work.put(filled)
    work.wrote(view)
    return count


def _emptied(work: Work, view: Table) -> Table:
    """With the types that its query gives now, since older ones could round or refuse a value."""
    types = bind_definition(view, work.scope).types  # The duckdb dialect has none to compare.
    columns = list(view.fields.values())
    for place, of in enumerate(types):
        wanted = replace(columns[place], type=str(of.without_zone()))
        if wanted.hive_type != columns[place].hive_type:
            columns[place] = replace(wanted, type=str(wanted.hive_type))
            work.notices.append(
                f"The column {wanted.name} of {view.name} is now {columns[place].type}, as in its "
                f"query. It was {view.fields[wanted.name].type}."
            )
    if columns == list(view.fields.values()):
        work.change(f"DELETE FROM {view.sql}")
        return view
    body = ", ".join(f"{column.sql} {column.duckdb_type}" for column in columns)
    work.change(f"CREATE OR REPLACE TABLE {view.sql} ({body})")
    split = len(view.columns)
    view = replace(view, columns=tuple(columns[:split]), partition_columns=tuple(columns[split:]))
    work.put(view)
    return view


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
    """Merge new totals into the stored ones, and make the view's rows for those again."""
    stored, keys = _totals(view), {key: key for key in grouping.totals.keys}
    # It marks the groups that change. If it comes up twice, some rows are made again for nothing.
    number = random.getrandbits(63)
    sums = [
        f"{quoted(total)} = {merge.format(f'old.{quoted(total)}', f'new.{quoted(total)}')}"
        for total, merge in grouping.totals.merges.items()
    ]
    work.change(
        f"MERGE INTO {stored} AS old "
        f"USING (SELECT *, {number} AS last_merge FROM ({new_totals})) AS new ON {_same(keys)} "
        f"WHEN MATCHED THEN UPDATE SET {', '.join([*sums, 'last_merge = new.last_merge'])} "
        "WHEN NOT MATCHED THEN INSERT"
    )
    changed, outdated = f"FROM {stored}", ""
    if grouping.shown_keys:
        changed += f" WHERE last_merge = {number}"
        outdated = f"USING ({changed}) AS new WHERE {_same(grouping.shown_keys)}"
    work.change(f"DELETE FROM {view.sql} AS old {outdated}")
    work.change(f"INSERT INTO {view.sql} {recipe.finished(changed)}")
    _list_partitions(work, view)
    work.wrote(view)


def _same(columns: Mapping[str, str]) -> str:
    """Each key of `new` against its column of `old`. NULL is a group like any other."""
    pairs = columns.items()
    tests = [f"new.{quoted(key)} IS NOT DISTINCT FROM old.{quoted(name)}" for key, name in pairs]
    return " AND ".join(tests) or "true"


def _list_partitions(work: Work, view: Table) -> None:
    if view.partition_columns:
        partitions.drop(work, view)
        partitions.add_those_of(work, view, view.sql)
