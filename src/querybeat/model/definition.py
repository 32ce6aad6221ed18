"""What a user defines. Stored as JSON without its defaults, so a default never changes."""

from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from enum import StrEnum
from typing import Any

from querybeat.errors import Invalid
from querybeat.model.channel import name_key
from querybeat.model.command import Step
from querybeat.model.inputs import FileInput, TableInput
from querybeat.model.result import FileFormat
from querybeat.model.slot import Slot, SlotUse, Window
from querybeat.timing.alignment import Alignment
from querybeat.timing.timetable import Timetable, timetable_for
from querybeat.timing.trigger import Cron, Trigger

DEFAULT_CLUSTER = "default"
EMPTY_WINDOW_ADVICE = (
    "Under today's align_window, one slot reads the whole period. Run that one, or first "
    "SET (align_window = DEFAULT)."
)


class CatchUp(StrEnum):
    ALL = "all"
    LATEST = "latest"
    NONE = "none"


class CatchUpSource(StrEnum):
    """Who decided a definition's `catch_up`."""

    USER = "user"
    DEFAULT = "default"
    PENDING = "pending"  # The default is asked for. Saving works it out, since it may read scripts.
    UNRECORDED = "unrecorded"  # Stored by a release that did not keep this.


@dataclass(frozen=True, slots=True)
class Macro:
    name: str
    expression: str


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    query: str  # Gives the bad rows.


@dataclass(frozen=True, slots=True, kw_only=True)
class Notification:
    channels: tuple[str, ...] = ()  # By name.
    on_failure: bool = True
    on_success: bool = False
    digest_at: time | None = None  # In the job's zone. None sends each message at once.
    on_rows: bool = False  # When the result becomes non-empty, and when it clears.
    attach: FileFormat | None = None

    @property
    def events(self) -> tuple[str, ...]:
        """As `notify_on` names them."""
        wanted = {"failure": self.on_failure, "success": self.on_success, "rows": self.on_rows}
        return tuple(event for event, is_wanted in wanted.items() if is_wanted)

    @property
    def shares_results(self) -> bool:
        return self.on_rows or self.attach is not None

    @property
    def reports_each_run(self) -> bool:
        """With 'rows', and without 'success', the file goes only when rows appear."""
        return self.attach is not None and (self.on_success or not self.on_rows)

    def shares_more_than(self, other: "Notification") -> bool:
        """Whether some channel would learn something of a result that `other` keeps from it."""
        return self.shares_results and (
            bool(self._keys - other._keys)
            or self.attach not in (None, other.attach)
            or (self.on_rows and not other.on_rows)
            or (self.reports_each_run and not other.reports_each_run)
        )

    def within(self, other: "Notification") -> "Notification":
        """What both share of results. The channels are given by their names' keys."""
        on_rows = self.on_rows and other.on_rows
        each_run = self.reports_each_run and other.reports_each_run
        return Notification(
            channels=tuple(sorted(self._keys & other._keys)),
            on_success=each_run,
            on_rows=on_rows,
            attach=self.attach if other.attach and (each_run or on_rows) else None,
        )

    @property
    def _keys(self) -> set[str]:
        return {name_key(name) for name in self.channels}


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """All that is needed to execute one run. A one-off command is a job with no schedule."""

    steps: tuple[Step, ...]
    cluster: str = DEFAULT_CLUSTER
    database: str | None = None
    time_zone: str = "UTC"
    macros: tuple[Macro, ...] = ()
    retry: int = 0
    retry_delay: timedelta = timedelta(minutes=1)
    timeout: timedelta = timedelta(hours=36)
    idempotent: bool = False
    notification: Notification = Notification()
    # What a door must give back as its client sent it. Nothing else reads it.
    echo: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def clusters(self) -> set[str]:
        named = {name for step in self.steps for name in (step.cluster, step.source) if name}
        return {self.cluster} | named

    def cluster_of(self, step: int) -> str:
        return self.steps[step].cluster or self.cluster

    def source_of(self, step: int) -> str:
        """The cluster that gets the step's text. Only a load's can differ from `cluster_of`."""
        return self.steps[step].source or self.cluster_of(step)

    def database_on(self, cluster: str) -> str | None:
        """The creator's database means something on the job's own cluster alone."""
        return self.database if cluster == self.cluster else None

    def window_of(self, slot: Slot) -> Window:
        return Window(slot.window_start, slot.window_end)

    def require_window(self, slot: Slot) -> None:
        """A slot from before `align_window` was set may have none. Work on it could wipe data."""
        if self.window_of(slot).is_empty and slot.window_start < slot.window_end:
            raise Invalid(f"The window of this slot is empty. {EMPTY_WINDOW_ADVICE}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Definition(Job):
    """One version of a schedule: a job, when it fires and what it waits for."""

    trigger: Trigger
    start: datetime | None = None  # A stored interval always has one.
    end: datetime | None = None  # A slot at exactly this time still runs.
    catch_up: CatchUp = CatchUp.LATEST
    catch_up_source: CatchUpSource = field(default=CatchUpSource.UNRECORDED, compare=False)
    # What its script files read when it was saved. None if they could not be read.
    scripts_use: SlotUse | None = field(default=None, compare=False)
    # Each script file's location and digest, from when it was saved.
    script_digests: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    align_window: Alignment | None = None
    concurrency: int = 1
    in_order: bool = True  # A slot that waits for its inputs holds back later ones.
    wait_for_files: tuple[FileInput, ...] = ()
    wait_for_tables: tuple[TableInput, ...] = ()
    after: tuple[str, ...] = ()  # Upstream schedules, by name.
    wait_timeout: timedelta = timedelta(hours=24)
    deadline: timedelta | None = None
    disable_after_failures: int | None = None  # None follows the configuration; 0 is off.
    skip_after_failures: int | None = None
    checks: tuple[Check, ...] = ()
    warn_checks: tuple[Check, ...] = ()
    run_if: str | None = None  # A query.
    when_changed: tuple[str, ...] = ()  # Tables.

    @property
    def timetable(self) -> Timetable:
        return timetable_for(self.trigger, self.time_zone, self.start, self.end, self.align_window)

    def window_of(self, slot: Slot) -> Window:
        if self.align_window is None:
            return Window(slot.window_start, slot.window_end)
        edge = self.timetable.window_edge
        return Window(edge(slot.window_start), edge(slot.window_end))

    @property
    def has_inputs(self) -> bool:
        return bool(self.wait_for_files or self.wait_for_tables or self.after)

    def first_cluster(self, step: int = 0) -> str:
        """Where a run that starts at `step` is queued. Inputs are probed on the job's cluster."""
        return self.cluster if self.has_inputs else self.cluster_of(step)


class Unreadable(Definition):
    """Stands in for a damaged stored job. Its schedule is broken and its runs fail."""

    problem = (
        "Its stored definition cannot be read. "
        "Write it again with CREATE OR REPLACE, or restore a backup."
    )

    @property
    def timetable(self) -> Timetable:
        raise Invalid(self.problem)


UNREADABLE = Unreadable(steps=(Step(),), trigger=Cron("0 0 0 30 2 ?"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """A schedule as someone asks for it. What is None is decided by default, or left as it is."""

    name: str | None  # Default: its id.
    definition: Definition
    owner: str | None = None  # Default: the caller.
    enabled: bool | None = None  # Default: true.
    # Qubole's rule: once it has run, the start must lie between now and the next slot.
    limit_start: bool = False
