"""Cuts a command into the statements that an outside engine gets, and runs them in order."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto

from querybeat.engines.execution import Execution, LeaseLost
from querybeat.engines.protocol import Cancelled, StatementFailed, UnknownOutcome, Unreachable
from querybeat.model.result import Result
from querybeat.sql import splitter
from querybeat.sql.splitter import Quoting

_UNSENDABLE = re.compile("[\0\ud800-\udfff]")
_KEYWORD = re.compile(r"[\s(]*(\w*)")
_QUERIES = {"SELECT", "WITH", "VALUES", "SHOW", "DESCRIBE", "DESC", "EXPLAIN"}
_WRITING = re.compile(r"\b(?:INSERT|UPDATE|DELETE|MERGE|INTO)\b")
_OPENS_BODY = re.compile(r"\b(TRIGGER|FUNCTION|PROCEDURE)\b.*\bBEGIN\b", re.DOTALL)

# First words of the statements that leave the same rows when they run twice.
_REPEATABLE = {
    *("SHOW", "DESCRIBE", "DESC", "LIST", "DECLARE", "FETCH", "MOVE", "CLOSE"),
    *("SET", "RESET", "USE", "ADD", "PRAGMA", "DISCARD", "CACHE", "UNCACHE", "RELOAD"),
    *("PREPARE", "DEALLOCATE", "LOCK", "UNLOCK", "SAVEPOINT", "RELEASE"),
    *("CREATE", "ALTER", "DROP", "RENAME", "COMMENT", "GRANT", "REVOKE", "MSCK", "REFRESH"),
    *("ANALYZE", "VACUUM", "OPTIMIZE", "REINDEX", "CLUSTER", "CHECKPOINT", "DELETE", "TRUNCATE"),
}
_MAY_HOLD_A_WRITE = {"SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "SUMMARIZE"}
_ADDS_OR_UPDATES = re.compile(
    r"""\b(?: FOR \s+ (?:NO \s+ KEY \s+)? UPDATE | INSERT \s+ OVERWRITE
        | (?P<write> INSERT | UPDATE | (?:MERGE|REPLACE) \s+ INTO )
    )\b""",
    re.VERBOSE,
)
_COPY_OUT = re.compile(r"\bTO\s*''")
_OVERWRITE = re.compile(r"\bOVERWRITE\b")
_ANALYZE = re.compile(r"\bANALY[SZ]E\b")


class Boundary(Enum):
    """What a statement does to the transaction around it."""

    BEGIN = auto()
    COMMIT = auto()
    ROLLBACK = auto()


_BOUNDARIES = {
    "BEGIN": Boundary.BEGIN,
    "START": Boundary.BEGIN,
    "COMMIT": Boundary.COMMIT,
    "END": Boundary.COMMIT,
    "ROLLBACK": Boundary.ROLLBACK,
    "ABORT": Boundary.ROLLBACK,
}
_BOUNDARY = re.compile(
    r"""BEGIN (?: \s+ (?: WORK | TRAN | TRANSACTION | DEFERRED | IMMEDIATE | EXCLUSIVE
                        | ISOLATION | READ | (?:NOT\s+)?DEFERRABLE ) \b .* )?
    | START \s+ TRANSACTION \b .*
    | (?:COMMIT|END|ROLLBACK|ABORT) (?: \s+ (?:WORK|TRAN|TRANSACTION) )?
      (?: \s+ AND \s+ (?:NO\s+)? CHAIN )? (?: \s+ (?:NO\s+)? RELEASE )?""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Statement:
    text: str  # As it was typed, with its comments and without its `;`.
    code: str  # In upper case, without comments, and with all that is quoted emptied.
    keyword: str  # The first word.

    @property
    def is_query(self) -> bool:
        """It is there for its rows, so that leaving them unread leaves no work undone."""
        return self.keyword in _QUERIES and not _WRITING.search(self.code)

    @property
    def boundary(self) -> Boundary | None:
        boundary = _BOUNDARIES.get(self.keyword)
        return boundary if boundary and _BOUNDARY.fullmatch(self.code) else None

    @property
    def writes_again(self) -> bool:
        """Whether a second run would add to the work of the first. What is unknown would."""
        if self.keyword in _REPEATABLE or self.boundary or self.keyword == "ROLLBACK":
            return False
        if self.keyword == "LOAD":
            return not _OVERWRITE.search(self.code)
        if self.keyword == "COPY" and not _COPY_OUT.search(self.code):
            return True
        if self.keyword == "EXPLAIN" and not _ANALYZE.search(self.code):
            return False
        if self.keyword in _MAY_HOLD_A_WRITE or self.keyword in ("INSERT", "COPY", "EXPLAIN"):
            return any(found["write"] for found in _ADDS_OR_UPDATES.finditer(self.code))
        return True


def statements(script: str, quoting: Quoting) -> list[Statement]:
    if bad := _UNSENDABLE.search(script):
        # A C driver would stop at a NUL, and run half of the statement.
        line, column = splitter.position(script, bad.start())
        raise StatementFailed(
            f"Line {line}, column {column}: remove the character U+{ord(bad[0]):04X}, "
            "which SQL cannot hold."
        )
    found: list[Statement] = []
    start = 0
    pieces = iter(splitter.split(script, quoting))
    for piece in pieces:
        statement = _statement(script[start : piece.end], quoting)
        while _is_unfinished(statement) and (more := next(pieces, None)):
            piece = more
            statement = _statement(script[start : piece.end], quoting)
        found.append(statement)
        start = piece.end
    return found


def _statement(text: str, quoting: Quoting) -> Statement:
    text = text.lstrip("\ufeff; \t\r\n")
    code = quoting.value.sub(_emptied, text).upper().strip("; \t\r\n")
    keyword = _KEYWORD.match(code)
    return Statement(text, code, keyword[1] if keyword else "")


def _emptied(token: re.Match[str]) -> str:
    match token[0][0]:
        case ";":
            return ";"
        case "-" | "/":
            return " "
        case '"' | "`":
            return '""'
        case _:
            return "''"


def _is_unfinished(statement: Statement) -> bool:
    """The body of a trigger or a routine has semicolons of its own."""
    if statement.keyword != "CREATE" or not _OPENS_BODY.search(statement.code):
        return False
    last = statement.code.rpartition(";")[2].split()
    return last != ["END"] and last[-3:] != ["BEGIN", "ATOMIC", "END"]


@contextmanager
def sending(execution: Execution) -> Iterator[None]:
    """Note that the block reached the engine, unless its error says that it did not."""
    try:
        yield
    except (Unreachable, LeaseLost):
        raise
    except BaseException:
        execution.note_sent()
        raise
    execution.note_sent()


def run_in_order(
    script: Sequence[Statement],
    execution: Execution,
    run: Callable[[Statement, bool], Result],
    in_transaction: Callable[[], bool] = lambda: False,
) -> Result:
    """`run` also learns whether its statement is the last, whose rows are the answer."""
    result = Result()
    uncommitted_writes = False
    for number, statement in enumerate(script, 1):
        if execution.cancelled:
            raise Cancelled(f"Cancelled before statement {number}.")
        execution.check_lease()
        try:
            with sending(execution):
                result = run(statement, number == len(script))
        except Unreachable as error:
            if number == 1:
                raise
            # Trying again is no longer free: it would repeat the earlier statements.
            raise UnknownOutcome(f"Only {number - 1} of {len(script)} ran. {error}") from None
        if statement.boundary is Boundary.ROLLBACK:
            uncommitted_writes = False
        elif statement.writes_again:
            uncommitted_writes = True
        if uncommitted_writes and (statement.boundary is Boundary.COMMIT or not in_transaction()):
            execution.note_committed()
    return result


def statement_from(script: str, offset: int, quoting: Quoting) -> splitter.Statement:
    """The next statement, with the comments before it. There must be one."""
    start = end = offset
    while script[start] in "\ufeff; \t\r\n":
        start += 1
    while piece := splitter.statement_at(script, end, quoting):
        end = piece.end
        if not _is_unfinished(_statement(script[start:end], quoting)):
            break
    return splitter.Statement(script[start:end], start)
