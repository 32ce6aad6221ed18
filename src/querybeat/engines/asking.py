"""The queries of checks and conditions, which only read, and the transaction that they join."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from querybeat.engines import scripts
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Session, StatementFailed
from querybeat.model.result import Result
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import Boundary, Statement

NOT_A_QUERY = "It must be one query that only reads, such as a SELECT."


class TransactionEnded(StatementFailed):
    """A query's error took the step's transaction with it. `before_commit` must let it pass."""


@runtime_checkable
class Asks(Protocol):
    """A session that can keep a query from writing, whatever functions it calls."""

    def ask(self, query: str, execution: Execution) -> Result:
        """Raises as `Session.execute` does."""


@runtime_checkable
class Watches(Protocol):
    """A session that can prove that a table has not changed."""

    def require_watchable(self, table: str) -> None:
        """Raise what `stamp` would, without the work."""

    def stamp(self, table: str, execution: Execution) -> str:
        """A text that comes again only if the table's rows are the same. It may differ needlessly.

        Raises StatementFailed or Denied, with the reason, where nothing can be proved.
        """


def one_query(text: str, quoting: Quoting) -> Statement:
    statements = scripts.statements(text, quoting)
    if len(statements) != 1 or not statements[0].only_reads:
        raise StatementFailed(NOT_A_QUERY)
    return statements[0]


def ask(session: Session, query: str, quoting: Quoting, execution: Execution) -> Result:
    """Outside any step. Where the session cannot forbid writing, the query's words must do."""
    if isinstance(session, Asks):
        return session.ask(query, execution)
    one_query(query, quoting)
    return session.execute(query, execution)


def is_own_transaction(script: Sequence[Statement]) -> bool:
    """Whether all of its work stands between one BEGIN and the COMMIT that ends it."""
    boundaries = [each.boundary for each in script if each.boundary]
    if boundaries != [Boundary.BEGIN, Boundary.COMMIT] or not script[-1].boundary:
        return False
    first = next(each for each in script if each.boundary or each.needs_commit)
    return first.boundary is Boundary.BEGIN
