"""A coordinator that pages as Trino does, whose queries run until a test lets them finish.

A statement with the word `slow` waits for `finish`. An INSERT is noted in `written` as it commits.
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from tests.support.network import eventually
from tests.support.recording import LoopbackServer, QuietHandler

SLUG = "y0secret"
_BIGINT = {"rawType": "bigint", "arguments": []}


@dataclass
class Query:
    text: str
    headers: dict
    state: str = "QUEUED"
    error: str | None = None
    pages: list = field(default_factory=list)


class PagingCoordinator(LoopbackServer):
    def __init__(self):
        self.queries = []
        self.written = []
        self.refusals = deque()  # For the next POSTs: None, a status with headers, or an error.
        self.lock = threading.Lock()
        self.may_finish = False
        self._hold_at = None
        self._held, self._woken = threading.Event(), threading.Event()
        super().__init__(_Handler)

    def __exit__(self, *_):
        self.wake()
        self.fail("SERVER_SHUTTING_DOWN")
        super().__exit__()

    def url(self, scheme="trino"):
        return f"{scheme}://etl@127.0.0.1:{self.port}"

    def await_slow(self):
        """Until a slow query has given two pages."""
        eventually(lambda: any("slow" in q.text and len(q.pages) > 2 for q in self.queries))

    def hold(self, method):
        """Keep back the answer to one more such request, which freezes the node that asks."""
        self._held.clear()
        self._hold_at = method
        return self._held

    def wake(self):
        self._woken.set()

    def pause_if_held(self, method):
        with self.lock:
            is_held = self._hold_at == method
            if is_held:
                self._hold_at = None
        if is_held:
            self._held.set()
            self._woken.wait()

    def finish(self):
        """Running queries do their work now, whether or not anyone asks about them."""
        with self.lock:
            self.may_finish = True
            for query in self.queries:
                self.advance(query)

    def fail(self, name):
        """As in Trino, this also strikes a write that has committed and not yet said so."""
        for query in self.queries:
            if query.state in ("RUNNING", "FINISHING"):
                query.state, query.error = "FAILED", name

    def advance(self, query):
        if query.state == "RUNNING" and (self.may_finish or "slow" not in query.text):
            query.state = "FINISHING"
            if query.text.startswith("INSERT"):
                self.written.append(query.text)

    def page(self, number):
        query, token = self.queries[number], len(self.queries[number].pages)
        page = {"id": f"q{number}", "infoUri": f"ui/q{number}", "stats": {"state": query.state}}
        if query.state == "FAILED":
            return page | {"error": _error(query.error)}
        is_select = query.text.startswith("SELECT")
        page["columns"] = [{"name": "n", "typeSignature": _BIGINT}]
        page["updateType"] = None if is_select else "INSERT"
        if is_select and (token == 1 or query.state == "FINISHING"):
            page["data"] = [[1 if token == 1 else 2]]
        if query.state != "FINISHED":
            path = f"v1/statement/executing/{number}/{SLUG}/{token + 1}"
            page["nextUri"] = f"http://127.0.0.1:{self.port}/{path}"
        if query.state == "FINISHING":
            query.state = "FINISHED"
        if query.state == "FINISHED" and not is_select:
            page["updateCount"] = 1
        return page


def _error(name):
    kinds = {"QUERY_QUEUE_FULL": "INSUFFICIENT_RESOURCES", "SERVER_SHUTTING_DOWN": "INTERNAL_ERROR"}
    return {"message": "No.", "errorName": name, "errorType": kinds.get(name, "USER_ERROR")}


class _Handler(QuietHandler):
    def do_POST(self):
        server, text = self.server, self.body().decode().strip()
        if text.startswith("EXPLAIN"):  # The check of a new schedule.
            self._reply({"id": "check", "infoUri": "", "stats": {}})
            return
        refusal = server.refusals.popleft() if server.refusals else None
        if isinstance(refusal, tuple):
            self._reply({}, *refusal)
            return
        with server.lock:
            server.queries.append(query := Query(text, self.headers, error=refusal))
            query.pages.append(server.page(len(server.queries) - 1))
        server.pause_if_held("POST")
        self._reply(query.pages[0])

    def do_GET(self):
        server = self.server
        if self.path == "/v1/info":
            self._reply({})
            return
        number, _, token = self.path.split("/")[-3:]
        with server.lock:
            query = server.queries[int(number)]
            if int(token) < len(query.pages) - 1:
                self._reply(f"{self.path} is gone", 410, {"Content-Type": "text/plain"})
                return
            if query.state == "QUEUED":
                query.state = "FAILED" if query.error else "RUNNING"
            if int(token) == len(query.pages):
                server.advance(query)
                query.pages.append(server.page(int(number)))
            page = query.pages[int(token)]
        if query.state == "RUNNING":
            threading.Event().wait(0.01)
        server.pause_if_held("GET")
        self._reply(page, headers=_session_headers(query.text))

    def do_DELETE(self):
        query = self.server.queries[int(self.path.rpartition("/q")[2])]
        with self.server.lock:
            if query.state in ("RUNNING", "FINISHING"):
                query.state, query.error = "FAILED", "USER_CANCELED"
        self._reply({})

    def _reply(self, content, status=200, headers=None):
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)


def _session_headers(text):
    if text.startswith("SET SESSION"):
        return {"X-Trino-Set-Session": text.split()[-1]}
    if text == "START TRANSACTION":
        return {"X-Trino-Started-Transaction-Id": "t1"}
    return {"X-Trino-Clear-Transaction-Id": "true"} if text in ("COMMIT", "ROLLBACK") else {}
