"""A stored schedule: its current definition, and how far it has got."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from querybeat.errors import Invalid
from querybeat.model.definition import Definition


class ScheduleState(StrEnum):
    ENABLED = "enabled"
    PAUSED = "paused"
    AUTO_DISABLED = "auto_disabled"
    DROPPED = "dropped"


@dataclass(frozen=True, slots=True, kw_only=True)
class Schedule:
    id: int
    uuid: str
    namespace: str
    name: str
    owner: str
    state: ScheduleState
    state_reason: str | None  # Why it stopped, when no person paused it.
    broken: str | None  # Why it cannot be planned.
    version: int
    definition: Definition
    next_slot: datetime | None  # The oldest slot not planned yet. None once there are no more.
    last_slot: datetime | None  # The newest slot planned or skipped.
    sequence: int  # How many slots have had a run.
    failure_streak: int
    skips_left: int
    deadline_slot: datetime | None  # The oldest slot whose deadline is not checked yet.
    created_at: datetime
    updated_at: datetime

    @property
    def enabled(self) -> bool:
        return self.state is ScheduleState.ENABLED

    @property
    def words(self) -> str:
        try:
            return self.definition.timetable.describe()
        except Invalid as error:
            return f"broken: {error}"

    @property
    def deadline_at(self) -> datetime | None:
        deadline = self.definition.deadline
        if deadline is None or self.deadline_slot is None:
            return None
        return self.deadline_slot + deadline

    @property
    def next_run_time(self) -> datetime | None:
        """The next slot that is not skipped because of failures."""
        slot = self.next_slot
        for _ in range(0 if self.broken else self.skips_left):
            slot = slot and self.definition.timetable.next_after(slot)
        return slot


@dataclass(frozen=True, slots=True)
class ScheduleRef:
    """Enough of a schedule to decide who may touch it."""

    id: int | None  # None before it is created.
    name: str
    owner: str


@dataclass(frozen=True, slots=True)
class Version:
    number: int
    definition: Definition
    author: str
    created_at: datetime
