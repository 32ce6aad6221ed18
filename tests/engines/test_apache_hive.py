"""The HiveServer2 adapter against Apache Hive's own server, and real nodes that take over there."""

import re
import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled, MissingTable, StatementFailed, UnknownOutcome
from querybeat.errors import Denied
from querybeat.model.result import Result
from querybeat.sql.quoting import quote_string
from tests.support.checked import assert_checked_after_the_commit
from tests.support.clusters import ALICE, AS_ALICE, cancel, check, in_background, run
from tests.support.hive_cluster import TRANSPORTS, Bookmarked, Gate, TwoPortHive
from tests.support.network import eventually
from tests.support.proxy import Proxy

pytestmark = pytest.mark.services

ACID = "STORED AS ORC TBLPROPERTIES ('transactional' = 'true')"


@pytest.fixture(scope="module")
def hive():
    yield from TwoPortHive().serving()


@pytest.fixture
def engine(cluster, hive):
    return cluster(hive.url)


@pytest.fixture
def database(engine):
    name = f"db_{uuid.uuid4().hex[:8]}"
    run(engine, f"CREATE DATABASE {name}")
    return name


@pytest.fixture
def table(engine, database):
    run(engine, f"CREATE TABLE {database}.t (n int)")
    return f"{database}.t"


@pytest.fixture
def gate(tmp_path):
    with Gate(tmp_path) as gate:
        yield gate


def numbers(engine, table):
    return sorted(n for (n,) in run(engine, f"SELECT n FROM {table}").rows)


def wait_until_ended(hive, query_id):
    """By Hive's own log."""
    ended = rf"xecuting command\(queryId={query_id}\)(; Time taken| has been interrupted)"
    eventually(lambda: re.search(ended, hive.log.read_text()), every=0.2)


def open_once_cancelled(hive, gate):
    """Tez in local mode cannot kill a task, so Hive's cancel waits until the task has ended."""
    start = len(hive.log.read_text())

    def watch():
        eventually(lambda: "Shutting down Tez task" in hive.log.read_text()[start:], every=0.2)
        gate.open()

    return in_background(watch)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_values_types_and_log(cluster, hive, transport):
    cells = {
        "true": ("boolean", True),
        "7Y": ("tinyint", 7),
        "9007199254740993": ("bigint", 9007199254740993),
        "CAST('NaN' AS double)": ("double", "NaN"),
        "CAST(1.5 AS decimal(3,2))": ("decimal(3,2)", "1.50"),
        "'naïve %s; ?'": ("string", "naïve %s; ?"),
        "DATE '2027-01-04'": ("date", "2027-01-04"),
        "TIMESTAMP '2027-01-04 05:06:07.5'": ("timestamp", "2027-01-04 05:06:07.5"),
        "CAST('hi' AS binary)": ("binary", "hi"),
        "array(1, 2)": ("string", "[1,2]"),
        "CAST(NULL AS int)": ("int", None),
    }
    execution = Execution()
    query = f"SELECT {', '.join(cells)}, '{transport}'"
    result = run(cluster(hive.url_for(transport)), query, execution)
    types = [column.type for column in result.columns]
    assert list(zip(types, result.rows[0], strict=True))[:-1] == list(cells.values())
    line = f"Executing command(queryId={execution.query_id}): {query}"
    assert line in hive.log.read_text()
    assert line in execution.take_log()


@pytest.mark.parametrize("asynchronous", ["false", "true"])
def test_rows_come_page_by_page_however_it_compiles(cluster, hive, asynchronous):
    options = f"conf.hive.server2.async.exec.async.compile={asynchronous}"
    engine = cluster(hive.url_for("binary", options))
    counting = "SELECT posexplode(split(space(11999), ' ')) AS (n, blank)"
    query = f"SELECT IF(n % 7 = 3, NULL, n) FROM ({counting}) t"
    expected = [(None if number % 7 == 3 else number,) for number in range(12000)]
    assert list(run(engine, query).rows) == expected
    assert run(engine, "USE default") == Result()
    with pytest.raises(MissingTable, match="Table not found 'nope'"):
        run(engine, "SELECT * FROM nope")


def test_a_jdbc_url_sets_the_database_settings_and_variables(cluster, hive, database):
    engine = cluster(
        f"jdbc:hive2://127.0.0.1:{hive.http_port}/{database};user=etl;transportMode=http;"
        "httpPath=cliservice?hive.exec.reducers.max=3#region=eu%20west"
    )
    asked = "current_database(), logged_in_user(), ${hiveconf:hive.exec.reducers.max}, '${region}'"
    assert run(engine, f"SELECT {asked}").rows == ((database, "etl", 3, "eu west"),)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_owner_is_the_proxy_user(cluster, hive, transport):
    who = "SELECT logged_in_user()"
    assert run(cluster(hive.url_for(transport), run_as_owner=True), who).rows == (("alice",),)
    assert run(cluster(hive.url_for(transport, "proxy_user=bo")), who).rows == (("bo",),)


def test_a_gateway_that_names_the_account_is_found_out(cluster, hive, table, monkeypatch):
    """Knox adds this parameter to each request that it passes on."""

    def post(client, url, **rest):
        return client.request("POST", f"{url}?doAs=tester", **rest)

    monkeypatch.setattr("httpx.Client.post", post)
    with pytest.raises(Denied, match="will not act as 'alice': the session belongs to 'tester'"):
        run(cluster(hive.url_for("http"), run_as_owner=True), f"DROP TABLE {table}")
    assert run(cluster(hive.url), f"DESCRIBE {table}").rows


def test_partitions_and_check(engine, database):
    run(
        engine,
        f"""USE {database};
        CREATE TABLE t (n int) PARTITIONED BY (dt string, `hour` int);
        ALTER TABLE t ADD PARTITION (dt = '2027-01-04 10:00/a=b%', `hour` = 7);
        CREATE VIEW v AS SELECT 'it\\'s' AS `date`""",
    )
    found = {"DT": "2027-01-04 10:00/a=b%"}
    specs = [{}, found, found | {"hour": "07"}, {"hour": "7"}, {"hour": "8"}, {"dt": "2027-01-04"}]
    assert engine.has_partitions(ALICE, database, "t", specs) == [True] * 4 + [False] * 2
    by_rows = [{"date": "it's"}, {"date": "' OR ''='"}]
    assert engine.has_partitions(ALICE, database, "v", by_rows) == [True, False]
    for missing in ((database, "nope"), ("nowhere", "t")):
        with pytest.raises(MissingTable):
            engine.has_partitions(ALICE, *missing, [{}])
    with pytest.raises(StatementFailed, match="'day'"):
        engine.has_partitions(ALICE, database, "t", [{"day": "1"}])

    check(engine, f"INSERT INTO {database}.t VALUES (1, 'x', 1); DROP TABLE {database}.t; SELEC")
    assert engine.has_partitions(ALICE, database, "t", [{"dt": "x"}]) == [False]
    with pytest.raises(MissingTable):
        check(engine, "SELECT 1; SELECT * FROM nope")


def test_a_star_in_a_path_opens_no_comment(engine, table, tmp_path):
    stale, kept = tmp_path / "stale", tmp_path / "kept.txt"
    stale.mkdir()
    (stale / "old.txt").write_text("1\n")
    kept.write_text("2\n")
    script = f"""SET hivevar:source=s3a://bucket/logs/*; INSERT INTO {table} VALUES (7);
        dfs -rm -r {stale}/*; LOAD DATA LOCAL INPATH '{kept}' INTO TABLE {table};
        SELECT '${{hivevar:source}}' /* a comment */"""
    assert [tuple(row) for row in run(engine, script).rows] == [("s3a://bucket/logs/*",)]
    assert numbers(engine, table) == [2, 7]
    assert (list(stale.iterdir()), kept.exists()) == ([], True)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_cancelled_insert_writes_nothing(cluster, hive, table, gate, transport):
    engine, execution = cluster(hive.url_for(transport)), Execution()
    with in_background(run, engine, f"INSERT INTO {table} {gate.query}", execution) as future:
        gate.wait_until_reached()
        with open_once_cancelled(hive, gate):
            assert isinstance(cancel(execution, future), Cancelled)
    wait_until_ended(hive, execution.query_id)
    assert numbers(engine, table) == []


def test_hives_own_time_limit(cluster, hive):
    """Compiling is asynchronous, so that the limit gives the same answer if it passes then."""
    options = "conf.hive.query.timeout.seconds=1s&conf.hive.server2.async.exec.async.compile=true"
    engine = cluster(hive.url_for("binary", options))
    with pytest.raises(StatementFailed, match="cluster's own time limit"):
        run(engine, "SELECT reflect('java.lang.Thread', 'sleep', 3000L)")


def test_only_its_owner_may_kill_a_query(cluster, hive, gate):
    engine, execution = cluster(hive.url, run_as_owner=True), Execution()
    with (
        closing(engine.connect(AS_ALICE)) as session,
        in_background(session.execute, gate.query, execution) as future,
    ):
        gate.wait_until_reached()
        eventually(lambda: "_" in execution.query_id)
        with pytest.raises(Denied, match="KILL QUERY failed .* No privilege to kill"):
            engine.cancel_orphan(execution.query_id)
        assert not future.done()
        with open_once_cancelled(hive, gate):
            assert engine.cancel_orphan_as(ALICE, execution.query_id)
    assert "Someone cancelled" in str(future.exception())


def test_an_insert_that_fails_after_loading_is_not_called_failed(engine, table):
    """A hook that runs after the work fails, as one for lineage can."""
    with closing(engine.connect(AS_ALICE)) as session:
        hook = "org.apache.hadoop.hive.ql.hooks.EnforceReadOnlyTables"
        session.execute(f"SET hive.exec.post.hooks={hook}", Execution())
        with pytest.raises(UnknownOutcome, match="had begun to load"):
            session.execute(f"INSERT INTO {table} VALUES (1)", Execution())
    assert numbers(engine, table) == [1]


def test_a_scheduled_rebuild_and_a_repl_dump(make_rig, hive, engine, database):
    run(
        engine,
        f"""ALTER DATABASE {database} SET DBPROPERTIES ('repl.source.for' = 'copy');
        USE {database};
        CREATE TABLE sales (n int) {ACID};
        CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM sales;
        INSERT INTO sales VALUES (3), (4)""",
    )
    assert numbers(engine, f"{database}.total") == [None]
    rig = make_rig(f'[clusters.hive]\nurl = "{hive.url}"')
    every_hour = "EVERY HOUR WITH (cluster = 'hive') AS"
    rig.sql(
        f"CREATE SCHEDULED QUERY mv {every_hour} ALTER MATERIALIZED VIEW {database}.total REBUILD"
    )
    rig.advance(hours=1)
    assert [(run.state, run.error) for run in rig.runs()] == [("succeeded", None)]
    assert numbers(engine, f"{database}.total") == [7]

    ((folder, _),) = rig.rows(f"REPL DUMP {database}", cluster="hive")
    dump = Path(urlsplit(folder).path) / "hive"
    assert (dump / "_finished_dump").exists()
    assert (dump / "metadata" / database / "sales" / "_metadata").exists()


def test_a_schedules_timeout_stops_the_query(make_rig, hive, engine, table, gate):
    rig = make_rig(f'[clusters.hive]\nurl = "{hive.url}"', lease_seconds=3600)
    rig.sql(
        "CREATE SCHEDULED QUERY slow EVERY HOUR WITH (cluster = 'hive', timeout = '1 minute') "
        f"AS INSERT INTO {table} {gate.query}"
    )
    rig.jump(hours=1)
    rig.step()
    gate.wait_until_reached()
    with open_once_cancelled(hive, gate):
        rig.advance(minutes=2)
    (ended,) = rig.runs()
    assert (ended.state, ended.error) == ("failed", "It was stopped at its timeout of 1 minute.")
    wait_until_ended(hive, ended.query_id)
    assert numbers(engine, table) == []


def start_node(make_server, url, script):
    node = make_server(f'[clusters.hive]\nurl = "{url}"', lease_seconds=3, drain_seconds=0)
    node.sql(
        "CREATE SCHEDULED QUERY load CRON '0 0 0 1 1 ? 2099' WITH (cluster = 'hive') "
        f"AS SCRIPT {quote_string(script)}"
    )
    node.sql("ALTER SCHEDULED QUERY load EXECUTE")
    return node


def wait_until_recorded(node, gate):
    gate.wait_until_reached()
    eventually(lambda: "_" in (node.runs()[0]["query_id"] or ""))


def end_of(node):
    eventually(lambda: node.runs()[0]["state"] not in ("queued", "started", "running"), 120, 0.2)
    return node.runs()[0]


@pytest.mark.parametrize(
    ("transport", "stop", "ends_meanwhile"),
    [("binary", "stop", False), ("binary", "kill", True), ("http", "kill", False)],
)
def test_a_restarted_node_takes_its_query_over(
    make_server, hive, engine, database, table, gate, transport, stop, ends_meanwhile
):
    script = f"""USE {database}; SET hivevar:word=kept; INSERT INTO t {gate.query};
        SELECT n, '${{word}}' FROM t"""
    node = start_node(make_server, hive.url_for(transport), script)
    wait_until_recorded(node, gate)
    query_id = node.runs()[0]["query_id"]
    getattr(node, stop)()
    if ends_meanwhile:
        gate.open()
        wait_until_ended(hive, query_id)
    node.start()
    log_path = f"runs/{node.runs()[0]['id']}/log"
    eventually(lambda: "took the run over" in node.api.get(log_path).text)
    gate.open()
    ended = end_of(node)
    assert (ended["state"], ended["error"]) == ("succeeded", None)
    assert node.api.get(f"runs/{ended['id']}/result").json()["rows"] == [[7, "kept"]]
    assert f"Completed executing command(queryId={query_id})" in node.api.get(log_path).text
    assert numbers(engine, table) == [7]


def test_a_successor_reads_the_rows_from_the_first(engine):
    query = "SELECT posexplode(split(space(5999), ' ')) AS (n, blank)"
    first = Bookmarked()
    session = engine.connect(AS_ALICE)
    session.execute(query, first)
    session.detach()
    with closing(engine.take_over(AS_ALICE, first.handle)) as successor:
        result = successor.execute(query, Bookmarked(after=first))
    assert [n for n, _ in result.rows] == list(range(6000))
    with pytest.raises(UnknownOutcome, match="no longer knows the query"):
        engine.take_over(AS_ALICE, first.handle)


def test_a_query_that_the_server_dropped_stays_lost(make_server, hive, engine, table, gate):
    url = hive.url_for("binary", "conf.hive.server2.close.session.on.disconnect=true")
    node = start_node(make_server, url, f"INSERT INTO {table} {gate.query}")
    wait_until_recorded(node, gate)
    node.kill()
    node.start()
    assert end_of(node)["state"] == "lost"
    assert numbers(engine, table) == []


def test_a_run_outlives_a_dropped_connection(make_rig, hive, engine, table, gate):
    with Proxy(hive.port) as proxy:
        rig = make_rig(f'[clusters.hive]\nurl = "{proxy.reroute(hive.url)}"')
        rig.sql(
            "CREATE SCHEDULED QUERY load EVERY HOUR WITH (cluster = 'hive') "
            f"AS INSERT INTO {table} {gate.query}"
        )
        rig.jump(hours=1)
        rig.step()
        gate.wait_until_reached()
        proxy.drop_all()
        gate.open()
        rig.settle()
    assert (rig.states(), numbers(engine, table)) == (["succeeded"], [7])


def test_checks_follow_the_commit_and_rows_are_counted(make_rig, hive, table):
    assert_checked_after_the_commit(make_rig, hive.url, table)
