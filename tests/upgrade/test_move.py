"""`querybeat metastore move`, from SQLite to a real PostgreSQL."""

import gzip
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from querybeat.errors import Invalid, Unavailable
from querybeat.metastore import copying
from querybeat.service.admin import moving
from querybeat.service.schedules import schedules
from tests.support import worksheet
from tests.support.console import Visitor
from tests.support.network import eventually
from tests.support.postgres import query
from tests.support.rig import write_configuration
from tests.upgrade import test_from_the_release as release

pytestmark = pytest.mark.services

EMBEDDED = '[clusters.default]\nurl = "duckdb:///warehouse.duckdb"\n'
TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"


@pytest.fixture
def stopped(rig):
    rig.sql("""CREATE TABLE ticks (slot STRING);
        CREATE SCHEDULED QUERY tick EVERY HOUR AS INSERT INTO ticks VALUES ('$nominal_time$');
        CREATE SCHEDULED QUERY bad EVERY HOUR AS SELECT assert_true(false), 'naïve\\t\\\\N 🙂'""")
    rig.tick(3, hours=1)
    worksheet.run(Visitor(rig), "SELECT * FROM ticks")
    rig.close()
    return rig


def on_sqlite(home, statement, *values):
    with closing(sqlite3.connect(home.metastore)) as database, database:
        return database.execute(statement, values).fetchall()


def restart_on(rig, url):
    write_configuration(rig.home.path, EMBEDDED, metastore=url)
    rig.restart()


def test_the_release_s_file_arrives_whole_goes_on_and_is_left_as_it_was(
    tmp_path, postgres_url, webhook
):
    stored = release.RELEASE / "sqlite"
    home = release.prepare_home(tmp_path / "home")
    home.warehouse.write_bytes(gzip.decompress((stored / "warehouse.duckdb.gz").read_bytes()))
    with closing(sqlite3.connect(home.metastore)) as database:
        database.executescript((stored / "metastore.sql").read_text())
    before = home.metastore.read_bytes()

    moving.move(home, postgres_url)

    assert home.metastore.read_bytes() == before
    home.configuration.write_text(f'metastore = "{postgres_url}"\n{home.configuration.read_text()}')
    with release.open_node(home, stored, webhook) as rig:
        assert rig.node.store.is_postgres
        release.supply_what_is_awaited(rig)
        assert release.facts(rig) == release.FACTS
        release.check_views_and_user(rig)


def test_every_table_has_the_same_rows_and_no_id_is_given_twice(stopped, postgres_url):
    home = stopped.home
    on_sqlite(home, "UPDATE sqlite_sequence SET seq = 500 WHERE name = 'runs'")  # As if pruned.
    moving.move(home, postgres_url)

    for (table,) in query(postgres_url, TABLES):
        cursor = psycopg.connect(postgres_url).execute(f"SELECT * FROM {table}")
        with cursor.connection:
            names = ", ".join(f'"{column.name}"' for column in cursor.description)
            arrived = {row for row in cursor if "metastore.move" not in row}
        assert arrived == set(on_sqlite(home, f"SELECT {names} FROM {table}")), table

    restart_on(stopped, postgres_url)
    stopped.advance(hours=1)
    assert stopped.runs("tick")[-1].id in (501, 502)
    assert stopped.rows("SELECT count(*), count(DISTINCT slot) FROM ticks") == [(4, 4)]
    assert stopped.api.get("why/bad").json()["health"]["to_mend"] == {"failed": 4}
    stopped.add_user("ana")
    worksheet.run(Visitor(stopped), "SELECT 2")
    assert query(postgres_url, "SELECT number FROM sheets ORDER BY 1") == [(1,), (2,)]


def test_a_killed_move_leaves_nothing_and_a_finished_one_is_recognized(stopped, postgres_url):
    command = [sys.executable, "-m", "querybeat", "metastore", "move", "--home", stopped.home.path]
    command += ["--to", postgres_url.replace("postgres@", "postgres:hush@")]
    # The move analyzes each table once it is filled, and that needs this lock.
    with psycopg.connect(postgres_url) as blocker:
        blocker.execute("LOCK TABLE pg_statistic IN SHARE MODE")
        with subprocess.Popen(command) as move:
            waiting = "SELECT pid FROM pg_locks WHERE NOT granted"
            eventually(lambda: query(postgres_url, waiting), timeout=120)
            move.kill()
    assert query(postgres_url, TABLES) == []

    first, second = (subprocess.check_output(command, text=True) for _ in range(2))
    assert "with 2 schedules, 6 runs, 1 user." in first
    assert "from an earlier move" in second
    assert query(postgres_url, "SELECT count(*) FROM runs") == [(6,)]

    assert "hush" not in first
    settings = [line for line in first.splitlines() if " = " in line or line.startswith("[")]
    stopped.home.configuration.write_text("\n".join(settings))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("METASTORE_PASSWORD", "hush")
        stopped.restart()
    assert stopped.node.store.is_postgres
    assert stopped.rows("SELECT count(*) FROM ticks") == [(3,)]


def test_a_copy_that_differs_is_not_committed(stopped, postgres_url):
    query(postgres_url, "CREATE TABLE unrelated (n int)")
    fill = copying._fill

    def fill_and_damage(target, table, rows):
        fill(target, table, rows)
        target.execute("UPDATE runs SET error = NULL")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(copying, "_fill", fill_and_damage)
        with pytest.raises(Invalid, match="table runs differs"):
            moving.move(stopped.home, postgres_url)
    assert query(postgres_url, TABLES) == [("unrelated",)]
    assert moving.pause_if_moved(stopped.home) is None


def test_a_nul_is_replaced_and_named(stopped, postgres_url):
    on_sqlite(stopped.home, "UPDATE runs SET error = ? WHERE state = 'failed'", "a\0b")
    assert moving.move(stopped.home, postgres_url).with_nul == ["runs.error"]
    assert query(postgres_url, "SELECT DISTINCT error FROM runs WHERE state = 'failed'") == [
        ("a\ufffdb",)
    ]


def test_it_refuses_a_running_node_and_an_unfit_database(rig, make_rig, postgres_url):
    with pytest.raises(Invalid, match="is in use.*stop its node"):
        moving.move(rig.home, postgres_url)
    rig.close()
    with pytest.raises(Invalid, match="takes a PostgreSQL database"):
        moving.move(rig.home, "sqlite:///other.sqlite")
    with pytest.raises(Invalid, match="write it as %40"):
        moving.move(rig.home, postgres_url.replace("postgres@", "postgres:a@@"))
    for encoding in ("LATIN1", "SQL_ASCII"):
        url = f"{postgres_url}_{encoding.lower()}"
        options = f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
        query(postgres_url, f"CREATE DATABASE {url.rpartition('/')[2]} {options}")
        with pytest.raises(Invalid, match=f"is in the encoding {encoding}"):
            moving.move(rig.home, url)
    with pytest.raises(Unavailable, match="does not exist"):
        moving.move(rig.home, f"{postgres_url}_mistyped")

    other = make_rig(metastore=postgres_url)
    with pytest.raises(Invalid, match="overwrites nothing"):
        moving.move(rig.home, postgres_url)
    assert other.api.get("schedules").is_success


def test_a_node_that_starts_on_the_old_file_repeats_no_slot(stopped, postgres_url):
    moving.move(stopped.home, postgres_url)
    assert "resume --restored" in moving.pause_if_moved(stopped.home)
    stopped.restart()
    stopped.advance(hours=2)
    assert len(stopped.runs("tick")) == 3

    assert len(schedules.resume_restored(stopped.caller(), skip_missed=True).resumed) == 2
    stopped.close()
    assert moving.pause_if_moved(stopped.home) is None
    with pytest.raises(Invalid, match="no copy of this one as it is now"):
        moving.move(stopped.home, postgres_url)
