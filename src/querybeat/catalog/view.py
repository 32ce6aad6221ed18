"""What a system table is made of."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from querybeat import limits
from querybeat.metastore import Transaction
from querybeat.metastore.catalog import Key, Selection
from querybeat.model.result import Column, Row
from querybeat.model.run import RunState

_ERROR_CHARS = 1000


@dataclass(frozen=True, slots=True)
class History:
    """How a table of runs answers to the metastore's own columns."""

    keys: Mapping[str, Key]  # By the table's column.
    state_words: Mapping[RunState | None, str]  # In its column `state`. None is an auto-disable.
    started_only: bool


@dataclass(frozen=True, slots=True)
class View:
    columns: tuple[Column, ...]
    rows: Callable[[Transaction, Selection], Iterator[Row]]
    history: History | None = None

    @property
    def types(self) -> dict[str, str]:
        return {column.name: column.type for column in self.columns}


def columns(**types: str) -> tuple[Column, ...]:
    return tuple(Column(name, kind) for name, kind in types.items())


def time_text(instant: datetime | None) -> str | None:
    return instant.replace(tzinfo=None).isoformat(" ", "seconds") if instant else None


def short_error(error: str | None) -> str | None:
    if error is None or len(error) < _ERROR_CHARS:
        return error
    line = error.partition("\n")[0]
    return limits.abridged(line, _ERROR_CHARS)
