"""Which rows a run of a load with a watermark takes, and where that leaves the watermark."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from querybeat.engines.execution import Execution
from querybeat.engines.loading.protocol import ComparesItself, LoadSource, ShowsWriters, TargetState
from querybeat.engines.loading.spool import Spool, cell
from querybeat.engines.loading.types import Kind, TypedColumn
from querybeat.engines.loading.watermarks import BY_RUN, StoredWatermark, WatermarkMove
from querybeat.engines.protocol import StatementFailed
from querybeat.errors import Invalid
from querybeat.loads import asking, fence, matching, values
from querybeat.loads.fence import FENCE, Clearance
from querybeat.loads.load import Load, WatermarkOwner
from querybeat.model.command import LoadMode
from querybeat.sql.quoting import quote_name
from querybeat.timing.durations import format_duration
from querybeat.timing.zones import format_utc

_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Increment:
    query: str
    start: str | None
    move: WatermarkMove
    held_back: str | None


def own(state: TargetState, owner: WatermarkOwner) -> StoredWatermark | None:
    return next((w for w in state.watermarks if w.schedule_uuid == owner.schedule_uuid), None)


def moved(
    state: TargetState, owner: WatermarkOwner, value: str | None, set_by: str
) -> WatermarkMove:
    revision = max((each.revision for each in state.watermarks), default=0) + 1
    after = StoredWatermark(
        schedule_uuid=owner.schedule_uuid,
        load_name=owner.load_name,
        schedule_name=owner.schedule_name,
        value=value,
        fence=None,
        set_by=set_by,
        revision=revision,
    )
    return WatermarkMove(own(state, owner), after)


def next_one(
    load: Load,
    source: LoadSource,
    state: TargetState,
    spool: Spool,
    now: datetime,
    execution: Execution,
) -> Increment:
    assert load.owner
    stored = _starting_point(load, load.owner, state, execution)
    start = stored.value if stored else None
    column, newest = asking.newest(load, source, spool, execution)
    has_moved = _is_past(start, newest, column, load, source, spool, execution)
    _log_oddities(column, newest, None if has_moved else start, now, execution)
    clearance, held_back = Clearance(None, None), None
    if newest is not None and has_moved:
        values.rank_of(newest, column)
        if column.type.kind is Kind.DATE and newest == _today(load, source, spool, execution):
            held_back = f"{column.name} is a date, and more rows may come for {newest}."
            newest = values.less(newest, _DAY, column)
        clearance = Clearance(newest, None)
        if isinstance(source, ShowsWriters):
            earlier = FENCE.load(stored.fence) if stored and stored.fence else None
            clearance = fence.clear(source, newest, column.type, earlier, now, execution)
    end = start
    if clearance.value is not None and (
        clearance.value == newest or values.is_later(clearance.value, start, column)
    ):
        end = clearance.value
    move = moved(state, load.owner, end, BY_RUN)
    if clearance.fence:
        held_back = _held_back_by(clearance.fence, load, load.owner, now)
        move = replace(move, after=replace(move.after, fence=FENCE.dump(clearance.fence)))
    query = asking.rows_of(load, condition=_condition(load, source, column, start, end))
    return Increment(query=query, start=start, move=move, held_back=held_back)


def _is_past(
    start: str | None,
    newest: str | None,
    column: TypedColumn,
    load: Load,
    source: LoadSource,
    spool: Spool,
    execution: Execution,
) -> bool:
    """Whether `newest` is past `start`. Only the source knows the collation of its text."""
    if column.type.kind is not Kind.TEXT or start is None or newest in (None, start):
        return values.is_later(newest, start, column)
    query = asking.rows_of(load, "count(*) AS n", _comparison(source, column, ">", start))
    return asking.ask(source, query, spool, execution).first_row() != ["0"]


def _comparison(source: LoadSource, column: TypedColumn, operator: str, text: str) -> str:
    if isinstance(source, ComparesItself):
        return source.comparison_sql(column, operator, text)
    return f"{source.name_sql(column.name)} {operator} {source.constant_sql(text, column.type)}"


def _starting_point(
    load: Load, owner: WatermarkOwner, state: TargetState, execution: Execution
) -> StoredWatermark | None:
    stored = own(state, owner)
    reset = f"ALTER SCHEDULED QUERY {quote_name(owner.schedule_name)} RESET WATERMARK"
    has_lost_table = state.columns is None and owner.keeps_its_table
    if stored and stored.value and has_lost_table and stored.set_by == BY_RUN:
        raise Invalid(
            f"{load.table} is gone, and its watermark stands at {stored.value}. To load every row "
            f"again: {reset}. To go on from there, create the table."
        )
    if stored or load.step.mode is not LoadMode.APPEND or not state.has_rows:
        return stored
    namesakes = _of_namesakes(state, owner)
    if not namesakes:
        execution.log(f"There is no watermark yet, so every row is added to those in {load.table}.")
        return None
    execution.log(f"It goes on from the watermark of an earlier '{owner.schedule_name}'.")
    return max(namesakes, key=lambda each: each.revision)


def _of_namesakes(state: TargetState, owner: WatermarkOwner) -> list[StoredWatermark]:
    """A watermark has its schedule's name as of the last load, and a rename may have followed."""
    names = owner.names_by_uuid([each.schedule_uuid for each in state.watermarks])
    return [
        each
        for each in state.watermarks
        if names.get(each.schedule_uuid, each.schedule_name) == owner.schedule_name
    ]


def _log_oddities(
    column: TypedColumn, newest: str | None, start: str | None, now: datetime, execution: Execution
) -> None:
    if newest is not None and values.is_later(start, newest, column):
        execution.log(
            f"The watermark, {start}, is past the newest {column.name}, {newest}. If the source "
            "has started over, RESET WATERMARK, or its new rows will not be loaded."
        )
    if newest is not None and values.is_after(newest, column, now + _DAY):
        execution.log(
            f"The newest {column.name}, {newest}, lies in the future. Rows that come later with "
            "an earlier time will not be loaded, unless the query leaves such rows out."
        )


def _today(load: Load, source: LoadSource, spool: Spool, execution: Execution) -> str | None:
    """By the source's clock and zone."""
    query = asking.rows_of(load, "count(*) AS n, CURRENT_DATE AS today", "1 = 0")
    return asking.ask(source, query, spool, execution).first_row()[1]


def _held_back_by(standing: fence.Fence, load: Load, owner: WatermarkOwner, now: datetime) -> str:
    first, *others = standing.writers
    more = f", with {len(others)} more" if others else ""
    words = (
        f"On cluster '{load.source.cluster}', {first.words} has been open since before "
        f"{format_utc(standing.noted_at)}{more}, and may yet commit an earlier row."
    )
    if load.step.mode is LoadMode.APPEND and now - standing.noted_at >= owner.patience:
        raise StatementFailed(
            f"New rows have been held back for its wait_timeout of "
            f"{format_duration(owner.patience)}. {words} End that transaction."
        )
    return words


def _condition(
    load: Load, source: LoadSource, column: TypedColumn, start: str | None, end: str | None
) -> str | None:
    """A merge can take a row twice, so it takes the newest at once, whatever holds `end` back."""
    assert load.step.watermark
    name, lookback = source.name_sql(column.name), load.step.watermark.lookback
    tests = []
    if start is not None:
        values.rank_of(start, column)  # It is about to stand in SQL.
        after = values.less(start, lookback, column) if lookback else start
        tests.append(_comparison(source, column, ">=" if lookback else ">", after))
    if load.step.mode is LoadMode.APPEND:
        tests.append("1 = 0" if end is None else _comparison(source, column, "<=", end))
    return f"{' AND '.join(tests)} OR {name} IS NULL" if tests else None


def refuse_nulls(load: Load, spool: Spool, execution: Execution) -> None:
    """No run could tell whether an earlier one had appended such a row."""
    if load.step.watermark is None or load.step.mode is not LoadMode.APPEND or not spool.rows:
        return
    column = matching.of_query(load.step.watermark.column, spool.columns, "watermark")
    nulls = f"SELECT count(*) FROM {spool.scan} WHERE {cell(spool.columns.index(column))} IS NULL"
    with spool.opened(execution) as database:
        ((count,),) = database.execute(nulls).fetchall()
    if count:
        raise StatementFailed(
            f"{column.name} is NULL in {count:,} row(s), which a watermark cannot place. Nothing "
            f"was written. Add WHERE {column.name} IS NOT NULL to the query, or use mode 'merge'."
        )
