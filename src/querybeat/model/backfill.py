"""Past slots, and the batches in which they are run late or again."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from querybeat.model.ledger import SlotState
from querybeat.model.run import FAILURES, UNFINISHED, Run, RunState
from querybeat.model.slot import Slot


@dataclass(frozen=True, slots=True)
class PastSlot:
    slot: Slot
    state: SlotState
    latest: Run | None  # None if it never ran, or retention has removed its runs.


@dataclass(frozen=True, slots=True, kw_only=True)
class Backfill:
    """Runs that were queued together, behind on-time work. A bulk rerun is one too."""

    id: int
    schedule_id: int | None  # None when it was asked of every schedule.
    schedule_name: str | None
    author: str
    words: str  # What was asked for.
    total: int
    created_at: datetime
    cancelled_at: datetime | None
    runs: Counter[RunState] = field(default_factory=Counter)  # Those that retention has left.

    @property
    def left(self) -> int:
        return sum(self.runs[state] for state in UNFINISHED)

    @property
    def ended(self) -> int:
        return self.total - self.left

    @property
    def failed(self) -> int:
        return sum(self.runs[state] for state in FAILURES)

    @property
    def state(self) -> str:
        if self.cancelled_at:
            return "cancelling" if self.left else "cancelled"
        if self.left:
            return "running"
        return "failed" if self.failed or self.runs[RunState.CANCELLED] else "succeeded"
