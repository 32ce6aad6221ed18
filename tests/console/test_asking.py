"""What the console asks before it repeats work, skips inputs or resumes, and what it then does."""

import pytest

from querybeat.scheduler.slots import planner
from tests.support.by_hand import claim_ready
from tests.support.console import Visitor

pytestmark = pytest.mark.slow

APPEND = "INSERT INTO t VALUES ('$window_start_iso$')"
APPENDS = "A command that appends adds its rows again."
TWO_STEPS = f"STEPS ((text = $${APPEND}$$), (text = 'SELECT * FROM later'))"


@pytest.fixture(autouse=True)
def table(rig):
    rig.sql("CREATE TABLE t (at STRING)")


def rows(rig):
    rig.settle()
    return rig.rows("SELECT count(*) FROM t")[0][0]


def hourly(rig, command=APPEND, options=""):
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY HOUR {options and f'WITH ({options})'} AS {command}")


def bulk_notices(rig):
    """Of a backfill, a rerun by state and a rerun by id, for the slot of run 1."""
    slot = {"from": "2027-01-04 01:00", "to": "2027-01-04 02:00"}
    asked = [
        ("backfills", {"schedule": "q", **slot}),
        ("reruns", {"schedule": "q"}),
        ("reruns", {"run_id": 1}),
    ]
    replies = [rig.api.post(route, json=body | {"dry_run": True}) for route, body in asked]
    return [reply.json()["notices"] for reply in replies]


def confirm(admin, question, action=None):
    action = action or question.path
    return admin.post(action, **question.forms[action])


def test_a_rerun_of_a_success_asks_and_asks_again_if_another_came_between(rig, admin):
    hourly(rig)
    rig.advance(hours=1)
    question, in_other_tab = admin.post("/runs/1/rerun"), admin.get("/runs/1/rerun")
    assert "It repeats all of its work, which run 1 committed" in question.text
    assert rows(rig) == 1

    assert confirm(admin, question).path == "/runs/2"
    assert rows(rig) == 2
    again = confirm(admin, in_other_tab)
    assert "Nothing was started" in again.text
    assert "which run 2 committed" in again.text
    assert rows(rig) == 2


def test_a_success_is_remembered_behind_a_later_failure(rig, admin):
    hourly(rig)
    rig.advance(hours=1)
    rig.sql("ALTER TABLE t RENAME TO away")
    admin.submit("/runs/1/rerun")
    rig.settle()
    assert rig.states("q") == ["succeeded", "failed"]
    assert "which run 1 committed" in admin.post("/runs/2/rerun").text
    assert "repeating 1 that succeeded" in admin.get("/rerun?schedule=q").text
    assert bulk_notices(rig) == [[f"q: run again after a success: 1 slot. {APPENDS}"]] * 3


def test_a_mark_is_remembered_behind_a_later_failure(rig, admin):
    hourly(rig)
    rig.sql("DROP TABLE t")
    rig.advance(hours=1)
    admin.post("/runs/1/done", note="Loaded by hand")
    admin.submit("/runs/1/rerun")
    rig.settle()
    assert rig.states("q") == ["failed", "failed"]
    assert "counts as done, or once did" in admin.post("/runs/2/rerun").text
    assert bulk_notices(rig) == [[f"q: run again although marked done: 1 slot. {APPENDS}"]] * 3


def test_the_overview_reruns_just_the_slots_on_its_card(rig, admin):
    hourly(rig, options="time_zone = 'Asia/Tokyo'")
    rig.sql("DROP TABLE t")
    rig.tick(7, hours=1)
    overview = admin.get("/")
    assert "7 slots from 2027-01-04 01:00:00 UTC to 2027-01-04 07:00:00 UTC" in overview.text
    assert "The oldest 2 slots may have other causes" in overview.text
    rig.advance(hours=1)
    [link] = [each for each in overview.links if each.startswith("/rerun")]
    assert admin.get(link).forms["/rerun"]["from"] == "2027-01-04 10:00"
    assert "Queued 7 runs." in admin.submit(link, state="failed").text


def test_nothing_is_asked_where_a_repeat_is_harmless(rig, admin):
    hourly(rig, options="idempotent = true")
    rig.advance(hours=1)
    assert admin.post("/runs/1/rerun").path == "/runs/2"
    assert admin.post("/schedules/q/execute").path == "/runs/3"


def test_a_half_done_run_can_go_on_from_the_step_that_failed(rig, admin):
    rig.sql("CREATE TABLE later (n INT)")
    hourly(rig, TWO_STEPS)
    rig.sql("DROP TABLE later")
    rig.advance(hours=1)
    page = admin.get("/runs/1").text
    assert "Step 1 sql succeeded 1 row written" in page
    assert "Step 2 sql failed" in page

    question = admin.post("/runs/1/rerun")
    assert "It repeats step 1, which run 1 committed" in question.text
    for form in ("/rerun?schedule=q", "/schedules/q/backfill"):
        text = admin.get(form).text
        assert "repeats step 1" in text
        assert "--resume" not in text
    rig.sql("CREATE TABLE later (n INT)")
    resumed = confirm(admin, question, "/runs/1/rerun?resume=true")
    assert "Step 1 sql done earlier" in resumed.text
    assert rows(rig) == 1
    page = admin.get(resumed.path).text
    assert "Step 1 sql done earlier" in page
    assert "Step 2 sql succeeded" in page


def test_run_now_names_the_inputs_that_it_skips_when_it_is_confirmed(rig, admin):
    hourly(rig, options="wait_for_files = ((path = 'in/%H'))")
    question = admin.post("/schedules/q/execute")
    assert "inputs that are missing: in/00" in question.text
    rig.jump(hours=1)
    question = confirm(admin, question)
    assert "inputs that are missing: in/01" in question.text
    assert rig.runs("q") == []
    assert confirm(admin, question).path == "/runs/1"
    assert rows(rig) == 1


def test_run_now_asks_before_it_repeats_the_latest_window(rig, admin):
    hourly(rig, options="time_zone = 'Asia/Tokyo'")
    rig.advance(hours=1)
    question = admin.post("/schedules/q/execute")
    assert "window of the slot 2027-01-04 10:00:00 JST, which has succeeded" in question.text
    assert rows(rig) == 1


def test_runs_by_hand_know_of_each_other(rig, admin):
    hourly(rig)
    assert admin.post("/schedules/q/execute").path == "/runs/1"
    assert "window of run 1, which is under way" in admin.post("/schedules/q/execute").text
    assert rows(rig) == 1
    question = admin.post("/runs/1/rerun")
    confirm(admin, question)
    assert "Run 2 is doing the same work now." in admin.get(question.path).text
    assert rows(rig) == 2
    assert "which run 2 committed" in admin.get(question.path).text


def test_a_lost_run_is_rerun_only_after_a_question(make_rig, tmp_path):
    rig = make_rig(f'[clusters.default]\nurl = "sqlite:///{tmp_path}/target.db"')
    hourly(rig, "SELECT 1")
    rig.jump(hours=1)
    context = rig.node.context
    with context.store.write() as tx:
        planner.plan(tx, context.namespace, context.store.now())
        claim_ready(tx, context, 1)
    rig.restart()
    rig.advance(minutes=5)
    assert rig.states("q") == ["lost"]
    admin = Visitor(rig)
    assert "The outcome of run 1 is unknown" in admin.post("/runs/1/rerun").text
    assert len(rig.runs("q")) == 1

    rig.sql("ALTER SCHEDULED QUERY q AS SELECT abs(-9223372036854775807 - 1)")  # An overflow.
    admin.submit("/runs/1/rerun")
    rig.settle()
    assert rig.states("q") == ["lost", "failed"]
    for [notice] in bulk_notices(rig):
        assert "after a lost run, which may have taken effect: 1 slot" in notice


@pytest.mark.parametrize(("missed", "runs"), [("CATCH_UP", 5), ("RUN_NEWEST", 1), ("SKIP", 0)])
def test_a_resume_shows_what_is_owed_and_does_as_chosen(rig, admin, missed, runs):
    hourly(rig, options="catch_up = 'all'")
    admin.post("/schedules/q/pause")
    rig.advance(hours=5)
    question = admin.post("/schedules/q/resume")
    assert "It has missed 5 slots since 2027-01-04 01:00:00 UTC" in question.text
    assert "Run all 5, oldest first" in question.text
    assert not rig.schedule("q").enabled
    assert "Resumed q." in admin.submit(question.path, missed=missed).text
    assert "enabled already" in confirm(admin, question).text
    assert rows(rig) == runs


def test_a_resume_asks_again_if_catch_up_was_changed_meanwhile(rig, admin):
    hourly(rig, options="catch_up = 'latest'")
    admin.post("/schedules/q/pause")
    rig.advance(hours=5)
    question = admin.post("/schedules/q/resume")
    assert "Run the newest, and skip 4" in question.text
    rig.sql("ALTER SCHEDULED QUERY q SET (catch_up = 'all')")
    assert "Run all 5" in confirm(admin, question).text
    assert not rig.schedule("q").enabled


def test_a_backfill_queues_only_what_was_counted(rig, admin):
    hourly(rig)
    rig.tick(2, hours=1)
    form = "/schedules/q/backfill?from=2027-01-03 23:00&to=2027-01-04 03:00"
    assert "Queue 2 runs from 2027-01-03 23:00 UTC up to 2027-01-04 03:00" in admin.get(form).text

    for changes in ({"all": "on"}, {"from": "2027-01-03 22:30"}, {"to": "soon"}, {"agreed": ""}):
        assert "Nothing was queued" in admin.submit(form, **changes).text
    assert "UTC, repeating 2 that succeeded" in admin.submit(form, all="on").text
    assert rows(rig) == 2

    in_other_tab = admin.get(form)
    assert "Queued 2 runs." in admin.submit(form).text
    assert "Nothing was queued" in confirm(admin, in_other_tab).text
    assert rows(rig) == 4


def test_a_bulk_rerun_reads_its_range_in_the_one_zone_that_it_names(rig, admin):
    for name, zone in (("a", "Asia/Tokyo"), ("b", "America/Lima")):
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY HOUR WITH (time_zone = '{zone}') AS {APPEND}")
    rig.sql("DROP TABLE t")
    rig.tick(3, hours=1)
    both = admin.get("/rerun?schedule=a&schedule=b&from=2027-01-04 02:00").text
    assert "Queue 4 runs from 2027-01-04 02:00 UTC" in both
    one = admin.get("/rerun?schedule=a&schedule=1&from=2027-01-04 12:00").text
    assert "Queue 1 run from 2027-01-04 12:00 JST" in one


def test_the_default_range_ends_now_in_an_hour_that_the_clock_repeats(rig):
    hourly(rig, options="time_zone = 'Europe/Berlin'")
    rig.jump("2027-10-31 01:30:00")
    page = Visitor(rig).get("/schedules/q/backfill")
    assert page.forms["/schedules/q/backfill"]["to"] == "2027-10-31 02:31+0100"


def test_a_reader_is_asked_nothing(rig):
    hourly(rig)
    rig.advance(hours=1)
    reader = Visitor(rig, rig.add_user("reader"))
    for path in ("/runs/1/rerun", "/schedules/q/execute", "/schedules/q/resume"):
        assert (reader.get(path).status, reader.post(path).status) == (403, 403)
    assert "Backfill" not in reader.get("/schedules/q/slots?from=2027-01-04&to=2027-01-05").text
