"""Is a schedule well, and what is left to mend? Every view shows the answer given here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from querybeat.access import Right
from querybeat.metastore import Transaction, health, runs, schedules, spans
from querybeat.model import advice
from querybeat.model.ledger import GAP, SlotState, Span, span_holding
from querybeat.model.run import Run, RunState
from querybeat.model.schedule import Schedule
from querybeat.model.trigger_history import TriggerHistory
from querybeat.service.caller import Caller
from querybeat.timing.durations import MICROSECOND

LABELS = (SlotState.FAILED.value, SlotState.EXPIRED.value, SlotState.LOST.value, GAP)


@dataclass(frozen=True)
class ToMend:
    """A schedule's slots that went wrong in one way, however long ago."""

    spans: Sequence[Span]  # Oldest first.
    triggers: TriggerHistory

    @property
    def label(self) -> str:
        return self.spans[0].label

    @cached_property
    def slots(self) -> int:
        # A span ends at a slot, which is all that is known of it if its trigger is unreadable.
        return sum(max(self.triggers.count(span.after, span.last), 1) for span in self.spans)

    @property
    def first(self) -> datetime:
        oldest = self.spans[0]
        return next(self.triggers.between(oldest.after, oldest.last), oldest.last)

    @property
    def last(self) -> datetime:
        return self.spans[-1].last

    def newest_first(self) -> Iterator[datetime]:
        for span in reversed(self.spans):
            slot: datetime | None = span.last
            while slot and slot > span.after:
                yield slot
                slot = self.triggers.latest(slot - MICROSECOND)

    def among(self, slots: Iterable[datetime]) -> list[datetime]:
        return [slot for slot in slots if span_holding(self.spans, slot)]

    def backfill_command(self, schedule: Schedule) -> str:
        """For the oldest span alone, since slots between two may have been skipped on purpose."""
        return advice.on_slots("backfill", schedule, self.first, self.spans[0].last)


@dataclass(frozen=True, slots=True)
class Health:
    failing: bool  # It is broken, or its latest outcome is bad.
    failed_manual_run: Run | None  # If that is its latest outcome.
    to_mend: Sequence[ToMend]

    @property
    def slots_to_mend(self) -> dict[str, int]:
        """By label."""
        return {each.label: each.slots for each in self.to_mend}

    @property
    def well(self) -> bool:
        return not self.failing and not self.to_mend


def of(caller: Caller, some: Sequence[Schedule]) -> dict[int, Health]:
    """By schedule id."""
    for schedule in some:
        caller.principal.require(Right.READ, schedule)
    with caller.store.read() as tx:
        return read(tx, some)


def read(tx: Transaction, some: Sequence[Schedule]) -> dict[int, Health]:
    ids = [schedule.id for schedule in some]
    failing = health.failing(tx, ids)
    manual_runs = {run.schedule_id: run for run in runs.several(tx, filter(None, failing.values()))}
    bad_spans = spans.to_mend(tx, ids)
    triggers = schedules.trigger_histories(tx, list(bad_spans))
    found = {}
    for each in ids:
        to_mend = list(_by_label(bad_spans[each], triggers[each])) if each in triggers else []
        found[each] = Health(each in failing, manual_runs.get(each), to_mend)
    return found


def _by_label(bad: Sequence[Span], triggers: TriggerHistory) -> Iterator[ToMend]:
    by_label: dict[str, list[Span]] = {label: [] for label in LABELS}
    for span in bad:
        by_label[span.label].append(span)
    for alike in filter(None, by_label.values()):
        yield ToMend(alike, triggers)


def latest_run(tx: Transaction, schedule: Schedule, to_mend: ToMend) -> Run | None:
    """The one that left the newest of these slots so, unless retention has removed it."""
    run_id = health.run_that_ended_as(tx, schedule.id, to_mend.last, RunState(to_mend.label))
    return runs.get(tx, run_id, schedule.namespace) if run_id else None
