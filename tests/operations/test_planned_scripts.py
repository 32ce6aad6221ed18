"""What a plan says of the next slot's SQL, and of `SCRIPT FROM` files."""

from unittest.mock import Mock

from tests.support.operations import post

FILES = [{"sql": "CREATE SCHEDULED QUERY q EVERY DAY AT '02:00:00' AS SCRIPT FROM 'job.sql'"}]


def plan(rig, files=FILES):
    return post(rig, "definitions/plan", files=files)


def test_the_next_slot_is_rendered_as_its_run_then_is(rig):
    rig.node.scripts.write("job.sql", b"SELECT '$window_start$', '${var:db}'")
    (change,) = plan(rig)["changes"]
    post(rig, "definitions/apply", files=FILES)
    rig.advance(hours=2)
    (step,) = change["next_slot"]["steps"]
    assert step["text"] == rig.runs("q")[0].steps[0].text
    assert step["text"] == "SELECT '2027-01-03 02:00:00', '${var:db}'"
    assert "Variables are not filled into job.sql" in change["notices"][-1]


def test_a_changed_script_is_a_change_until_it_is_applied(rig):
    rig.node.scripts.write("job.sql", b"SELECT\n1")
    post(rig, "definitions/apply", files=FILES)
    rig.node.scripts.write("job.sql", b"\xef\xbb\xbfSELECT\r\n1")
    assert plan(rig)["unchanged"] == ["q"]

    rig.node.scripts.write("job.sql", b"SELECT 2")
    (change,) = plan(rig)["changes"]
    assert "job.sql has changed" in change["notices"][0]
    assert (change["diff"], change["next_slot"]["steps"][0]["text"]) == ([], "SELECT 2")
    post(rig, "definitions/apply", files=FILES)
    assert (plan(rig)["unchanged"], rig.schedule("q").version) == (["q"], 2)


def test_a_missing_script_is_told_of_whether_or_not_its_schedule_changes(rig):
    new = plan(rig)
    post(rig, "definitions/apply", files=FILES)
    stored = plan(rig)
    assert (new["changes"][0]["next_slot"], stored["unchanged"]) == (None, ["q"])
    for made in (new, stored):
        (problem,) = made["script_problems"]
        assert problem.startswith("q: ")
        assert "job.sql" in problem
        assert made["scripts_gone"] == []


def test_apply_records_a_first_digest_and_changes_nothing_else(rig):
    files = [{"sql": FILES[0]["sql"].replace(" AS ", " WITH (catch_up = 'all') AS ")}]
    post(rig, "definitions/apply", files=files)
    before = rig.schedule("q")
    rig.node.scripts.write("job.sql", b"SELECT 1")
    assert post(rig, "definitions/apply", files=files)["unchanged"] == ["q"]
    assert rig.schedule("q") == before

    rig.node.scripts.write("job.sql", b"SELECT 2")
    assert "job.sql has changed" in plan(rig, files)["changes"][0]["notices"][0]
    (rig.home.scripts / "job.sql").unlink()
    assert plan(rig, files)["scripts_gone"] == ["job.sql"]


def test_a_plan_reads_a_script_once_however_many_schedules_name_it(rig, monkeypatch):
    def declaring(options):
        create = "CREATE SCHEDULED QUERY {} EVERY DAY WITH ({}) AS SCRIPT FROM 'job.sql';"
        return [{"sql": create.format("a", "retry = 1") + create.format("b", options)}]

    rig.node.scripts.write("job.sql", b"SELECT '$window_start$'")
    post(rig, "definitions/apply", files=declaring("retry = 1"))
    read = Mock(wraps=rig.node.scripts.read)
    monkeypatch.setattr(rig.node.scripts, "read", read)
    made = plan(rig, declaring("time_zone = 'Asia/Tokyo'"))
    assert (made["unchanged"], len(made["changes"]), read.call_count) == (["a"], 1, 1)
