"""The same scheduled-query statements, sent to Apache Hive and to our HiveServer2 port."""

import json
import re
import subprocess
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

import pytest
from pyhive import hive as pyhive
from pyhive.exc import OperationalError

from querybeat.timing.timetable import timetable_for
from querybeat.timing.trigger import Cron
from tests.support import install
from tests.support.hive import HOST, HiveDoor, rows

pytestmark = pytest.mark.services

# No server runs this namespace's schedules, and nothing else writes to it.
NAMESPACE = "beside_querybeat"
TABLES = [
    f"CREATE DATABASE {NAMESPACE}",
    f"USE {NAMESPACE}",
    "CREATE TABLE t (a INT) PARTITIONED BY (dt STRING)",
]
_NUMBERS = count()


class Stored(NamedTuple):
    enabled: bool
    schedule: str
    next_execution: int | None


class Server:
    def __init__(self, cursor):
        self.cursor = cursor
        for statement in TABLES:
            cursor.execute(statement)
        [(self.user,)] = rows(cursor, "SELECT current_user()")

    def accepts(self, statement):
        try:
            self.cursor.execute(statement.replace("{user}", self.user))
        except OperationalError:
            return False
        return True


class Ours(Server):
    def stored(self):
        columns = "schedule_name, enabled, schedule, next_execution"
        found = rows(self.cursor, f"SELECT {columns} FROM sys.scheduled_queries")
        return {name: Stored(*rest) for name, *rest in found}


class Theirs(Server):
    """Its `sys` tables need a storage handler that we lack, so a function reads the metastore."""

    def __init__(self, cursor, server, function_jar):
        super().__init__(cursor)
        self._derby = server.metastore_url
        cursor.execute(f"SET hive.scheduled.queries.namespace={NAMESPACE}")
        cursor.execute(f"ADD JAR {function_jar}")
        cursor.execute("CREATE TEMPORARY FUNCTION metastore_rows AS 'MetastoreRows'")

    def stored(self):
        columns = "SCHEDULE_NAME, ENABLED, SCHEDULE, NEXT_EXECUTION"
        query = f"SELECT {columns} FROM SCHEDULED_QUERIES WHERE CLUSTER_NAMESPACE = '{NAMESPACE}'"
        [(found,)] = rows(self.cursor, f'SELECT metastore_rows("{self._derby}", "{query}")')
        return {name: Stored(on == "Y", *rest) for name, on, *rest in json.loads(found)}


@pytest.fixture(scope="module")
def theirs(apache_hive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("function")
    source = install.JAVA_SOURCES / "MetastoreRows.java"
    jars = f"{install.hive()}/jars/*"
    subprocess.run(
        ["javac", "-proc:none", "-nowarn", "-cp", jars, "-d", folder, source], check=True
    )
    with zipfile.ZipFile(folder / "function.jar", "w") as jar:
        jar.write(folder / "MetastoreRows.class", "MetastoreRows.class")
    with closing(pyhive.connect(HOST, apache_hive.port, username="tester")) as connection:
        yield Theirs(connection.cursor(), apache_hive, jar.filename)


@pytest.fixture(scope="module")
def ours(shared_rig):
    with closing(HiveDoor(shared_rig)) as door:
        yield Ours(door.pyhive().cursor())


def creating(clauses):
    return f"CREATE SCHEDULED QUERY {{name}} {clauses}"


def every(*periods):
    return [creating(f"EVERY {period} AS SELECT 1") for period in periods]


def daily_at(*times):
    return every(*(f"DAY AT '{time}'" for time in times))


def cron(*expressions):
    return [creating(f"CRON '{expression}' AS SELECT 1") for expression in expressions]


def running(*bodies):
    return [creating(f"EVERY DAY AS {body}") for body in bodies]


def named(*names):
    return [f"CREATE SCHEDULED QUERY {name} EVERY DAY AS SELECT 1" for name in names]


def altering(*changes):
    """A `;` here parts two calls, of which the second is the one compared."""
    return [f"{every('DAY')[0]}; ALTER SCHEDULED QUERY {{name}} {change}" for change in changes]


BOTH_ACCEPT = [
    *every("SECOND", "45 SECOND", "59 SECONDS", "15 SECONDS OFFSET BY '0:00:05'"),
    *every("MINUTE", "MINUTE AT '0:05:00'", "7 MINUTES", "010 MINUTES", "10 MINUTES AT '5:03:20'"),
    *every("HOUR", "HOUR AT '9:15:00'", "4 HOURS OFFSET BY '2:03:04'", "23 HOURS", "1 DAYS"),
    *daily_at("03:25", "3:25:00", "24:00", "24:00:00", "2020-1-1 4:5:6", "2020-01-01 04:05:06.7"),
    *daily_at("2020-01-01T04:05:06", "2020-01-01T04:05:06+02:00", "Tue, 3 Jun 2008 11:05:30 +0200"),
    *cron("0 0 * * * ?", "  0   0 1 * * ?  ", "0 /5 3 * * ?", "0 1,2,10-40/7 3 * * ?"),
    *cron("0 0 0 L * ?", "0 0 0 L-2 * ?", "0 0 0 LW * ?", "0 0 0 15W * ?", "0 0 0 */10 */5 ?"),
    *cron("0 0 0 ? * FRIL", "0 0 0 ? * L", "0 0 0 ? * 2#5", "0 0 0 ? * 2#1,3#2", "0 0 0 ? * 2,6L"),
    *cron("0 0 0 ? jan,feb mon-fri", "0 0 0 ? * FRI-MON", "0 0 0 30 2 ?", "0 0 0 1 1 ? 2020"),
    creating("EVERY DAY DISABLE AS SELECT 1"),
    creating("EVERY DAY ENABLED DEFINED AS SELECT 1"),
    creating('EVERY DAY EXECUTED AS "{user}" DISABLED AS SELECT 1'),
    "create /* a comment */ scheduled query {name} every day as select 1",
    *named("1abc", "MiXed", "`a b`", "`a``b`", "`a.b`", "`é🐝`", "query", "cron", "n" * 255),
    *running("SELECT * FROM t", "FROM t SELECT a", "WITH c AS (SELECT 1 x) SELECT x FROM c"),
    *running("INSERT INTO t PARTITION (dt='1') VALUES (1)", "ANALYZE TABLE t COMPUTE STATISTICS"),
    *running("CREATE TABLE u (a INT)", "DROP TABLE IF EXISTS u", "MSCK REPAIR TABLE t"),
    *altering("EVERY 2 HOURS", "CRON '0 0 1 * * ?'", "DISABLE", "DISABLED", "ENABLE"),
    *altering("EXECUTED AS '{user}'", "AS SELECT 2", "DEFINED AS SELECT 3"),
    f"{every('DAY')[0]}; DROP SCHEDULED QUERY {{name}}",
]
BOTH_REFUSE = [
    *every("0 MINUTES", "-5 MINUTES", "1.5 HOURS", "'5' MINUTES", "DAY OFFSET '03:25'"),
    *daily_at("3:25", "0:7:30", "25:00:00", "", "3 AM"),
    *cron("0 0 * * *", "* * * * * *", "0 0 0 ? * ?", "0 0 0 ? * 0", "0 0/60 3 * * ?"),
    *cron("0 0 24 * * ?", "0 0 0 1 JANUARY ?", "0 0 0 1 1 ? 1969", "@daily"),
    creating("AS SELECT 1"),
    creating("EVERY DAY EXECUTED AS tester AS SELECT 1"),
    creating("EVERY DAY DISABLED EXECUTED AS '{user}' AS SELECT 1"),
    *named("a.b", "'text'", "``"),
    *running("", "SELEC 1", "SELECT * FROM absent", "SELECT z FROM t", "INSERT INTO z VALUES (1)"),
    *altering("", "DISABLE EXECUTE", "EVERY DAY DISABLED", "AS SELECT * FROM z"),
    f"{every('DAY')[0]}; {every('DAY')[0]}",
    "ALTER SCHEDULED QUERY absent DISABLE",
    "DROP SCHEDULED QUERY absent",
]
# The manual lists each of these differences.
ONLY_WE_ACCEPT = [
    *every("60 SECONDS", "90 MINUTES", "24 HOURS", "2 DAYS", "WEEK", "MONTH", "YEAR"),
    *daily_at("2020-01-01", "2020-01-01 04:05"),
    *cron("0 0 0 L-2W * ?", "0 0 0 1 1 ? 2100"),
    *named("_x", "user"),
    *altering("RENAME TO {name}_renamed"),
    *running(f"SELECT '{'x' * 4000}'"),
    "CREATE OR REPLACE SCHEDULED QUERY {name} EVERY DAY AS SELECT 1",
    "CREATE SCHEDULED QUERY IF NOT EXISTS {name} EVERY DAY AS SELECT 1",
    "DROP SCHEDULED QUERY IF EXISTS absent",
    "SHOW SCHEDULED QUERIES",
]
ONLY_HIVE_ACCEPTS = [
    *cron("0 0 0 15,L * ?", "0 0 0 1,15W * ?", "0 0 0 ? * 2#6"),
    *named("n" * 256),
    f"{named('twin')[0]}; {named('TWIN')[0]}",
    *running("ALTER MATERIALIZED VIEW absent REBUILD", "CREATE TABLE t (a INT)"),
    *running("ALTER SCHEDULED QUERY query EXECUTE"),
    f"EXPLAIN {every('DAY')[0]}",
]


def send(case, *servers):
    """Whether each server accepted the case's last statement."""
    *before, last = case.replace("{name}", f"q{next(_NUMBERS)}").split("; ")
    for server in servers:
        assert all(map(server.accepts, before)), case
    return tuple(server.accepts(last) for server in servers)


def test_what_both_accept_is_stored_alike(theirs, ours):
    earlier = theirs.stored().keys() | ours.stored().keys()
    began = datetime.now(UTC)
    assert [case for case in BOTH_ACCEPT if send(case, theirs, ours) != (True, True)] == []
    ended = datetime.now(UTC)

    in_hive, here = theirs.stored(), ours.stored()
    names = in_hive.keys() - earlier
    assert names == here.keys() - earlier
    assert len(names) == len(BOTH_ACCEPT) - 1  # One was dropped.
    for name in names:
        assert here[name][:2] == in_hive[name][:2]
        # Hive read its own clock, at some moment between the two.
        timetable = timetable_for(Cron(here[name].schedule), "UTC", None, None)
        last = timetable.next_after(ended)
        slots = timetable.between(began, last) if last else []
        possible = [int(slot.timestamp()) for slot in slots] or [None]
        assert in_hive[name].next_execution in possible, here[name]


@pytest.mark.parametrize(
    ("cases", "accepted"),
    [
        (BOTH_REFUSE, (False, False)),
        (ONLY_WE_ACCEPT, (False, True)),
        (ONLY_HIVE_ACCEPTS, (True, False)),
    ],
    ids=["neither", "only we", "only Hive"],
)
def test_who_accepts_the_rest(theirs, ours, cases, accepted):
    assert [case for case in cases if send(case, theirs, ours) != accepted] == []


def test_a_range_that_wraps_fires_only_at_its_start_in_hive(theirs):
    assert theirs.accepts("CREATE SCHEDULED QUERY wraps CRON '0 50-10 3 1 1 ? 2037' AS SELECT 1")
    first = datetime.fromtimestamp(theirs.stored()["wraps"].next_execution, UTC)
    assert f"{first:%H:%M}" == "03:50"


def system_table_definitions():
    """From Hive's own script. The `sys` tables lose their storage handler, and stay empty."""
    script = install.HIVE_SYSTEM_TABLES.read_text()
    for table in re.findall(r"CREATE EXTERNAL TABLE IF NOT EXISTS `SCHEDULED_[^;]*", script):
        yield "sys", table.partition("STORED BY")[0]
    for view in re.findall(r"create or replace view SCHEDULED_[^;]*", script):
        yield "information_schema", view


@pytest.fixture
def hives_system_tables(theirs):
    for database, definition in system_table_definitions():
        for statement in (f"CREATE DATABASE IF NOT EXISTS {database}", f"USE {database}"):
            theirs.cursor.execute(statement)
        theirs.cursor.execute(definition)
    theirs.cursor.execute(f"USE {NAMESPACE}")
    yield
    for database in ("information_schema", "sys"):
        theirs.cursor.execute(f"DROP DATABASE {database} CASCADE")


def test_the_system_tables_have_hives_columns(theirs, ours, hives_system_tables):
    widened = set()
    for database in ("sys", "information_schema"):
        for table in (f"{database}.scheduled_queries", f"{database}.scheduled_executions"):
            in_hive, here = (rows(each.cursor, f"DESCRIBE {table}") for each in (theirs, ours))
            assert [column[0] for column in here] == [column[0] for column in in_hive]
            for (name, our_type, _), (_, their_type, _) in zip(here, in_hive, strict=True):
                if our_type != their_type:
                    assert (our_type, their_type) == ("bigint", "int")
                    widened.add(f"{table}.{name}")
    assert widened == {
        "sys.scheduled_executions.start_time",
        "sys.scheduled_executions.end_time",
        "sys.scheduled_executions.last_update_time",
        "information_schema.scheduled_executions.start_time_since_epoch",
    }
