"""A backfill or a bulk rerun that is counted first, and starts only as it was counted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from querybeat import limits
from querybeat.errors import Invalid
from querybeat.model.backfill import Backfill
from querybeat.model.ledger import SlotState
from querybeat.model.schedule import Schedule
from querybeat.service import consent
from querybeat.service.audit import audited
from querybeat.service.backfills import backfill, reruns
from querybeat.service.backfills.backfill import Report
from querybeat.service.backfills.selection import Choice
from querybeat.service.caller import Caller
from querybeat.timing.zones import format_utc, parse_instant


@dataclass(frozen=True, slots=True)
class Batch:
    """What becomes one backfill."""

    report: Report
    words: str


@dataclass(frozen=True, slots=True)
class Plan:
    batches: Sequence[Batch]
    start: datetime | None
    end: datetime | None  # Excluded.

    @property
    def choices(self) -> list[Choice]:
        return [choice for batch in self.batches for choice in batch.report.choices]

    @property
    def notices(self) -> list[str]:
        """They name no flag for resuming, since a form has its own control for that."""
        own = [notice for choice in self.choices for notice in choice.notices()]
        return [*own, *(remark for batch in self.batches for remark in batch.report.remarks)]

    @property
    def owed(self) -> int:
        return sum(batch.report.owed for batch in self.batches)

    @property
    def statement(self) -> str:
        """All that a user agrees to: the range, each slot as it stands, and what is repeated."""
        lines = [f"{self.start} {self.end}", *(batch.words for batch in self.batches)]
        for choice in self.choices:
            lines += (f"{choice.schedule.id} resume={choice.resume}", *choice.notices())
            lines += (f"{each.slot.nominal_time} {each.state}" for each in choice.slots)
        return "\n".join(lines)


def of_backfill(caller: Caller, request: backfill.Request) -> Plan:
    report = backfill.dry_run(caller, request)
    schedule = report.choices[0].schedule
    asked = backfill.read_range(schedule, request.start, request.end)
    return Plan([Batch(report, backfill.in_words(request, schedule))], asked.start, asked.end)


def shared_zone(some: Collection[Schedule]) -> str:
    """The zone of these schedules, or UTC if they differ."""
    zones = {schedule.definition.time_zone for schedule in some}
    return zones.pop() if len(zones) == 1 else "UTC"


def of_reruns(
    caller: Caller,
    some: Sequence[Schedule],
    states: Collection[SlotState],
    start_text: str,
    end_text: str,
    *,
    resume: bool,
) -> Plan:
    """One range for all, read in their `shared_zone`. Either end may be left empty."""
    limits.check(len(some), limits.PAGE_SIZE, "schedules at once")
    if not states:
        raise Invalid("Tick at least one state.", field="state")
    zone = shared_zone(some)
    start = parse_instant(start_text, zone, field="from") if start_text.strip() else None
    end = parse_instant(end_text, zone, field="to") if end_text.strip() else None
    batches = []
    for schedule in some:
        request = reruns.Request(
            schedule=schedule.id,
            states=states,
            start=format_utc(start) if start else None,
            end=format_utc(end) if end else None,
            resume=resume,
            lost_if_idempotent=False,  # The form has a tick box for them.
        )
        batches.append(Batch(reruns.dry_run(caller, request), reruns.in_words(request)))
    return Plan(batches, start, end)


@audited("backfill.start")
def start(caller: Caller, plan: Plan, agreed: consent.Agreed) -> list[Backfill]:
    """`plan` is counted afresh. Raises Unconfirmed unless it is the one that the user saw."""
    consent.require(agreed, [plan.statement])
    for batch in plan.batches:  # So that a refusal comes before anything has started.
        limits.check(batch.report.owed, limits.BACKFILL_SLOTS, "slots at once", field="from")
    started = (
        backfill.queue(caller, batch.report, batch.report.choices[0].schedule, batch.words)
        for batch in plan.batches
    )
    return [report.backfill for report in started if report.backfill]
