"""A script that was run from the worksheet, and what came of it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from querybeat.model.command import Dialect
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.model.result import Column


class SheetState(StrEnum):
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    LOST = "lost"  # The statement under way may or may not have taken effect.


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """All that one script hands on to the next. Each has a new connection, on any node."""

    cluster: str = DEFAULT_CLUSTER
    dialect: Dialect = Dialect.HIVE
    database: str | None = None  # None is the cluster's default.
    settings: tuple[str, ...] = ()  # SET and RESET statements, in order.


@dataclass(frozen=True, slots=True, kw_only=True)
class Outline:
    """One statement's answer, without its rows."""

    number: int  # In its script, from 1.
    statement: str  # Cut short.
    columns: tuple[Column, ...] = ()
    row_count: int = 0
    truncated: bool = False
    rows_written: int | None = None
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Progress:
    setup: Setup  # As the statements so far have left it.
    outlines: tuple[Outline, ...] = ()  # The last few.
    not_kept: tuple[str, ...] = ()  # Statements whose effect ends with the connection.
    in_transaction: bool = False

    @property
    def statements_done(self) -> int:
        return self.outlines[-1].number if self.outlines else 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Sheet:
    id: str  # Also that of its live statement.
    owner: str
    node: str
    sql: str
    setup: Setup  # What it began with.
    progress: Progress
    state: SheetState = SheetState.RUNNING
    error: str | None = None
    cancelled_by: str | None = None
    started_at: datetime
    finished_at: datetime | None = None

    @property
    def is_running(self) -> bool:
        return self.state is SheetState.RUNNING


@dataclass(frozen=True, slots=True, kw_only=True)
class PastSheet:
    """A line of a user's history."""

    id: str
    opening: str  # Of the script.
    setup: Setup
    state: SheetState
    started_at: datetime
