"""What the pages of a run, of a range of slots and of a schedule's versions tell."""

import re

import pytest

from querybeat.doors.console import wording
from querybeat.service.schedules import renaming
from tests.access.people import HIDE, ok
from tests.support.console import Visitor
from tests.support.gates import Gate
from tests.support.network import eventually

slow = pytest.mark.slow


def create(rig, options, command="SELECT 1", name="q"):
    zone = "time_zone = 'Asia/Tokyo'"
    rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY HOUR WITH ({zone}, {options}) AS {command}")


@slow
def test_a_day_lists_its_skipped_slots_with_their_reasons(rig, admin):
    create(rig, "catch_up = 'latest'")
    rig.advance(hours=4)
    admin.post("/schedules/q/pause")
    rig.advance(hours=1)
    admin.submit("/schedules/1/resume", missed="SKIP")
    calendar = admin.get("/schedules/q?scale=days")
    [day] = [link for link in calendar.links if "slots?from=2027-01-04" in link]
    listed = admin.get(day).text
    assert "2027-01-04 14:00:00 JST 1 slot Missed, and skipped on request" in listed
    assert "10:00:00 JST to 2027-01-04 12:00:00 JST 3 slots Missed, and catch_up is" in listed


@slow
def test_a_run_says_why_it_was_late_and_keeps_to_one_zone(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY first EVERY HOUR DISABLED AS SELECT 1")
    rig.sql(
        "CREATE SCHEDULED QUERY q EVERY HOUR AFTER first WITH (time_zone = 'Asia/Tokyo') "
        "AS SELECT 1"
    )
    rig.advance(minutes=65)
    assert "/graph?schedule=2" in admin.get("/schedules/q").links
    for path in ("/runs/1", "/schedules/q"):
        page = admin.get(path)
        assert "times in Asia/Tokyo" in page.text
        assert not re.search(r"\dZ|UTC", re.sub(r"<code class=.fix.*|<[^>]*>", "", page.html))

    rig.advance(minutes=20)
    admin.submit("/schedules/1/resume", missed="CATCH_UP")
    rig.settle()
    assert (
        "Why it started 25 min late Its inputs were not there 20 min "
        "Its schedule was paused, or no node planned it 5 min Timeline"
    ) in admin.get("/runs/1").text


@slow
def test_a_live_run_shows_its_text_filled_in_and_the_steps_to_come(rig, admin, tmp_path):
    gate = Gate(tmp_path)
    create(rig, "retry = 0", gate.command[:-1] + ", (text = $$SELECT '$window_start_iso$'$$))")
    rig.jump(hours=1)
    eventually(lambda: rig.step() is None or gate.entered)
    page = admin.get("/runs/1").text
    gate.open()
    assert "Step 2 sql not yet run SELECT '2027-01-04T09:00:00+09:00'" in page


@slow
def test_a_failed_slot_is_marked_done_with_a_note(rig, admin):
    create(rig, "checks = (none = 'SELECT 1')")
    rig.advance(hours=1)
    assert "/runs/1/done" not in Visitor(rig, rig.add_user("reader")).get("/runs/1").forms
    assert "The note is empty" in admin.post("/runs/1/done", note=" ").text

    page = admin.post("/runs/1/done", note="Loaded <b>by hand</b>")
    assert "Marked done: the failed slot 2027-01-04 10:00:00 JST." in page.text
    assert "Loaded <b>by hand</b>" in page.text
    assert "/runs/1/done" not in page.forms
    assert "1 marked done" in admin.get("/schedules/q").text
    assert admin.post("/runs/1/rerun").path == "/runs/1/rerun"


@slow
def test_every_version_is_listed_and_any_two_are_compared(rig, admin):
    create(rig, "retry = 1")
    renaming.rename(rig.caller(), "q", "r")
    for number in range(2, 28):
        rig.sql(f"ALTER SCHEDULED QUERY r AS SELECT {number}")
    assert "- SELECT 26+ SELECT 27" in admin.get("/schedules/r/versions").text
    assert "Renamed from q to r." in admin.get("/schedules/r/versions?page=2").text
    compared = admin.get("/schedules/r/versions?from=1&to=20").text
    assert "Its name goes from q to r." in compared
    assert "- SELECT 1+ SELECT 19" in compared
    assert admin.get("/schedules/r/versions?from=1&to=99").status == 404


def test_only_a_time_that_stands_alone_is_moved_to_the_pages_zone():
    untouched = "in/2027-01-04T01:00:00Z 2027-01-04T01:00:00Z.csv 2027-13-04T01:00:00Z"
    moved = wording.in_zone(f"At 2027-01-04T01:00:00Z, {untouched}", "Asia/Tokyo")
    assert moved == f"At 2027-01-04 10:00:00 JST, {untouched}"


@slow
def test_no_page_tells_how_a_hidden_upstream_fares(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY secret EVERY HOUR DISABLED AS SELECT 1")
    rig.sql("CREATE SCHEDULED QUERY q EVERY HOUR AFTER secret AS SELECT 1")
    reader = Visitor(rig, rig.add_user("reader"))
    hide = {"source_id": 1, "source_type": "scheduler", "policy": [HIDE]}
    ok(rig.api.put("object_policy/policy", json=hide))
    rig.advance(hours=1)
    for path in ("/runs/1", "/schedules/q", "/schedules/q/slots?from=2027-01-04&to=2027-01-05"):
        assert "secret, slot" in admin.get(path).text
        assert "secret, slot" not in reader.get(path).text


def test_versions_that_differ_only_far_down_are_not_called_the_same(rig, admin):
    long = "SELECT 0" + "\n-- A line." * 2100
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY DAY DISABLED AS {long}\n+ 1")
    rig.sql(f"ALTER SCHEDULED QUERY q AS {long}\n+ 2")
    assert "They differ past line 2,000" in admin.get("/schedules/1/versions").text


def test_a_run_shows_each_check_with_its_outcome(rig, admin):
    rig.sql("""CREATE SCHEDULED QUERY q EVERY HOUR
        WITH (checks = (empty = 'SELECT 1 WHERE false', full = 'SELECT 1')) AS SELECT 1""")
    rig.advance(hours=1)
    text = admin.get("/runs/1").text
    assert "passed Check 'empty' passed." in text
    assert "failed Check 'full' found 1 bad row." in text
