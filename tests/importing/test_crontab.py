"""`querybeat import crontab`. Commands are run for real, and judged by `sh -c`."""

import getpass
import os
import re
import subprocess
from pathlib import Path

import pytest
import tzlocal
from typer.testing import CliRunner

from querybeat.doors.cli.commands import importing
from querybeat.errors import Invalid, QuerybeatError
from tests.support.importing import FILES, apply

SAMPLE = (FILES / "crontab").read_text()


@pytest.fixture
def run_import(tmp_path):
    def run(content, *flags, name="jobs", zone=("--time-zone", "UTC")):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        arguments = ["crontab", str(file), *zone, *flags]
        return CliRunner().invoke(importing.app, arguments, catch_exceptions=False)

    return run


def names(result):
    return re.findall(r"^CREATE SCHEDULED QUERY (\S+)", result.stdout, re.MULTILINE)


def statements(result):
    return [line for line in result.stdout.splitlines() if line and not line.startswith("--")]


def test_each_line_is_translated_or_reported(run_import):
    result = run_import(SAMPLE)
    assert [name[:-7] for name in names(result)] == [
        *("cron_load_orders", "cron_vacuum", "cron_psql", "cron_mail")
    ]
    assert re.findall(r"Left out, (line \d+)", result.stderr) == ["line 9", "line 13"]
    assert "-- @reboot /usr/local/bin/warm-cache\n" in result.stdout
    assert "-- Loads yesterday's orders.\nCREATE" in result.stdout
    assert "Line 3: MAILTO" in result.stderr
    assert result.stderr.endswith("Translated 4 of 6 jobs.\n")


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.replace("\n", " \t\n\n"),
        "\ufeff" + SAMPLE.rstrip(),
        SAMPLE.replace("15 4 1,15 * 5", "15\t4  1,15\u00a0*\t5"),
    ],
    ids=["crlf", "cr", "padded", "bom", "tabs"],
)
def test_a_file_as_people_save_it(run_import, saved):
    assert statements(run_import(saved)) == statements(run_import(SAMPLE))


def test_names_outlast_a_change_of_order_and_twins_differ(run_import):
    lines = ["0 1 * * * /bin/a", "0 2 * * * /bin/a", "0 1 * * * /bin/a x"]
    assert names(run_import("\n".join(lines))) == names(run_import("\n".join(lines[::-1])))[::-1]
    assert len(set(names(run_import("\n".join(lines * 3))))) == 9
    assert names(run_import(lines[0], "--prefix", "web1_"))[0].startswith("web1_cron_a_")
    assert names(run_import(lines[0], "--prefix", " web\n"))[0].startswith("web_cron_a_")


@pytest.mark.parametrize(
    "command", ["sudo -u etl /srv/load.sh", "/usr/bin/flock -n /run/lock -c '/srv/load.sh all'"]
)
def test_a_job_is_named_after_its_program_and_not_a_wrapper(run_import, command):
    assert names(run_import(f"@daily {command}"))[0].startswith("cron_load_")


def test_the_user_column_is_never_guessed_in_silence(run_import):
    system = "17 * * * * root cd / && run-parts /etc/cron.hourly"
    with pytest.raises(Invalid, match=r"Line 1: 'root' may be a user.*--user-column"):
        run_import(system)
    for result in (run_import(system, "--user-column"), run_import(system, name="cron.d/x")):
        assert "HOME=~root\n" in result.stdout
        assert "\ncd / && run-parts" in result.stdout
        assert "Cron ran it as 'root'" in result.stderr
    assert "\nroot cd /" in run_import(system, "--no-user-column").stdout
    assert "'deployer' is read as a program" in run_import("@daily deployer /bin/x").stderr
    assert "--user-column" not in run_import("@daily sh /bin/x").stderr


def test_it_says_which_folder_the_node_needs(run_import):
    assert "folder of 'etl', and fail if" in run_import("@daily /bin/a", "--user", "etl").stderr
    assert "home folder" not in run_import("HOME=/srv\n@daily /bin/a").stderr


def test_the_zone_is_the_machines_until_cron_tz(run_import, monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Oslo")
    monkeypatch.setattr(tzlocal.unix, "_cache_tz_name", None)
    text = "@daily a\nCRON_TZ='asia/tokyo'\n@daily b\nCRON_TZ=\n@daily c\nCRON_TZ=Mumbai\n@daily d"
    result = run_import(text, zone=())
    zones = re.findall(r"time_zone = '(.*)'", result.stdout)
    assert zones == ["Europe/Oslo", "Asia/Tokyo", "Europe/Oslo"]
    assert "line 7: Unknown time_zone 'Mumbai'" in result.stderr


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("0 1 * * *", "no command"),
        ("0 1 * * * # /bin/a", "no command"),
        ("0 1 * *", "five fields"),
        ("0 0 1 * * * /bin/a", "more than five"),
        ("0 1 * * * -n /bin/a", "Options before"),
        ("0~30 1 * * * /bin/a", "Cannot read '0~30'"),
        ("no crontab for ana", "five fields"),
    ],
)
def test_a_bad_line_says_why(run_import, line, reason):
    assert reason in run_import(f"@daily /bin/a\n{line}").stderr


def test_it_fails_when_nothing_translates(run_import):
    with pytest.raises(QuerybeatError, match="No job"):
        run_import("@reboot /bin/a")
    with pytest.raises(QuerybeatError, match="No job"):
        run_import(SAMPLE.encode("utf-16"))


def test_latin_1_costs_only_the_jobs_that_it_would_change(run_import):
    text = "# Für Köln\n@daily /bin/a\n@daily echo café\nCITY=Köln\n@daily /bin/b"
    result = run_import(text.encode("latin-1"))
    assert statements(result) == statements(run_import("@daily /bin/a"))
    assert "line 3: It holds bytes that are not UTF-8" in result.stderr
    assert "line 5: Its variable CITY holds bytes" in result.stderr


# A crontab's command, then the command and the input that cron gives its shell.
COMMANDS = [
    (r"date -ud @0 +\%F; echo 100\%", "date -ud @0 +%F; echo 100%", ""),
    (r"cat; echo end%one \% $A%%it's \n%INPUT", "cat; echo end", "one % $A\n\nit's \\n\nINPUT\n"),
    ("cat%", "cat", ""),
    ("wc -c%a%", "wc -c", "a\n"),
    *[
        (command, command, "")
        for command in (
            """echo "[$A]" "[$B]" "[$C]" "$LOGNAME" "$SHELL"; pwd; echo ~ # no comment to cron""",
            """echo '$x$ $$ ; $text$ ${var:X} ${var::X}' "it's" '\\d' -- '/* é'""",
            "run_id=7; echo $run_id$run_id '$nominal_time$ $Qubole_nominal_time$' '$$'",
            "echo 'CREATE SCHEDULED QUERY x' $",
        )
    ],
]


@pytest.mark.slow
@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash", "/bin/dash with BASH_ENV"])
def test_an_imported_command_does_what_the_shell_does(rig, run_import, shell):
    shell, _, more = shell.partition(" with ")
    header = f"""SHELL={shell}\nA = " it's "\nB='x"y'\nC=$A ~ #z  \n{more and "BASH_ENV="}\n"""
    result = run_import(header + "\n".join(f"@hourly {line}" for line, _, _ in COMMANDS))
    apply(rig, result.stdout)
    environment = {"A": " it's ", "B": 'x"y', "C": "$A ~ #z", "SHELL": shell}
    environment |= {"LOGNAME": getpass.getuser(), "PATH": os.environ["PATH"]}
    home = environment["HOME"] = str(Path(f"~{getpass.getuser()}").expanduser())
    for name, (_, command, given) in zip(names(result), COMMANDS, strict=True):
        rig.sql(f"ALTER SCHEDULED QUERY {name} EXECUTE")
        rig.settle()
        [run] = rig.runs(name)
        expected = subprocess.check_output(
            [shell, "-c", command], input=given, text=True, env=environment, cwd=home
        )
        rows = rig.api.get(f"runs/{run.id}/result").json()["rows"]
        assert [line for (line,) in rows] == expected.splitlines(), command


@pytest.mark.slow
def test_enabled_days_later_it_owes_nothing_and_then_fires(rig, run_import):
    result = run_import("30 4 * * * true")
    [name] = names(result)
    [change] = apply(rig, result.stdout)["changes"]
    assert (change["enabled"], change["owed"]) == (False, 0)
    assert apply(rig, run_import("30 4 * * * true").stdout)["changes"] == []
    rig.advance(to="2027-03-10 12:00")
    apply(rig, result.stdout.replace("\nDISABLED\n", "\n"))
    rig.settle()
    assert rig.runs(name) == []
    rig.advance(to="2027-03-11 04:30")
    assert rig.states(name) == ["succeeded"]
