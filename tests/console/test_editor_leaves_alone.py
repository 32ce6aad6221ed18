"""The editor rewrites nothing that was not touched, and its preview changes nothing at all."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict, replace

import pytest
from typer.testing import CliRunner

from querybeat.doors.cli.commands import importing
from querybeat.model.audit import AuditFilter
from querybeat.service import audit
from tests.console.test_editor import NEW, previewed
from tests.support.console import Visitor
from tests.support.importing import FILES, apply, imported
from tests.support.qubole import DAY, create, hive
from tests.support.sleepy import SleepyCluster

pytestmark = pytest.mark.slow

RAGGED = "\r\n\r\n  SELECT 'a\\tb', \"\u00a0\"\r\n-- \u2028 &lt;\t\rFROM (SELECT 1) t \r\n\r\n"
WORKFLOW = [
    {"command_type": "PrestoCommand", "query": "\nSELECT '$day$'\n"},
    {"command_type": "ShellCommand", "inline": "echo a\r\n\r\n", "parameters": "x 'y z'"},
    {"command_type": "HiveCommand", "script_location": "job.sql"},
]


def make_through_every_door(rig):
    rig.node.scripts.write("job.sql", b"SELECT 1")
    rig.sql("CREATE SCHEDULED QUERY file EVERY HOUR AS SCRIPT FROM 'job.sql'")
    rig.sql(r"""CREATE SCHEDULED QUERY raw EVERY HOUR AS STEPS (
        (type = 'shell', text = $x$

        printf '%s\n' "$$" \
        $x$), (text = $$SELECT '\'' $$))""")
    create(rig, hive(RAGGED, name="ragged", start_time="2027-02-01 03:00", time_zone="Asia/Tokyo"))
    steps = {"command_type": "CompositeCommand", "command": {"sub_commands": WORKFLOW}}
    create(rig, hive(name="workflow", macros=[DAY], **steps))
    page = json.loads((FILES / "qubole.json").read_text())
    apply(rig, imported(rig, "qubole", replies=[page])["sql"])
    arguments = ["crontab", str(FILES / "crontab"), "--time-zone", "UTC"]
    apply(rig, CliRunner().invoke(importing.app, arguments).stdout)
    rig.node.scripts.write("job.sql", b"SELECT 2")
    return [rig.schedule(row["name"]) for row in rig.api.get("scheduler").json()["schedules"]]


def saved(admin, schedule, **changes):
    """A browser sends each line break as CRLF."""
    path = f"/schedules/{schedule.id}/edit"
    form = admin.get(path).forms[path] | changes
    return admin.post(path, **{name: text.replace("\n", "\r\n") for name, text in form.items()})


def test_no_change_or_one_change_rewrites_nothing_else(rig, admin):
    made = make_through_every_door(rig)
    assert len(made) == 10
    for before in made:
        assert "Nothing was changed" in saved(admin, before).text, before.name
        saved(admin, before, retry="3")
        # Also what `==` leaves out: a script's digest, and what Qubole's clients read back.
        after = asdict(rig.schedule(before.name).definition)
        assert after == asdict(replace(before.definition, retry=3))


def test_the_check_runs_nothing_and_logs_nothing(make_rig, tmp_path):
    file = tmp_path / "shop.db"
    with closing(sqlite3.connect(file)) as shop:
        shop.executescript("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    rig = make_rig(f"""
        [clusters.default]
        url = "duckdb:///warehouse.duckdb"
        [clusters.shop]
        url = "sqlite:///{file}"
    """)
    rig.sql("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    admin, ann = Visitor(rig), Visitor(rig, rig.add_user("ann"))
    logged = audit.search(rig.caller(), AuditFilter())
    typed = [
        {"step0": "INSERT INTO t VALUES (2); DELETE FROM t; DROP TABLE t"},
        {"step0": "CREATE TABLE copy AS SELECT * FROM t"},
        {"step0": "SELECT * FROM t", "step0-into": "copy"},
        {"step0": "DELETE FROM t RETURNING n", "step0-into": "copy"},
        {"step0": "SELECT 1", "run_if": "DELETE FROM t RETURNING n"},
    ]
    for visitor, cluster in ((admin, "default"), (admin, "shop"), (ann, "default")):
        form = visitor.get(NEW).forms[NEW] | {"cluster": cluster, "check": "on"}
        for fields in typed:
            assert 'data-check="due"' not in previewed(visitor, form | fields).html
    assert audit.search(rig.caller(), AuditFilter()) == logged
    assert rig.rows("SELECT * FROM t") == rig.rows("SELECT * FROM t", cluster="shop") == [(1,)]
    assert rig.rows("SHOW TABLES") == [("t",)]
    assert rig.rows("SELECT name FROM sqlite_master WHERE name = 'copy'", cluster="shop") == []


def test_the_check_leaves_a_suspended_cluster_asleep(make_rig, tmp_path):
    lake = SleepyCluster(tmp_path / "lake")
    rig = make_rig(lake.toml())
    keeper = rig.node.scheduler.keepers["lake"]
    keeper.step()
    lake.start()  # As one that wakes on a connection. A connection would make its file.
    admin = Visitor(rig)
    form = admin.get(NEW).forms[NEW] | {"cluster": "lake", "check": "on"}
    form |= {"step0": "SELECT '$window_start$'", "run_if": "SELECT 1"}
    for load in ("", "copy"):
        assert "is suspended" in previewed(admin, form | {"step0-into": load}).text
    assert list((lake.folder / "on").iterdir()) == []
    keeper.step()
    assert "resume" not in lake.commands
