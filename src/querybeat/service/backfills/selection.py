"""Chooses the past slots that a backfill or a bulk rerun will run. Stores nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from graphlib import TopologicalSorter

from querybeat import limits
from querybeat.access import Right
from querybeat.metastore import Transaction, backfills, schedules, slot_runs
from querybeat.metastore.schedules import name_key
from querybeat.model.backfill import PastSlot
from querybeat.model.definition import EMPTY_WINDOW_ADVICE
from querybeat.model.ledger import DONE, SlotState
from querybeat.model.run import Rerun, RunState
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Window
from querybeat.scheduler.runs import reruns
from querybeat.scheduler.slots import past
from querybeat.scheduler.slots.awaited import Stretch, awaiting
from querybeat.service.caller import Caller
from querybeat.service.runs import earlier_work, repeats
from querybeat.timing.durations import plural

_WINDOWS_NAMED = 3
_ENDED_EARLY = (SlotState.FAILED, SlotState.CANCELLED, SlotState.LOST)


@dataclass(frozen=True, slots=True)
class Choice:
    """One schedule's share of a backfill."""

    schedule: Schedule
    found: Counter[SlotState]  # Every slot that was looked at.
    slots: list[PastSlot]  # Those to run, oldest first.
    under_way: list[PastSlot]
    without_window: int  # Left out: they are from before `align_window` was set.
    seen_run_id: int  # A slot that gets a later run than this meanwhile is left to that run.
    first_rerun_number: int  # For a slot with no run left, above any that may have a marker.
    pasts: dict[datetime, repeats.Past]  # Of the slots to run, by nominal time.
    resume: bool

    @property
    def done(self) -> int:
        return sum(self.found[state] for state in DONE)

    @property
    def windows(self) -> list[Window]:
        """The data that its slots would read, with neighbours joined."""
        own = (self.schedule.definition.window_of(each.slot) for each in self.slots)
        return [Window(*ends) for ends in _joined([(each.start, each.end) for each in own])]

    @property
    def windows_in_words(self) -> str:
        windows, zone = self.windows, self.schedule.definition.time_zone
        words = [window.in_words(zone) for window in windows[:_WINDOWS_NAMED]]
        if len(windows) > _WINDOWS_NAMED:
            words.append(f"{len(windows) - _WINDOWS_NAMED} more")
        return "; ".join(words)

    @property
    def reruns(self) -> list[Rerun]:
        return [
            reruns.after(each.latest, self._first_step(self.pasts[each.slot.nominal_time]))
            if each.latest
            else Rerun(slot=each.slot, number=self.first_rerun_number)
            for each in self.slots
        ]

    def _first_step(self, earlier: repeats.Past) -> int:
        return repeats.first_step(earlier.furthest, self.schedule.definition, resume=self.resume)

    @property
    def after_success(self) -> int:
        return sum(each.has_succeeded for each in self.pasts.values())

    @property
    def after_marking(self) -> int:
        return sum(each.was_marked_done for each in self.pasts.values())

    @property
    def after_loss(self) -> int:
        return sum(each.may_have_taken_effect for each in self.pasts.values())

    def notices(self, resume_hint: str = "") -> list[str]:
        """`resume_hint` follows each notice that resuming would make needless."""
        found = [*self._left_out(), *self._done_before(), *self._half_done(resume_hint)]
        start = self.schedule.definition.start or self.schedule.created_at
        if early := sum(each.slot.nominal_time < start for each in self.slots):
            found.append(f"from before the schedule's start: {plural(early, 'slot')}.")
        return [f"{self.schedule.name}: {text}" for text in found]

    def _left_out(self) -> Iterator[str]:
        taken = sum(each.state is SlotState.LOST for each in self.slots)
        if lost := self.found[SlotState.LOST] - taken:
            yield (
                f"left alone, because the outcome is unknown: {plural(lost, 'lost slot')}. "
                "Check whether they took effect, then rerun the state 'lost' by name."
            )
        if self.without_window:
            empty = plural(self.without_window, "slot")
            yield f"left out, with an empty window: {empty}. {EMPTY_WINDOW_ADVICE}"

    def _done_before(self) -> Iterator[str]:
        job = self.schedule.definition
        counts = {}
        if repeats.warrants_notice(job):
            counts["after a success"] = self.after_success
            counts["although marked done"] = self.after_marking
        if repeats.minds_lost_runs(job):
            counts["after a lost run, which may have taken effect"] = self.after_loss
        for words, count in counts.items():
            if count:
                yield f"run again {words}: {plural(count, 'slot')}. {repeats.APPENDS}"

    def _half_done(self, resume_hint: str) -> Iterator[str]:
        job = self.schedule.definition
        again: Counter[tuple[str, bool]] = Counter()
        resumed = forgotten = 0
        for earlier in self.pasts.values():
            start = self._first_step(earlier)
            is_unfinished = earlier.furthest and earlier.furthest.state is not RunState.SUCCEEDED
            if is_unfinished and (work := repeats.repeated(earlier.furthest, job, start)):
                again[work, repeats.could_resume(earlier, start)] += 1
            resumed += start > 0
            forgotten += not earlier.runs and earlier.state in _ENDED_EARLY
        for (work, could_resume), count in again.items():
            text = f"repeats {work}, which committed, in {plural(count, 'slot')}. {repeats.APPENDS}"
            yield f"{text} {resume_hint}" if could_resume and resume_hint else text
        if resumed:
            yield f"starts at the step that failed: {plural(resumed, 'slot')}."
        if forgotten and len(job.steps) > 1 and repeats.warrants_notice(job):
            yield (
                f"starts at step 1, which may have committed: {plural(forgotten, 'slot')}. "
                "Retention has removed their runs."
            )


def choose(
    tx: Transaction,
    caller: Caller,
    schedule: Schedule,
    stretches: Iterable[Stretch],
    states: Collection[SlotState],
    *,
    resume: bool = False,
) -> Choice:
    """`stretches` are in order and apart. What the planner has yet to reach is left out."""
    horizon = past.horizon(schedule, caller.now())
    bounded = [(after, min(last, horizon)) for after, last in stretches if after < horizon]
    schedule.definition.timetable.describe()  # Raises Invalid if the schedule is broken.
    triggers = schedules.trigger_history(tx, schedule.id)
    size = sum(triggers.count(after, last) for after, last in bounded)
    limits.check(size, limits.BACKFILL_SLOTS, f"slots of '{schedule.name}' at once", field="from")

    seen_run_id = backfills.newest_run_id(tx, schedule.id)
    found = [each for after, last in bounded for each in past.slots(tx, schedule, after, last)]
    wanted = [each for each in found if each.state in states]
    slots = [each for each in wanted if not schedule.definition.window_of(each.slot).is_empty]
    return Choice(
        schedule=schedule,
        found=Counter(each.state for each in found),
        slots=slots,
        without_window=len(wanted) - len(slots),
        under_way=[each for each in found if each.state is SlotState.UNDER_WAY],
        seen_run_id=seen_run_id,
        first_rerun_number=slot_runs.highest_pruned_rerun(tx, schedule.id) + 1,
        pasts=earlier_work.pasts_of(tx, schedule, slots),
        resume=resume,
    )


def safe_states(schedule: Schedule, states: Iterable[SlotState]) -> set[SlotState]:
    """A lost slot may have taken effect, so it counts as failed only if repeating is safe."""
    wanted = set(states)
    if SlotState.FAILED in wanted and not repeats.minds_lost_runs(schedule.definition):
        wanted.add(SlotState.LOST)
    return wanted


def downstream_of(
    tx: Transaction, caller: Caller, first: Choice, states: Collection[SlotState]
) -> list[Choice]:
    """The slots that await the chosen ones, directly or not. Upstream schedules come first."""
    chosen = {name_key(first.schedule.name): first}
    for schedule in upstream_first(all_dependants(tx, first.schedule)):
        stretches = []
        for source in filter(None, map(chosen.get, _upstream_keys(schedule))):
            for each in [*source.slots, *source.under_way]:
                stretches.append(
                    awaiting(source.schedule.definition, schedule.definition, each.slot)
                )
        if stretches:
            caller.principal.require(Right.EXECUTE, schedule)
            wanted = safe_states(schedule, states)
            choice = choose(tx, caller, schedule, _joined(stretches), wanted)
            chosen[name_key(schedule.name)] = choice
    return [choice for choice in chosen.values() if choice is not first and choice.found]


def all_dependants(tx: Transaction, first: Schedule) -> list[Schedule]:
    found: dict[int, Schedule] = {}
    unvisited = [first]
    while unvisited:
        for dependant in schedules.dependants(tx, unvisited.pop().id):
            if dependant.id not in found:
                found[dependant.id] = dependant
                unvisited.append(dependant)
    return list(found.values())


def upstream_first(some: Iterable[Schedule]) -> list[Schedule]:
    by_key = {name_key(schedule.name): schedule for schedule in some}
    waits_for = {key: _upstream_keys(schedule) for key, schedule in by_key.items()}
    return [by_key[key] for key in TopologicalSorter(waits_for).static_order() if key in by_key]


def _upstream_keys(schedule: Schedule) -> list[str]:
    return [name_key(name) for name in schedule.definition.after]


def _joined(stretches: Sequence[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for after, last in sorted(stretches):
        if joined and after <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(last, joined[-1][1]))
        else:
            joined.append((after, last))
    return joined
