"""The Trino adapter's password and TLS, and what it makes of a refusal, on a recording server."""

import json
from urllib.parse import quote

import pytest

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import StatementFailed, UnknownOutcome, Unreachable
from querybeat.errors import Denied
from tests.support.clusters import check, run
from tests.support.recording import LoopbackServer, QuietHandler, certificate

PASSWORD = "hünter2/@:%✓"


class Coordinator(QuietHandler):
    def do_GET(self):
        self.answer(200, b"{}")

    def do_POST(self):
        self.server.received.append((self.body(), self.headers))
        if self.server.status == 200 and self.login() != ["etl", PASSWORD]:
            self.answer(401)
        else:
            finished = {"id": "q1", "infoUri": "", "stats": {"state": "FINISHED"}}
            self.answer(self.server.status, json.dumps(finished).encode())


def coordinator(status=200, tls=None):
    server = LoopbackServer(Coordinator, tls)
    server.status, server.received = status, []
    return server


def test_password_and_tls(cluster, tmp_path):
    tls, ca_file = certificate(tmp_path)
    statement = 'REFRESH  MATERIALIZED\r\nVIEW "é;%s" -- \'?\n/* ; */ x'
    with coordinator(tls=tls) as server:
        url = f"trino://etl:{quote(PASSWORD, safe='')}@127.0.0.1:{server.port}?tls=true"
        with pytest.raises(Unreachable, match="certificate verify failed"):
            cluster(url).ping()
        assert server.received == []
        url += f"&ca_file={ca_file}"
        with pytest.raises(Unreachable, match="HTTP 401") as failure:
            cluster(url.replace("nter2", "nter3")).ping()
        assert "nter3" not in str(failure.value)
        run(cluster(url, run_as_owner=True), statement)
    body, headers = server.received[-1]
    assert (body, headers["X-Trino-User"]) == (statement.encode(), "alice")


@pytest.mark.parametrize(
    ("scheme", "status", "kind"),
    [
        ("trino", 403, Denied),
        ("trino", 500, Unreachable),
        ("presto", 503, UnknownOutcome),
        ("presto", 404, Unreachable),
    ],
)
def test_a_statement_is_sent_once(cluster, scheme, status, kind):
    with coordinator(status) as server, pytest.raises(kind, match=f"HTTP {status}"):
        run(cluster(f"{scheme}://etl@127.0.0.1:{server.port}"), "INSERT INTO t VALUES (1)")
    ((_, headers),) = server.received
    assert headers[f"X-{scheme}-User"] == "etl"


def test_nothing_is_sent_of_a_run_that_would_never_commit(cluster):
    script, execution = "START TRANSACTION; INSERT INTO t VALUES (1)", Execution()
    execution.ends_session = True
    with coordinator() as server:
        engine = cluster(f"trino://etl@127.0.0.1:{server.port}")
        with pytest.raises(StatementFailed, match="Add COMMIT"):
            check(engine, script)
        with pytest.raises(StatementFailed, match="Add COMMIT"):
            run(engine, script, execution)
    assert server.received == []
