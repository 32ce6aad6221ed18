"""What an engine adapter must do. A plug-in exports an `EngineFactory` under its URL scheme."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

from querybeat.config import ClusterConfig
from querybeat.engines.execution import Execution
from querybeat.errors import Invalid, QuerybeatError, Unavailable
from querybeat.model.command import Dialect
from querybeat.model.identity import Identity
from querybeat.model.result import Result
from querybeat.sql.quoting import Quoting
from querybeat.storage import Storage


class StatementFailed(Invalid):
    """The engine answered with an error. The message gives the cause; traces go to the log."""


class MissingTable(StatementFailed):
    """The statement names a table, view or database that does not exist."""


class Unreachable(Unavailable):
    """Nothing of the command was sent, so it may be tried again at no cost."""


class Busy(Unreachable):
    """The cluster is up, and turned the command away before any of it ran."""

    def __init__(self, message: str, *, retry_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds  # The pause that the cluster asked for.


class UnknownOutcome(QuerybeatError):
    """The command was sent and no answer came. It may or may not have taken effect."""


class Cancelled(QuerybeatError):
    """The engine confirmed that it stopped, after `Execution.cancel`."""


class StoppedWaiting(Cancelled):
    """It was cancelled while it waited for a lock, so its transaction has done nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionOptions:
    identity: Identity
    database: str | None = None
    dialect: Dialect = Dialect.HIVE


class Session(Protocol):
    """One connection, used by one thread at a time. `USE` and `SET` last until `close`."""

    @property
    def database(self) -> str | None:
        """The current database, where the engine has such a thing."""

    def execute(self, script: str, execution: Execution) -> Result:
        """Run the statements in order and answer for the last.

        Raises StatementFailed, Denied, Unreachable, UnknownOutcome or Cancelled. With
        `execution.marker` set, see `ExactlyOnce`. With `execution.ends_session` set, work that is
        left in an open transaction is a StatementFailed. An engine should call
        `execution.note_sent` and `execution.note_committed`, as `scripts.run_in_order` does.
        """

    def check(self, script: str) -> None:
        """Raise what a run of it would, as far as can be known without running anything."""

    def close(self) -> None:
        """Give the connection back, with none of its state left for the next user."""


class Engine(Protocol):
    """One cluster. Safe across threads. Creating it contacts no server."""

    @property
    def quoting(self) -> Quoting:
        """How its SQL quotes strings."""

    def connect(self, options: SessionOptions) -> Session:
        """Raises Unreachable."""

    def ping(self) -> None:
        """Raise Unreachable unless the cluster can run a query now."""

    def has_partitions(
        self, identity: Identity, database: str, table: str, specs: Sequence[Mapping[str, str]]
    ) -> list[bool]:
        """For each spec, whether a partition has those column values. An empty spec matches any.

        Raises MissingTable, StatementFailed, Denied or Unreachable: an error is never `False`.
        """

    def cancel_orphan(self, query_id: str) -> bool:
        """Stop a query that a dead node started. False where the engine offers no way."""

    def close(self) -> None: ...


@runtime_checkable
class ExactlyOnce(Protocol):
    """An engine that can commit a marker together with the work.

    Given `execution.marker`, `Session.execute` opens a transaction, inserts the marker, calls
    `execution.check_lease()`, runs the script and commits. If the marker is there already it runs
    nothing and returns `ALREADY_COMMITTED`. A script that provably only reads needs no marker.
    """

    def covers(self, script: str, options: SessionOptions) -> bool:
        """False if the script controls transactions, cannot run in one, or writes files."""

    def has_marker(self, marker: str) -> bool:
        """Waits out a transaction that holds the marker, so that False is final.

        Raises Unreachable when it cannot tell.
        """

    def prune_markers(self, before: datetime) -> int: ...


@runtime_checkable
class Detachable(Protocol):
    """A session of an engine that `TakesOver`."""

    def detach(self) -> None:
        """In place of `close`: free what this process holds, and end nothing on the server."""


@runtime_checkable
class TakesOver(Protocol):
    """An engine whose queries outlive their client, so that another node can follow them.

    Its sessions are `Detachable`, and run their scripts through `scripts.run_in_order`. They call
    `execution.note_handle` once a statement has a handle, and whenever that changes. While they
    wait, they call `execution.check_lease()` every few seconds. On LeaseLost they cancel and close
    nothing, since another node may be following the query.
    """

    @property
    def starts_on_demand(self) -> bool:
        """True only if no statement can begin before its first `note_handle` has returned."""

    def take_over(self, options: SessionOptions, handle: str) -> Session:
        """The session that the handle describes. Raises Unreachable or UnknownOutcome.

        Its `execute` gets the whole script. The first statement that `run_in_order` passes on is
        the handle's: it must be followed to its end, and not sent. If the execution is cancelled
        by then, look first whether the statement has finished.
        """


@runtime_checkable
class CancelsAsOwner(Protocol):
    """An engine on which only the user who sent a query may stop it."""

    def cancel_orphan_as(self, owner: Identity, query_id: str) -> bool:
        """Called in place of `cancel_orphan`. What it raises is logged."""


@runtime_checkable
class MayLackUse(Protocol):
    @property
    def has_use(self) -> bool:
        """Without it, a session stays in its URL's database, whatever its options say."""


@runtime_checkable
class Exclusive(Protocol):
    """An engine whose data lives in a file that one process holds."""

    @property
    def file_id(self) -> str:
        """Made with the file and kept in it, to tell it from another of the same name."""

    def backup(self, target: str) -> None:
        """Write a consistent copy of the file while the engine is in use."""


ALREADY_COMMITTED = Result(
    notices=("An earlier attempt committed this step. It was not repeated.",)
)


@dataclass(frozen=True, slots=True)
class BrokenView:
    name: str
    owner: str
    source: str  # The table that was dropped.


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineSetup:
    name: str
    cluster: ClusterConfig
    data: Storage  # Confined to `data_roots`.
    lease_seconds: float
    workers: int
    spool: Path | None = None  # The folder of loads' files.
    report_broken: Callable[[Sequence[BrokenView]], None] = lambda views: None


EngineFactory = Callable[[EngineSetup], Engine]
