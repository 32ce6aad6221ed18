"""The command line against a real node."""

import json
import os
import pty
import resource
import select
import subprocess
import sys

import pytest

from tests.support.network import eventually
from tests.support.server import COMMAND, Server

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as server:
        server.sql("CREATE SCHEDULED QUERY `[red]a/b` EVERY 2 DAYS AS SELECT 42 AS answer")
        eventually(lambda: server.runs(state="succeeded"))
        yield server


def test_sql_prints_a_table_csv_or_json(server):
    query = "SELECT 1 AS n, NULL AS gap, '=1+1' AS text, CAST(-1.5 AS DECIMAL(2,1)) AS d"
    assert server.cli("sql", "-e", query).stdout.splitlines()[2].split() == [
        "1",
        "NULL",
        "=1+1",
        "-1.5",
    ]
    assert (
        server.cli("sql", "--format", "csv", input=query).stdout == "n,gap,text,d\n1,,'=1+1,-1.5\n"
    )
    assert json.loads(server.cli("sql", "--json", "-e", query).stdout)["rows"] == [
        [1, None, "=1+1", "-1.5"]
    ]


def test_a_script_prints_each_result_and_stops_at_its_first_error(server, tmp_path):
    script = tmp_path / "script.sql"
    script.write_bytes("\ufeffSELECT 'é' AS a;\r\nSELECT nope;\r\nSELECT 'never';\r\n".encode())
    ended = server.cli("sql", "-f", script, "--format", "csv")
    assert (ended.returncode, ended.stdout) == (1, "a\né\n")
    assert "line 2" in ended.stderr.lower()


def test_list_runs_and_show(server):
    assert "[red]a/b" in server.cli("list").stdout
    (schedule,) = json.loads(server.cli("list", "--json").stdout)
    (run,) = json.loads(server.cli("runs", "[RED]a/b", "--json").stdout)
    assert schedule["last_run"] == run
    assert "SELECT 42 AS answer" in server.cli("show", "[red]a/b").stdout
    assert server.cli("run", "result", run["id"], "--format", "csv").stdout == "answer\n42\n"


def test_exit_codes_tell_a_refusal_from_wrong_usage(server, tmp_path):
    assert server.cli("list", "--no-such-flag").returncode == 2
    for words, ended in {
        "no scheduled query": server.cli("show", "nope"),
        "not known": server.cli("list", token="wrong"),
        "querybeat serve": server.cli("--home", tmp_path, "list"),
        "A token is needed": server.cli("list", "--url", server.url, "--home", tmp_path),
    }.items():
        assert (ended.returncode, ended.stdout) == (1, "")
        assert words in ended.stderr
        assert len(ended.stderr.splitlines()) == 1


def test_the_cli_imports_neither_the_server_nor_an_engine(server):
    heavy = {"fastapi", "uvicorn", "sqlalchemy", "duckdb", "sqlglot", "psycopg", "apprise"}
    for arguments in (["--help"], ["list", "--home", server.home]):
        command = [sys.executable, "-X", "importtime", "-m", "querybeat", *arguments]
        trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
        assert "typer" in imported
        assert not imported & heavy


def test_the_shell_takes_several_lines_keeps_its_database_and_its_history(server):
    keyboard, terminal = pty.openpty()
    shell = subprocess.Popen(
        [*COMMAND, "sql", "--home", server.home],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
    )

    def answer(keys, expected):
        os.write(keyboard, keys.encode())
        screen = b""
        while b"querybeat>" not in screen.partition(expected.encode())[2]:
            assert select.select([keyboard], [], [], 60)[0], screen
            screen += os.read(keyboard, 65536)

    try:
        answer("", "Ctrl-D")
        answer("CREATE DATABASE d; USE d; CREATE TABLE t AS SELECT 6 AS n; SELECT oops;\r", "Error")
        answer("SELECT n * 1111\rFROM t;\r", "6666")
        os.write(keyboard, b"\x04")
        assert shell.wait(60) == 0
    finally:
        shell.kill()
        os.close(keyboard)
        os.close(terminal)
    assert "+SELECT n * 1111\n+FROM t;" in (server.home / "sql_history").read_text()


def test_output_is_utf_8_in_any_locale(server, monkeypatch):
    monkeypatch.setattr(server, "environment", {"PYTHONIOENCODING": "ascii"})
    done = server.cli("sql", "--format", "csv", "-e", "SELECT 'café' AS place")
    assert done.stdout.split() == ["place", "café"]


MANY = "SELECT n FROM range(100001) t(n)"
ENDLESS = "SELECT n FROM range(100000000000000) t(n)"


def sql_all(server, script, *flags):
    return server.cli("sql", "--dialect", "duckdb", "--all", *flags, "-e", script)


def test_the_notice_of_a_cut_names_the_flag_that_gives_every_row(server):
    cut = server.cli("sql", "--dialect", "duckdb", "--format", "csv", "-e", MANY)
    assert "cut after 100,000 rows. Add --all" in cut.stderr
    whole = sql_all(server, f"{MANY}; SELECT 'end' AS last", "--format", "csv")
    assert (whole.returncode, whole.stderr) == (0, "")
    assert whole.stdout.split() == ["n", *map(str, range(100_001)), "last", "end"]


def test_all_rows_as_json_are_still_a_line_for_each_result(server):
    script = "SELECT n FROM range(10000) t(n); SELECT repeat('x', 2000000) FROM range(2); SELECT no"
    ended = sql_all(server, script, "--json")
    numbers, wide = map(json.loads, ended.stdout.splitlines())
    assert numbers["rows"] == [[n] for n in range(10_000)]
    assert wide["rows"] == [["x" * 2_000_000]] * 2
    assert (ended.returncode, "broke off" in ended.stderr) == (1, False)


def start_streaming(server, query, *flags):
    command = [*COMMAND, "sql", "--home", server.home, "--all", "--format", "csv", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    reader = subprocess.Popen([*command, "-e", query], text=True, **pipes)
    assert reader.stdout.readline() == "n\n"
    return reader


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_stream_whose_node_goes_away_is_a_failure(make_server, ending):
    server = make_server()
    reader = start_streaming(server, ENDLESS, "--dialect", "duckdb")
    assert getattr(server, ending)() in (None, 0)
    _, errors = reader.communicate(timeout=60)
    assert (reader.returncode, "incomplete" in errors) == (1, True)


def test_a_stream_from_postgres_is_whole_or_fails_and_ends_with_its_client(
    make_server, postgres_url
):
    server = make_server(f'[clusters.default]\nurl = "{postgres_url}"')
    flags = ("sql", "--all", "--format", "csv", "-e")
    whole = server.cli(*flags, "SELECT generate_series(1, 120000) AS n")
    assert whole.stdout.split() == ["n", *map(str, range(1, 120_001))]
    failed = server.cli(*flags, "SELECT 1 / (50000 - generate_series(1, 60000))")
    assert failed.returncode == 1
    assert "incomplete: division by zero" in failed.stderr

    active = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE '%10^%'"
    active += " AND pid <> pg_backend_pid()"
    with start_streaming(server, "SELECT generate_series(1, (10^15)::bigint) AS n") as reader:
        assert server.rows(active) == [[1]]
        reader.kill()
    eventually(lambda: server.rows(active) == [[0]], every=0.1)


@pytest.mark.parametrize(("flag", "can_raise"), [("-Sn", True), ("-n", False)])
def test_a_node_raises_its_limit_of_open_files_or_says_that_it_cannot(make_server, flag, can_raise):
    limited = ("sh", "-c", f'ulimit {flag} 1024; exec "$@"', "sh", *COMMAND)
    server = make_server(command=limited, workers=300)
    soft, _ = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    assert (soft > 300 * 4) == can_raise
    assert ("cannot raise its limit above 1024" in server.log) != can_raise
