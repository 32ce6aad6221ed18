"""`try` on PostgreSQL, MariaDB, SQLite, and a cluster that has no rollback."""

import signal
import subprocess

import pytest

from tests.support.network import eventually, free_port
from tests.support.postgres import programs_folder, query
from tests.support.recording import RecordingHive
from tests.support.server import COMMAND
from tests.support.trials import HEAD, dump_of, samples, steps, tried

ON_DB = "WITH (cluster = 'db')"
TABLES = "CREATE TABLE t (n INT, v VARCHAR(30)); INSERT INTO t VALUES (1, 'old')"
SOURCE = "CREATE TABLE src (n INT, v STRING); INSERT INTO src VALUES (1, 'a'), (2, 'b')"
MERGE = """(text = 'SELECT * FROM src', source = 'default', into = 't', mode = 'merge', key = 'n',
    watermark = (column = 'n'))"""


def clusters(url, more=""):
    return f'[clusters.default]\nurl = "duckdb:///w.duckdb"\n[clusters.db]\nurl = "{url}"\n{more}'


def pg_dump(url):
    lines = subprocess.check_output([programs_folder() / "pg_dump", url], text=True).splitlines()
    return [line for line in lines if not line.startswith("\\")]  # Those hold a random key.


def open_transactions(url):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    return query(url, f"SELECT query {others} AND xact_start IS NOT NULL AND usename IS NOT NULL")


class Database:
    def __init__(self, rig, dump):
        self.rig, self.dump = rig, dump
        rig.sql(TABLES, cluster="db")
        rig.sql(SOURCE)

    def tried(self, rest):
        before = self.dump()
        trial = tried(self.rig, rest)
        assert self.dump() == before
        return trial


@pytest.fixture
def pg(make_rig, postgres_url):
    rig = make_rig(clusters(postgres_url, "exactly_once = true"))
    yield Database(rig, lambda: pg_dump(postgres_url))
    assert not open_transactions(postgres_url)


@pytest.fixture
def maria(make_rig, mariadb):
    name = mariadb.new_database()

    def dump():
        tables = [table for (table,) in mariadb.query("SHOW TABLES", name)]
        return {table: mariadb.query(f"SELECT * FROM {table}", name) for table in tables}

    return Database(make_rig(clusters(mariadb.url(name))), dump)


@pytest.fixture
def lite(make_rig, tmp_path):
    file = tmp_path / "db.sqlite"
    return Database(make_rig(clusters(f"sqlite:///{file}")), lambda: dump_of(file))


@pytest.mark.services
@pytest.mark.parametrize("kind", ["pg", "maria", "lite"])
def test_steps_loads_and_checks_share_one_transaction(request, kind):
    database = request.getfixturevalue(kind)
    checks = """warn_checks = (broken = 'SELECT typo FROM t'),
        checks = (gone = $$SELECT 1 FROM t WHERE v = 'old'$$)"""
    command = steps("INSERT INTO t VALUES (3, 'c')", MERGE, MERGE.replace("'n'))", "'v'))"))
    trial = database.tried(f"WITH (cluster = 'db', {checks}) {command}")
    assert (trial["error"], [step["rows"] for step in trial["steps"]][:2]) == (None, [1, 2])
    assert [check["state"] for check in trial["checks"]] == ["passed", "error"]
    assert list(samples(trial).values()) == [[[1, "a"], [2, "b"], [3, "c"]]]

    failed = database.tried(f"{ON_DB} {steps('DELETE FROM t', 'SELECT typo FROM t')}")
    assert (failed["outcome"], failed["steps"][0]["rows"]) == ("failed", 1)
    own = database.tried(f"{ON_DB} {steps('BEGIN; DELETE FROM t; COMMIT')}")
    assert (own["outcome"], own["steps"][0]["has_run"]) == ("rendered", False)


@pytest.mark.services
def test_postgres_undoes_definitions_and_a_load_reads_what_was_not_committed(pg):
    trial = pg.tried(
        f"{ON_DB} "
        + steps(
            """CREATE SCHEMA other; SET search_path = other; CREATE TEMP TABLE scratch (n int);
                CREATE TABLE made AS SELECT 5 AS n; INSERT INTO public.t VALUES (2, 'new')""",
            "(text = 'SELECT * FROM other.made', into = 'copy', watermark = (column = 'n'))",
            "(text = 'SELECT * FROM copy', source = 'db', cluster = 'default', into = 'far')",
            "CREATE TEMP TABLE scratch (n int); SELECT count(*) FROM t",
        )
    )
    assert (trial["error"], trial["steps"][-1]["result"]["rows"]) == (None, [[2]])
    assert samples(trial) == {
        **{"other.made": [[5]], "public.copy": [[5]], "default.far": [[5]]},
        "public.t": [[2, "new"]],
    }
    assert pg.rig.rows("SHOW TABLES") == [("src",)]


@pytest.mark.services
def test_postgres_fails_on_what_only_a_commit_would_find(pg):
    pg.rig.sql("ALTER TABLE t ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED", cluster="db")
    assert "duplicate key" in pg.tried(f"{ON_DB} AS INSERT INTO t VALUES (1, 'twin')")["error"]


@pytest.mark.services
@pytest.mark.parametrize("exactly_once", ["false", "true"])
def test_postgres_ends_as_the_run_does_however_that_commits(make_rig, postgres_url, exactly_once):
    rig = make_rig(clusters(postgres_url, f"exactly_once = {exactly_once}"))
    query(
        postgres_url,
        """CREATE TABLE parent (id int PRIMARY KEY);
        CREATE TABLE child (id int REFERENCES parent DEFERRABLE INITIALLY DEFERRED)""",
    )
    child_first = "INSERT INTO child VALUES ({0}); INSERT INTO parent VALUES ({0})".format
    in_a_block = "DO $$ BEGIN {}; END $$".format
    checked = "WITH (cluster = 'db', checks = (c = 'SELECT 1 WHERE false'))"
    for options, *scripts in (
        (ON_DB, "LOCK TABLE parent; SELECT 1"),
        (checked, "LOCK TABLE parent; SELECT 1"),
        (ON_DB, "CREATE TEMP TABLE k ON COMMIT DROP AS SELECT 1; TABLE k"),
        (ON_DB, "SET LOCAL search_path = absent; TABLE parent"),
        (ON_DB, child_first(1)),
        (
            ON_DB,
            in_a_block(child_first(2)),
            "ALTER TABLE child ADD z int",
            in_a_block(child_first(3)),
        ),
    ):
        rest = f"{options} {steps(*scripts)}"
        outcome = tried(rig, rest)["outcome"]
        rig.sql(f"{HEAD} {rest}")
        rig.advance(days=1)
        assert outcome == rig.runs("s")[0].state, rest
        rig.sql("DROP SCHEDULED QUERY s")


@pytest.mark.services
@pytest.mark.parametrize(
    ("kind", "first", "second", "row"),
    [
        ("pg", "SET lock_timeout = 0", "SHOW lock_timeout", ["30s"]),
        ("maria", "SET @a = 1", "SELECT @a, @@innodb_lock_wait_timeout", [None, 30]),
        (
            "lite",
            "CREATE TEMP TRIGGER g AFTER DELETE ON t BEGIN SELECT RAISE(ABORT, 'no'); END",
            "DELETE FROM t; SELECT count(*) FROM t",
            [0],
        ),
    ],
)
def test_each_step_has_a_fresh_session_and_the_lock_limit(request, kind, first, second, row):
    trial = request.getfixturevalue(kind).tried(f"{ON_DB} {steps(first, second)}")
    assert (trial["error"], trial["steps"][1]["result"]["rows"]) == (None, [row])


@pytest.mark.services
def test_postgres_runs_nothing_that_could_last(pg):
    pg.rig.sql("CREATE SEQUENCE ids", cluster="db")
    for script in (
        "DELETE FROM t; SELECT setval('ids', 99)",
        """SELECT "setval"('ids', 99)""",
        "CREATE FUNCTION f() RETURNS int8 AS $$SELECT setval('ids', 9)$$ LANGUAGE sql; SELECT f()",
        "DO $$ BEGIN PERFORM setval('ids', 99); END $$",
        "DO $$ BEGIN DELETE FROM t; COMMIT; END $$",
        "CREATE INDEX CONCURRENTLY ON t (n)",
        "COPY t FROM PROGRAM 'true'",
    ):
        assert pg.tried(f"{ON_DB} {steps(script)}")["outcome"] == "rendered", script


@pytest.mark.services
def test_postgres_commits_nothing_where_it_reads_strings_otherwise_than_we_do(pg):
    script = r"DELETE FROM t WHERE v <> 'it\'s'; COMMIT; SELECT 'it\'s'"
    trial = pg.tried(
        f"{ON_DB} {steps('SELECT 1', f'SET standard_conforming_strings = off; {script}')}"
    )
    assert "multiple commands" in trial["error"]


@pytest.mark.services
def test_mariadb_runs_no_definition_and_nothing_near_a_table_without_transactions(maria):
    for command in (
        "AS CREATE TABLE u (n INT)",
        "AS TRUNCATE t",
        "AS SET @a = 1, GLOBAL max_connections = 77",
        steps(MERGE.replace("'t'", "'u'")),
    ):
        assert maria.tried(f"{ON_DB} {command}")["outcome"] == "rendered", command
    maria.rig.sql("ALTER TABLE t ENGINE = MyISAM", cluster="db")
    assert "MyISAM" in maria.tried(f"{ON_DB} AS DELETE FROM t")["reason"]


@pytest.mark.services
def test_mariadb_tells_of_rows_that_a_trigger_left_in_another_database(maria, mariadb):
    other = mariadb.new_database()
    mariadb.query("CREATE TABLE log (n INT) ENGINE = MyISAM", other)
    trigger = f"CREATE TRIGGER g AFTER DELETE ON t FOR EACH ROW INSERT INTO {other}.log VALUES (1)"
    maria.rig.sql(trigger, cluster="db")
    assert "those rows stand" in maria.tried(f"{ON_DB} AS DELETE FROM t")["error"]


@pytest.mark.services
def test_every_step_on_postgres_has_the_owners_role(make_rig, postgres_url):
    query(postgres_url, f"{TABLES}; CREATE ROLE trier; GRANT INSERT ON t TO trier")
    rig = make_rig(clusters(postgres_url, "run_as_owner = true"))
    rig.add_user("trier", "system-admin")
    command = steps("INSERT INTO t VALUES (2); RESET ROLE", "SELECT current_user")
    trial = tried(rig, f"EXECUTED AS 'trier' {ON_DB} {command}")
    assert (trial["steps"][1]["result"]["rows"], trial["samples"]) == ([["trier"]], [])


@pytest.mark.slow
def test_a_cluster_that_does_not_answer_has_validated_nothing(make_rig):
    rig = make_rig(clusters(f"hive://127.0.0.1:{free_port()}"))
    assert "was not checked" in tried(rig, f"{ON_DB} AS SELECT 1")["error"]


@pytest.mark.slow
def test_hive_is_only_asked_to_explain(make_rig):
    with RecordingHive() as hive:
        rig = make_rig(clusters(f"hive://127.0.0.1:{hive.port}"))
        trial = tried(rig, f"{ON_DB} AS INSERT INTO t VALUES ('$nominal_time$')")
    assert (trial["outcome"], trial["steps"][0]["has_run"]) == ("rendered", False)
    assert hive.statements[-1] == b"EXPLAIN INSERT INTO t VALUES ('2027-01-03 02:00:00')"
    assert all(statement.startswith((b"EXPLAIN ", b"SET ")) for statement in hive.statements)


@pytest.mark.services
@pytest.mark.parametrize("end", ["ctrl+c", "node killed"])
def test_a_trial_that_is_ended_halfway_leaves_nothing(make_server, postgres_url, tmp_path, end):
    server = make_server(clusters(postgres_url))
    server.sql(TABLES, "db")
    server.sql(SOURCE)
    before = pg_dump(postgres_url)
    command = steps(
        "(text = 'DELETE FROM src; CREATE TABLE made (n INT)', cluster = 'default')",
        "TRUNCATE t; CREATE TABLE made (n int); SELECT pg_sleep(600)",
        "(text = 'SELECT 1', cluster = 'default')",
    )
    (tmp_path / "s.sql").write_text(f"{HEAD} {ON_DB} {command}")
    # A shell starts its background jobs with SIGINT ignored, and children inherit that.
    arguments = ["env", "--default-signal=INT", *COMMAND]
    arguments += ["try", tmp_path / "s.sql", "--home", server.home]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as trying:
        try:
            eventually(lambda: "pg_sleep" in str(open_transactions(postgres_url)))
            if end == "ctrl+c":
                trying.send_signal(signal.SIGINT)
                assert (trying.wait(60), "rolls it back" in trying.stderr.read()) == (130, True)
            else:
                server.kill()
        finally:
            trying.kill()
    eventually(lambda: not open_transactions(postgres_url))
    if end == "node killed":
        server.start()
    assert pg_dump(postgres_url) == before
    assert server.rows("INSERT OVERWRITE TABLE src SELECT * FROM src; SHOW TABLES") == [["src"]]
    assert server.rows("SELECT count(*) FROM src") == [[2]]
    assert server.runs() == []
