"""`querybeat import hive`, against Apache Hive and its own `information_schema`."""

import re
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from pyhive import hive as pyhive

from tests.support import install
from tests.support.apache_hive import ApacheHive
from tests.support.hive import HOST, rows
from tests.support.importing import apply, imported, left_out, notes_by_name
from tests.support.qubole import refusal

pytestmark = pytest.mark.services

SECURITY = "org.apache.hadoop.hive.ql.security"
ZONE = "Asia/Kathmandu"
TRIGGERS = {
    "daily": "EVERY DAY AT '03:25:00'",
    "Daily": "EVERY 5 HOURS OFFSET BY '2:03:04'",
    "second_monday": "CRON '0 30 9 ? * 2#2'",
    "month_end": "CRON '0 0 23 LW * ? *'",
    "weekend": "CRON '0 0 6 ? * FRI-MON'",
    "wraps": "CRON '0 50-10 22-2 1 NOV-FEB ?'",
}


@pytest.fixture(scope="module")
def server():
    """In a zone of its own, and knowing its users by their logins."""
    settings = {
        "hive.security.authenticator.manager": f"{SECURITY}.SessionStateUserAuthenticator",
        "hive.aux.jars.path": next(install.hive_jdbc_handler().glob("*.jar")).as_uri(),
    }
    yield from ApacheHive(settings, java_options=[f"-Duser.timezone={ZONE}"]).serving()


def make_system_tables(cursor):
    """With the statements of Hive's own schema."""
    [jar] = install.hive_jdbc_handler().glob("*.jar")
    cursor.execute(f"ADD JAR {jar}")
    schema = next(install.hive().rglob("hive-schema-4.0.0.hive.sql")).read_text()
    for database, opening in (
        ("sys", "CREATE EXTERNAL TABLE IF NOT EXISTS `SCHEDULED_QUERIES`"),
        ("information_schema", "create or replace view SCHEDULED_QUERIES"),
    ):
        cursor.execute(f"CREATE DATABASE {database}")
        cursor.execute(f"USE {database}")
        cursor.execute(re.search(f"{opening}[^;]*", schema)[0])
    cursor.execute("USE default")


def test_schedules_fire_when_hive_says_and_keep_their_text(server, make_rig):
    before = datetime.now(UTC)
    rig = make_rig(f'[clusters.lake]\nurl = "{server.url}"', start=f"{before:%F %T}")
    rig.add_user("ana", "system-admin")
    assert "schematool" in refusal(rig.api.post("imports/hive", json={"cluster": "lake"}))
    with closing(pyhive.connect(HOST, server.port, username="tester")) as connection:
        cursor = connection.cursor()
        make_system_tables(cursor)
        for name, trigger in TRIGGERS.items():
            cursor.execute(f"CREATE SCHEDULED QUERY {name} {trigger} AS SELECT 1")
        cursor.execute("CREATE SCHEDULED QUERY odd CRON '0 0 0 15,L * ?' AS SELECT 1")
        cursor.execute("SET hive.scheduled.queries.namespace=other")
        cursor.execute("CREATE SCHEDULED QUERY daily EVERY DAY AS SELECT 2")
        theirs = rows(
            cursor,
            "SELECT schedule_name, next_execution FROM sys.scheduled_queries "
            "WHERE cluster_namespace = 'hive'",
        )
    text = """SELECT 'it\\'s; $x$ $$ $run_id$ ${var:X}'"""
    with closing(pyhive.connect(HOST, server.port, username="ana")) as connection:
        connection.cursor().execute(f"CREATE SCHEDULED QUERY hers EVERY DAY DISABLED AS {text}")
    after = datetime.now(UTC)

    reply = imported(rig, "hive", cluster="lake")
    notes, reasons = notes_by_name(reply), left_out(reply)
    assert list(reasons) == ["'odd' in namespace 'hive'", "'daily' in namespace 'other'"]
    assert notes["daily"] == ""
    assert "wraps around" in notes["wraps"]
    assert "disabled in Hive" in notes["hers"]
    assert "run_as_owner" in notes["hers"]
    assert not any("no slot here" in each for each in notes.values())
    assert not any(change["enabled"] for change in apply(rig, reply["sql"])["changes"])
    for name, here in zip(TRIGGERS, notes, strict=False):
        timetable = rig.schedule(here).definition.timetable
        ours = {timetable.next_after(time) for time in (before - timedelta(seconds=1), after)}
        assert datetime.fromtimestamp(dict(theirs)[name], UTC) in ours, name

    hers = rig.schedule("hers")
    assert (hers.owner, hers.definition.steps[0].text) == ("ana", text)
    rig.sql("ALTER SCHEDULED QUERY hers EXECUTE")
    rig.settle()
    result = rig.api.get(f"runs/{rig.runs('hers')[0].id}/result").json()
    assert result["rows"] == [["it's; $x$ $$ $run_id$ ${var:X}"]]

    other = imported(rig, "hive", cluster="lake", namespace="other", time_zone="UTC")
    assert list(notes_by_name(other)) == ["daily"]
    assert "is no slot here" in notes_by_name(other)["daily"]
