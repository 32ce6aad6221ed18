"""Finds a value below which a source can commit no more rows.

A row that takes its value from a sequence or the clock, and lies below the newest that we see,
belongs to a transaction that is open when we see that. So the newest value is noted with the open
transactions, and used once they have ended.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from querybeat.engines.execution import Execution
from querybeat.engines.loading.protocol import ShowsWriters, Writer
from querybeat.engines.loading.types import ValueType
from querybeat.metastore.db.columns import Codec

_PAUSES = (0.01, 0.02, 0.04, 0.08, 0.15, 0.3)  # Most transactions end within these seconds.


@dataclass(frozen=True, slots=True)
class Fence:
    value: str
    noted_at: datetime
    writers: tuple[Writer, ...]

    def among(self, open_now: Sequence[Writer]) -> "Fence":
        """With only those of its writers that have yet to end."""
        own = {writer.id for writer in self.writers}
        may_be_prepared = not all(writer.is_prepared for writer in self.writers)
        left = (w for w in open_now if w.id in own or (w.is_prepared and may_be_prepared))
        return replace(self, writers=tuple(left))


FENCE = Codec(Fence)


class Clearance(NamedTuple):
    value: str | None  # All rows up to it have committed. None if nothing new is known.
    fence: Fence | None  # What stands before the newest value.


def clear(
    source: ShowsWriters,
    newest: str,
    of: ValueType,
    earlier: Fence | None,
    now: datetime,
    execution: Execution,
) -> Clearance:
    """`earlier` is kept until it falls, or overlapping transactions could stop all progress."""
    source.outlast_ties(of)
    open_now = source.writers()
    if open_now is None:
        return Clearance(newest, None)
    fence = Fence(newest, now, tuple(open_now))
    earlier = earlier and earlier.among(open_now)
    for pause in _PAUSES:
        if not fence.writers or execution.cancelled:
            break
        time.sleep(pause)
        open_now = source.writers() or []
        fence, earlier = fence.among(open_now), earlier and earlier.among(open_now)
    if not fence.writers:
        return Clearance(newest, None)
    if earlier and earlier.writers:
        return Clearance(None, earlier)
    return Clearance(earlier.value if earlier else None, fence)
