"""A schedule's slots by the hour or the day of its own zone, read from the ledger."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from itertools import pairwise

from querybeat.access import Right
from querybeat.metastore import overview, schedules, spans
from querybeat.model.filters import RunFilter
from querybeat.model.ledger import GAP, SkippedSlots, SlotState, Span
from querybeat.model.run import Run
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.model.time_range import TimeRange
from querybeat.model.trigger_history import TriggerHistory
from querybeat.service.caller import Caller
from querybeat.service.diagnosis import health
from querybeat.service.runs import browsing, skipped
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.zones import to_instant

_MOST_SPANS = 2000
_RUNS_LISTED = 6
_SKIPS_LISTED = 50


class Scale(StrEnum):
    HOURS = "hours"  # A row is a day.
    DAYS = "days"  # A row is a week.


_UNREAD = "not shown"  # Behind more changes of outcome than one page reads.
_UPCOMING = "upcoming"
# A cell shows the first of these that it has.
_LABELS = (
    *health.LABELS,
    SlotState.MISSING,
    SlotState.CANCELLED,
    SlotState.SKIPPED,
    SlotState.UNDER_WAY,
    SlotState.MARKED_DONE,
    SlotState.SUCCEEDED,
    _UNREAD,
    _UPCOMING,
)


@dataclass(frozen=True, slots=True)
class Cell:
    local: datetime  # Its start on the wall clock.
    start: datetime
    end: datetime  # Excluded.
    slots: dict[str, int]

    @property
    def label(self) -> str | None:
        return next(iter(self.slots), None)


@dataclass(frozen=True, slots=True)
class Stretch:
    """Some cells in a row, looked at closely."""

    start: datetime
    end: datetime  # Excluded.
    slots: dict[str, int]
    runs: list[Run]  # The newest few.
    skipped: list[SkippedSlots]  # The latest first, and cut if there are many.

    @property
    def skipped_unlisted(self) -> int:
        in_all = self.slots.get(SlotState.SKIPPED, 0) + self.slots.get(GAP, 0)
        return max(in_all - sum(each.count for each in self.skipped), 0)


@dataclass(frozen=True, slots=True)
class Calendar:
    scale: Scale
    rows: list[list[Cell]]
    earlier: date  # The last day of the page before.
    later: date | None

    @property
    def totals(self) -> dict[str, int]:
        cells = [cell for row in self.rows for cell in row]
        sums = {label: sum(cell.slots.get(label, 0) for cell in cells) for label in _LABELS}
        return {label: count for label, count in sums.items() if count}


def calendar(
    caller: Caller, schedule: Schedule, scale: Scale | None = None, through: date | None = None
) -> Calendar:
    """A week of hours or five weeks of days. Raises Invalid if the timetable is broken."""
    caller.principal.require(Right.READ, schedule)
    now, timetable = caller.now(), schedule.definition.timetable
    if scale is None:
        in_a_week = timetable.unbounded().count(now - timedelta(weeks=1), now)
        scale = Scale.HOURS if in_a_week > 14 else Scale.DAYS
    today = now.astimezone(timetable.zone).date()
    last_day = through or today
    if scale is Scale.HOURS:
        step, width, height = timedelta(hours=1), 24, 7
    else:
        step, width, height = timedelta(days=1), 7, 5
        last_day += timedelta(days=6 - last_day.weekday())
    page = step * width * height
    first = datetime.combine(last_day + timedelta(days=1), time()) - page
    walls = [first + step * place for place in range(width * height + 1)]
    edges = [to_instant(wall, timetable.zone) for wall in walls]

    reader = _read(caller, schedule, edges[0], edges[-1])
    cells = [
        Cell(wall, start, end, reader.slots_in(start - MICROSECOND, end - MICROSECOND))
        for wall, (start, end) in zip(walls, pairwise(edges), strict=False)
    ]
    rows = [cells[place : place + width] for place in range(0, len(cells), width)]
    return Calendar(scale, rows, last_day - page, last_day + page if last_day < today else None)


def stretch(caller: Caller, schedule: Schedule, start: datetime, end: datetime) -> Stretch:
    """The slots in [start, end)."""
    caller.principal.require(Right.READ, schedule)
    during = TimeRange(start, end)
    slots = _read(caller, schedule, start, end).slots_in(*during.stretch)
    wanted = RunFilter(
        namespace=caller.namespace, schedule_id=schedule.id, nominal_from=start, nominal_before=end
    )
    skips = skipped.search(caller, schedule.id, during, limit=_SKIPS_LISTED)
    return Stretch(start, end, slots, browsing.page_of_runs(caller, wanted, 0, _RUNS_LISTED), skips)


def _read(caller: Caller, schedule: Schedule, start: datetime, end: datetime) -> "_Reader":
    with caller.store.read() as tx:
        # Read first: a run that ends between the two reads is then in the ledger.
        under_way = overview.slots_under_way(tx, schedule.id)
        recorded = spans.newest(tx, schedule.id, start - MICROSECOND, end, _MOST_SPANS)
        triggers = schedules.trigger_history(tx, schedule.id)
    return _Reader(schedule, triggers, recorded, sorted(under_way), caller.now())


class _Reader:
    """Each stretch of time is (after, last], as in the ledger."""

    def __init__(
        self,
        schedule: Schedule,
        triggers: TriggerHistory,
        recorded: Sequence[Span],
        under_way: Sequence[datetime],
        now: datetime,
    ) -> None:
        self._triggers = triggers
        self._spans = recorded
        self._under_way = under_way
        start = schedule.definition.start
        self._began = start - MICROSECOND if start else schedule.created_at
        self._ends = schedule.definition.end or datetime.max.replace(tzinfo=UTC)
        self._fires = schedule.enabled
        self._now = schedule.updated_at if schedule.state is ScheduleState.DROPPED else now
        cut = len(recorded) == _MOST_SPANS
        self._read_from = recorded[0].after if cut else datetime.min.replace(tzinfo=UTC)

    def slots_in(self, after: datetime, last: datetime) -> dict[str, int]:
        slots: Counter[str] = Counter()
        open_from = max(after, self._began)
        if open_from < self._read_from:
            slots[_UNREAD] = self._triggers.count(open_from, min(last, self._read_from))
            open_from = self._read_from
        for span in self._spans:
            if span.after < last and span.last > after:
                self._add_open(slots, open_from, span.after)
                count = self._triggers.count(max(span.after, after), min(span.last, last))
                # A span ends at a slot, even if the trigger of that time is unreadable.
                slots[span.label] += count or int(span.last <= last)
                open_from = max(open_from, span.last)
        self._add_open(slots, open_from, last)
        return {label: slots[label] for label in _LABELS if slots[label] > 0}

    def _add_open(self, slots: Counter[str], after: datetime, last: datetime) -> None:
        """Slots with no outcome."""
        if after >= last:
            return
        under_way = bisect_right(self._under_way, last) - bisect_right(self._under_way, after)
        slots[SlotState.UNDER_WAY] += under_way
        last = min(last, self._ends)
        slots[SlotState.MISSING] += self._triggers.count(after, min(last, self._now)) - under_way
        if self._fires:
            slots[_UPCOMING] += self._triggers.count(max(after, self._now), last)
