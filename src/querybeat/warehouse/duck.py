"""Writing DuckDB's SQL, and wording its errors."""

import re
import uuid
from collections.abc import Iterable

import duckdb

from querybeat.engines.protocol import Cancelled, MissingTable, StatementFailed
from querybeat.errors import Denied, QuerybeatError
from querybeat.model.command import Dialect
from querybeat.sql.quoting import duckdb_literal
from querybeat.warehouse import rewording

Cursor = duckdb.DuckDBPyConnection
literal = duckdb_literal

WAREHOUSE = "warehouse"  # The name under which the file is attached.
OURS = f'{WAREHOUSE}."$querybeat"'  # No database can have this name.
FIRST_UNCOMMITTED_ROW = 36028797018960000  # DuckDB numbers a transaction's own rows from here.

_MISSING = re.compile(r"(Table|View|Schema) with name")
_MUST_RESTART = " The database must be restarted prior to being used again."
_NO_MEMORY = re.compile(r"(failed to|could not) (allocate|pin|offload) ")
# The SQL that DuckDB quotes is our translation, and its guesses name other people's tables.
_NOT_FOR_USERS = re.compile(r"\n+(LINE \d+:|Did you mean \"|Possible solutions:).*", re.DOTALL)


class CannotWrite(StatementFailed):
    """The disk refused the commit, which was rolled back."""


class OutOfMemory(StatementFailed):
    """The memory or the spill is used up, perhaps by another statement."""


class Shut(StatementFailed):
    """DuckDB has stopped on a fatal error, perhaps another statement's."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text_list(texts: Iterable[str | None]) -> str:
    return f"[{', '.join(map(literal, texts))}]::VARCHAR[]"


def unique_name() -> str:
    """A name that no user's text holds, so it can stand for something until that is known."""
    return f"qb{uuid.uuid4().hex}"


def cancelled() -> Cancelled:
    return Cancelled("The query was cancelled.")


def is_aborted(cursor: Cursor) -> bool:
    """Whether an error has taken the whole transaction with it. DuckDB has no savepoints."""
    try:
        cursor.execute("SELECT 1").fetchall()
    except duckdb.Error:
        return True
    return False


def _is_commit_without_memory(error: duckdb.Error) -> bool:
    return isinstance(error, duckdb.TransactionException) and bool(_NO_MEMORY.search(str(error)))


def out_of(key: str, cause: str) -> OutOfMemory:
    return OutOfMemory(
        f"The statement needs more than the warehouse's {key} leaves it. {cause}.\n"
        f"Make it smaller, or raise the cluster's {key} in querybeat.toml."
    )


def failure(error: duckdb.Error, dialect: Dialect = Dialect.DUCKDB) -> QuerybeatError:
    if isinstance(error, duckdb.InterruptException):
        return cancelled()
    text = _NOT_FOR_USERS.sub("", rewording.unmarked(error)).strip()
    if isinstance(error, duckdb.PermissionException):
        return Denied(
            f"{text}. SQL reaches only the files within data_roots. "
            "For the duckdb dialect, a new root needs a restart."
        )
    if isinstance(error, duckdb.OutOfMemoryException) or _is_commit_without_memory(error):
        key = "spill_limit" if "max_temp_directory_size" in text else "memory_limit"
        return out_of(key, text.partition("\n")[0].rstrip("."))
    if isinstance(error, duckdb.TransactionException) and "Could not write file" in text:
        return CannotWrite(f"{text}. Free some space on the warehouse's disk.")
    if isinstance(error, duckdb.FatalException):
        return Shut(text.replace(_MUST_RESTART, ""))
    if isinstance(error, duckdb.CatalogException) and _MISSING.search(text):
        return MissingTable(text)
    return StatementFailed(text if dialect is Dialect.DUCKDB else rewording.reworded(error, text))
