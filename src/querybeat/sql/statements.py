"""What a statement does to rows and to transactions, as far as its words tell on any engine."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from querybeat.errors import Invalid
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting

_KEYWORD = re.compile(r"[\s(]*(\w*)")
_QUERIES = {"SELECT", "WITH", "VALUES", "TABLE", "SHOW", "DESCRIBE", "DESC", "EXPLAIN"}
_READING = (_QUERIES | {"FROM"}) - {"EXPLAIN"}
_WRITING = re.compile(r"\b(?:INSERT|UPDATE|DELETE|MERGE|INTO)\b")

# First words of statements, by what they do.
_SESSION_ONLY = {
    *("SET", "RESET", "USE", "ADD", "LIST", "DISCARD", "CACHE", "UNCACHE", "RELOAD"),
    *("PREPARE", "DEALLOCATE", "DECLARE", "FETCH", "MOVE", "CLOSE"),
    *("LOCK", "UNLOCK", "SAVEPOINT", "RELEASE", "ROLLBACK"),
}
_DEFINING = {"CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE", "COMMENT", "GRANT", "REVOKE"}
_UPKEEP = {"ANALYZE", "MSCK", "REFRESH", "VACUUM", "OPTIMIZE", "REINDEX", "CLUSTER", "CHECKPOINT"}
_REPEATABLE = _SESSION_ONLY | _DEFINING | _UPKEEP | {"DELETE", "PRAGMA", "SHOW", "DESCRIBE", "DESC"}
_MAY_HOLD_A_WRITE = _QUERIES | {"FROM", "PIVOT", "UNPIVOT", "SUMMARIZE", "INSERT", "COPY"}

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


# Not a procedural block's BEGIN, a ROLLBACK TO a savepoint, or a two-phase COMMIT PREPARED.
_BOUNDARY = re.compile(
    r"""(?P<BEGIN> (?: BEGIN | START \s+ TRANSACTION | XA \s+ (?:START|BEGIN) \s* '' )
            (?: [\s,]+ (?: WORK | DEFERRED | IMMEDIATE | EXCLUSIVE | NOT | DEFERRABLE | ISOLATION
                | LEVEL | SERIALIZABLE | REPEATABLE | READ | ONLY | WRITE | (?:UN)?COMMITTED
                | WITH | CONSISTENT | SNAPSHOT | TRAN (?:SACTION)? (?:\s+\w+)? ) \b )*+ )
    | (?P<COMMIT> (?: COMMIT | END | XA \s+ COMMIT ) (?! \s+ PREPARED ) \b .* )
    | (?P<ROLLBACK> (?: ROLLBACK | ABORT | XA \s+ ROLLBACK ) (?! .* \b (?:TO|PREPARED) \b ) \b .* )
    """,
    re.VERBOSE | re.DOTALL,
)
_CHAINS = re.compile(r"\bAND\s+CHAIN\b")
_TWO_PHASE = re.compile(r"(?:(?P<prepare>PREPARE)\s+TRANSACTION|(?:COMMIT|ROLLBACK)\s+PREPARED)\b")
_AUTOCOMMIT = re.compile(r"\bAUTOCOMMIT\s*:?=\s*(?:(?P<off>0|OFF|FALSE)|1|ON|TRUE)\b")
_IMPLICIT_TRANSACTIONS = re.compile(r"\bIMPLICIT_TRANSACTIONS\s+(?:(?P<off>ON)|OFF)\b")
_OPENS_TRANSACTION = re.compile(r"\b(?:BEGIN\s+TRAN(?:SACTION)?|START\s+TRANSACTION)\b")
_COMMITS = re.compile(r"\bCOMMIT\b")
_DEFINES_ROUTINE = re.compile(
    r"(?:CREATE|ALTER)\b(?!\s+(?:TABLE|INDEX)\b)|.*?\bWITH\s+FUNCTION\b", re.S
)
_LATER_WORK = re.compile(r"\s(?:INSERT|UPDATE|DELETE|MERGE|EXEC|EXECUTE|COMMIT|BEGIN)\b")
_LAST_END = re.compile(r'\bEND(?:\s+[\w$#"]+)?\Z')
_REPEATED_BATCH = re.compile(r"^[ \t]*GO[ \t]+[0-9]+[ \t\r]*$", re.MULTILINE)

BLOCK = "BLOCK"  # The keyword of several statements that are sent as one.


@dataclass(frozen=True, slots=True)
class Statement:
    text: str  # As it was typed, with its comments, and with a `;` only if its server needs one.
    code: str  # In upper case, without comments, and with all that is quoted emptied.
    keyword: str  # The first word, or BLOCK.

    @property
    def is_query(self) -> bool:
        """It is there for its rows, so that leaving them unread leaves no work undone."""
        return self.keyword in _QUERIES and not _WRITING.search(self.code)

    @property
    def only_reads(self) -> bool:
        """A query in any dialect. EXPLAIN is none, since it may run what it explains."""
        return self.keyword in _READING and not _WRITING.search(self.code)

    @property
    def boundary(self) -> Boundary | None:
        found = _BOUNDARY.fullmatch(self.code)
        return Boundary[str(found.lastgroup)] if found and self.keyword != BLOCK else None

    @property
    def opens_transaction(self) -> bool:
        """Whether the statements after it are meant to commit together."""
        if self.keyword == BLOCK:
            return bool(_leaves_open(self.code))
        if boundary := self.boundary:
            return boundary is Boundary.BEGIN or bool(_CHAINS.search(self.code))
        setting = _autocommit_setting(self)
        return bool(setting and setting["off"])

    @property
    def needs_commit(self) -> bool:
        """Whether a rollback would undo work of its own. For what is unknown, it would."""
        return not (self.keyword in _SESSION_ONLY or self.is_query or self.boundary)

    @property
    def writes_again(self) -> bool:
        """Whether a second run would add to the work of the first. What is unknown would."""
        if self.keyword in _REPEATABLE or self.boundary:
            return False
        if self.keyword == "LOAD":
            return not _OVERWRITE.search(self.code)
        if self.keyword == "COPY" and not _COPY_OUT.search(self.code):
            return True
        if self.keyword == "EXPLAIN" and not _ANALYZE.search(self.code):
            return False
        if self.keyword in _MAY_HOLD_A_WRITE:
            return any(found["write"] for found in _ADDS_OR_UPDATES.finditer(self.code))
        return True


def read_statements(script: str, quoting: Quoting) -> list[Statement]:
    """Raises Invalid for a script in which a part would be taken for something else."""
    statements: list[Statement] = []
    offset = 0
    while splitter.statement_start(script, offset, quoting) < len(script):
        piece = splitter.statement_from(script, offset, quoting)
        offset = piece.end
        statements += (_read(each, script, quoting) for each in splitter.delimited(piece, quoting))
    return statements


def _read(piece: splitter.Piece, script: str, quoting: Quoting) -> Statement:
    rules, text = quoting.value, piece.text
    code = splitter.code_of(text, quoting).upper().strip("\ufeff; \t\r\n")
    if fault := _fault_in(text, code, quoting):
        line, column = splitter.position(script, piece.offset + fault.offset)
        raise Invalid(f"Syntax error at line {line}, column {column}: {fault.advice}")
    if rules.command and "\\;" in text:
        text = _with_plain_semicolons(text, quoting)
    if splitter.follows(rules.needs_semicolon, code):
        text += "\n;" if "--" in text.rpartition("\n")[2] else ";"
    if _is_block(code, quoting):
        return Statement(text, code, BLOCK)
    keyword = _KEYWORD.match(code)
    return Statement(text, code, keyword[1] if keyword else "")


class _Fault(NamedTuple):
    offset: int
    advice: str


def _fault_in(text: str, code: str, quoting: Quoting) -> _Fault | None:
    rules = quoting.value
    if code.endswith("''") and not splitter.follows(rules.unsure, text):
        *_, last = splitter.spans(text, quoting)
        if last.kind == "unclosed":
            opening = "/*" if text.startswith("/*", last.start) else text[last.start]
            return _Fault(last.start, f"this {opening} is never closed. Close it, or remove it.")
    start = splitter.skip_blank(text, 0, quoting)
    # Oracle would store such a routine as invalid, and report no error.
    if splitter.follows(rules.needs_end, code) and not _LAST_END.search(code):
        return _Fault(start, "this block does not finish with END. Put a line of only / after it.")
    if rules.separator == "GO" and _REPEATED_BATCH.search(code):
        return _Fault(start, "GO takes no count here. Repeat the batch, or use WHILE.")
    return None


def _with_plain_semicolons(text: str, quoting: Quoting) -> str:
    r"""Hive's clients send `;` for a `\;` outside quotes."""
    for kind, start, end in reversed(list(splitter.spans(text, quoting))):
        if kind == "escape" and text[start:end] == "\\;":
            text = text[:start] + text[start + 1 :]
    return text


def _is_block(code: str, quoting: Quoting) -> bool:
    several = ";" in code or (quoting.value.optional_semicolons and _LATER_WORK.search(code))
    return bool(several) and not _DEFINES_ROUTINE.match(code)


def first_uncommitted(script: Iterable[Statement], *, ddl_commits: bool = False) -> int | None:
    """The number of the first statement whose work the script neither commits nor rolls back."""
    begun, autocommits = False, True
    pending: int | None = None
    prepared: list[int] = []
    for number, statement in enumerate(script, 1):
        code, boundary = statement.code, statement.boundary
        if boundary is Boundary.BEGIN:
            begun = True
        elif boundary:
            begun, pending = bool(_CHAINS.search(code)), None
        elif statement.keyword == BLOCK and (opens := _leaves_open(code)) is not None:
            begun, pending = opens, (number if opens else None)
        elif two_phase := _TWO_PHASE.match(code):
            prepared = [*prepared, pending or number] if two_phase["prepare"] else prepared[:-1]
            begun, pending = False, None
        elif setting := _autocommit_setting(statement):
            autocommits = not setting["off"]
            if autocommits and not begun:
                pending = None
        elif ddl_commits and statement.keyword in _DEFINING and "TEMPORARY" not in code:
            begun, pending = False, None
        elif (begun or not autocommits) and statement.needs_commit:
            pending = pending or number
    return prepared[0] if prepared else pending


def _autocommit_setting(statement: Statement) -> re.Match[str] | None:
    if statement.keyword not in ("SET", "ALTER"):
        return None
    return _AUTOCOMMIT.search(statement.code) or _IMPLICIT_TRANSACTIONS.search(statement.code)


def _leaves_open(block: str) -> bool | None:
    """Whether no COMMIT follows the last transaction that it begins. None if it has neither."""
    *before, rest = _OPENS_TRANSACTION.split(block)
    if _COMMITS.search(rest):
        return False
    return True if before else None
