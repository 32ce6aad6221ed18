"""A sandbox: one transaction that takes a job's steps on a cluster, and is never committed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from querybeat.engines.execution import Execution
from querybeat.engines.loading.protocol import LoadSource, LoadTarget
from querybeat.engines.protocol import SessionOptions
from querybeat.errors import QuerybeatError
from querybeat.model.result import Result
from querybeat.model.table_name import TableName

LOCK_SECONDS = 30  # A sandbox on one cluster may hold locks while it waits on another.
SAMPLE_ROWS = 10
SAMPLED_TABLES = 10


class CannotUndo(QuerybeatError):
    """No rollback can be promised. The text is a clause that says why."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    """What one step does on a cluster: it runs a script, loads a table, or is a load's source."""

    number: int  # Of its step, from 1.
    options: SessionOptions
    script: str = ""
    into: TableName | None = None
    is_source: bool = False
    commits_each: bool = False  # A run would commit each statement of the script by itself.


@dataclass(frozen=True, slots=True)
class Sample:
    table: str
    rows: Result
    is_of_written: bool  # Else they are any of the rows that the table would have.


class Sandbox(Protocol):
    """It takes no lock before the first write. After an error, only `roll_back` is sure to work."""

    @property
    def has_begun(self) -> bool:
        """Whether it may hold rows that no other session sees."""

    def next_step(self, task: Task) -> None:
        """A run gives each step a new session, so settings and temporary tables are forgotten."""

    def execute(self, script: str, execution: Execution) -> Result:
        """As `Session.execute`."""

    def ask(self, query: str, execution: Execution) -> Result:
        """For a check. Raises TransactionEnded if its error took the work with it."""

    def source(self) -> LoadSource: ...

    def target(self) -> LoadTarget:
        """Its loads commit nothing, and move no watermark."""

    def samples(self, execution: Execution) -> list[Sample]:
        """Of the tables that were written, as far as the user may read them."""

    def roll_back(self, execution: Execution) -> None:
        """Ends it, and frees its locks."""


@runtime_checkable
class HasSandbox(Protocol):
    def sandbox(self, tasks: Sequence[Task]) -> Sandbox:
        """For these tasks alone. Raises CannotUndo before anything of them is sent."""


def cannot_undo(task: Task, statement_number: int, keyword: str, why: str) -> CannotUndo:
    return CannotUndo(f"statement {statement_number} of step {task.number} ({keyword}) {why}")
