"""A real server process: firing on time, stopping, restarting and refusing to start."""

import signal
import socket
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime
from itertools import pairwise

import httpx
import pytest

from tests.support.gates import ENDLESS, Gate
from tests.support.network import eventually, free_port
from tests.support.postgres import Postgres, query
from tests.support.server import COMMAND, Server

pytestmark = pytest.mark.services

TICK = """
    CREATE TABLE ticks (slot STRING);
    CREATE SCHEDULED QUERY tick EVERY SECOND WITH (catch_up = 'all')
    AS INSERT INTO ticks VALUES ('$nominal_time$')"""


def ticks(server):
    return [
        datetime.fromisoformat(slot) for (slot,) in server.rows("SELECT slot FROM ticks ORDER BY 1")
    ]


def wait_for_more_ticks(server, count=2):
    wanted = len(ticks(server)) + count
    eventually(lambda: len(ticks(server)) >= wanted, every=0.2)


def assert_one_row_a_second(server):
    assert {(b - a).total_seconds() for a, b in pairwise(ticks(server))} == {1}


def test_every_second_fires_once_a_second_through_a_stop_and_a_crash(server):
    assert (server.home / "admin.token").stat().st_mode & 0o777 == 0o600
    server.sql(TICK)
    wait_for_more_ticks(server)
    assert server.stop() == 0
    server.start()
    wait_for_more_ticks(server)
    server.kill()
    server.start()
    wait_for_more_ticks(server)

    assert_one_row_a_second(server)
    assert "Traceback" not in server.log


def test_sigterm_drains_what_ends_in_time_and_cancels_the_rest(make_server, tmp_path):
    server = make_server(drain_seconds=3)
    gate = Gate(tmp_path)
    server.sql(f"""
        CREATE SCHEDULED QUERY brief EVERY 2 DAYS AS {gate.command};
        CREATE SCHEDULED QUERY endless EVERY 2 DAYS WITH (dialect = 'duckdb') AS {ENDLESS}""")
    eventually(lambda: [run["state"] for run in server.runs()] == ["running"] * 2)
    server.process.send_signal(signal.SIGTERM)
    eventually(lambda: "Waiting up to 3 s" in server.log)
    gate.open()

    assert server.process.wait(60) == 0
    with closing(sqlite3.connect(server.home / "metastore.sqlite")) as metastore:
        states = metastore.execute("SELECT state FROM runs ORDER BY schedule_id").fetchall()
    assert states == [("succeeded",), ("queued",)], "a covered run is safe to repeat"


def refusal(home, *arguments):
    command = [*COMMAND, "serve", "--home", home, "--port", "0", *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    (line,) = ended.stderr.splitlines()
    return line


def test_what_keeps_a_node_from_starting_is_one_clear_line(server, tmp_path):
    assert "warehouse.duckdb" in refusal(server.home)
    assert server.rows("SELECT 1") == [[1]]

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refusal(tmp_path, "--port", str(taken.getsockname()[1]))

    (tmp_path / "querybeat.toml").write_text("wokers = 4")
    assert "Did you mean 'workers'?" in refusal(tmp_path)

    (tmp_path / "querybeat.toml").write_text(
        f'metastore = "postgresql://u:hunter2@127.0.0.1:{free_port()}/db"'
    )
    line = refusal(tmp_path)
    assert "metastore is unavailable" in line
    assert "hunter2" not in line


def test_a_node_that_does_not_execute_serves_for_one_that_does(make_server, postgres_url):
    toml = f'[clusters.default]\nurl = "{postgres_url}"'
    front = make_server(toml, metastore=postgres_url, execute=False)
    front.sql("CREATE SCHEDULED QUERY q EVERY DAY AS SELECT 1; ALTER SCHEDULED QUERY q EXECUTE")
    assert front.runs()[0]["state"] == "queued"

    worker = make_server(toml, metastore=postgres_url, token=front.token)
    front.sql("ALTER SCHEDULED QUERY q EXECUTE")
    eventually(lambda: [run["state"] for run in front.runs()] == ["succeeded"] * 2)
    assert {run["node"].split(":")[1] for run in front.runs()} == {str(worker.process.pid)}
    assert not (worker.home / "admin.token").exists()


def test_a_metastore_outage_is_ridden_out(tmp_path):
    postgres = Postgres()
    toml = '[clusters.default]\nurl = "duckdb:///warehouse.duckdb"'
    try:
        with Server(tmp_path, toml, metastore=postgres.url()) as server:
            server.sql(TICK)
            wait_for_more_ticks(server)
            postgres.stop()
            assert httpx.get(f"{server.url}/healthz").status_code == 503
            assert server.api.post("sql", json={"sql": "SELECT 1"}).status_code == 503
            eventually(lambda: "will try again" in server.log)
            postgres.start()
            wait_for_more_ticks(server, 3)
            assert_one_row_a_second(server)
            assert "Traceback" not in server.log
    finally:
        postgres.remove()


def test_a_query_stops_when_its_client_leaves(make_server, postgres_url):
    server = make_server(f'[clusters.default]\nurl = "{postgres_url}"')
    sleeping = (
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE query = 'SELECT pg_sleep(600)' AND state = 'active' AND datname = current_database()"
    )
    body = b'{"sql": "SELECT pg_sleep(600)"}'
    head = f"POST /api/v1.2/sql HTTP/1.1\r\nHost: x\r\nX-AUTH-TOKEN: {server.token}\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        eventually(lambda: query(postgres_url, sleeping) == [(1,)])
    eventually(lambda: query(postgres_url, sleeping) == [(0,)])
