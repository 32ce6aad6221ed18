import re
from dataclasses import replace

import pytest

from querybeat.model import slot_use
from querybeat.service.diagnosis import health
from tests.access.people import allow, deny, ok
from tests.operations.test_health import change
from tests.support.console import Visitor
from tests.support.rig import at

ELABORATE = r"""
CREATE SCHEDULED QUERY q EVERY 90 MINUTES STARTING '2027-01-05 01:00' ENDING '2028-01-01'
WITH (time_zone = 'Asia/Kolkata', retry = 2, idempotent = true, deadline = '2 hours',
      align_window = 'hour', in_order = false,
      macros = (day = 'Qubole_nominal_time.format("YYYY-MM-DD")'),
      wait_for_files = ((path = 'in/$day$', done_flag = '_SUCCESS')))
AS SELECT '$day$', '</textarea>', 'it\'s'
"""
NEW, EDIT = "/schedules/new", "/schedules/1/edit"


def previewed(visitor, form, path=NEW, **changes):
    return visitor.post(path, headers={"HX-Request": "true"}, **form | changes)


def errors_of(page):
    places = re.findall(r'id="error-([^"]+)"', page.html)
    return {place: page.error(place) for place in places if page.error(place)}


def test_the_preview_shows_what_would_happen_and_stores_nothing(rig, admin):
    form = admin.get("/schedules/new").forms["/schedules/new"] | {
        "trigger": "every day at 07:00",
        "time_zone": "Europe/Berlin",
        "starting": "2027-01-01",
        "step0": "SELECT '$window_start$'",
        "wait_for_files-0-path": "in/%Y-%m-%d",
    }
    text = previewed(admin, form).text
    assert "Every day at 07:00 (Europe/Berlin)" in text
    assert "Mon 2027-01-04 07:00:00 CET" in text
    assert "3 slots would run at once, starting with Fri 2027-01-01 07:00:00 CET" in text
    assert "SELECT '2026-12-31 07:00:00'" in text
    assert "in/2027-01-01" in text
    assert rig.rows("SHOW SCHEDULED QUERIES") == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("field", "typed", "error"),
    [
        ("name", "", "name"),
        ("name", "taken", "Another schedule has this name"),
        ("trigger", "0 9 * * 1", "0 0 9 ? * MON"),
        ("time_zone", "Europe/Berln", "Europe/Berlin"),
        ("retry", "many", "retry"),
        ("starting", "soon", "soon"),
        ("step0-lookback", "a while", "a while"),
        ("step0-key", "id", "is for a load"),
        ("digest_at", "dawn", "04:30"),
        ("run_if", "SELECT 1; SELECT 2", "run_if"),
        ("step0", "\nSELECT * FROM nowhere", "nowhere"),
    ],
)
def test_an_error_stands_beside_its_field_and_nothing_typed_is_lost(
    rig, admin, field, typed, error
):
    rig.sql("CREATE SCHEDULED QUERY taken EVERY HOUR AS SELECT 1")
    fields = {"name": "q", "step0": "SELECT '<&>'", "timeout": "5 minutes", field: typed}
    page = admin.submit("/schedules/new", **fields)
    assert page.status == 422
    assert error in page.error(field)
    assert page.forms["/schedules/new"].items() >= fields.items()


@pytest.mark.slow
def test_an_edit_changes_only_what_was_changed(rig, admin):
    rig.sql(ELABORATE)
    [(before,)] = rig.rows("SHOW CREATE SCHEDULED QUERY q")
    assert "Saved q." in admin.submit("/schedules/1/edit", retry="3").text
    assert rig.rows("SHOW CREATE SCHEDULED QUERY q") == [
        (before.replace("retry = 2", "retry = 3"),)
    ]


def test_a_clone_is_the_same_under_another_name(rig, admin):
    rig.sql(ELABORATE)
    admin.submit("/schedules/1/clone")
    assert rig.schedule("q_copy").definition == rig.schedule("q").definition


@pytest.mark.slow
def test_a_changed_row_keeps_its_other_cells(rig, admin):
    rig.sql("""CREATE SCHEDULED QUERY q EVERY HOUR WITH (wait_for_tables = ((
        schema = 's', name = 't', columns = (a = ('x, "y"', ''), b = '%d/%m'), window_start = -2,
        interval = '2 days', initial_instance = '2026-01-01', time_zone = 'Asia/Tokyo'
    ))) AS SELECT 1""")
    [before] = rig.schedule("q").definition.wait_for_tables
    admin.submit(EDIT, **{"wait_for_tables-0-name": "u"})
    assert rig.schedule("q").definition.wait_for_tables == (replace(before, name="u"),)


@pytest.mark.slow
def test_a_damaged_definition_can_be_written_anew(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q EVERY HOUR AS SELECT 1")
    change(rig, "UPDATE schedule_versions SET definition = '{'")
    assert "Saved q." in admin.submit(EDIT, step0="SELECT 2", trigger="every hour").text
    assert rig.rows("SHOW CREATE SCHEDULED QUERY q")[0][0].endswith("SELECT 2")


@pytest.mark.slow
def test_two_people_editing_lose_neither_change(rig, admin):
    rig.sql(ELABORATE)
    edit = "/schedules/1/edit"
    opened = admin.get(edit).forms[edit]
    Visitor(rig).submit(edit, concurrency="4")
    warned = admin.post(edit, **opened | {"retry": "1"})
    assert "saved version 2 meanwhile" in warned.text
    admin.post(edit, **warned.forms[edit])
    definition = rig.schedule("q").definition
    assert (definition.concurrency, definition.retry) == (4, 1)


def test_a_clone_starts_from_now_here_and_keeps_the_start_over_rest(rig, admin):
    rig.sql("""CREATE SCHEDULED QUERY q EVERY HOUR STARTING '2026-12-05' DISABLED
        AS SELECT '$window_start$'""")
    admin.submit("/schedules/1/clone")
    assert rig.schedule("q_copy").next_slot == at("2027-01-04 01:00")
    copy = rig.api.post("scheduler/q/duplicate").json()
    assert copy["slots_owed"] == 30 * 24 + 1
    assert "721 slots are owed" in copy["warnings"][0]


def test_an_earlier_start_says_that_it_runs_nothing(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q EVERY HOUR STARTING '2027-01-04' AS SELECT 1")
    rig.settle()
    assert "Use a backfill" in admin.submit("/schedules/1/edit", starting="2027-01-01").text
    assert (
        "Use a backfill"
        in rig.sql("ALTER SCHEDULED QUERY q EVERY HOUR STARTING '2026-01-01'").notices[0]
    )


@pytest.mark.parametrize(("typed", "stored"), [("", "all"), ("latest", "latest")])
def test_automatic_catch_up_follows_a_macro_to_the_window(rig, admin, typed, stored):
    macro = {"macros-0-name": "since", "macros-0-expression": "window_start"}
    admin.submit(NEW, name="q", step0="SELECT '$since$'", catch_up=typed, **macro)
    definition = rig.schedule("q").definition
    assert (definition.catch_up, slot_use.chose_to_skip(definition)) == (stored, bool(typed))


@pytest.mark.slow
def test_all_errors_show_together_at_their_rows_and_stay_while_true(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY taken EVERY HOUR AS SELECT 1")
    typed = {
        "name": "taken",
        "trigger": "every day at 25:00",
        "retry": "9",
        "concurrency": "0",
        "step0": "SELECT nothing",
        "macros-0-name": "1st",
        "after-0-name": "taken",
        "after-4-name": "nobody",
        "notify-0-name": "nobody",
        "checks-0-name": "fine",
        "checks-0-query": "SELECT 1 WHERE false",
        "checks-1-name": "",
        "checks-1-query": "SELECT 1",
        "checks-2-name": "garbled",
        "checks-2-query": "SELEC 1",
    }
    page = admin.submit(NEW, **typed)
    quick = {"name", "trigger", "retry", "concurrency", "after-4", "notify-0", "checks-1"}
    quick.add("macros-0")
    assert errors_of(page).keys() == quick | {"step0", "checks-2"}

    reply = previewed(admin, page.forms[NEW], name="", retry="1")
    assert errors_of(reply).keys() == quick - {"retry"}
    assert 'id="error-step0"' not in reply.html  # So what its cluster said stays on the page.


def test_each_bad_macro_and_input_is_marked(admin):
    rows = {
        "macros-0": {"name": "1st", "expression": "1"},
        "macros-1": {"name": "fine", "expression": "1"},
        "macros-2": {"name": "odd", "expression": "nothing.here"},
        "wait_for_files-0": {"path": "in", "window_start": "1"},
        "wait_for_files-1": {"path": "in", "interval": "often"},
        "wait_for_tables-0": {"name": "t", "columns": "dt"},
    }
    typed = {f"{row}-{cell}": text for row, cells in rows.items() for cell, text in cells.items()}
    errors = errors_of(previewed(admin, admin.get(NEW).forms[NEW] | typed))
    assert errors.keys() == {
        *("macros-0", "macros-2", "wait_for_files-0"),
        *("wait_for_files-1-interval", "wait_for_tables-0-columns"),
    }


@pytest.mark.slow
def test_the_sql_is_checked_on_request_and_never_run(rig, admin):
    rig.sql("CREATE TABLE t (n INT)")
    form = admin.get(NEW).forms[NEW] | {"step0": "INSERT INTO t SELECT m FROM t"}
    assert 'data-check="due"' in previewed(admin, form).html
    failed = previewed(admin, form, check="on")
    assert "no column m" in failed.error("step0")

    work = re.search(r'data-work="(\w+)"', failed.html)[1]
    assert "data-check" not in previewed(admin, form, checked=work, retry="1").html
    assert 'data-check="due"' in previewed(admin, form, checked=work, dialect="spark").html
    passed = previewed(admin, form, step0="INSERT INTO t VALUES (1)", check="on")
    assert "found no fault" in passed.text
    assert rig.rows("SELECT * FROM t") == []
    bad_macro = {"step0": "SELECT $m$", "macros-0-name": "m", "macros-0-expression": "1 +"}
    assert errors_of(previewed(admin, form | bad_macro, check="on")).keys() == {"macros-0"}


def test_a_misspelt_macro_is_named_wherever_it_stands(admin):
    typed = {"step0": "SELECT '$window_strat$'", "wait_for_files-0-path": "in/$window_dat$"}
    text = previewed(admin, admin.get(NEW).forms[NEW] | typed).text
    assert "$window_strat$ is no macro" in text
    assert "Did you mean 'window_start'?" in text
    assert "Did you mean 'window_date'?" in text


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"trigger": "every 90 minutes"}, "1 slot would run at once: Mon 2027-01-04 00:00:00 UTC"),
        ({"trigger": "every 90 minutes", "paused": "on"}, "nothing runs until it is resumed"),
        ({"trigger": "every day at 6:30"}, "Nothing runs at once"),
    ],
)
def test_the_preview_says_what_runs_at_once(admin, typed, said):
    assert said in previewed(admin, admin.get(NEW).forms[NEW] | typed).text


@pytest.mark.slow
def test_after_back_the_form_goes_on_from_what_it_saved(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q EVERY HOUR WITH (checks = (c = 'SELECT 1')) AS SELECT 1")
    original = rig.schedule("q").definition
    opened = admin.get(EDIT).forms[EDIT]
    changed = {name: text for name, text in opened.items() if not name.startswith("checks-")}
    admin.post(EDIT, **changed | {"step0": "SELECT 2", "name": "renamed"})
    assert rig.schedule("renamed").definition.checks == ()
    admin.submit(EDIT)  # In another tab.
    assert "Saved q." in admin.post(EDIT, **opened).text
    assert rig.schedule("q").definition == original


@pytest.mark.slow
def test_a_conflict_shows_both_versions_and_then_stores_what_the_form_shows(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q EVERY HOUR WITH (macros = (a = '1', b = '2')) AS SELECT 1")
    opened = admin.get(EDIT).forms[EDIT]
    theirs = {"step0": "SELECT 'theirs'", "name": "theirs", "macros-0-expression": "10"}
    Visitor(rig).submit(EDIT, **theirs)
    mine = {"step0": "SELECT 'mine'", "macros-5-name": "c", "macros-5-expression": "3"}
    page = admin.post(EDIT, **opened | mine)
    assert "You both changed this. Theirs: SELECT 'theirs'" in page.text
    assert rig.schedule("theirs").version == 2

    admin.post(EDIT, **page.forms[EDIT])
    stored = rig.schedule("theirs").definition
    assert stored.steps[0].text == "SELECT 'mine'"
    assert [(m.name, m.expression) for m in stored.macros] == [("a", "10"), ("b", "2"), ("c", "3")]


@pytest.mark.slow
def test_what_was_typed_into_a_step_that_is_gone_is_shown(rig, admin):
    rig.sql("""CREATE SCHEDULED QUERY q EVERY HOUR
        AS STEPS ((text = 'SELECT 1'), (text = 'SELECT 2'))""")
    opened = admin.get(EDIT).forms[EDIT]
    rig.sql("ALTER SCHEDULED QUERY q AS SELECT 1")
    assert (
        "no field any more: SELECT 33" in admin.post(EDIT, **opened | {"step1": "SELECT 33"}).text
    )


@pytest.mark.slow
def test_a_new_zone_moves_no_slot_and_keeps_a_concurrent_end(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY STARTING '2027-01-04 07:00' AS SELECT 1")
    rig.advance(hours=8)
    opened = admin.get(EDIT).forms[EDIT]
    Visitor(rig).submit(EDIT, ending="2027-06-01")
    merged = admin.post(EDIT, **opened | {"time_zone": "America/New_York"})
    admin.post(EDIT, **merged.forms[EDIT])
    rig.advance(hours=12)
    stored = rig.schedule("q").definition
    assert stored.time_zone == "America/New_York"
    assert (stored.start, stored.end) == (at("2027-01-04 07:00"), at("2027-06-01"))
    assert rig.states() == ["succeeded"]


@pytest.mark.slow
def test_a_zone_that_would_repeat_a_day_is_saved_only_after_asking(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY AT '02:00' AS SELECT '$window_date$'")
    rig.advance(hours=8)
    form = admin.get(EDIT).forms[EDIT]
    warning = "Its next $window_date$ is 2027-01-03, where it would have been 2027-01-04."
    assert warning in previewed(admin, form, EDIT, time_zone="America/New_York").text
    assert "would have been" not in previewed(admin, form, EDIT, time_zone="Asia/Tokyo").text

    asked = admin.post(EDIT, **form | {"time_zone": "America/New_York"})
    assert f"Nothing was saved yet. {warning}" in asked.text
    other = admin.post(EDIT, **asked.forms[EDIT] | {"align_window": "day"})
    assert "Nothing was saved yet. Its next window reads" in other.text
    assert rig.schedule("q").version == 1
    assert "Saved q." in admin.post(EDIT, **asked.forms[EDIT]).text


@pytest.mark.slow
def test_a_clone_keeps_the_31st_and_its_pause(rig, admin):
    rig.sql("""CREATE SCHEDULED QUERY q EVERY 3 MONTHS STARTING '2026-08-31 23:00' DISABLED
        AS SELECT '$window_start$'""")
    assert "on the 31st" in admin.submit("/schedules/1/clone").text
    copy = rig.schedule("q_copy")
    assert (copy.enabled, copy.next_slot) == (False, at("2027-02-28 23:00"))
    assert copy.definition.timetable.next_after(copy.next_slot) == at("2027-05-31 23:00")


@pytest.mark.slow
def test_the_past_of_a_clone_is_neither_run_nor_left_to_mend(rig, admin):
    rig.sql("""CREATE SCHEDULED QUERY q EVERY DAY STARTING '2026-12-01 06:00' DISABLED
        WITH (deadline = '1 hour') AS SELECT '$window_start$'""")
    admin.submit("/schedules/1/clone", paused="")
    rig.advance(hours=6)
    [run] = rig.runs("q_copy")
    assert (run.slot.window_start, run.state) == (at("2027-01-03 06:00"), "succeeded")
    assert not health.of(rig.caller(), [rig.schedule("q_copy")])[2].to_mend


@pytest.mark.slow
def test_a_new_name_renames_it_and_its_dependants_follow(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q UNIX CRON '15 4 1,15 * 5' AS SELECT 1")
    rig.sql("CREATE SCHEDULED QUERY later EVERY DAY AFTER q AS SELECT 1")
    before = rig.schedule("q")
    admin.submit(EDIT, name="first")
    assert (rig.schedule("first").id, rig.schedule("first").definition) == (1, before.definition)
    assert rig.schedule("later").definition.after == ("first",)
    form = admin.get(EDIT).forms[EDIT]
    cycle = previewed(admin, form | {"after-0-name": "later"}, EDIT)
    assert "cycle" in cycle.error("after-0")


@pytest.mark.slow
def test_a_user_is_offered_only_what_they_may_use(make_rig):
    rig = make_rig("""
        [clusters.default]
        url = "duckdb:///warehouse.duckdb"
        [clusters.open]
        url = "duckdb:///open.duckdb"
    """)
    rig.sql("CREATE SCHEDULED QUERY q EVERY HOUR AS SELECT * FROM (SELECT 1) secret")
    ann = Visitor(rig, rig.add_user("ann"))
    rules = [
        deny(["use_cluster"], clusters=["default"]),
        allow(["read", "alter", "manage_clusters", "use_cluster"]),
    ]
    ok(rig.api.post("roles", json={"name": "some", "policies": rules}))
    ok(rig.api.post("groups", json={"name": "some", "members": "ann", "roles": "some"}))

    page = ann.get(NEW)
    assert page.forms[NEW]["cluster"] == "open"
    assert '<option value="default"' not in page.html
    assert "may not use cluster" in previewed(ann, page.forms[NEW], cluster="default").error(
        "cluster"
    )

    page = ann.get(EDIT)
    assert re.search(r'<textarea[^>]*name="step0"[^>]*readonly', page.html)
    assert "Add a macro" not in page.text
    probing = previewed(ann, page.forms[EDIT], EDIT, step0="SELECT * FROM hidden", check="on")
    assert errors_of(probing).keys() == {"form"}
    assert "impersonate" in probing.error("form")
    assert "Saved q." in ann.submit(EDIT, retry="1").text
