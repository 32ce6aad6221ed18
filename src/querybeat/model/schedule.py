"""A stored schedule: its current definition, and how far it has got."""

from contextlib import suppress
from dataclasses import dataclass, replace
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
    def awaits_start(self) -> bool:
        """Paused, and none of its slots has had a run."""
        return self.state is ScheduleState.PAUSED and self.sequence == 0

    @property
    def status(self) -> str:
        """Its state, unless it is enabled and yet will not fire."""
        if self.enabled and self.broken:
            return "broken"
        if self.enabled and self.next_slot is None:
            return "ended"
        return self.state.value

    def paused(self) -> "Schedule":
        return replace(self, state=ScheduleState.PAUSED) if self.enabled else self

    def resumed(self) -> "Schedule":
        """Failures count from zero again."""
        if self.enabled:
            return self
        return replace(
            self, state=ScheduleState.ENABLED, state_reason=None, failure_streak=0, skips_left=0
        )

    def refuse_if_dropped(self) -> None:
        if self.state is ScheduleState.DROPPED:
            raise Invalid(f"Schedule '{self.name}' was dropped or killed. Create it again.")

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
        with suppress(Invalid):
            for _ in range(self.skips_left):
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
    renamed_from: str | None = None  # With the next, if this version changed the name.
    renamed_to: str | None = None


@dataclass(frozen=True, slots=True)
class Forecast:
    words: str  # The trigger.
    next_times: tuple[datetime, ...]  # Slots that will run, so owed ones come first.
    past: int  # Slots whose time has come and that are not planned yet.
    owed: int  # Those of them that catch-up will run.
    notices: tuple[str, ...]
