"""What needs a person's attention, grouped by cause. It reads a bounded amount at any scale."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from querybeat.errors import Invalid
from querybeat.metastore import Transaction, clusters, trouble
from querybeat.metastore import runs as run_rows
from querybeat.model.cluster import Cluster
from querybeat.model.definition import Definition
from querybeat.model.filters import RunFilter
from querybeat.model.run import FAILURES, Run, RunKind
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.service.caller import Caller
from querybeat.service.runs import runs

MOST_OF_A_KIND = 40
_LOOKS_BACK = timedelta(days=3)  # A weekend.
_GRACE = timedelta(minutes=1)
_JUST = timedelta(microseconds=1)


class Trouble(StrEnum):
    """The gravest first."""

    AUTO_DISABLED = "auto_disabled"
    BROKEN = "broken"
    LOST = "lost"
    FAILED = "failed"
    EXPIRED = "expired"
    LATE = "late"
    WAITING = "waiting"


@dataclass(slots=True)
class Case:
    """One schedule's share of a cause, or a one-off command's."""

    schedule_id: int | None
    name: str
    owner: str
    time_zone: str
    run: Run | None = None  # The newest that is affected.
    slots: int = 1
    first_slot: datetime | None = None  # The oldest that failed.


@dataclass(slots=True)
class Cause:
    trouble: Trouble
    words: str
    cases: dict[str, Case] = field(default_factory=dict)  # By name.


@dataclass(frozen=True, slots=True)
class Attention:
    causes: list[Cause]
    partial: bool  # Some kind of trouble has more cases than were read.


Finding = tuple[Trouble, str, Case]


def needed(caller: Caller) -> Attention:
    """A paused schedule's failures are left out, since someone has seen to it."""
    visible = runs.visible(caller, RunFilter(namespace=caller.namespace))
    with caller.store.read() as tx:
        search = _Search(tx, visible, caller.now())
        findings = [*search.disabled(), *search.failures(), *search.held_up()]

    causes: dict[tuple[Trouble, str], Cause] = {}
    for kind, text, case in findings:
        words = text.strip().partition("\n")[0][:300]
        # Errors that differ only in their dates, ids and line numbers have one cause.
        cause = causes.setdefault((kind, re.sub(r"\b\d+", "", words)), Cause(kind, words))
        known = cause.cases.setdefault(case.name, case)
        if known is not case:
            known.slots += case.slots
            known.first_slot = case.first_slot or known.first_slot
    gravity = list(Trouble).index
    ordered = sorted(causes.values(), key=lambda each: (gravity(each.trouble), -len(each.cases)))
    return Attention(ordered, search.partial)


class _Search:
    def __init__(self, tx: Transaction, visible: RunFilter, now: datetime) -> None:
        self._tx = tx
        self._visible = visible
        self._now = now
        self.partial = False

    def disabled(self) -> Iterator[Finding]:
        stopped = self._ailing(ScheduleState.AUTO_DISABLED)
        latest = trouble.latest_failures(self._tx, [schedule.id for schedule in stopped])
        last_runs = {run.schedule_id: run for run in latest}
        for schedule in stopped:
            run = last_runs.get(schedule.id)
            words = (run and run.error) or schedule.state_reason or ""
            yield Trouble.AUTO_DISABLED, words, _of_schedule(schedule, run)

    def failures(self) -> Iterator[Finding]:
        """Recent slots that are not mended, and schedules that have not succeeded since failing."""
        spans = trouble.unmended(self._tx, self._visible, MOST_OF_A_KIND)
        spans = [span for span in spans if span.last > self._now - _LOOKS_BACK]
        self._note(len(spans))
        found = run_rows.several(self._tx, [span.run_id for span in spans if span.run_id])
        by_id: dict[int | None, Run] = {run.id: run for run in found}
        seen = {run.schedule_id for run in found}
        for span in spans:
            run = by_id.get(span.run_id)
            if run and run.state in FAILURES:  # Otherwise it is being run again.
                yield _failure(run, span)

        ailing = self._ailing(ScheduleState.ENABLED)
        for schedule in ailing:
            if schedule.broken:
                yield Trouble.BROKEN, schedule.broken, _of_schedule(schedule)
        unseen = [each.id for each in ailing if each.id not in seen and not each.broken]
        for run in trouble.latest_failures(self._tx, unseen):
            yield _failure(run, None)

    def held_up(self) -> Iterator[Finding]:
        tx, visible, a_while_ago = self._tx, self._visible, self._now - _GRACE
        waiting = trouble.waiting(tx, visible, MOST_OF_A_KIND)
        unclaimed = trouble.unclaimed(tx, visible, a_while_ago, MOST_OF_A_KIND)
        live = trouble.live(tx, visible, a_while_ago, MOST_OF_A_KIND)
        overdue = trouble.overdue(tx, visible, a_while_ago, MOST_OF_A_KIND)
        self._note(max(len(waiting), len(unclaimed), len(overdue)))

        for run in waiting:
            if run.inputs and not run.inputs.ready:
                words = (*run.inputs.errors, *run.inputs.missing)[0]
                if self._past_deadline(run):
                    yield Trouble.LATE, f"Past its deadline, and waiting for {words}", _of_run(run)
                else:
                    yield Trouble.WAITING, words, _of_run(run)
        known = clusters.all_in(tx, visible.namespace) if unclaimed else {}
        for run in unclaimed:
            yield Trouble.LATE, _why_unclaimed(run, known), _of_run(run)
        for run in live:
            if self._past_deadline(run):
                yield Trouble.LATE, "Past its deadline, and still running.", _of_run(run)
            elif self._overruns(run):
                yield Trouble.LATE, "Running for longer than its period.", _of_run(run)
        for schedule in overdue:
            words = "Due, but no node has planned it. Start a node that executes."
            yield Trouble.LATE, words, _of_schedule(schedule)

    def _ailing(self, state: ScheduleState) -> list[Schedule]:
        found = trouble.ailing(self._tx, self._visible, state, MOST_OF_A_KIND)
        self._note(len(found))
        return found

    def _note(self, count: int) -> None:
        self.partial |= count >= MOST_OF_A_KIND

    def _past_deadline(self, run: Run) -> bool:
        if run.kind is not RunKind.SLOT or not isinstance(run.job, Definition):
            return False
        return run.job.deadline is not None and run.nominal_time + run.job.deadline < self._now

    def _overruns(self, run: Run) -> bool:
        if run.kind is not RunKind.SLOT or not isinstance(run.job, Definition):
            return False
        room = (run.window_end - run.window_start) * run.job.concurrency
        return self._now - (run.started_at or self._now) > room


def _why_unclaimed(run: Run, known: Mapping[str, Cluster]) -> str:
    cluster = known.get(run.cluster)
    if cluster is None or cluster.takes_runs:
        return f"Queued for over a minute: no worker is free for cluster {run.cluster}."
    return f"Cluster {cluster.name} is {'paused' if cluster.paused else cluster.state}."


def _failure(run: Run, span: trouble.Unmended | None) -> Finding:
    case = _of_run(run)
    if span and isinstance(run.job, Definition):
        try:
            timetable = run.job.timetable.unbounded()
            case.slots = max(timetable.count(span.after, span.last), 1)
            case.first_slot = min(timetable.next_after(span.after) or span.last, span.last)
        except Invalid:
            case.first_slot = span.after + _JUST
    return Trouble(run.state.value), run.error or "No error was recorded.", case


def _of_run(run: Run) -> Case:
    name = run.schedule_name or f"command {run.id}"
    return Case(run.schedule_id, name, run.owner, run.job.time_zone, run)


def _of_schedule(schedule: Schedule, run: Run | None = None) -> Case:
    return Case(schedule.id, schedule.name, schedule.owner, schedule.definition.time_zone, run)
