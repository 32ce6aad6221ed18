"""What a system table is made of."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from querybeat import limits
from querybeat.metastore import Transaction
from querybeat.metastore.catalog import Narrowing
from querybeat.model.result import Column, Row
from querybeat.model.run import RunState
from querybeat.model.schedule import ScheduleRef

MayRead = Callable[[str, ScheduleRef], bool]  # By namespace and schedule.

_ERROR_CHARS = 1000


@dataclass(frozen=True, slots=True)
class View:
    columns: tuple[Column, ...]
    rows: Callable[[Transaction, Narrowing, MayRead], Iterator[Row]]
    state_words: Mapping[RunState, str] = field(default_factory=dict)  # In its column `state`.


def columns(**types: str) -> tuple[Column, ...]:
    return tuple(Column(name, kind) for name, kind in types.items())


def time_text(instant: datetime | None) -> str | None:
    return instant.replace(tzinfo=None).isoformat(" ", "seconds") if instant else None


def short_error(error: str | None) -> str | None:
    if error is None or len(error) < _ERROR_CHARS:
        return error
    line = error.partition("\n")[0]
    return limits.abridged(line, _ERROR_CHARS)
