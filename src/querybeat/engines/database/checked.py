"""Holds a step and its checks in one transaction, on a database that is left in autocommit."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from querybeat.engines import scripts
from querybeat.engines.asking import TransactionEnded, is_own_transaction, one_query
from querybeat.engines.database.dialects import Traits
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import StatementFailed
from querybeat.errors import QuerybeatError
from querybeat.model.result import Result
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import Statement

Run = Callable[[Statement, bool], Result]  # As for `scripts.run_in_order`.

NOT_ALL_ROLLED_BACK = 1196  # MySQL's warning, for a table such as MyISAM's.


def fits(script: Sequence[Statement], traits: Traits) -> bool:
    if not (script and traits.begin):
        return False
    if is_own_transaction(script):
        script = [each for each in script if not each.boundary]
    return all(map(traits.can_roll_back, script))


class CheckedScript:
    def __init__(self, run: Run, traits: Traits, execution: Execution) -> None:
        self._run = run
        self._traits = traits
        self._execution = execution
        self._is_open = False

    def run(self, script: Sequence[Statement]) -> Result:
        has_own = is_own_transaction(script)

        def run(statement: Statement, is_last: bool) -> Result:
            if not (self._is_open or has_own):
                self._send(str(self._traits.begin))
            self._is_open = True
            result = Result() if is_last and has_own else self._run(statement, is_last)
            if is_last:
                self._commit(statement.text if has_own else "COMMIT")
            return result

        try:
            return scripts.run_in_order(script, self._execution, run, lambda: self._is_open)
        finally:
            if self._is_open:
                with suppress(QuerybeatError):  # Closing the connection rolls back too.
                    self._roll_back()

    def _commit(self, commit: str) -> None:
        assert self._execution.before_commit
        self._execution.before_commit(self.ask)
        self._send(commit)
        self._is_open = False

    def ask(self, query: str) -> Result:
        """The savepoint undoes what a function wrote, and shows that the transaction lives."""
        statement = one_query(query, self._traits.quoting)
        self._send("SAVEPOINT querybeat_ask")
        try:
            return self._run(statement, True)
        finally:
            try:
                self._send("ROLLBACK TO SAVEPOINT querybeat_ask")
            except StatementFailed as error:
                raise TransactionEnded(f"The transaction ended during a check: {error}") from None

    def _roll_back(self) -> None:
        self._send("ROLLBACK")
        if self._traits.quoting is Quoting.MYSQL:
            codes = [code for _, code, _ in self._send("SHOW WARNINGS").rows]
            if NOT_ALL_ROLLED_BACK in codes:
                self._execution.note_committed()

    def _send(self, sql: str) -> Result:
        (statement,) = scripts.statements(sql, self._traits.quoting)
        return self._run(statement, True)
