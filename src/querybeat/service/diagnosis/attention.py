"""What needs a person's attention, grouped by cause. It reads a bounded number of schedules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from enum import StrEnum
from itertools import islice

from querybeat.metastore import Transaction, overview, schedules
from querybeat.model.definition import Definition
from querybeat.model.filters import RunFilter, ScheduleFilter
from querybeat.model.ledger import GAP
from querybeat.model.run import Run, RunKind, RunState
from querybeat.model.schedule import Schedule
from querybeat.service import lookup
from querybeat.service.caller import Caller
from querybeat.service.diagnosis import health
from querybeat.service.diagnosis.capacity import Capacity
from querybeat.service.diagnosis.errors import essence
from querybeat.service.diagnosis.health import Health, ToMend
from querybeat.service.diagnosis.why_runs import deadline_of
from querybeat.service.runs import runs

MOST_OF_A_KIND = 40
_SLOTS_COMPARED = 5
_GRACE = timedelta(minutes=1)


class Trouble(StrEnum):
    """The gravest first."""

    AUTO_DISABLED = "auto_disabled"
    BROKEN = "broken"
    LOST = "lost"
    FAILED = "failed"
    EXPIRED = "expired"
    GAP = "gap"
    LATE = "late"
    WAITING = "waiting"


@dataclass(slots=True)
class Case:
    """One schedule's share of a cause, or a one-off command's."""

    schedule_id: int | None
    name: str
    owner: str
    run: Run | None = None  # The newest that is affected.
    slots: int = 1
    to_mend: ToMend | None = None
    fix: str | None = None  # A command for a shell.
    other_errors: list[Run] = field(default_factory=list)  # Earlier slots with other causes.

    @property
    def subject(self) -> int | str:
        return self.schedule_id or self.name

    @property
    def unread(self) -> int:
        """Its slots to mend whose errors were not looked at."""
        return max(self.slots - _SLOTS_COMPARED, 0) if self.to_mend and self.run else 0


@dataclass(slots=True)
class Cause:
    trouble: Trouble
    text: str  # In full. Its first line can stand alone.
    cases: list[Case] = field(default_factory=list)

    def add(self, case: Case) -> None:
        for known in self.cases:
            if known.subject == case.subject:
                if not known.to_mend:
                    known.slots += case.slots
                return
        self.cases.append(case)


@dataclass(frozen=True, slots=True)
class Attention:
    causes: list[Cause]
    count: int  # The schedules and one-off commands in them, and unwell schedules beyond them.
    partial: bool  # Some kind of trouble has more cases than were read.


_Symptom = tuple[Trouble, str, Case]


def needed(caller: Caller) -> Attention:
    visible = runs.visible(caller, RunFilter(namespace=caller.namespace))
    with caller.store.read() as tx:
        search = _Search(tx, caller, visible)
        symptoms = [*search.disabled(), *search.unwell(), *search.held_up()]
        unshown = search.count_unwell_beyond([case for _, _, case in symptoms])

    causes: dict[tuple[Trouble, str], Cause] = {}
    for kind, text, case in symptoms:
        causes.setdefault((kind, essence(text)), Cause(kind, text.strip())).add(case)
    gravity = list(Trouble).index
    ordered = sorted(causes.values(), key=lambda each: (gravity(each.trouble), -len(each.cases)))
    shown = {case.subject for _, _, case in symptoms}
    return Attention(ordered, len(shown) + unshown, search.partial)


class _Search:
    def __init__(self, tx: Transaction, caller: Caller, visible: RunFilter) -> None:
        self._tx = tx
        self._visible = visible
        self._caller = caller
        self._now = caller.now()
        every = ScheduleFilter(namespace=visible.namespace, hidden=visible.hidden)
        # Apart, so that old slots to mend never crowd out a schedule that is failing now.
        self._unwell = (replace(every, failing=True), replace(every, failing=False, to_mend=True))
        self.partial = False

    def disabled(self) -> Iterator[_Symptom]:
        stopped = overview.auto_disabled(self._tx, self._visible, MOST_OF_A_KIND)
        self._note(len(stopped))
        for schedule in stopped:
            yield Trouble.AUTO_DISABLED, schedule.state_reason or "", _of_schedule(schedule)

    def unwell(self) -> Iterator[_Symptom]:
        for wanted in self._unwell:
            found = schedules.matching(self._tx, wanted, limit=MOST_OF_A_KIND)
            self._note(len(found))
            healths = health.read(self._tx, found)
            bad_runs = self._bad_runs(healths)
            for schedule in found:
                yield from self._symptoms(schedule, healths[schedule.id], bad_runs[schedule.id])

    def _bad_runs(self, healths: dict[int, Health]) -> dict[int | None, list[Run]]:
        """By schedule, the runs that left its newest slots to mend. The newest slot is first."""
        slots = [
            (schedule_id, slot, RunState(to_mend.label))
            for schedule_id, its_health in healths.items()
            for to_mend in its_health.to_mend
            if to_mend.label != GAP
            for slot in islice(to_mend.newest_first(), _SLOTS_COMPARED)
        ]
        found = self._masked(overview.ended_as(self._tx, slots))
        by_schedule = defaultdict(list)
        for run in sorted(found, key=lambda run: run.nominal_time, reverse=True):
            by_schedule[run.schedule_id].append(run)
        return by_schedule

    def _masked(self, found: list[Run]) -> list[Run]:
        return lookup.as_readable(self._tx, self._caller, found)

    def count_unwell_beyond(self, shown: list[Case]) -> int:
        if not self.partial:
            return 0
        hidden = [*self._visible.hidden, *(case.schedule_id for case in shown if case.schedule_id)]
        return sum(schedules.count(self._tx, replace(each, hidden=hidden)) for each in self._unwell)

    def _symptoms(
        self, schedule: Schedule, its_health: Health, bad_runs: list[Run]
    ) -> Iterator[_Symptom]:
        if schedule.broken:
            yield Trouble.BROKEN, schedule.broken, _of_schedule(schedule)
        for to_mend in its_health.to_mend:
            case = replace(_of_schedule(schedule), slots=to_mend.slots, to_mend=to_mend)
            if to_mend.label == GAP:
                case.fix = to_mend.backfill_command(schedule)
                yield Trouble.GAP, "Slots were missed, and no run has read their windows.", case
            else:
                differing = _one_of_each_cause(r for r in bad_runs if r.state == to_mend.label)
                if differing:
                    case.run, *case.other_errors = differing
                yield Trouble(to_mend.label), _error_of(case.run), case
        if run := its_health.failed_manual_run:
            yield Trouble(run.state.value), _error_of(run), _of_run(run)

    def held_up(self) -> Iterator[_Symptom]:
        tx, visible, a_while_ago = self._tx, self._visible, self._now - _GRACE
        waiting = overview.waiting(tx, visible, MOST_OF_A_KIND)
        unclaimed = overview.unclaimed(tx, visible, a_while_ago, MOST_OF_A_KIND)
        live = overview.live(tx, visible, a_while_ago, MOST_OF_A_KIND)
        overdue = overview.overdue(tx, visible, a_while_ago, MOST_OF_A_KIND)
        self._note(max(len(waiting), len(unclaimed), len(overdue)))

        yield from self._waits(self._masked(waiting))
        if unclaimed:
            capacity = Capacity.read(tx, visible.namespace, self._now)
            for run in unclaimed:
                yield Trouble.LATE, capacity.why_queued(run).text, _of_run(run)
        for run in live:
            if self._past_deadline(run):
                yield Trouble.LATE, "Past its deadline, and still running.", _of_run(run)
            elif self._overruns(run):
                yield Trouble.LATE, "Running for longer than its period.", _of_run(run)
        for schedule in overdue:
            words = "Due, but no node has planned it. Start a node that executes."
            yield Trouble.LATE, words, _of_schedule(schedule)

    def _waits(self, waiting: list[Run]) -> Iterator[_Symptom]:
        """One for each schedule, with all that any of its runs lacks."""
        by_schedule: dict[int | None, list[Run]] = defaultdict(list)
        for run in waiting:
            if _lacks(run):
                by_schedule[run.schedule_id].append(run)
        for held in by_schedule.values():
            lacking = dict.fromkeys(each for run in reversed(held) for each in _lacks(run))
            text, case = "\n".join(lacking), replace(_of_run(held[0]), slots=len(held))
            if len(lacking) > 1:
                text = f"{len(lacking)} inputs:\n{text}"
            if any(map(self._past_deadline, held)):
                yield Trouble.LATE, f"Past its deadline, and waiting for {text}", case
            else:
                yield Trouble.WAITING, text, case

    def _note(self, count: int) -> None:
        self.partial |= count >= MOST_OF_A_KIND

    def _past_deadline(self, run: Run) -> bool:
        deadline = deadline_of(run)
        return deadline is not None and deadline <= self._now

    def _overruns(self, run: Run) -> bool:
        if run.kind is not RunKind.SLOT or not isinstance(run.job, Definition):
            return False
        room = (run.window_end - run.window_start) * run.job.concurrency
        return self._now - (run.started_at or self._now) > room


def _lacks(run: Run) -> tuple[str, ...]:
    return (*run.inputs.errors, *run.inputs.missing) if run.inputs else ()


def _one_of_each_cause(ended: Iterable[Run]) -> list[Run]:
    firsts: dict[str, Run] = {}
    for run in ended:
        firsts.setdefault(essence(_error_of(run)), run)
    return list(firsts.values())


def _error_of(run: Run | None) -> str:
    if run is None:
        return "Retention has removed the run, and its error with it."
    error = run.error or "No error was recorded."
    if run.state is RunState.EXPIRED:  # Its error names only the first few.
        return "\n".join([error, *(each for each in _lacks(run) if each.rstrip(".") not in error)])
    return error


def _of_run(run: Run) -> Case:
    name = run.schedule_name or f"command {run.id}"
    return Case(run.schedule_id, name, run.owner, run)


def _of_schedule(schedule: Schedule) -> Case:
    return Case(schedule.id, schedule.name, schedule.owner)
