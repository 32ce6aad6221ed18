"""A time without an offset, on a cluster whose sessions are in another zone."""

from contextlib import ExitStack

import pytest

from querybeat.model.definition import Job, Macro
from querybeat.service.schedules import bare_times
from tests.support.mariadb import MariaDB


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("a >= '$window_start$' AND a < '$window_end_utc$'", ["window_end_utc", "window_start"]),
        ("'$window_start_iso$', '$window_date$', '$nominal_time$'", []),
        ("'$window_start_utc$+00', '$window_end_utc$'::timestamp AT TIME ZONE 'UTC'", []),
        ("SET TIME ZONE 'UTC'; SELECT '$window_start_utc$'", []),
    ],
)
def test_which_macros_are_bare(script, names):
    job = Job(steps=(), macros=(Macro("nominal_time", "'our own'"),))
    assert bare_times.names_in(script, job) == names


def copying(form, zone="UTC"):
    return f"""CREATE OR REPLACE SCHEDULED QUERY q EVERY HOUR WITH (time_zone = '{zone}')
        AS INSERT INTO copied SELECT at FROM events
        WHERE at >= '$window_start{form}$' AND at < '$window_end{form}$'"""


@pytest.mark.services
def test_postgres_misreads_a_bare_time_and_not_an_iso_one(make_rig, postgres_url):
    rig = make_rig(f'[clusters.default]\nurl = "{postgres_url}"')
    [(database,)] = rig.rows("SELECT current_database()")
    rig.sql(f"""ALTER DATABASE {database} SET timezone = 'America/New_York';
        CREATE TABLE copied (at timestamptz);
        CREATE TABLE events AS SELECT timestamptz '2027-01-04 00:30Z' AS at""")
    rig.restart()

    [notice] = rig.sql(copying("_utc")).notices
    assert "reads such a time in America/New_York" in notice
    assert "Write '$window_end_iso$'" in notice
    rig.advance(hours=1)
    assert (rig.states("q"), rig.rows("SELECT count(*) FROM copied")) == (["succeeded"], [(0,)])

    assert rig.sql(copying("_iso")).notices == ()
    rig.sql("ALTER SCHEDULED QUERY q BACKFILL FROM '2027-01-04 01:00' TO '2027-01-05' ALL")
    rig.settle()
    assert rig.rows("SELECT count(*) FROM copied") == [(1,)]

    rig.sql("DROP SCHEDULED QUERY q")
    assert rig.sql(copying("", "America/Toronto")).notices == ()
    # Lima agrees with New York in January alone.
    [notice] = rig.sql("ALTER SCHEDULED QUERY q SET (time_zone = 'America/Lima')").notices
    assert "written in America/Lima" in notice


@pytest.mark.services
def test_mariadb_is_asked_too(make_rig):
    with ExitStack() as stack:
        server = MariaDB()
        stack.callback(server.remove)
        server.query("SET GLOBAL time_zone = '+05:30'")
        rig = make_rig(f'[clusters.default]\nurl = "{server.url(server.new_database())}"')
        create = "CREATE SCHEDULED QUERY q EVERY HOUR WITH (time_zone = 'Asia/Kolkata') AS"
        [notice] = rig.sql(f"{create} SELECT '$window_start$', '$window_end_utc$'").notices
    assert notice.startswith("$window_end_utc$: written in UTC")
    assert "in +05:30" in notice
