"""Is a schedule well, and what is left to mend? Every view shows the answer given here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from querybeat.access import Right
from querybeat.metastore import Transaction, health, runs, schedules, spans
from querybeat.model.filters import RunFilter
from querybeat.model.ledger import GAP, SlotState, Span
from querybeat.model.run import Run
from querybeat.model.schedule import Schedule
from querybeat.service.caller import Caller

LABELS = (SlotState.FAILED.value, SlotState.EXPIRED.value, SlotState.LOST.value, GAP)


@dataclass(frozen=True, slots=True)
class ToMend:
    """A schedule's slots that went wrong in one way, however long ago."""

    label: str  # One of LABELS.
    spans: Sequence[Span]  # Oldest first.
    slots: int
    first: datetime

    @property
    def last(self) -> datetime:
        return self.spans[-1].last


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
    return {
        each: Health(each in failing, manual_runs.get(each), [*_counted(tx, each, bad_spans[each])])
        for each in ids
    }


def _counted(tx: Transaction, schedule_id: int, bad: Sequence[Span]) -> Iterator[ToMend]:
    if not bad:
        return
    triggers = schedules.trigger_history(tx, schedule_id)
    for label in LABELS:
        if alike := [span for span in bad if span.label == label]:
            # A span ends at a slot, which is all that is known of it if its trigger is unreadable.
            slots = sum(max(triggers.count(span.after, span.last), 1) for span in alike)
            first = next(triggers.between(alike[0].after, alike[0].last), alike[0].last)
            yield ToMend(label, alike, slots, first)


def latest_run(tx: Transaction, schedule: Schedule, to_mend: ToMend) -> Run | None:
    """The one that left the newest of these slots so, unless retention has removed it."""
    slot = to_mend.last
    wanted = RunFilter(
        namespace=schedule.namespace,
        schedule_id=schedule.id,
        nominal_from=slot,
        nominal_before=slot + timedelta(microseconds=1),
    )
    of_slot = [run for run in runs.matching(tx, wanted) if run.is_of_slot]
    return next((run for run in of_slot if run.state == to_mend.label), None)
