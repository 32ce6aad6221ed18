"""The outcomes of a schedule's slots, kept as spans of time that outlive the runs."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from querybeat.model.schedule import ScheduleRef
from querybeat.model.trigger_history import Slots


class SlotState(StrEnum):
    SUCCEEDED = "succeeded"
    MARKED_DONE = "marked_done"  # No run succeeded, but a user says that the work is there.
    MISSING = "missing"  # Nothing is on record, as before the schedule was made.
    SKIPPED = "skipped"
    FAILED = "failed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    LOST = "lost"
    UNDER_WAY = "under_way"

    @classmethod
    def of(cls, span: "Span | None") -> "SlotState":
        return span.state if span else cls.MISSING


FAILED = frozenset({SlotState.FAILED, SlotState.EXPIRED})
OWED = FAILED | {SlotState.MISSING, SlotState.SKIPPED, SlotState.CANCELLED}
DONE = frozenset({SlotState.SUCCEEDED, SlotState.MARKED_DONE})
EVERY_SLOT = OWED | DONE
MARKABLE = FAILED | {SlotState.LOST}


class Skip(StrEnum):
    """Why slots were skipped. The ledger stores these words, so they never change."""

    CATCH_UP_LATEST = "missed, and catch_up is 'latest'"
    CATCH_UP_NONE = "missed, and catch_up is 'none'"
    BACKING_OFF = "backing off after failures"
    ON_REQUEST = "missed, and skipped on request"
    RESUMED_WITHOUT_CATCH_UP = "missed, and resumed without catch-up"
    # The command reads each slot's window, and nobody chose to skip any: rows are missing.
    GAP = "missed, which leaves a gap in its windows"

    @property
    def code(self) -> str:
        """One word, for programs."""
        return self.name.lower()


GAP = "gap"  # What users see for slots that were skipped with `Skip.GAP`.


@dataclass(frozen=True, slots=True)
class Span:
    """The slots in (after, last]. Windows tile, so neighbours join without knowing the trigger."""

    after: datetime
    last: datetime
    # As stored: expired and cancelled slots are FAILED, and those marked done are SUCCEEDED.
    outcome: SlotState
    reason: str = ""  # Why they were skipped, or else their state if that is not the outcome.

    @property
    def state(self) -> SlotState:
        if self.reason and self.outcome in (SlotState.FAILED, SlotState.SUCCEEDED):
            return SlotState(self.reason)
        return self.outcome

    @property
    def to_mend(self) -> bool:
        """`tables.TO_MEND` says the same in SQL."""
        return self.state in FAILED or self.state is SlotState.LOST or self.reason == Skip.GAP

    @property
    def label(self) -> str:
        """Its state, but a gap is told apart from the skips that a user chose."""
        return GAP if self.reason == Skip.GAP else self.state.value

    @property
    def words(self) -> str:
        return f"skipped: {self.reason}" if self.state is SlotState.SKIPPED else self.state.value

    def holds(self, slot: datetime) -> bool:
        return self.after < slot <= self.last

    def marked_done(self) -> "Span":
        return Span(self.after, self.last, SlotState.SUCCEEDED, SlotState.MARKED_DONE.value)


@dataclass(frozen=True, slots=True, kw_only=True)
class SkippedSlots:
    """Neighbouring slots of one schedule that were skipped for one reason."""

    namespace: str
    schedule: ScheduleRef
    first: datetime  # These two are nominal times, and both are included.
    last: datetime
    count: int
    reason: Skip


def record(spans: Sequence[Span], new: Span) -> list[Span]:
    """The spans, oldest first, with `new` laid over them and equal neighbours joined."""
    if new.state is SlotState.CANCELLED:
        earlier = span_holding(spans, new.last)
        if earlier and earlier.to_mend:
            return list(spans)  # A rerun that is cancelled mends nothing.

    pieces = [new]
    for span in spans:
        if span.after < new.after:
            pieces.append(span if span.last <= new.after else replace(span, last=new.after))
        if span.last > new.last:
            pieces.append(span if span.after >= new.last else replace(span, after=new.last))
    pieces.sort(key=lambda span: span.after)

    joined = pieces[:1]
    for span in pieces[1:]:
        before = joined[-1]
        if (before.last, before.outcome, before.reason) == (span.after, span.outcome, span.reason):
            joined[-1] = Span(before.after, span.last, span.outcome, span.reason)
        else:
            joined.append(span)
    return joined


def span_holding(spans: Sequence[Span], slot: datetime) -> Span | None:
    """`spans` are oldest first."""
    place = bisect_left(spans, slot, key=lambda span: span.last)
    return spans[place] if place < len(spans) and spans[place].holds(slot) else None


def not_succeeded(
    spans: Iterable[Span], slots: Slots, after: datetime, last: datetime
) -> Iterator[datetime]:
    """The slots in (after, last] that no success covers. `spans` are oldest first."""
    for span in spans:
        if span.outcome is SlotState.SUCCEEDED and span.last > after:
            yield from slots.between(after, min(span.after, last))
            after = span.last
    yield from slots.between(after, last)
