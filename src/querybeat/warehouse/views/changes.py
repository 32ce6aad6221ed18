"""The writes that each materialized view has not yet taken in.

A write to a source adds a row to `CHANGES` in its own transaction. A rebuild deletes the rows in
its snapshot, so a write that it did not see leaves the view stale.

An insert keeps no copy of its rows, only their count and checksum. DuckDB keeps a table's rows in
the order of their commits, so after nothing but inserts the new rows are the last ones. It may
renumber them, so `rowid` is never stored. The checksum proves that the right rows were found.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from querybeat.engines.execution import Execution
from querybeat.warehouse.bookkeeping import CHANGES
from querybeat.warehouse.catalog import Table
from querybeat.warehouse.duck import FIRST_UNCOMMITTED_ROW, Cursor, literal, text_list
from querybeat.warehouse.locks import on_table

if TYPE_CHECKING:
    from querybeat.warehouse.work import Work

# Every so many writes, a view with more rows than this in `CHANGES` has them added up by source.
FOLD_EVERY = 100
_ROW_GROUP = 122_880  # DuckDB reads so many rows with one thread.


class Change(NamedTuple):
    """All that has happened to one source."""

    source: str | None  # None if it may have been any of them.
    appended: int | None  # None if it was more than inserts.
    checksum: int


class Tail(NamedTuple):
    """The rows that were appended to a table."""

    start: int  # The `rowid` of the first, in this snapshot.
    rows: int


def note_rewrite(work: "Work", views: Sequence[Table], source: Table | None) -> None:
    name = literal(str(source.name) if source else None)
    _note(work, views, f"{name}, NULL, NULL")


def note_append(
    work: "Work", views: Sequence[Table], source: Table, count: int, earlier: int
) -> None:
    """`earlier` is how many rows this transaction had added to the table before."""
    if "rowid" in source.fields:  # It hides DuckDB's own.
        return note_rewrite(work, views, source)
    checksum = f"SELECT {_checksum(source)} {rows_from(source, FIRST_UNCOMMITTED_ROW + earlier)}"
    return _note(work, views, f"{literal(str(source.name))}, {count}, * FROM ({checksum})")


def exist(work: "Work", view: Table) -> bool:
    return bool(work.ask(f"SELECT 1 FROM {CHANGES} WHERE view_id = '{view.id}' LIMIT 1"))


def take(work: "Work", view: Table) -> list[Change]:
    """They are gone once the transaction commits."""
    return _summed(work.start(_taking(view)).fetchall())


def find_tail(work: "Work", table: Table, change: Change) -> Tail | None:
    """None if it is in doubt where the appended rows begin."""
    assert change.appended is not None
    ((total,),) = work.ask(f"SELECT count(*) FROM {table.sql}")
    start: int = total - change.appended
    tally = f"SELECT count(*), {_checksum(table)}"
    ((count, checksum),) = work.ask(f"{tally} {rows_from(table, start)}")
    if count > change.appended:  # The numbers have gaps, as where rows were once deleted.
        older = count - change.appended
        ((start,),) = work.ask(f"SELECT rowid {rows_from(table, start)} LIMIT 1 OFFSET {older}")
        ((count, checksum),) = work.ask(f"{tally} {rows_from(table, start)}")
    return Tail(start, count) if (count, checksum) == (change.appended, change.checksum) else None


def rows_of_tail(table: Table, tail: Tail) -> str:
    """The LIMIT cuts nothing. It tells DuckDB that they are few, or it would hash the other side
    of a join or a merge. Many rows go without, since it would keep them to one thread."""
    rows = rows_from(table, tail.start)
    return f"{rows} LIMIT {tail.rows}" if tail.rows <= _ROW_GROUP else rows


def rows_from(table: Table, start: int) -> str:
    return f"FROM {table.sql} WHERE rowid >= {start}"


def rows_before(table: Table, start: int) -> str:
    return f"FROM {table.sql} WHERE rowid < {start}"


def _checksum(table: Table) -> str:
    return f"sum(hash(hash({', '.join(column.sql for column in table.fields.values())})))"


def _note(work: "Work", views: Sequence[Table], change: str) -> None:
    ids = text_list(view.id for view in views)
    work.change(f"INSERT INTO {CHANGES} SELECT unnest({ids}), {change}")
    if next(work.warehouse.writes_noted) % FOLD_EVERY == 0:
        work.after_commit.append(lambda: _fold_long_lists(work))


def _taking(view: Table) -> str:
    return f"DELETE FROM {CHANGES} WHERE view_id = '{view.id}' RETURNING source, appended, checksum"


def _summed(rows: Iterable[tuple[Any, ...]]) -> list[Change]:
    sums: dict[str | None, Change] = {}
    for source, appended, checksum in rows:
        earlier = sums.get(source, Change(source, 0, 0))
        if appended is None or earlier.appended is None:
            sums[source] = Change(source, None, 0)
        else:
            total = earlier.checksum + (checksum or 0)
            sums[source] = Change(source, earlier.appended + appended, total)
    return list(sums.values())


def _fold_long_lists(work: "Work") -> None:
    """The write has committed, so nothing here may fail it or hold it up. A later one retries."""
    held = {claim.key for claim in work.claims}
    locks = work.warehouse.locks
    with suppress(duckdb.Error):
        listing = f"SELECT view_id FROM {CHANGES} GROUP BY view_id HAVING count(*) > {FOLD_EVERY}"
        crowded = {view_id for (view_id,) in work.cursor.execute(listing).fetchall()}
        for view in work.catalog.materialized_views:
            if view.id in crowded:
                # A rebuild deletes the same rows, and DuckDB would fail one of the two.
                claims = [claim for claim in on_table(view.name) if claim.key not in held]
                with suppress(TimeoutError), locks.holding(claims, Execution(), seconds=0):
                    _fold(work.cursor, view)


def _fold(cursor: Cursor, view: Table) -> None:
    cursor.begin()
    try:
        for row in _summed(cursor.execute(_taking(view)).fetchall()):
            cursor.execute(f"INSERT INTO {CHANGES} VALUES ('{view.id}', ?, ?, ?)", row)
    except BaseException:
        cursor.rollback()
        raise
    cursor.commit()
