"""What a skipped slot means: done, made up for by a later one, or a gap in the data."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from querybeat.alerts import outbox
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, planning, spans
from querybeat.model import advice, ledger, slot_use
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.definition import CatchUp
from querybeat.model.ledger import Skip, SlotState, Span
from querybeat.model.schedule import Schedule
from querybeat.model.slot import SlotUse
from querybeat.scheduler.slots.catch_up import Progress
from querybeat.timing.durations import plural
from querybeat.timing.zones import format_utc

ON_REQUEST = frozenset({Skip.ON_REQUEST, Skip.RESUMED_WITHOUT_CATCH_UP})
BY_POLICY = frozenset({Skip.CATCH_UP_LATEST, Skip.CATCH_UP_NONE, Skip.BACKING_OFF})


def as_done(recorded: Iterable[Span], reasons: frozenset[Skip]) -> list[Span]:
    """The spans, with those skipped for these reasons read as successes."""
    return [
        Span(span.after, span.last, SlotState.SUCCEEDED) if span.reason in reasons else span
        for span in recorded
    ]


def use_of(tx: Transaction, schedule: Schedule) -> SlotUse:
    """A script may have changed since it was saved, so the newest run's copy counts too."""
    definition = schedule.definition
    if slot_use.scripts_of(definition) and (run := planning.newest_rendered_run(tx, schedule)):
        with suppress(Invalid):
            seen = max(slot_use.of_scripts_run_by(run), definition.scripts_use or SlotUse.NONE)
            definition = replace(definition, scripts_use=seen)
    return slot_use.of(definition)


def mark_gaps(
    tx: Transaction, schedule: Schedule, progress: Progress, now: datetime
) -> Sequence[Span]:
    """The spans to record for what the planner skipped. A new gap is an alert."""
    skipped = progress.skipped
    if not skipped or slot_use.chose_to_skip(schedule.definition):
        return skipped
    if use_of(tx, schedule) is not SlotUse.WINDOW:
        return skipped
    if not _continues_a_gap(tx, schedule, skipped[0]):
        outbox.post(tx, [_gap_alert(schedule, progress)], now)
    return [replace(span, reason=Skip.GAP) for span in skipped]


def _continues_a_gap(tx: Transaction, schedule: Schedule, span: Span) -> bool:
    """Back-off skips one slot at a time, and the alert for its first covers the rest."""
    recorded = spans.between(tx, schedule.id, span.after, span.after)
    before = ledger.span_holding(recorded, span.after)
    return span.reason == Skip.BACKING_OFF and before is not None and before.reason == Skip.GAP


def _gap_alert(schedule: Schedule, progress: Progress) -> Alert:
    timetable = progress.timetable
    after, last = progress.skipped[0].after, progress.skipped[-1].last
    for _ in range(progress.skips_left):
        last = timetable.next_after(last) or last
    first = timetable.next_after(after) or last
    unread_from, unread_to = (format_utc(timetable.window_edge(each)) for each in (after, last))
    lines = [
        f"Its command reads each slot's window, and {plural(timetable.count(after, last), 'slot')} "
        f"will not run. Nothing is processed from {unread_from} to {unread_to}.",
        f"To fill the gap once they are past: {advice.on_slots('backfill', schedule, first, last)}",
    ]
    if any(span.reason == Skip.BACKING_OFF for span in progress.skipped):
        change = advice.alter(schedule, "SET (skip_after_failures = 0)")
        lines.append(f"It is backing off after failures. To run every slot: {change}")
    if schedule.definition.catch_up is not CatchUp.ALL:
        change = advice.alter(schedule, 'SET (catch_up = "all")')
        lines.append(f"To run missed slots from now on: {change}")
        lines.append("To skip them without an alert, set catch_up to 'latest' yourself.")
    return replace(Alert.of_schedule(AlertKind.GAP, schedule, "\n".join(lines)), nominal_time=first)
