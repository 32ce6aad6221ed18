from tests.support.gates import Gate
from tests.support.operations import post, why


def test_a_missing_file_is_named(rig):
    rig.sql("""CREATE SCHEDULED QUERY load EVERY 2 DAYS
        WITH (wait_for_files = ((path = 'in/%Y-%m-%d', done_flag = '_SUCCESS'))) AS SELECT 1""")
    rig.settle()
    text = why(rig, "load")["inputs"]["text"]
    assert "in/2027-01-04/_SUCCESS" in text
    assert "gives up at 2027-01-05T00:00:00Z" in text


def test_a_failure_and_a_pause_come_with_their_mends(rig):
    rig.sql("CREATE SCHEDULED QUERY `it's bad` EVERY HOUR AS SELECT assert_true(false)")
    rig.advance(hours=1)
    rig.sql("ALTER SCHEDULED QUERY `it's bad` DISABLE")
    rig.advance(hours=3)
    found = why(rig, "it's bad")
    assert found["failed"]["fix"] == "querybeat rerun 1"
    assert "1 missed slot" in found["paused"]["text"]
    assert found["paused"]["fix"] == """querybeat resume 'it'"'"'s bad'"""


def test_each_limit_is_named(make_rig, tmp_path):
    rig = make_rig('[clusters.default]\nurl = "duckdb:///w.duckdb"\nmax_running = 1')
    gate = Gate(tmp_path)
    rig.sql(f"CREATE SCHEDULED QUERY slow EVERY SECOND AS {gate.command}")
    rig.jump(seconds=1)
    rig.step()
    rig.sql("CREATE SCHEDULED QUERY other EVERY 2 DAYS AS SELECT 1")
    rig.jump(seconds=1)
    rig.step()
    assert {"running", "concurrency"} <= set(why(rig, "slow"))
    assert "max_running" in why(rig, "other")
    post(rig, "clusters/default/pause")
    assert "querybeat cluster resume default" in str(why(rig, "other"))
    gate.open()


def test_a_namespace_that_no_node_serves(make_rig):
    rig = make_rig(execute=False, namespace="quiet")
    rig.sql("CREATE SCHEDULED QUERY s EVERY HOUR AS SELECT 1")
    assert "'quiet'" in why(rig, "s")["no_node"]["text"]
