"""What the HiveServer2 adapter sends, and what it makes of each answer."""

from contextlib import closing
from urllib.parse import quote

import pytest
from TCLIService import ttypes

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import MissingTable, StatementFailed, UnknownOutcome, Unreachable
from querybeat.errors import Denied
from tests.support.clusters import AS_ALICE, run
from tests.support.proxy import Proxy
from tests.support.recording import OK, QUERY_ID, RecordingHive, certificate

PASSWORD = "hünter2/@:%"
OPTIONS = {"sasl": "", "nosasl": "auth=nosasl", "http": "transport=http&http_path=gateway/hive"}
REPL = (
    "REPL  DUMP `sales;eu`\r\n\tWITH ('hive.repl.rootdir' = 'hdfs://nn/répl/100%s/${x}/\\';?',"
    " /* a; b */ 'hive.repl.include.external.tables'=\":true\")"
)


def url(server, login="etl", options=""):
    return f"hive://{login}@127.0.0.1:{server.port}?{OPTIONS[server.transport]}&{options}"


@pytest.fixture
def hive():
    with RecordingHive() as server:
        yield server


@pytest.mark.parametrize("transport", OPTIONS)
def test_repl_arrives_byte_for_byte(cluster, transport):
    execution = Execution()
    with RecordingHive(transport) as hive:
        run(cluster(url(hive)), f"{REPL};\n-- Then the load.\nrepl load a INTO b;", execution)
    assert hive.statements == [REPL.encode(), b"-- Then the load.\nrepl load a INTO b"]
    assert hive.open_sessions == 0
    assert execution.query_id == QUERY_ID
    assert "Compiling command" in execution.take_log()


def test_a_scheduled_repl_arrives_byte_for_byte(make_rig, hive):
    rig = make_rig(f'[clusters.hive]\nurl = "{url(hive)}"')
    rig.sql(f"CREATE SCHEDULED QUERY copy EVERY HOUR WITH (cluster = 'hive') AS {REPL}")
    rig.advance(hours=1)
    assert hive.statements == [REPL.encode()]
    assert [(run.state, run.query_id) for run in rig.runs()] == [("succeeded", QUERY_ID)]


@pytest.mark.parametrize(("transport", "refusal"), [("sasl", "validating"), ("http", "HTTP 401")])
def test_password_and_tls(cluster, tmp_path, transport, refusal):
    tls, ca_file = certificate(tmp_path)
    login, trusting = f"etl:{quote(PASSWORD, safe='')}", f"tls=true&ca_file={ca_file}"
    with RecordingHive(transport, password=PASSWORD, tls=tls) as hive:
        with pytest.raises(Unreachable, match="certificate verify failed"):
            cluster(url(hive, login, "tls=true")).ping()
        assert hive.logins == []
        with pytest.raises(Unreachable, match=refusal) as failure:
            cluster(url(hive, "etl:hunter3", trusting)).ping()
        assert "hunter3" not in str(failure.value)
        run(cluster(url(hive, login, trusting)), "MSCK REPAIR TABLE t")
    assert (set(hive.logins), hive.statements) == ({"etl"}, [b"MSCK REPAIR TABLE t"])


@pytest.mark.parametrize("transport", ["sasl", "http"])
def test_a_certificate_for_another_host_is_refused(cluster, tmp_path, transport):
    tls, ca_file = certificate(tmp_path, "other.example")
    with RecordingHive(transport, tls=tls) as hive, pytest.raises(Unreachable, match="mismatch"):
        cluster(url(hive, options=f"tls=true&ca_file={ca_file}")).ping()


def test_the_owner_is_named_only_on_request(cluster, hive):
    run(cluster(url(hive, options="conf.tez.queue.name=etl")), "SELECT 1")
    as_owner = cluster(url(hive), run_as_owner=True)
    run(as_owner, "SELECT 1")
    as_owner.ping()
    proxied = {"hive.server2.proxy.user": "alice"}
    assert hive.sessions == [{"set:hiveconf:tez.queue.name": "etl"}, proxied, {}]

    hive.session_error = "Failed to validate proxy privilege of etl for alice"
    with pytest.raises(Denied, match="will not act as 'alice'"):
        run(as_owner, "SELECT 1")


def test_connections_are_reused_and_outlive_a_restart(cluster, hive):
    with Proxy(hive.port) as proxy:
        engine = cluster(proxy.reroute(url(hive)))
        for _ in range(3):
            run(engine, "SELECT 1")
        assert (len(hive.logins), len(hive.sessions)) == (1, 3)
        proxy.drop_all()
        run(engine, "SELECT 1")
        assert (len(hive.logins), len(hive.statements)) == (2, 4)


def test_a_break_is_free_only_while_nothing_was_sent(cluster, hive):
    with Proxy(hive.port) as proxy:
        engine = cluster(proxy.reroute(url(hive)))
        proxy.drop_after(b"OpenSession")
        with pytest.raises(Unreachable):
            run(engine, "INSERT 1")
        for moment in (b"ExecuteStatement", b"GetOperationStatus"):
            proxy.drop_after(moment)
            with pytest.raises(UnknownOutcome):
                run(engine, "INSERT 2")

        proxy.drop_after(b"FetchResults")  # The log, once the outcome is known.
        run(engine, "INSERT 3")

        with closing(engine.connect(AS_ALICE)) as session:
            session.execute("INSERT 4", Execution())
            proxy.drop_all()
            with pytest.raises(Unreachable):
                session.execute("INSERT 5", Execution())
    assert hive.statements == [b"INSERT 2", b"INSERT 2", b"INSERT 3", b"INSERT 4"]


def test_over_http_a_status_is_asked_again_but_a_statement_is_never_sent_again(cluster):
    with RecordingHive("http") as hive:
        engine = cluster(url(hive))
        hive.failing_posts = [b"GetOperationStatus"]
        run(engine, "INSERT 1")
        hive.failing_posts.append(b"ExecuteStatement")
        with pytest.raises(UnknownOutcome, match="HTTP 503"):
            run(engine, "INSERT 2")
    assert (hive.failing_posts, hive.statements) == ([], [b"INSERT 1"])


@pytest.mark.parametrize(
    ("message", "kind", "cause"),
    [
        (
            "Error while compiling statement: FAILED: SemanticException Table not found 't'",
            MissingTable,
            "Error while compiling statement: FAILED: SemanticException Table not found 't'",
        ),
        (
            "org.apache.hive.service.cli.HiveSQLException: return code 2\n\tat a.B.c(B.java:1)\n"
            "Caused by: java.io.IOException: No space left\n\tat a.B.d(B.java:2)",
            StatementFailed,
            "return code 2\nCaused by: No space left",
        ),
        ("HiveAccessControlException Permission denied", Denied, "HiveAccessControlException"),
    ],
)
def test_an_error_starts_with_its_cause(cluster, hive, message, kind, cause):
    failed = ttypes.TOperationState.ERROR_STATE
    hive.status = ttypes.TGetOperationStatusResp(OK, failed, errorMessage=message)
    execution = Execution()
    with pytest.raises(kind) as failure:
        run(cluster(url(hive)), "SELECT 1; SELECT 2", execution)
    assert str(failure.value).startswith(cause)
    assert message in execution.take_log()
    assert len(hive.statements) == 1


def test_an_orphan_is_killed_by_hives_id_alone(cluster, hive):
    engine = cluster(url(hive))
    assert not engine.cancel_orphan("5f0c7a52-1111-4222-8333-444455556666")
    assert engine.cancel_orphan(QUERY_ID)
    assert hive.statements == [f"KILL QUERY '{QUERY_ID}'".encode()]
