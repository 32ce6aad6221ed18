"""The operator's commands, against a real node."""

import json
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.gates import Gate
from tests.support.network import eventually
from tests.support.server import Server


def output(node, *arguments, code=0):
    done = node.cli(*arguments)
    assert done.returncode == code, done.stderr
    return done.stdout


@pytest.mark.services
def test_from_a_file_to_a_backfill_by_following_why(make_server, tmp_path):
    node = make_server(log_format="json")
    node.sql("CREATE TABLE days (day STRING)")
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/all.sql").write_bytes(
        """\ufeffcreate scheduled query raw every 1 day starting '2020-01-01' ending '2020-01-04'\r
        with (catch_up = 'none') as insert into days values ('$nominal_time$');\r
        create scheduled query total every 3 days starting '2020-01-03' ending '2020-01-04'\r
        after raw as select assert_true(count(*) = 0) from days""".encode()
    )
    assert "raw" in output(node, "plan", tmp_path / "jobs", "--check", code=1)
    output(node, "apply", tmp_path / "jobs")
    output(node, "export", "-o", tmp_path / "out.sql")
    output(node, "plan", tmp_path / "out.sql", "--check")

    eventually(lambda: any(run["inputs"] for run in node.runs("total")))
    mend = next(line for line in output(node, "why", "total").splitlines() if "$ " in line)
    command = shlex.split(mend)[2:]
    assert "3 slots would run" in output(node, *command, "--dry-run")
    output(node, *command, "--wait")
    [failed] = eventually(lambda: node.runs("total", state="failed"))
    assert node.rows("SELECT count(*) FROM days") == [[3]]
    logged = eventually(lambda: [line for line in node.log.splitlines() if "run_id" in line])
    assert json.loads(logged[0])["run_id"] == failed["id"]

    node.sql("TRUNCATE TABLE days")
    output(node, "rerun", "total", "--state", "failed", "--wait")
    assert node.runs("total")[-1]["state"] == "succeeded"


@pytest.mark.services
def test_a_backup_of_a_busy_node_is_restored_paused_and_doubles_nothing(server, tmp_path):
    server.sql("""CREATE TABLE beats (slot STRING); CREATE SCHEDULED QUERY beat EVERY SECOND
        WITH (catch_up = 'all') AS INSERT INTO beats VALUES ('$nominal_time$')""")
    eventually(lambda: server.runs(state="succeeded"))
    backup = output(server, "backup", tmp_path).strip()
    refused = server.cli("restore", backup)
    assert (refused.returncode, "overwrites nothing" in refused.stderr) == (1, True)
    server.kill()
    shutil.rmtree(server.home)

    restored = Server(tmp_path / "restored")
    (tmp_path / "cut.zip").write_bytes(next(tmp_path.glob("querybeat-*.zip")).read_bytes()[:-100])
    assert "damaged" in restored.cli("restore", tmp_path / "cut.zip").stderr
    assert "Paused 1 schedule" in output(restored, "restore", backup)
    with restored:
        assert restored.api.get("schedules/beat").json()["state"] == "paused"
        [[before]] = restored.rows("SELECT count(*) FROM beats")
        assert before >= 1
        output(restored, "resume", "--restored")
        gaps = """SELECT count(*), count(DISTINCT slot),
            unix_timestamp(max(slot)) - unix_timestamp(min(slot)) + 1 FROM beats"""
        eventually(lambda: restored.rows(gaps)[0][0] > before + 1)
        [counts] = restored.rows(gaps)
        assert len(set(counts)) == 1


@pytest.mark.services
def test_drain_waits_for_a_run_that_a_stop_would_cancel(make_server, tmp_path):
    node, gate = make_server(drain_seconds=0), Gate(tmp_path)
    node.sql(f"CREATE SCHEDULED QUERY slow EVERY 2 DAYS AS {gate.command}")
    eventually(lambda: gate.entered)
    with ThreadPoolExecutor(1) as pool:
        drained = pool.submit(output, node, "drain")
        eventually(lambda: not node.api.get("clusters").json()["nodes"][0]["executes"])
        assert not drained.done()
        gate.open()
        assert "safe to stop" in drained.result()
    assert [run["state"] for run in node.runs()] == ["succeeded"]
    output(node, "drain", "--undo")
    assert "succeeded" in output(node, "execute", "slow", "--wait")
