"""`querybeat import pg_cron`, against a real pg_cron whose clock the test sets."""

import tempfile
import time
from datetime import timedelta
from pathlib import Path

import pytest

from querybeat.importing.pg_cron import PgCronJob
from tests.support.importing import apply, imported, left_out, notes_by_name
from tests.support.network import eventually
from tests.support.postgres import Postgres, query
from tests.support.qubole import refusal
from tests.support.rig import at

DATABASE = "jobs"
SCHEDULES = [
    *("15 4 1,15 * 5", "15 4 13 * 5", "15 4 */2 * 5", "15 4 1-31/2 * 5", "15 4 13 * */2"),
    *("15 4 * * 0", "15 4 * * 7", "15 4 * * 5-7", "15 4 * aug-Oct Mon-FRI", "5-59/10 */4 * * *"),
    *("*/90 * * * *", "@hourly", "@daily", "@weekly", "@monthly", "@yearly"),
]
# More than three hours apart, so that pg_cron catches up on nothing between them.
MINUTES = [
    *(f"2037-{day} 04:15" for day in ("02-13", "02-14", "02-15", "02-20", "02-27", "08-13")),
    *("2037-08-16 00:00", "2037-08-18 09:00", "2037-09-01 00:00", "2038-01-01 00:00"),
]


class PgCron(Postgres):
    def __init__(self, clock_file):
        self._clock_file = clock_file
        clock_file.write_text("+0")
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
        self._environment = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(clock_file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_DISABLE_SHM": "1",
        }
        settings = {"cron.host": "127.0.0.1", "timezone": "Asia/Tokyo", "fsync": "off"}
        settings["cron.database_name"] = DATABASE
        super().__init__(shared_preload_libraries="pg_cron", **settings)
        # The first scheduler is forked in a signal handler, where libfaketime is switched off.
        # It fails for want of its database, and the next one follows the clock.
        eventually(lambda: "does not exist" in (self.folder / "log").read_text())
        query(self.url("postgres"), f"CREATE DATABASE {DATABASE}")
        self.ask("CREATE EXTENSION pg_cron; CREATE ROLE ana LOGIN")
        self.ask("GRANT USAGE ON SCHEMA cron TO ana")
        waiting = "backend_type = 'pg_cron launcher' AND wait_event = 'Extension'"
        eventually(lambda: self.ask(f"SELECT 1 FROM pg_stat_activity WHERE {waiting}"))

    def url(self, database=DATABASE):
        return super().url(database)

    def start(self):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self._environment.items():
                patch.setenv(name, value)
            super().start()

    def ask(self, sql, *parameters):
        return query(self.url(), sql, parameters or None)

    def add(self, name, schedule, command="SELECT 1", database=DATABASE, user=None, active=True):
        call = "SELECT cron.schedule_in_database(%s, %s, %s, %s, %s, %s)"
        return self.ask(call, name, schedule, command, database, user, active)[0][0]

    def fired_in(self, minute):
        """Sets the clock, and answers the jobs that ran. One must run every minute."""
        fresh = self._clock_file.with_suffix(".new")
        fresh.write_text(f"{minute.timestamp() + 2 - time.time():+.0f}")
        fresh.replace(self._clock_file)
        self.ask("SELECT pg_reload_conf()")  # Wakes the scheduler.
        since = "FROM cron.job_run_details JOIN cron.job USING (jobid) WHERE start_time >= %s"
        unfinished = "SELECT 1 FROM cron.job_run_details WHERE status <> 'succeeded'"
        eventually(lambda: self.ask(f"SELECT 1 {since}", minute) and not self.ask(unfinished))
        return {name for (name,) in self.ask(f"SELECT jobname {since}", minute)}


@pytest.fixture(scope="module")
def pg_cron_server():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        server = PgCron(Path(folder) / "clock")
        yield server
        server.remove()


@pytest.fixture
def pg_cron(pg_cron_server):
    pg_cron_server.ask("DELETE FROM cron.job")
    return pg_cron_server


def clusters(**urls):
    return "".join(f'[clusters.{name}]\nurl = "{url}"\n' for name, url in urls.items())


@pytest.mark.services
def test_slots_are_the_minutes_in_which_pg_cron_fires(pg_cron, make_rig):
    for schedule in [*SCHEDULES, "* * * * *"]:
        pg_cron.add(schedule, schedule)
    rig = make_rig(clusters(pg=pg_cron.url()))
    apply(rig, imported(rig, "pg_cron", cluster="pg")["sql"])
    timetables = {name: rig.schedule(name).definition.timetable for name in SCHEDULES}
    ever_fired = set()
    for minute in map(at, MINUTES):
        ours = {name for name, each in timetables.items() if each.first_from(minute) == minute}
        assert pg_cron.fired_in(minute) - {"* * * * *"} == ours, minute
        ever_fired |= ours
    assert ever_fired == set(SCHEDULES)


@pytest.mark.services
def test_jobs_keep_their_text_and_database_or_are_reported(pg_cron, make_rig):
    shop_url, lone_url = pg_cron.new_database(), pg_cron.new_database()
    shop, lone = (url.rpartition("/")[2] for url in (shop_url, lone_url))
    query(shop_url, "CREATE TABLE seen (text text)")
    command = (
        "DO $x$ BEGIN INSERT INTO seen VALUES ($$it's; \\ ${var:X}$$); END $x$;\r\n"
        "INSERT INTO seen VALUES ($run_id$a;b$run_id$); -- done"
    )
    pg_cron.add("load", "@yearly", command, shop, active=False)
    twin = pg_cron.add("Load", "@yearly", user="ana")
    [(unnamed,)] = pg_cron.ask("SELECT cron.schedule('@yearly', 'VACUUM')")
    elsewhere = pg_cron.add("lone", "@yearly", database=lone)
    on_start = pg_cron.add("warm", "@reboot")
    six_fields = pg_cron.add("six", "0 0 1 1 1 *")

    rig = make_rig(clusters(pg=pg_cron.url(), shop=shop_url))
    reply = imported(rig, "pg_cron", cluster="pg")
    notes, reasons = notes_by_name(reply), left_out(reply)
    assert list(notes) == ["load", f"Load_{twin}", f"pg_cron_{unnamed}"]
    assert "inactive" in notes["load"]
    assert "one transaction" in notes["load"]
    assert "It ran as 'ana'" in notes[f"Load_{twin}"]
    assert notes[f"pg_cron_{unnamed}"] == ""
    assert f"'{lone}', which no cluster names" in reasons.pop(f"job {elsewhere} (lone)")
    assert "@reboot" in reasons.pop(f"job {on_start} (warm)")
    assert "first five" in reasons.pop(f"job {six_fields} (six)")
    assert reasons == {}

    apply(rig, reply["sql"])
    assert apply(rig, imported(rig, "pg_cron", cluster="pg")["sql"])["changes"] == []
    assert rig.schedule("load").definition.steps[0].text == command
    rig.sql("ALTER SCHEDULED QUERY `load` EXECUTE")
    rig.settle()
    assert query(shop_url, "SELECT * FROM seen") == [("it's; \\ ${var:X}",), ("a;b",)]
    assert "has no pg_cron" in refusal(rig.api.post("imports/pg_cron", json={"cluster": "shop"}))


@pytest.mark.services
def test_a_job_keeps_its_role_and_an_account_hears_what_it_cannot_see(pg_cron, make_rig):
    pg_cron.add("hers", "@yearly", user="ana")
    pg_cron.add("his", "@yearly")
    as_ana = pg_cron.url().replace("postgres@", "ana@")
    rig = make_rig(clusters(pg=pg_cron.url(), anas=as_ana))
    own = imported(rig, "pg_cron", cluster="anas", time_zone="Europe/Oslo")
    assert list(notes_by_name(own)) == ["hers"]
    assert "only its own jobs" in own["notes"][0]
    assert "clocks of Europe/Oslo" in own["notes"][1]
    apply(rig, imported(rig, "pg_cron", cluster="pg")["sql"])
    assert [rig.schedule(name).definition.cluster for name in ("hers", "his")] == ["anas", "pg"]


@pytest.mark.services
def test_a_newer_versions_zone_is_read_or_asked_for(pg_cron, make_rig):
    """Views that come before the catalog's own stand in for a newer pg_cron."""
    pg_cron.add("noon", "0 12 * * *")
    pg_cron.ask("""
        CREATE SCHEMA newer;
        CREATE TABLE newer.pg_settings (name text, setting text);
        CREATE VIEW newer.pg_available_extensions AS
          SELECT 'pg_cron' AS name, '1.6' AS default_version, '1.6' AS installed_version
    """)
    rig = make_rig(clusters(pg=f"{pg_cron.url()}?options=-csearch_path%3Dnewer,pg_catalog"))
    assert "--time-zone" in refusal(rig.api.post("imports/pg_cron", json={"cluster": "pg"}))
    pg_cron.ask("INSERT INTO newer.pg_settings VALUES ('cron.timezone', 'Asia/Kolkata')")
    assert "time_zone = 'Asia/Kolkata'" in imported(rig, "pg_cron", cluster="pg")["sql"]


def timetable_of(schedule):
    """For the forms of newer versions. Debian's pg_cron is 1.4, which refuses them."""
    job = PgCronJob(1, None, schedule, "SELECT 1", "localhost", 5432, "db", "ana", True)
    return job.definition("pg", "Asia/Tokyo").timetable


@pytest.mark.parametrize(("schedule", "gap"), [("30 seconds", 30), (" 7 Second", 7)])
def test_seconds_are_evenly_spaced(schedule, gap):
    timetable, start = timetable_of(schedule), at("2028-02-01")
    slots = timetable.between(start, start + timedelta(minutes=5))
    assert {(timetable.next_after(slot) - slot).seconds for slot in slots} == {gap}


def test_a_dollar_is_the_last_day():
    assert timetable_of("0 12 $ * *").next_after(at("2028-02-01")) == at("2028-02-29 03:00")
