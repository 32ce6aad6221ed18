"""Renaming a schedule."""

import pytest

from querybeat.errors import Invalid
from querybeat.service.schedules import schedules
from tests.support.by_hand import look_at_inputs, succeed, take_runs
from tests.support.operations import post

HOURLY = "EVERY HOUR STARTING '2027-01-04 01:00'"


def create(rig, name, clauses="", user="admin"):
    rig.sql(f"CREATE SCHEDULED QUERY {name} {HOURLY} {clauses} AS SELECT 1", user)


def rename(rig, old, new, user="admin"):
    return rig.sql(f"ALTER SCHEDULED QUERY {old} RENAME TO {new}", user).notices


@pytest.mark.slow
def test_it_keeps_its_history_ledger_watermark_and_grants(any_rig):
    rig = any_rig
    ana = rig.client(rig.add_user("ana"))
    rig.sql(f"""CREATE TABLE source (n INT); INSERT INTO source VALUES (1);
        CREATE SCHEDULED QUERY a {HOURLY} WITH (into = 'copy', watermark = (column = 'n'))
        AS SELECT n FROM source""")
    grant = {"access": "allow", "rights": ["execute"]}
    rig.api.put(
        "object_policy/add", json={"source_id": 1, "source_type": "scheduler", "entry": grant}
    )
    rig.advance(hours=1)
    marker = rig.runs("a")[0].marker(0)

    assert rename(rig, "a", "b") == ("Renamed 'a' to 'b'.",)
    rig.sql("INSERT INTO source VALUES (2)")
    rig.advance(hours=1)

    assert rig.rows("SELECT n FROM copy ORDER BY n") == [(1,), (2,)]
    assert [(run.schedule_id, run.schedule_name) for run in rig.runs()] == [(1, "b")] * 2
    assert rig.runs("b")[0].marker(0) == marker
    both = {"schedule": "b", "from_": "2027-01-04 01:00", "to": "2027-01-04 03:00"}
    assert post(rig, "backfills", **both)["owed"] == 0
    assert ana.post("schedules/b/execute").is_success
    assert rig.api.get("schedules/a").status_code == 404
    versions = schedules.versions(rig.caller(), "b")
    assert [(v.number, v.renamed_from, v.renamed_to) for v in versions] == [
        (2, "a", "b"),
        (1, None, None),
    ]
    [entry] = rig.api.get("audit", params={"action": "schedule.alter"}).json()["entries"]
    assert (entry["target"], entry["detail"]) == ("b", "name: a to b")


@pytest.mark.slow
def test_a_live_run_and_those_that_wait_for_it_go_on(any_rig):
    rig = any_rig
    rig.add_user("ana")
    create(rig, "a", user="ana")
    create(rig, "follows", "AFTER A")
    create(rig, "followed", "AFTER a")
    rig.jump(hours=1)
    [live] = take_runs(rig, 1)
    rig.sql("ALTER SCHEDULED QUERY followed AFTER NONE")  # Its run still waits.

    assert "The AFTER of 1 schedule follows it." in rename(rig, "a", "b", "ana")
    rename(rig, "b", "c", "ana")
    rig.sql("CREATE SCHEDULED QUERY a EVERY DAY AS SELECT 1")  # No slot of it would be awaited.
    look_at_inputs(rig)
    awaited = ("schedule c, slot 2027-01-04T01:00:00Z (not finished)",)
    assert [run.inputs.missing for run in rig.runs()[1:]] == [awaited] * 2
    succeed(rig, live, None)
    rig.advance(minutes=1)
    assert rig.states() == ["succeeded"] * 3

    history = schedules.versions(rig.caller(), "follows")
    assert [version.definition.after for version in history] == [("c",), ("b",), ("A",)]
    rig.advance(hours=1)
    assert rig.states("follows") == ["succeeded"] * 2


@pytest.mark.slow
def test_its_watermark_is_left_to_its_new_name_and_not_to_its_old_one(rig):
    def load(name, rows):
        rig.sql(f"""CREATE SCHEDULED QUERY {name} EVERY DAY
            WITH (into = 'copy', watermark = (column = 'n')) AS SELECT n FROM source WHERE {rows};
            ALTER SCHEDULED QUERY {name} EXECUTE""")
        rig.settle()
        return [n for (n,) in rig.rows("SELECT n FROM copy ORDER BY n")]

    rig.sql("CREATE TABLE source (n INT); INSERT INTO source VALUES (1), (2)")
    assert load("a", "n > 1") == [2]
    rename(rig, "a", "b")
    assert load("a", "n = 1") == [1, 2]
    rig.sql("DROP SCHEDULED QUERY b; INSERT INTO source VALUES (3)")
    assert load("b", "n > 1") == [1, 2, 3]


@pytest.mark.slow
def test_what_it_blocks_has_its_new_name_and_is_not_told_of_again(rig, alerts):
    rig.sql(f"CREATE SCHEDULED QUERY a {HOURLY} AS SELECT assert_true(false)")
    create(rig, "follows", "AFTER a WITH (notify = ('ops'))")
    create(rig, "gave_up", "AFTER a WITH (wait_timeout = '1 minute')")
    rig.advance(hours=1)
    rig.advance(minutes=5)
    rename(rig, "a", "b")
    assert [(run.state, run.after, run.inputs.missing) for run in rig.runs()[1:]] == [
        (state, ("b",), ("schedule b, slot 2027-01-04T01:00:00Z (failed)",))
        for state in ("waiting", "expired")
    ]
    rig.advance(minutes=20)
    rename(rig, "b", "B")
    rig.advance(minutes=20)
    assert alerts() == ["Schedule follows is blocked"]


def test_a_name_that_is_taken_or_bad_is_refused(any_rig):
    rig = any_rig
    create(rig, "a")
    create(rig, "b")
    with pytest.raises(Invalid, match="The name 'B' is taken"):
        rename(rig, "a", "B")
    assert rig.api.post("schedules/a/rename", json={"name": "b"}).status_code == 409
    with pytest.raises(Invalid, match="digits alone"):
        rename(rig, "a", "`12`")
    assert post(rig, "schedules/a/rename", name="a")["version"] == 1
    assert [post(rig, "schedules/1/rename", name="A")["version"] for _ in range(2)] == [2, 2]


def test_it_does_not_take_the_place_of_a_dropped_upstream(rig):
    create(rig, "a")
    create(rig, "gone")
    create(rig, "both", "AFTER a, gone")
    rig.sql("DROP SCHEDULED QUERY gone FORCE")
    with pytest.raises(Invalid, match="also on a dropped one that was called 'gone'"):
        rename(rig, "a", "gone")
    with pytest.raises(Invalid, match="cycle"):
        rename(rig, "both", "gone")
    assert [rig.schedule(name).version for name in ("a", "both")] == [1, 1]


def test_a_new_name_in_an_edit_is_followed_too(rig):
    create(rig, "a")
    create(rig, "follows", "AFTER a")
    assert rig.api.put("scheduler/1", json={"name": "b"}).is_success
    assert rig.schedule("follows").definition.after == ("b",)


def test_files_meet_it_by_name(rig):
    def plan(name):
        sql = f"""CREATE SCHEDULED QUERY {name} {HOURLY} AS SELECT 1;
            CREATE SCHEDULED QUERY follows {HOURLY} AFTER {name} AS SELECT 1"""
        return post(rig, "definitions/plan", files=[{"sql": sql}])["changes"]

    create(rig, "a")
    create(rig, "follows", "AFTER a")
    rename(rig, "a", "b")
    assert plan("b") == []
    created, _ = plan("a")
    assert "'a' was renamed to 'b'" in created["notices"][0]
