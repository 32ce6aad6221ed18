"""One connection. It skips psycopg's cursors, which read `%` and hold a whole result in memory."""

import os
import select
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import psycopg
from psycopg.errors import Diagnostic
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from querybeat.engines.database.postgres.rows import text_of
from querybeat.engines.protocol import MissingTable, StatementFailed, UnknownOutcome
from querybeat.engines.urls import CONNECT_SECONDS
from querybeat.metastore.db import poolers

# A pid is used again after its backend has gone; together with the start time it never is.
BACKEND_ID = "pid || '-' || to_char(backend_start AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS')"

READ_ONLY = "25006"

_TRUSTED_SECONDS = 2
_CHUNK_ROWS = 100
_MISSING_STATES = {"42P01", "3F000"}
_REMARKS = {"Detail": DiagnosticField.MESSAGE_DETAIL, "Hint": DiagnosticField.MESSAGE_HINT}


class Refused(StatementFailed):
    """The server answered with an error, and the connection is still good."""

    sqlstate = ""
    context = ""


class _Missing(Refused, MissingTable):
    pass


class Connection:
    """Each method raises Refused, or UnknownOutcome when the connection breaks."""

    def __init__(self, conninfo: str) -> None:
        self._owner = psycopg.connect(conninfo, autocommit=True)
        self._owner.add_notice_handler(self._on_notice)
        self._libpq = self._owner.pgconn
        self._libpq.nonblocking = 0
        # Our own handle on the socket: libpq may close its one while another thread cancels.
        self._socket = socket.socket(fileno=os.dup(self._libpq.socket))
        self._readable = select.poll()
        self._readable.register(self._socket, select.POLLIN)
        self._heard_at = time.monotonic()
        self._has_spoken = False
        self.log: Callable[[str], None] | None = None
        self.backend_id: str | None = None
        self.is_pooled = False
        self.is_read_only = False  # It began so, or has refused a write since.
        with suppress(Refused, UnknownOutcome):  # Some kin of PostgreSQL lack this view.
            self._learn_backend()

    def _learn_backend(self) -> None:
        facts = self.value(
            f"SELECT concat_ws(' ', pid, current_setting('transaction_read_only'), {BACKEND_ID}) "
            "FROM pg_stat_activity WHERE pid = pg_backend_pid()"
        )
        if facts:
            pid, read_only, *backend_id = facts.split()
            self.backend_id = next(iter(backend_id), None)
            self.is_pooled = poolers.is_pooled(self._owner, pid)
            self.is_read_only = read_only == "on"

    @property
    def is_open(self) -> bool:
        return self._libpq.status == ConnStatus.OK

    @property
    def is_idle(self) -> bool:
        """Open, with no statement and no transaction under way."""
        return self._libpq.transaction_status == TransactionStatus.IDLE

    @property
    def has_failed(self) -> bool:
        """In a transaction that an error has spoilt."""
        return self._libpq.transaction_status == TransactionStatus.INERROR

    def is_alive(self) -> bool:
        """Costs a round trip only after a silence, or when the server has spoken unasked."""
        if not self.is_open:
            return False
        if time.monotonic() - self._heard_at < _TRUSTED_SECONDS and self._is_silent():
            return True
        try:
            self.value("")
        except (Refused, UnknownOutcome):
            return False
        return True

    def _is_silent(self) -> bool:
        """Unlike `poll`, this keeps the interpreter, which a burst's workers would queue for."""
        if self._libpq.transaction_status == TransactionStatus.ACTIVE:
            return False
        self._has_spoken = False
        try:
            self._libpq.consume_input()
        except psycopg.OperationalError:
            return False
        self._libpq.get_result()  # There is none, but a server's last words come as a notice.
        return not self._has_spoken

    def run(self, sql: str) -> PGresult:
        """For SQL with no rows to speak of. One call into libpq, so threads contend the least."""
        try:
            return self._checked(self._libpq.exec_(sql.encode()))
        except psycopg.OperationalError as error:
            raise self._broken(error) from None

    def parse(self, sql: str) -> None:
        """Have the server read a statement and resolve its names."""
        try:
            self._checked(self._libpq.prepare(b"", sql.encode()))
        except psycopg.OperationalError as error:
            raise self._broken(error) from None

    def parse_apart(self, sql: str, setting: str) -> None:
        """`parse` in a read-only transaction, in one round trip. A refusal leaves that open."""
        libpq = self._libpq
        try:
            libpq.enter_pipeline_mode()
            libpq.send_query_params(b"BEGIN READ ONLY", None)
            libpq.send_query_params(setting.encode(), None)
            libpq.send_prepare(b"", sql.encode())
            libpq.send_query_params(b"ROLLBACK", None)
            libpq.pipeline_sync()
            # Each of the four answers is followed by None, and the last by that to the sync.
            answers = [self._next_chunk(None) for _ in range(9)]
            libpq.exit_pipeline_mode()
        except psycopg.OperationalError as error:
            raise self._broken(error) from None
        for answer in filter(None, answers):
            self._checked(answer)

    def describe(self, query: str) -> PGresult:
        """A query's columns, without running it. In a transaction, for the sake of poolers."""
        self.parse(query)
        try:
            return self._checked(self._libpq.describe_prepared(b""))
        except psycopg.OperationalError as error:
            raise self._broken(error) from None

    def table(self, sql: str) -> list[list[str | None]]:
        """The few rows that the last statement of our own SQL returns."""
        result = self.run(sql)
        cells = [
            [result.get_value(row, column) for column in range(result.nfields)]
            for row in range(result.ntuples)
        ]
        return [[None if cell is None else text_of(cell) for cell in row] for row in cells]

    def copy_out(self, sql: str, take: Callable[[bytes, int], None]) -> None:
        """Run a COPY TO STDOUT. `take` gets some whole rows at a time, and their number."""
        self.run(sql)
        next_row = self._libpq.get_copy_data
        rows: list[memoryview] = []
        try:
            while True:
                size, row = next_row(1)  # A blocking call would hold up the node's other threads.
                if size > 0:
                    rows.append(row)
                    continue
                take(b"".join(rows), len(rows))
                rows.clear()
                if size < 0:
                    break
                self._readable.poll()
                self._libpq.consume_input()
            self._end_of_copy()
        except psycopg.OperationalError as error:
            raise self._broken(error) from None
        finally:
            if self._libpq.transaction_status == TransactionStatus.ACTIVE:
                self._broken("")

    def copy_in(self, sql: str, pieces: Iterable[bytes]) -> int:
        """Run a COPY FROM STDIN, and answer how many rows the server kept."""
        self.run(sql)
        self._libpq.nonblocking = 1
        try:
            for piece in pieces:
                while not self._libpq.put_copy_data(piece):
                    self._flush()
                self._flush()
            while not self._libpq.put_copy_end():
                self._flush()
            self._flush()
            self._libpq.nonblocking = 0
            return self._end_of_copy().command_tuples or 0
        except psycopg.OperationalError as error:
            raise self._broken(error) from None
        finally:
            if self._libpq.transaction_status == TransactionStatus.ACTIVE:
                self._broken("")

    def _flush(self) -> None:
        ready = select.poll()
        ready.register(self._socket, select.POLLIN | select.POLLOUT)
        while self._libpq.flush():
            ready.poll()
            self._libpq.consume_input()  # A server that cannot send its notices stops reading.

    def _end_of_copy(self) -> PGresult:
        outcome, *_ = iter(lambda: self._next_chunk(None), None)
        return self._checked(outcome)

    def value(self, sql: str, patience: float = CONNECT_SECONDS) -> str | None:
        """The first value that our own SQL returns. Gives up on a server that stays silent."""
        chunks = [chunk for chunk in self.stream(sql, patience) if chunk.ntuples]
        return text_of(chunks[0].get_value(0, 0)) if chunks else None

    def stream(self, sql: str, patience: float | None = None) -> Iterator[PGresult]:
        """The answer, a few rows at a time. Read it to its end."""
        failure = None
        try:
            self._libpq.send_query(sql.encode())
            if psycopg.capabilities.has_stream_chunked():
                self._libpq.set_chunked_rows_mode(_CHUNK_ROWS)
            else:
                self._libpq.set_single_row_mode()
            while chunk := self._next_chunk(patience):
                if chunk.status == ExecStatus.FATAL_ERROR:
                    failure = failure or chunk
                else:
                    yield chunk
        except (psycopg.OperationalError, TimeoutError) as error:
            raise self._broken(_message(failure) if failure else error) from None
        self._heard_at = time.monotonic()
        if failure:
            self._checked(failure)

    def _next_chunk(self, patience: float | None) -> PGresult | None:
        while self._libpq.is_busy():
            if not self._readable.poll(patience and patience * 1000):
                raise TimeoutError(f"the server was silent for {patience:g} seconds")
            self._libpq.consume_input()
        return self._libpq.get_result()

    def _checked(self, result: PGresult) -> PGresult:
        self._heard_at = time.monotonic()
        if result.status != ExecStatus.FATAL_ERROR:
            return result
        sqlstate = text_of(result.error_field(DiagnosticField.SQLSTATE))
        if not (sqlstate and self.is_open):
            raise self._broken(_message(result))
        refusal = (_Missing if sqlstate in _MISSING_STATES else Refused)(_message(result))
        refusal.sqlstate = sqlstate
        self.is_read_only |= sqlstate == READ_ONLY
        refusal.context = text_of(result.error_message)
        raise refusal

    def _broken(self, cause: object) -> UnknownOutcome:
        self.sever()
        with suppress(psycopg.Error):
            while self.is_open:  # Lets libpq see the end of the stream.
                self._libpq.consume_input()
        cause = " ".join(str(cause).split())
        return UnknownOutcome(f"The connection to PostgreSQL broke before its answer came: {cause}")

    def cancel(self) -> None:
        """From any thread. If the server cannot be told, stop waiting for it."""
        try:
            self._owner.cancel_safe(timeout=CONNECT_SECONDS)
        except psycopg.Error:
            self.sever()

    def sever(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._owner.close()
        self._socket.close()

    def _on_notice(self, notice: Diagnostic) -> None:
        self._has_spoken = True
        if self.log:
            self.log(f"{notice.severity}: {notice.message_primary}")


def _message(result: PGresult) -> str:
    lines = [text_of(result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message)]
    for label, field in _REMARKS.items():
        if remark := result.error_field(field):
            lines.append(f"{label}: {text_of(remark)}")
    return "\n".join(lines)


def literal(text: str) -> str:
    """Reads the same whatever `standard_conforming_strings` says."""
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
