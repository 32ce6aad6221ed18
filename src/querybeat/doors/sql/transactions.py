"""Finds a transaction in a script, for an engine that must get all of one at once."""

import re
from dataclasses import dataclass

from querybeat.engines.protocol import StatementFailed
from querybeat.engines.scripts import statements
from querybeat.sql import grammar, splitter
from querybeat.sql.quoting import Quoting
from querybeat.sql.splitter import Piece
from querybeat.sql.statements import Boundary

_LABEL = re.compile(r"Statement (\d+): ")


@dataclass(frozen=True, slots=True)
class Transaction:
    """From its BEGIN to its COMMIT or ROLLBACK, or to the end of a script that has neither."""

    pieces: list[Piece]
    text: str

    def blamed(self, error: StatementFailed) -> tuple[StatementFailed, Piece]:
        """The error without the number that the engine gave its statement, and that statement."""
        label = _LABEL.match(str(error))
        if label is None:
            return error, self.pieces[0]
        message = str(error)[label.end() :]
        return type(error)(message, field=error.field), self.pieces[int(label[1]) - 1]


def transaction_at(script: str, offset: int, quoting: Quoting) -> Transaction | None:
    """None unless the next statement begins one."""
    start = splitter.statement_start(script, offset, quoting)
    if splitter.leading_words(script, 1, start) not in (("BEGIN",), ("START",)):
        return None
    pieces: list[Piece] = []
    has_rows = False
    while (start := splitter.statement_start(script, offset, quoting)) < len(script):
        if grammar.is_schedule_statement(script, start):
            raise StatementFailed("A statement about schedules cannot be part of a transaction.")
        pieces.append(splitter.statement_from(script, offset, quoting))
        offset = pieces[-1].end
        (statement,) = statements(pieces[-1].text, quoting)
        if statement.boundary in (Boundary.COMMIT, Boundary.ROLLBACK):
            break
        if has_rows:
            raise StatementFailed(
                "A transaction answers with its last statement's rows alone. "
                "Put the query last, or outside the transaction."
            )
        has_rows = statement.is_query
    return Transaction(pieces, script[pieces[0].offset : pieces[-1].end])
