"""What the release stored opens whole, and goes on. `as_released.py` shows what is in it."""

import gzip
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest

from querybeat.config.home import Home
from querybeat.service.admin import channels, restore
from querybeat.service.backfills import backfill
from querybeat.service.runs import marking
from querybeat.service.schedules import schedules
from tests.support import postgres
from tests.support.rig import HandClock, Rig, at, write_configuration

RELEASE = Path(__file__).parent / "release"
STORED_AT = "2027-01-04 00:00:00"
OPENED_AT = "2027-01-04 03:30:00"  # The hourly schedules have missed three slots.

DAYS = ["2026-12-29", "2026-12-30", "2026-12-31", *(f"2027-01-0{day}" for day in (1, 2, 3, 4))]
FACTS = {
    "history": [f"{day} 00:00:00" for day in DAYS],
    "two_steps": [STORED_AT],
    "waits": [STORED_AT],
    "follows": [STORED_AT],
    # The release chose `all` for a window macro that it could see, and `latest` for the rest.
    "windows": ["2027-01-03 23:00:00", *(f"2027-01-04 0{hour}:00:00" for hour in (0, 1, 2))],
    "scripted": ["2027-01-03 23:00:00", "2027-01-04 02:00:00"],
    "latest": [STORED_AT, "2027-01-04 03:00:00"],
}


def prepare_home(folder, metastore=None):
    """The files that neither a dump nor a backup holds."""
    write_configuration(folder, (RELEASE / "querybeat.toml").read_text(), metastore=metastore)
    home = Home(folder)
    home.scripts.mkdir()
    shutil.copy(RELEASE / "load.sql", home.scripts)
    return home


def open_node(home, stored, webhook):
    """Its `api` is ana's client."""
    rig = Rig(home.path, HandClock(at(OPENED_AT)), (stored / "ana.token").read_text().strip())
    channels.change(rig.caller(), "ops", url=webhook.url("ops"))
    return closing(rig)


def outside(rig, statement):
    (rig.home.path / "outside").mkdir(exist_ok=True)
    with closing(sqlite3.connect(rig.home.path / "outside/target.sqlite")) as database:
        return database.execute(statement).fetchall()


def supply_what_is_awaited(rig):
    rig.sql("INSERT INTO ticks PARTITION (dt = '2027-01-04') VALUES (7)")
    outside(rig, "CREATE TABLE copies (slot TEXT)")
    rig.node.scheduler.keepers["outside"].step()
    rig.tick(2, minutes=2)


def facts(rig):
    slots = defaultdict(list)
    for source, slot in rig.rows("SELECT source, slot FROM facts ORDER BY slot"):
        slots[source].append(slot)
    return slots


def check_views_and_user(rig):
    reply = rig.api.post("sql", json={"sql": "SELECT id FROM orders ORDER BY id"})
    assert reply.json()["rows"] == [[1], [2]]
    assert rig.api.post("sql", json={"sql": "SELECT * FROM facts"}).status_code == 403

    rig.sql("INSERT INTO orders VALUES (3, 10), (4, 400)")
    assert rig.rows("SELECT id FROM small_orders ORDER BY id") == [(1,), (3,)]
    assert rig.rows("SELECT id FROM large_orders") == [(2,)]
    rig.sql("ALTER MATERIALIZED VIEW large_orders REBUILD")
    assert rig.rows("SELECT id FROM large_orders ORDER BY id") == [(2,), (4,)]
    rig.sql("INSERT INTO orders VALUES (5, 500)")
    assert "incrementally" in rig.sql("ALTER MATERIALIZED VIEW large_orders REBUILD").notices[0]
    assert rig.rows("SELECT id FROM large_orders ORDER BY id") == [(2,), (4,), (5,)]


@pytest.fixture
def upgraded(tmp_path, metastore, webhook):
    stored = RELEASE / ("postgres" if metastore else "sqlite")
    home = prepare_home(tmp_path / "home", metastore)
    home.warehouse.write_bytes(gzip.decompress((stored / "warehouse.duckdb.gz").read_bytes()))
    dump = (stored / "metastore.sql").read_text()
    if metastore:
        postgres.query(metastore, dump)
    else:
        with closing(sqlite3.connect(home.metastore)) as database:
            database.executescript(dump)
    with open_node(home, stored, webhook) as rig:
        yield rig


def test_its_stores_open_whole_and_go_on(upgraded, webhook):
    rig = upgraded
    assert rig.states("waits") == rig.states("follows") == ["waiting"]
    assert rig.states("two_steps") == ["queued"]
    assert rig.states("history") == [*["succeeded"] * 3, "started", *["queued"] * 3]

    supply_what_is_awaited(rig)

    assert facts(rig) == FACTS
    assert outside(rig, "SELECT * FROM copies") == [(STORED_AT,)]
    unsuccessful = [run for run in rig.runs() if run.state != "succeeded"]
    assert [(run.schedule_name, run.state) for run in unsuccessful] == [("fails", "failed")]
    progress = backfill.progress(rig.caller(), 1)
    assert (progress.state, progress.ended, progress.total) == ("succeeded", 6, 6)
    assert webhook.titles("ops") == [
        "Schedule fails failed",
        "Cluster outside is down",
        "Cluster outside is back",
    ]
    check_views_and_user(rig)


def test_the_waits_of_its_runs_are_unknown_and_its_schedules_take_the_new_acts(upgraded):
    rig = upgraded
    stored = {run.id for run in rig.runs()}
    rig.sql("ALTER SCHEDULED QUERY waits RENAME TO patient")
    supply_what_is_awaited(rig)

    query = "SELECT run_id, late_seconds, waited_inputs FROM information_schema.scheduled_runs"
    rows = rig.rows(query)
    assert {run_id for run_id, _, waited in rows if waited is None} == stored < {r[0] for r in rows}
    assert None not in [late for _, late, _ in rows]
    assert rig.states("patient") == rig.states("follows") == ["succeeded"]
    marking.mark_run_done(rig.caller(), rig.runs("fails")[0].id, "Not needed")
    assert rig.client(rig.add_user("bo")).get("schedules/fails").json()["health"]["well"]


def test_its_backup_restores(tmp_path, webhook):
    home = prepare_home(tmp_path / "home")
    assert restore.restore(home, RELEASE / "sqlite/backup.zip").paused == 8

    with open_node(home, RELEASE / "sqlite", webhook) as rig:
        schedules.resume_restored(rig.caller(), skip_missed=False)
        supply_what_is_awaited(rig)

        assert facts(rig) == FACTS
        # Its second step has no marker, and may have run after the backup was taken.
        assert rig.states("two_steps") == ["lost"]
        assert outside(rig, "SELECT * FROM copies") == []
        check_views_and_user(rig)
