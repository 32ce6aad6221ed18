"""`AFTER`: which upstream slots a run awaits, and which of them hold it up."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from querybeat.alerts import outbox
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, schedules, slot_runs, spans, waiting
from querybeat.model import advice, ledger, slot_use
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.definition import CatchUp, Definition
from querybeat.model.inputs import InputReport
from querybeat.model.ledger import SlotState, Span
from querybeat.model.run import Run, RunKind
from querybeat.model.schedule import Schedule
from querybeat.model.slot import SlotUse, Window
from querybeat.model.trigger_history import Slots, TriggerHistory
from querybeat.scheduler.slots import awaited, skips
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.zones import format_utc

_NAMED_AT_MOST = 50


@dataclass(frozen=True, slots=True)
class Unmet:
    """An upstream slot that has not succeeded."""

    nominal_time: datetime
    state: SlotState
    words: str
    needs_a_hand: bool = False  # It will not succeed, or be made up for, by itself.


@dataclass(frozen=True, slots=True)
class Block:
    """The unmet slots of one upstream that need a hand."""

    upstream: Schedule
    slots: list[Unmet]


def _slots_of(tx: Transaction, upstream: Schedule, window: Window) -> Slots:
    """A period whose slot came before an edit of the trigger gets none from today's timetable."""
    timetable = upstream.definition.timetable.unbounded()
    if _passed_over_a_firing(upstream, window):
        return schedules.trigger_history(tx, upstream.id)
    if upstream.definition.align_window is None or upstream.version == 1:
        return timetable
    history = schedules.trigger_history(tx, upstream.id)
    latest = history.latest(timetable.last_ending_by(window.end))
    return history if latest and latest >= timetable.window_edge(window.end) else timetable


def _passed_over_a_firing(upstream: Schedule, window: Window) -> bool:
    """As after a move west, where today's time comes again and is no slot."""
    if upstream.definition.align_window or not (upstream.last_slot and upstream.next_slot):
        return False
    firing = upstream.definition.timetable.latest(window.end)
    return firing is not None and upstream.last_slot < firing < upstream.next_slot


def stretch_of(tx: Transaction, upstream: Schedule, window: Window) -> awaited.Stretch | None:
    return awaited.stretch(upstream.definition, _slots_of(tx, upstream, window), window)


def warning_about(name: str, upstream: Definition) -> str | None:
    """For whoever saves an `AFTER` on an upstream whose skipped slots would block."""
    if upstream.catch_up is CatchUp.ALL or slot_use.of(upstream) is SlotUse.NONE:
        return None
    return (
        f"'{name}' skips slots that it misses, and its command depends on the slot. Each skipped "
        f"slot blocks this schedule until it is backfilled. Give '{name}' catch_up = 'all'."
    )


def dropped_ones(tx: Transaction, schedule: Schedule) -> list[str]:
    """The names in its `AFTER` that it has no link to. Another schedule may have one by now."""
    if not schedule.definition.after:
        return []
    linked = {schedules.name_key(each.name) for each in schedules.upstreams(tx, schedule.id)}
    return [name for name in schedule.definition.after if schedules.name_key(name) not in linked]


def about_dropped(names: Sequence[str]) -> str:
    return (
        f"its AFTER names '{names[0]}', which was dropped. "
        "Set its AFTER again with ALTER SCHEDULED QUERY, or remove it with AFTER NONE."
    )


def look(
    tx: Transaction,
    namespace: str,
    names: Sequence[str],
    window: Window,
    dropped: Collection[str] = (),
) -> tuple[InputReport, list[Block]]:
    report, blocks = InputReport(), []
    for name in names:
        upstream = schedules.named(tx, namespace, name)
        try:
            if upstream is None or name in dropped:
                raise Invalid("it no longer exists.")
            slots = _slots_of(tx, upstream, window)
            missing = _unmet_among(tx, upstream, slots, window)
            report += InputReport(missing=tuple(_label(upstream, each) for each in missing))
            if not missing:
                report += _found(tx, upstream, slots, window)
            if stuck := [each for each in missing if each.needs_a_hand]:
                blocks.append(Block(upstream, stuck))
        except Invalid as error:
            report += InputReport(errors=(f"schedule {name}: {error}",))
    return report, blocks


def _label(upstream: Schedule, slot: Unmet) -> str:
    return f"schedule {upstream.name}, slot {format_utc(slot.nominal_time)} ({slot.words})"


def _found(tx: Transaction, upstream: Schedule, slots: Slots, window: Window) -> InputReport:
    stretch = awaited.stretch(upstream.definition, slots, window)
    if stretch is None:
        return InputReport()
    after, last = stretch
    if not isinstance(slots, TriggerHistory):
        slots = schedules.trigger_history(tx, upstream.id)
    count = slots.count(max(after, _not_due_through(upstream)), last)
    which = "slot" if count == 1 else f"{count} slots through"
    found = f"schedule {upstream.name}, {which} {format_utc(last)}"
    return InputReport(found=(found,) if count else ())


def unmet(tx: Transaction, upstream: Schedule, window: Window) -> list[Unmet]:
    """The oldest of the upstream's slots that hold back a run with this window."""
    return _unmet_among(tx, upstream, _slots_of(tx, upstream, window), window)


def _unmet_among(tx: Transaction, upstream: Schedule, slots: Slots, window: Window) -> list[Unmet]:
    stretch = awaited.stretch(upstream.definition, slots, window)
    if stretch is None:
        return []
    after, last = stretch
    through = upstream.definition.timetable.last_ending_by(window.end)
    # Read first: a run that ends between the two reads is then in the ledger.
    pending = slot_runs.unfinished_slots(tx, upstream.id, after + MICROSECOND, through)
    recorded = skips.as_done(spans.between(tx, upstream.id, after, last), skips.ON_REQUEST)
    coverable = _coverable(tx, upstream, recorded)
    if coverable and (success := waiting.newest_success(tx, upstream.id)):
        covered = [span for span in recorded if span.last < success]
        recorded = skips.as_done(covered, skips.BY_POLICY) + recorded[len(covered) :]
    unsuccessful = islice(_not_succeeded(upstream, slots, recorded, after, last), _NAMED_AT_MOST)

    found = []
    for nominal in sorted({*unsuccessful, *pending})[:_NAMED_AT_MOST]:
        span = ledger.span_holding(recorded, nominal)
        if nominal in pending:
            found.append(Unmet(nominal, SlotState.UNDER_WAY, "not finished"))
        elif span is None:
            found.append(Unmet(nominal, SlotState.MISSING, "not run yet"))
        elif span in coverable:
            found.append(Unmet(nominal, SlotState.UNDER_WAY, "skipped; its next success covers it"))
        else:
            found.append(Unmet(nominal, SlotState.of(span), span.words, needs_a_hand=True))
    return found


def _coverable(tx: Transaction, upstream: Schedule, recorded: Sequence[Span]) -> list[Span]:
    """The skipped spans that a later success makes up for, since every slot does the same work."""
    skipped = [span for span in recorded if span.reason in skips.BY_POLICY]
    if not skipped or skips.use_of(tx, upstream) is not SlotUse.NONE:
        return []
    final_slot = None if upstream.next_slot else upstream.last_slot
    return [span for span in skipped if span.last != final_slot]


def _not_succeeded(
    upstream: Schedule, slots: Slots, recorded: Sequence[Span], after: datetime, last: datetime
) -> Iterator[datetime]:
    """A slot from before the upstream's start counts only once a backfill has tried it."""
    start = _not_due_through(upstream)
    for span in recorded:
        if span.outcome in (SlotState.FAILED, SlotState.LOST):
            yield from slots.between(max(span.after, after), min(span.last, start, last))
    yield from ledger.not_succeeded(recorded, slots, max(after, start), last)


def _not_due_through(upstream: Schedule) -> datetime:
    """A start is a slot's own time, but a cron without one first fires after its creation."""
    start = upstream.definition.start
    return start - MICROSECOND if start else upstream.created_at


def alert_if_blocked(tx: Transaction, run: Run, blocks: Sequence[Block], now: datetime) -> None:
    """Call it before the run's report is stored: a block that a report names has had its alert.

    Reruns and backfill raise none, since one request may hold thousands of them.
    """
    if not blocks or run.kind is not RunKind.SLOT:
        return
    reports = waiting.reports(tx, run.schedule_id or 0)
    # In lower case, since a rename that changes only the case leaves the reports as they are.
    known = {label.lower() for each in reports for label in each.missing}
    for block in blocks:
        if known.isdisjoint(_label(block.upstream, each).lower() for each in block.slots):
            outbox.post(tx, [Alert.of_run(AlertKind.BLOCKED, run, _about(block, run))], now)


def last_awaited(upstream: Schedule, run: Run) -> datetime:
    """Where a backfill of all that the run waits for may end."""
    return upstream.definition.timetable.last_ending_by(run.window.end).replace(microsecond=0)


def _about(block: Block, run: Run) -> str:
    upstream, first = block.upstream, block.slots[0]
    last = block.slots[-1].nominal_time
    if len(block.slots) == _NAMED_AT_MOST:  # Only the oldest are listed.
        last = last_awaited(upstream, run)
    more = " and later ones" if len(block.slots) > 1 else ""
    if any(each.state is SlotState.LOST for each in block.slots):
        fix = f"A lost run may have done its work. To see what to do: {advice.on('why', upstream)}"
    else:
        fix = f"To release it: {advice.on_slots('backfill', upstream, first.nominal_time, last)}"
    return f"It waits for {_label(upstream, first)}{more}. That will not clear by itself.\n{fix}"
