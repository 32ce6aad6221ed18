"""What a list of schedules or runs is narrowed to."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from querybeat.model.definition import Job
from querybeat.model.run import RunKind, RunState
from querybeat.model.schedule import ScheduleState
from querybeat.model.time_range import TimeRange


@dataclass(frozen=True, slots=True, kw_only=True)
class ScheduleFilter:
    namespace: str
    name: str | None = None  # The whole name, also of a dropped one.
    name_contains: str | None = None
    name_first: str | None = None  # Those with this whole name lead, and the live one leads them.
    owner: str | None = None
    cluster: str | None = None
    states: Collection[ScheduleState] | None = None  # Default: all but dropped.
    ended: bool | None = None  # It has no more slots.
    done: bool | None = None  # It has ended, and so have the runs of its last slots.
    failing: bool | None = None  # It is broken, or its latest outcome is bad.
    to_mend: bool | None = None  # It has a failed, expired or lost slot, or a gap.
    hidden: Collection[int] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class RunFilter:
    namespace: str
    schedule_id: int | None = None
    kinds: Collection[RunKind] | None = None
    states: Collection[RunState] | None = None
    owner: str | None = None
    cluster: str | None = None
    sequence: int | None = None
    backfill_id: int | None = None
    started: bool | None = None
    with_command: bool = False  # Only one-off commands, and runs that have started.
    during: TimeRange | None = None  # Its nominal time is in it, or it was going within it.
    nominal_from: datetime | None = None
    nominal_before: datetime | None = None
    created_from: datetime | None = None
    created_before: datetime | None = None
    before_id: int | None = None
    hidden: Collection[int] = ()  # Schedules whose runs the caller may not read.
    commands_of: Collection[str] | None = None  # The only owners whose one-off commands they may.


JobTest = Callable[[Job, str | None], bool]  # Given a job, and its schedule's name if it has one.
