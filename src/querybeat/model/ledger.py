"""The outcomes of a schedule's slots, kept as spans of time that outlive the runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from querybeat.timing.timetable import Timetable


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    LOST = "lost"
    SKIPPED = "skipped"


class Skip(StrEnum):
    """Why slots were skipped. The ledger stores these words, so they never change."""

    CATCH_UP_LATEST = "missed, and catch_up is 'latest'"
    CATCH_UP_NONE = "missed, and catch_up is 'none'"
    BACKING_OFF = "backing off after failures"
    ON_REQUEST = "missed, and skipped on request"
    RESUMED_WITHOUT_CATCH_UP = "missed, and resumed without catch-up"
    # The command reads each slot's window, and nobody chose to skip any: rows are missing.
    GAP = "missed, which leaves a gap in its windows"


@dataclass(frozen=True, slots=True)
class Span:
    """The slots in (after, last]. Windows tile, so neighbours join without knowing the trigger."""

    after: datetime
    last: datetime
    outcome: Outcome
    reason: str = ""  # Why they were skipped, or the state in which they failed.

    @property
    def words(self) -> str:
        if self.outcome is Outcome.SKIPPED:
            return f"skipped: {self.reason}"
        return self.reason or self.outcome.value

    def holds(self, slot: datetime) -> bool:
        return self.after < slot <= self.last


def record(spans: Iterable[Span], new: Span) -> list[Span]:
    """The spans in order, with `new` laid over them and equal neighbours joined."""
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


def span_holding(spans: Iterable[Span], slot: datetime) -> Span | None:
    return next((span for span in spans if span.holds(slot)), None)


def not_succeeded(
    spans: Iterable[Span], timetable: Timetable, after: datetime, last: datetime
) -> Iterator[datetime]:
    """The slots in (after, last] that no success covers. `spans` are oldest first."""
    for span in spans:
        if span.outcome is Outcome.SUCCEEDED and span.last > after:
            yield from timetable.between(after, min(span.after, last))
            after = span.last
    yield from timetable.between(after, last)
