"""The command line against a real node."""

import json
import os
import pty
import select
import subprocess
import sys

import pytest

from tests.support.network import eventually
from tests.support.server import COMMAND, Server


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
