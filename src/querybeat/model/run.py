"""One execution of a job, and the attempts within it."""

from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum
from operator import attrgetter

from querybeat.errors import Invalid
from querybeat.model.command import Step
from querybeat.model.definition import Definition, Job, Unreadable
from querybeat.model.inputs import InputReport
from querybeat.model.lock_wait import LockWait
from querybeat.model.report import RunReport
from querybeat.model.result import Result
from querybeat.model.slot import Slot, Window
from querybeat.model.waits import Waits


class RunState(StrEnum):
    WAITING = "waiting"
    QUEUED = "queued"
    STARTED = "started"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    EXPIRED = "expired"
    LOST = "lost"
    CANCELLED = "cancelled"


LIVE = frozenset({RunState.STARTED, RunState.RUNNING})
UNFINISHED = LIVE | {RunState.WAITING, RunState.QUEUED}
FAILURES = frozenset({RunState.FAILED, RunState.EXPIRED, RunState.LOST})


class RunKind(StrEnum):
    SLOT = "slot"
    RERUN = "rerun"
    BACKFILL = "backfill"
    MANUAL = "manual"
    COMMAND = "command"  # A one-off, with no schedule.


class Priority(IntEnum):
    """The order of one owner's ready runs."""

    ON_TIME = -1
    REQUESTED = 0  # A command, a manual run or a rerun.
    CATCH_UP = 1
    BACKFILL = 2


@dataclass(frozen=True, slots=True)
class Rendered:
    """The exact steps that a run executes, kept when macros or scripts made them."""

    steps: tuple[Step, ...]
    macros: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class DoneMark:
    """A user's word that a slot needs no more runs, although none succeeded."""

    by: str
    at: datetime
    note: str


# Not frozen, because a burst builds thousands and frozen ones take three times as long.
# No two threads share one that changes: a worker writes only to its own copy.
@dataclass(slots=True)
class Run:
    id: int
    kind: RunKind
    state: RunState
    owner: str
    cluster: str  # Until the run ends, that of the step whose turn it is.
    job: Job  # A Definition, unless the run is a one-off command.
    schedule_id: int | None
    schedule_name: str | None
    schedule_uuid: str | None
    version: int | None
    uuid: str | None  # Only a run with no slot has one.
    nominal_time: datetime
    window_start: datetime  # These two are the slot's. What the job reads is `window`.
    window_end: datetime
    sequence: int | None
    rerun_number: int | None  # 1 for a slot's first run. None when the run is no slot's.
    rerun_of: int | None
    backfill_id: int | None
    priority: int
    placed: bool  # It holds one of its schedule's `concurrency` places.
    claims: int  # How often a node took it. Every write to a claimed run names this number.
    attempt: int  # Like `claims`, it only rises.
    attempt_open: bool  # It was put back before a step was sent, so its attempt goes on.
    worked_ms: int  # What the finished steps of an open attempt used of its timeout.
    retries_used: int
    step: int  # The step being executed, or the next one, from 0.
    covered: bool  # That step commits with a marker.
    in_doubt: bool  # An interrupted attempt may have committed that step.
    partly_committed: bool  # That step committed some of its statements.
    unsent: bool  # That step has not begun, since its engine stores a bookmark before it does.
    bookmarked: bool  # That step's query can be taken over.
    takeovers: int  # From nodes that went silent.
    restored: bool  # It comes from a backup, so any step may have run since.
    cancel_requested: bool
    node: str | None
    lock_wait: LockWait | None  # It is live, and has given up its worker meanwhile.
    query_id: str | None
    error: str | None
    rendered: Rendered | None
    inputs: InputReport | None
    rows_written: int | None  # By the steps that succeeded. None where no engine has said.
    unchanged: bool  # It succeeded without working, because of `run_if` or `when_changed`.
    report: RunReport | None
    marked_done: DoneMark | None  # Of its slot. The run keeps the state in which it ended.
    renamed_after: tuple[str, ...] | None  # Read `after`.
    waited_for_inputs: int | None  # These four are counted in the metastore. Read `waits`.
    waited_for_place: int | None
    waited_for_cluster: int | None
    wait_began_at: datetime | None
    created_at: datetime
    waiting_since: datetime | None
    queued_at: datetime | None
    ready_at: datetime | None  # A queued run may be claimed from then on.
    started_at: datetime | None
    attempt_started_at: datetime | None
    reported_at: datetime | None
    finished_at: datetime | None

    def __copy__(self) -> "Run":
        """A fifth of the time that `copy` would take by itself."""
        return Run(*_values_of_run(self))

    @property
    def slot(self) -> Slot:
        return Slot(self.nominal_time, self.window_start, self.window_end)

    @property
    def window(self) -> Window:
        try:
            return self.job.window_of(self.slot)
        except Invalid:  # Its zone is gone. The run fails for that, and must still be shown.
            return Window(self.window_start, self.window_end)

    @property
    def is_of_slot(self) -> bool:
        return self.rerun_number is not None

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def after(self) -> tuple[str, ...]:
        """The upstream schedules that it waits for, by today's names."""
        return self.renamed_after or (self.job.after if isinstance(self.job, Definition) else ())

    @property
    def due_at(self) -> datetime:
        """A slot's nominal time. Any other run is due when it is asked for."""
        return self.nominal_time if self.kind is RunKind.SLOT else self.created_at

    @property
    def lateness(self) -> timedelta | None:
        """Until its first attempt began, or until it ended without one. None while it waits."""
        waited_until = self.started_at or self.finished_at
        return max(waited_until - self.due_at, timedelta(0)) if waited_until else None

    @property
    def duration(self) -> timedelta | None:
        """From the start of its first attempt to the end of its last."""
        return self.finished_at - self.started_at if self.finished_at and self.started_at else None

    @property
    def waits(self) -> Waits | None:
        """What made it late. None while it waits, or if an earlier release made it."""
        lateness, is_counted = self.lateness, self.waited_for_inputs is not None
        if lateness is None or self.wait_began_at is None or not is_counted:
            return None
        return Waits.within(
            lateness,
            queued=self.due_at + lateness - self.wait_began_at,
            inputs=self.waited_for_inputs or 0,
            place=self.waited_for_place or 0,
            cluster=self.waited_for_cluster or 0,
        )

    @property
    def steps(self) -> tuple[Step, ...]:
        """As executed, once the run has started."""
        return self.rendered.steps if self.rendered else self.job.steps

    @property
    def cluster_of_step(self) -> str:
        if isinstance(self.job, Unreadable):
            return self.cluster
        return self.job.cluster_of(self.step)

    @property
    def awaits_conditions(self) -> bool:
        """Never once any of its work may have been done, which may have changed their answer."""
        job = self.job
        if not (isinstance(job, Definition) and (job.run_if or job.when_changed)):
            return False
        return not (self.step or self.restored or (self.report and self.report.conditions_met))

    @property
    def work_is_done(self) -> bool:
        """Its last step has committed, so an attempt has only the checks left to run."""
        return bool(self.report and self.report.checked_after_commit)

    @property
    def last_step_done(self) -> int:
        """Of a run that has not succeeded. -1 if there is none."""
        return self.step if self.work_is_done else self.step - 1

    @property
    def attempts_made(self) -> int:
        """An attempt counts once it has sent something."""
        return self.attempt - (self.attempt_open and not self.worked_ms)

    def marker(self, step: int) -> str:
        """Built on no serial id, because those repeat after a restore."""
        if self.uuid:
            return f"{self.uuid}/{step}"
        nominal = int(self.nominal_time.timestamp())
        return f"{self.schedule_uuid}/{nominal}/{self.rerun_number}/{step}"


_values_of_run = attrgetter(*(each.name for each in fields(Run)))


@dataclass(slots=True, kw_only=True)
class NewRun:
    kind: RunKind
    owner: str
    cluster: str
    slot: Slot
    priority: Priority = Priority.REQUESTED
    waits: bool = False
    placed: bool = False
    schedule_id: int | None = None
    version: int | None = None
    job: Job | None = None  # For a one-off command.
    uuid: str | None = None
    sequence: int | None = None
    rerun_number: int | None = None
    rerun_of: int | None = None
    backfill_id: int | None = None
    step: int = 0
    waited_for_place: timedelta = timedelta(0)  # A slot gets its run only once there is one.


@dataclass(frozen=True, slots=True, kw_only=True)
class Rerun:
    """A past slot that is to run, under whatever definition its schedule has by then."""

    slot: Slot
    number: int
    sequence: int | None = None
    of_run: int | None = None
    step: int = 0  # Where it starts.


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    number: int
    state: RunState
    node: str | None
    query_id: str | None
    error: str | None
    started_at: datetime
    finished_at: datetime | None


@dataclass(slots=True, kw_only=True)
class Ending:
    """How an attempt or a wait ended. `run` is as its writer knew it, which proves ownership."""

    run: Run
    state: RunState  # QUEUED sends the run back for another attempt. RUNNING releases it.
    error: str | None = None
    result: Result | None = None  # Of the last step that succeeded, unless that is stored.
    result_is_stored: bool = False
    log: str = ""
    ready_at: datetime | None = None
    uses_retry: bool = False
    began: bool = True  # False when the step was not sent, which leaves the attempt open.
    rescue: bool = False  # Written for a silent node, so it holds only if the lease ran out.
    unreachable: str | None = None  # The cluster that did not answer.
    cluster_is_busy: bool = False  # It answered, and asked to be tried again at `ready_at`.

    @property
    def attempt_open(self) -> bool:
        return self.run.attempt_open or not self.began

    @property
    def attempts_made(self) -> int:
        return self.run.attempt - (self.attempt_open and not self.run.worked_ms)

    @property
    def releases(self) -> bool:
        """Its query goes on, for any node to take over."""
        return self.state is RunState.RUNNING

    @property
    def changes_cluster(self) -> bool:
        return self.state is RunState.QUEUED and self.run.cluster_of_step != self.run.cluster
