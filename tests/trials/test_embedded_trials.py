"""`try` on the embedded warehouse."""

import threading

import pytest

from querybeat.engines.execution import Execution
from querybeat.warehouse import sandbox
from querybeat.warehouse.locks import on_warehouse
from tests.support import qubole
from tests.support.gates import ENDLESS, shell
from tests.support.network import eventually
from tests.support.operations import post
from tests.support.trials import HEAD, dump_of, samples, steps, tried

pytestmark = pytest.mark.slow

TABLES = """
    CREATE TABLE t (n INT, at STRING); INSERT INTO t VALUES (1, 'old');
    CREATE TABLE src (id INT, v STRING); INSERT INTO src VALUES (1, 'a'), (2, 'b');
    CREATE MATERIALIZED VIEW total AS SELECT n, count(*) AS c FROM t GROUP BY n;
    CREATE EXTERNAL TABLE outside (n INT) LOCATION 'outside'"""


def everything(rig):
    """The metastore, every table of the warehouse with our own among them, and all files."""
    ask = rig.node.engines["default"]._ask
    names = ask("SELECT database_name, schema_name, table_name FROM duckdb_tables() ORDER BY ALL")
    tables = {name: ask('FROM "{}"."{}"."{}" ORDER BY ALL'.format(*name)) for name in names}
    files = sorted(path for path in rig.home.metastore.parent.rglob("*") if path.is_file())
    return dump_of(rig.home.metastore), tables, files, rig.rows("SHOW TABLES")


@pytest.fixture
def node(rig):
    rig.sql(TABLES)
    return rig


def kept_nothing(rig, rest, **options):
    before = everything(rig)
    trial = tried(rig, rest, **options)
    assert everything(rig) == before
    return trial


def test_it_shows_what_the_real_run_then_does(node):
    rest = "WITH (time_zone = 'Europe/Berlin') AS INSERT INTO t VALUES (2, '$window_start$')"
    trial = kept_nothing(node, rest, slot="2027-01-04")
    node.sql(f"{HEAD} {rest}")
    node.advance(hours=2)
    (run,) = node.runs("s")
    (step,) = trial["steps"]
    assert (trial["outcome"], trial["nominal_time"]) == ("succeeded", "2027-01-04T01:00:00Z")
    assert (step["text"], step["rows"]) == (run.steps[0].text, run.rows_written)
    assert samples(trial) == {"default.t": [[2, "2027-01-03 02:00:00"]]}
    assert node.rows("SELECT at FROM t WHERE n = 2") == [("2027-01-03 02:00:00",)]


def test_a_step_sees_the_tables_of_the_one_before_and_not_its_session(node):
    temporary = "CREATE TEMPORARY TABLE scratch AS SELECT 7 AS id"
    trial = kept_nothing(
        node,
        "WITH (checks = (filled = 'SELECT 1 FROM db.made HAVING count(*) <> 3')) "
        + steps(
            f"CREATE DATABASE db; USE db; {temporary}; CREATE TABLE made AS SELECT * FROM scratch",
            "(text = 'SELECT id FROM src', into = 'db.made')",
            "(text = 'SELECT * FROM db.made', into = 'copied')",
            f"{temporary}; UPDATE t SET n = 5; DROP TABLE src; SELECT sum(id) FROM copied",
        ),
    )
    assert (trial["error"], [step["rows"] for step in trial["steps"]][1:3]) == (None, [2, 3])
    assert trial["steps"][-1]["result"]["rows"] == [[10]]
    assert samples(trial)["default.t"] == [[5, "old"]]


def test_duckdbs_variables_and_temporary_objects_end_with_their_step(shared_rig):
    script = """CREATE TEMP MACRO m(x) AS x; CREATE TEMP MACRO tm() AS TABLE SELECT 1;
        CREATE TEMP TABLE k (n INT); SET VARIABLE a = coalesce(getvariable('a'), 0) + 1;
        SELECT getvariable('a')"""
    step = f"(text = $q${script}$q$, dialect = 'duckdb')"
    trial = tried(shared_rig, steps(step, step))
    assert (trial["error"], trial["steps"][1]["result"]["rows"]) == (None, [[1]])


def test_it_gives_up_on_a_lock(node, monkeypatch):
    monkeypatch.setattr(sandbox, "LOCK_SECONDS", 0.05)
    locks = node.node.engines["default"]._warehouse.locks
    with locks.holding(list(on_warehouse()), Execution()):
        assert "stayed locked for 0.05 seconds" in tried(node, "AS DELETE FROM t")["error"]
    assert tried(node, "AS DELETE FROM t")["outcome"] == "succeeded"


def test_a_materialized_view_follows_the_trial_and_is_as_fresh_as_before(node):
    before = node.rows("SHOW MATERIALIZED VIEWS")
    script = """INSERT INTO t VALUES (1, 'x'); ALTER MATERIALIZED VIEW total REBUILD;
        SELECT c FROM total"""
    assert kept_nothing(node, steps(script))["steps"][0]["result"]["rows"] == [[2]]
    assert node.rows("SHOW MATERIALIZED VIEWS") == before


def test_a_failure_halfway_keeps_nothing_and_frees_the_tables(node):
    trial = kept_nothing(node, steps("DELETE FROM t", "SELECT * FROM absent", "SELECT 1"))
    assert (trial["outcome"], trial["error"][:7]) == ("failed", "Step 2:")
    assert [step["has_run"] for step in trial["steps"]] == [True, True, False]
    assert node.rows("DELETE FROM t; SELECT count(*) FROM t") == [(0,)]


@pytest.mark.parametrize(
    ("option", "outcome"), [("checks", "failed"), ("warn_checks", "succeeded")]
)
def test_checks_see_the_new_rows_even_after_one_that_breaks(node, option, outcome):
    checks = "broken = 'SELECT assert_true(n = 0) FROM t', big = 'SELECT n FROM t WHERE n > 5'"
    trial = kept_nothing(node, f"WITH ({option} = ({checks})) AS INSERT INTO t VALUES (9, 'x')")
    assert trial["outcome"] == outcome
    assert [check["state"] for check in trial["checks"]] == ["error", "failed"]
    assert "n = 9" in trial["checks_log"]
    assert samples(trial) == {"default.t": [[9, "x"]]}


def test_a_load_starts_at_the_stored_watermark_and_leaves_it(node):
    rest = "WITH (into = 'kept', watermark = (column = 'id')) AS SELECT * FROM src"
    assert samples(kept_nothing(node, rest)) == {"default.kept": [[1, "a"], [2, "b"]]}
    node.sql(f"{HEAD} {rest}")
    node.advance(hours=2)
    node.sql("INSERT INTO src VALUES (3, 'c')")
    (by_name,) = post(node, "definitions/try", schedule="s")["trials"]
    for trial in (by_name, kept_nothing(node, rest)):
        assert samples(trial) == {"default.kept": [[3, "c"]]}
        assert "from 2 to 3" in trial["steps"][0]["log"]
    node.advance(days=1)
    assert node.rows("SELECT count(*) FROM kept") == [(3,)]


def test_the_export_of_an_unnamed_schedule_is_tried_as_that_schedule(node):
    made = qubole.create(node, qubole.hive())
    files = [{"sql": node.api.get("definitions").json()["sql"]}]
    assert f"unnamed_{made['id']}" in files[0]["sql"]
    (trial,) = post(node, "definitions/try", files=files)["trials"]
    assert (trial["schedule"], trial["outcome"]) == (str(made["id"]), "succeeded")


def test_conditions_and_inputs_are_told(node):
    rest = """WITH (run_if = 'SELECT 1 FROM t WHERE n = 0', wait_for_files = (path = 'in/%Y'))
        AS DELETE FROM t"""
    idle = kept_nothing(node, rest)
    assert (idle["outcome"], idle["steps"][0]["has_run"]) == ("unchanged", False)
    assert "in/2027" in idle["inputs"]["missing"][0]
    assert kept_nothing(node, rest, ignore_conditions=True)["steps"][0]["rows"] == 1


def test_when_changed_is_asked_and_not_moved(node):
    rest = "WITH (when_changed = 'src') AS INSERT INTO t SELECT * FROM src"
    node.sql(f"{HEAD} {rest}")
    node.advance(hours=2)
    assert kept_nothing(node, rest)["outcome"] == "unchanged"
    node.sql("DELETE FROM src WHERE id = 1")
    assert kept_nothing(node, rest)["outcome"] == "succeeded"


def test_what_cannot_be_undone_is_only_validated(node, tmp_path):
    for command in (
        "AS INSERT INTO outside VALUES (1)",
        "AS INSERT OVERWRITE DIRECTORY 'out' SELECT 1",
        "AS CREATE EXTERNAL TABLE e LOCATION 'e' AS SELECT 1 AS n",
        "WITH (dialect = 'duckdb') AS COPY (SELECT 1) TO 'out.csv'",
        steps("BEGIN; DELETE FROM t; COMMIT"),
        steps("CREATE EXTERNAL TABLE e (n INT) LOCATION 'e'", "INSERT INTO e VALUES (1)"),
        steps("ALTER TABLE outside RENAME TO e; INSERT INTO e VALUES (1)"),
        f"AS {shell(f'touch {tmp_path}/ran')}",
    ):
        trial = kept_nothing(node, command)
        assert (trial["outcome"], trial["error"]) == ("rendered", None), command
        assert "No rollback can be promised" in trial["reason"]
    assert not (tmp_path / "ran").exists()
    assert kept_nothing(node, "AS INSERT INTO outside SELECT typo FROM t")["outcome"] == "failed"


def test_a_cancel_rolls_back_and_lets_a_waiting_writer_in(node):
    answers = []
    command = steps("UPDATE t SET n = 2", f"(text = '{ENDLESS}', dialect = 'duckdb')")
    body = {"files": [{"sql": f"{HEAD} {command}"}]}
    asking = threading.Thread(
        target=lambda: answers.append(node.api.post("definitions/try", json=body))
    )
    asking.start()
    locks = node.node.engines["default"]._warehouse.locks
    eventually(lambda: locks._queue)
    assert node.rows("SELECT n FROM t") == [(1,)]
    (live,) = node.node.statements.all()
    writer = threading.Thread(target=node.sql, args=["UPDATE t SET n = n + 10"])
    writer.start()
    eventually(lambda: len(locks._queue) == 2)
    node.node.statements.cancel(live.id, "admin")
    eventually(lambda: node.node.statements.step() and answers)
    writer.join()
    assert "cancelled by admin" in answers[0].text
    assert node.rows("SELECT n FROM t") == [(11,)]


def test_it_stops_at_the_timeout(node):
    rest = f"WITH (timeout = '1 second', dialect = 'duckdb') AS {ENDLESS}"
    assert "timeout of 1 second" in tried(node, rest)["error"]


def test_it_has_the_owners_rights_and_only_for_who_may_use_them(node):
    token = node.add_user("ann")
    node.sql(f"{HEAD} AS SELECT * FROM t")
    ann = node.client(token)
    as_admin = f"{HEAD.replace(' s ', ' x ')} EXECUTED AS 'admin' AS SELECT * FROM t"
    for body in ({"schedule": "s"}, {"files": [{"sql": as_admin}]}):
        assert ann.post("definitions/try", json=body).status_code == 403
    own = {"files": [{"sql": f"{HEAD.replace(' s ', ' x ')} AS DELETE FROM t"}]}
    (trial,) = ann.post("definitions/try", json=own).json()["trials"]
    assert "'ann'" in trial["error"]
    assert "'ann'" in tried(node, "EXECUTED AS 'ann' AS SELECT * FROM t")["error"]


def test_a_sample_needs_the_right_to_read(node):
    node.add_user("ann")
    node.sql("GRANT INSERT ON t TO USER ann")
    rest = "EXECUTED AS 'ann' AS INSERT INTO t VALUES (2, 'x')"
    trial = tried(node, rest)
    assert (trial["steps"][0]["rows"], trial["samples"]) == (1, [])
    node.sql("GRANT SELECT ON t TO USER ann")
    assert samples(tried(node, rest)) == {"default.t": [[2, "x"]]}


def test_several_are_tried_upstream_first_and_each_by_itself(node):
    sql = """CREATE SCHEDULED QUERY late EVERY HOUR AFTER early AS SELECT count(*) FROM t;
        CREATE SCHEDULED QUERY bad EVERY HOUR AS SELECT * FROM absent;
        CREATE SCHEDULED QUERY early EVERY HOUR AS DELETE FROM t"""
    trials = post(node, "definitions/try", files=[{"sql": sql}])["trials"]
    outcomes = [(trial["schedule"], trial["outcome"]) for trial in trials]
    assert outcomes == [("early", "succeeded"), ("bad", "failed"), ("late", "succeeded")]
    assert trials[2]["steps"][0]["result"]["rows"] == [[1]]
    assert trials[2]["inputs"]["missing"] == ["schedule early (not on this node yet)"]
    assert len(post(node, "definitions/try", files=[{"sql": sql}], only=["LATE"])["trials"]) == 1


@pytest.mark.parametrize(
    ("clauses", "asked", "slot", "notice"),
    [
        ("", None, "2027-01-03T02:00:00Z", None),
        ("STARTING '2027-02-01'", None, "2027-02-01T02:00:00Z", None),
        ("", "2026-12-24 02:00", "2026-12-24T02:00:00Z", None),
        ("", "2026-12-24", "2026-12-24T02:00:00Z", None),
        ("", "2026-12-24T02:30:00+01:00", "2026-12-23T02:00:00Z", "the last one before"),
        ("STARTING '2027-02-01'", "2027-01-09", "2027-01-09T02:00:00Z", "before its start"),
    ],
)
def test_the_slot(shared_rig, clauses, asked, slot, notice):
    trial = tried(shared_rig, f"{clauses} AS SELECT 1", slot=asked)
    assert trial["nominal_time"] == slot
    assert [notice in each for each in trial["notices"]] == [True] * bool(notice)
