"""One statement on the coordinator, from its sending to its last row."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any
from urllib.parse import quote

from requests import RequestException, Response
from trino.client import TrinoRequest, TrinoStatus
from trino.exceptions import TrinoConnectionError, TrinoQueryError

from querybeat.engines import urls
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled, MissingTable, StatementFailed, UnknownOutcome
from querybeat.engines.results import collect
from querybeat.engines.trino import values
from querybeat.engines.trino.coordinator import Coordinator
from querybeat.errors import Denied, QuerybeatError
from querybeat.model.result import Result

_BUSY = {429, 502, 503, 504}
_MISSING = {"TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND"}
_GARBLED = (TrinoConnectionError, ValueError, KeyError, TypeError)
_RETRY_SECONDS = 0.5
_PROGRESS_SECONDS = 10


def kill(request: TrinoRequest, query_id: str) -> Response:
    return request.delete(request.get_url(f"/v1/query/{quote(query_id, safe='')}"))


class Query:
    def __init__(self, coordinator: Coordinator, request: TrinoRequest, execution: Execution):
        self._coordinator = coordinator
        self._request = request
        self._execution = execution
        self._report_at = time.monotonic() + _PROGRESS_SECONDS

    def run(self, sql: str, *, wants_rows: bool) -> Result:
        self._status = self._send(sql)
        self._execution.query_id = self._status.id
        self._execution.log(f"Query {self._status.id}: {self._status.info_uri}")
        try:
            with self._execution.stoppable(self._kill):
                result = self._read(wants_rows)
        except UnknownOutcome:
            self._kill()
            raise
        self._execution.log(_progress(self._status))
        for warning in self._status.warnings:
            self._execution.log(f"Warning: {warning['message']}")
        return result

    def _send(self, sql: str) -> TrinoStatus:
        try:
            response = self._request.post(sql)
            if response.ok:
                return self._take_in(response)
        except (RequestException, *_GARBLED) as error:
            raise self._not_accepted(self._coordinator.cause(error)) from None
        if response.status_code == 403:
            raise Denied(_complaint(response))
        if response.status_code == 400:
            raise StatementFailed(_complaint(response))
        if response.status_code < 500:
            raise self._coordinator.unreachable(_complaint(response))
        raise self._not_accepted(_complaint(response))

    def _not_accepted(self, cause: str) -> QuerybeatError:
        """Trino starts a query only when it is first asked about it. Presto may start at once."""
        if self._coordinator.is_presto:
            return _unknown(cause)
        return self._coordinator.unreachable(cause)

    def _read(self, wants_rows: bool) -> Result:
        pages = self._pages()
        first = next((page for page in pages if page.rows), None) or self._status
        described = first.columns or []
        result = Result()
        # What changes something answers with a count, or with a bare `true`.
        if wants_rows and not first.update_type:
            cells = chain(first.rows, chain.from_iterable(page.rows for page in pages))
            rows = (values.row(described, each) for each in cells)
            result = collect(values.columns(described), rows, self._execution)
        if result.truncated:
            self._kill()
        else:
            deque(pages, maxlen=0)  # The commit may fail after the last row.
        return result

    def _pages(self) -> Iterator[TrinoStatus]:
        yield self._status
        while self._status.next_uri:
            self._status = self._fetch(self._status.next_uri)
            yield self._status
            if self._execution.cancelled:
                self._kill()  # It may have been too new to find. A later page tells how it ended.
            if time.monotonic() > self._report_at:
                self._report_at = time.monotonic() + _PROGRESS_SECONDS
                self._execution.log(_progress(self._status))

    def _fetch(self, uri: str) -> TrinoStatus:
        """A page may be asked for again, so a short break in the network loses nothing."""
        give_up_at = time.monotonic() + min(urls.RECONNECT_SECONDS, self._coordinator.timeout)
        while True:
            try:
                response = self._request.get(uri)
                if response.ok:
                    return self._take_in(response)
                cause = _complaint(response)
                if response.status_code not in _BUSY:
                    raise UnknownOutcome(f"The cluster no longer knows the query: {cause}")
            except (RequestException, *_GARBLED) as error:
                cause = self._coordinator.cause(error)
            if time.monotonic() > give_up_at:
                raise _unknown(cause)
            time.sleep(_RETRY_SECONDS)

    def _take_in(self, response: Response) -> TrinoStatus:
        if started := response.headers.get("X-Trino-Started-Transaction-Id"):
            self._request.transaction_id = started
        if "X-Trino-Clear-Transaction-Id" in response.headers:
            self._request.transaction_id = "NONE"
        try:
            return self._request.process(response)
        except TrinoQueryError as error:
            raise self._failure(error) from None

    def _failure(self, error: TrinoQueryError) -> QuerybeatError:
        self._execution.log(_trace(error.failure_info or {}))
        if self._execution.cancelled:
            return Cancelled("The cluster stopped the query.")
        if error.error_name == "SERVER_STARTING_UP":
            return self._coordinator.unreachable(error.message)
        if error.error_name == "PERMISSION_DENIED":
            return Denied(error.message)
        kind = MissingTable if error.error_name in _MISSING else StatementFailed
        return kind(f"{error.message} ({error.error_name})")

    def _kill(self) -> None:
        with suppress(RequestException):
            kill(self._request, self._status.id)


def _unknown(cause: str) -> UnknownOutcome:
    return UnknownOutcome(f"The connection broke before the answer came: {cause}.")


def _complaint(response: Response) -> str:
    is_plain = response.headers.get("Content-Type", "").startswith("text/plain")
    reason = response.text.strip().partition("\n")[0][:500] if is_plain else ""
    return f"HTTP {response.status_code} {reason or response.reason}"


def _progress(status: TrinoStatus) -> str:
    stats = status.stats
    line = (
        f"{stats.get('state')} after {int(stats.get('elapsedTimeMillis', 0)) / 1000:.1f} s: "
        f"{stats.get('completedSplits', 0)} of {stats.get('totalSplits', 0)} splits, "
        f"{stats.get('processedRows', 0):,} rows read"
    )
    if status.update_count is not None:
        line += f", {status.update_count:,} rows written"
    return line


def _trace(failure: Mapping[str, Any]) -> str:
    lines = [f"{failure.get('type')}: {failure.get('message')}"]
    lines += [f"\tat {frame}" for frame in failure.get("stack", ())]
    if cause := failure.get("cause"):
        lines.append(f"Caused by: {_trace(cause)}")
    return "\n".join(lines)
