"""The lists of schedules and runs, and the overview, without a browser."""

import re

import pytest

from querybeat.service.admin import users
from querybeat.service.diagnosis import attention
from querybeat.service.diagnosis.errors import essence
from tests.access.people import HIDE, ok
from tests.support.console import Visitor
from tests.support.counting import metastore_statements

FAILS = "SELECT assert_true(false)"


def create(rig, *names, options="", command="SELECT 1", user="admin"):
    for name in names:
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY HOUR {options} AS {command}", user)


def names(page):
    return re.findall(r'class="called"><a [^>]*>([^<]*)', page.html)


def told(page, kind):
    found = re.search(rf'class="notice {kind}".*?</div>', page.html.partition('"notices"')[2], re.S)
    return re.findall(r"<p[^>]*>(.*?)</p>", found[0].replace("&#39;", "'")) if found else []


@pytest.fixture
def three_to_a_page(monkeypatch):
    monkeypatch.setattr("querybeat.doors.console.replies.PAGE_SIZE", 3)


@pytest.mark.slow
def test_notices_count_what_changed_and_name_the_rest(rig, admin):
    rig.add_user("bo")
    create(rig, "a", "b", "gone")
    create(rig, "tired", options="WITH (disable_after_failures = 1)", command=FAILS)
    create(rig, "bos", user="bo")
    rig.advance(hours=1)
    rig.sql("DROP SCHEDULED QUERY gone")
    users.disable(rig.caller(), "bo")

    page = admin.post("/schedules", id=[1, 2], action="resume")
    assert told(page, "success") == []
    assert told(page, "warning") == [
        "Nothing was resumed.",
        "2 schedules were enabled already: a, b.",
    ]

    page = admin.post("/schedules", id=[1, 1, 3, 4], action="pause")
    assert told(page, "success") == ["Paused 1 schedule: a."]
    assert told(page, "warning") == ["1 schedule was auto-disabled already: tired."]
    assert "'gone' was dropped" in told(page, "refusal")[1]

    page = admin.post("/schedules", id=[5, 1, 4], action="resume")
    assert told(page, "success") == ["Resumed 2 schedules: a, tired."]
    assert told(page, "refusal")[0] == "1 schedule was not resumed."
    assert told(page, "refusal")[1].startswith("bos: ")
    assert not rig.schedule("bos").enabled


@pytest.mark.slow
def test_sorting_spans_the_pages_and_totals_count_them_all(any_rig, three_to_a_page):
    rig, admin = any_rig, Visitor(any_rig)
    rig.add_user("Bo")
    rig.sql("CREATE SCHEDULED QUERY daily EVERY DAY AS SELECT 1", "Bo")
    create(rig, "Echo")
    create(rig, "mended", "wrong", command=FAILS)
    create(rig, "asleep", options="DISABLED")
    rig.advance(hours=1)
    rig.sql("ALTER SCHEDULED QUERY mended AS SELECT 1")
    rig.advance(hours=1)

    def both_pages(path):
        return names(admin.get(path)) + names(admin.get(f"{path}&page=2"))

    assert both_pages("/schedules?sort=") == ["asleep", "daily", "Echo", "mended", "wrong"]
    assert both_pages("/schedules?sort=-Name") == ["wrong", "mended", "Echo", "daily", "asleep"]
    assert both_pages("/schedules?sort=health") == ["wrong", "mended", "asleep", "daily", "Echo"]
    assert both_pages("/schedules?sort=-owner")[0] == "daily"
    assert both_pages("/schedules?sort=next_run")[3:] == ["daily", "asleep"]
    assert both_pages("/schedules?sort=-next_run")[::4] == ["daily", "asleep"]

    page = admin.get("/schedules?page=2")
    assert "5 in all 4 enabled 1 failing 2 to mend 1 paused" in page.text
    assert "4–5 of 5 schedules" in page.text
    assert 'data-state="enabled"' not in page.html  # Which is green.
    assert re.findall(r'class="mark"[^>]*data-state="(\w+)"', page.html) == [
        *("failed", "succeeded"),
        *("failed", "failed"),
    ]

    by_schedule = ["Echo", "Echo", "mended", "mended", "wrong", "wrong"]
    assert both_pages("/runs?sort=schedule") == by_schedule
    assert both_pages("/runs?sort=-schedule") == by_schedule[::-1]
    assert names(admin.get("/runs?sort=state")) == ["wrong", "wrong", "mended"]
    for order in ("took", "-ended", "nominal_time", "run"):
        assert sorted(both_pages(f"/runs?sort={order}")) == by_schedule
    assert "1–3 of 6 runs" in admin.get("/runs").text
    assert sorted(names(admin.get("/runs?state=failed"))) == ["mended", "wrong", "wrong"]


@pytest.mark.slow
def test_only_what_a_user_may_change_has_a_tick_box(rig):
    bo = Visitor(rig, rig.add_user("bo"))
    create(rig, "admins")
    assert "checkbox" not in bo.get("/schedules").html
    create(rig, "bos", user="bo")
    assert re.findall(r'aria-label="Tick (\w+)', bo.get("/schedules").html) == ["bos"]
    page = bo.post("/schedules", id=[1, 2], action="pause")
    assert told(page, "success") == ["Paused 1 schedule: bos."]
    assert "'admins'" in told(page, "refusal")[1]


@pytest.mark.slow
def test_an_emptied_last_page_goes_to_the_one_before(rig, admin, three_to_a_page):
    create(rig, *"abcd")
    page = admin.post("/schedules", id=[4], action="pause", next="/schedules?state=enabled&page=2")
    assert names(page) == ["a", "b", "c"]
    assert told(page, "success") == ["Paused 1 schedule: d."]
    rig.advance(hours=1)
    assert len(names(admin.get("/runs?page=999999999"))) == 3


@pytest.mark.slow
def test_a_filter_in_the_link_shows_in_its_control(rig, admin):
    rig.add_user("Bo")
    create(rig, "bos", options="WITH (disable_after_failures = 1)", command=FAILS, user="Bo")
    create(rig, "other")
    rig.advance(hours=1)

    def filter_form(page):
        form = re.search(r'role="search".*?</form>', page.html, re.S)[0]
        return re.findall(r'<option value="([^"]*)" selected', form)

    page = admin.get("/schedules?state=Auto-Disabled&owner=bO&cluster=DEFAULT")
    assert (names(page), filter_form(page)) == (["bos"], ["auto_disabled", "Bo", "default"])
    page = admin.get("/schedules?owner=nobody")
    assert (names(page), filter_form(page)) == ([], ["", "nobody", ""])
    page = admin.get("/runs?state=FAILED&owner=BO")
    assert (names(page), filter_form(page)) == (["bos"], ["Bo", "any"])
    assert 'aria-current="page">Failed' in page.html


@pytest.mark.slow
def test_runs_are_filtered_by_name_and_by_time_in_the_pages_zone(rig, admin):
    create(rig, "load_eu", options="WITH (time_zone = 'Europe/Berlin')")
    create(rig, "loadx", "report")
    rig.tick(3, hours=1)

    def times(page):
        return sorted(re.findall(r">2027-01-04 (\d\d:\d\d):00 (\w+)</time>", page.html))

    assert names(admin.get("/runs?q=+D_+")) == ["load_eu"] * 3
    page = admin.get("/runs?q=load&from=2027-01-04 02:00&to=2027-01-04 03:00")
    assert times(page) == [("02:00", "UTC")] * 2
    page = admin.get("/runs?q=report&from=2027-01-04 08:00&zone=asia/kolkata")
    assert times(page) == [("08:30", "IST")]
    assert "Times are in Asia/Kolkata." in page.text

    rig.jump(minutes=30)
    ok(rig.api.post(f"runs/{rig.runs('report')[0].id}/rerun"))
    rig.settle()
    assert times(admin.get("/runs?from=2027-01-04 03:15")) == [("01:00", "UTC")]
    assert times(admin.get("/runs?from=2027-01-04 03:15&by=Nominal")) == []

    page = admin.get("/runs?schedule=load_eu&from=2027-01-04T03:00:00Z")
    assert times(page) == [("04:00", "CET")]
    assert page.forms["/runs"]["from"] == "2027-01-04 04:00"
    repeated_hour = admin.get("/runs?schedule=load_eu&from=2026-10-25T01:30:00Z")
    assert repeated_hour.forms["/runs"]["from"] == "2026-10-25 02:30+0100"

    for query, problem in {
        "from=soon": "Cannot read 'soon'",
        "zone=Berlin": "Did you mean 'Europe/Berlin'?",
        "from=2027-01-04&to=2027-01-04": "is empty",
    }.items():
        page = admin.get(f"/runs?q=kept&{query}")
        assert (page.status, page.forms["/runs"]["q"]) == (422, "kept")
        assert problem in page.text


@pytest.mark.slow
def test_a_long_history_is_counted_only_so_far(rig, admin, three_to_a_page, monkeypatch):
    monkeypatch.setattr("querybeat.doors.console.pages.run_list._COUNTED", 4)
    create(rig, *"abcdefg")
    rig.advance(hours=1)
    assert "1–3 of more than 4 runs" in admin.get("/runs").text
    assert "7–7 of 7 runs" in admin.get("/runs?page=3").text


@pytest.mark.slow
def test_more_rows_cost_no_more_queries(rig, admin):
    def add_and_count(first, last):
        for number in range(first, last):
            create(rig, f"up{number}", command=FAILS)
            create(rig, f"files{number}", options="WITH (wait_for_files = ((path = 'in/x')))")
            create(rig, f"down{number}", options=f"AFTER files{number}")
        rig.advance(hours=1)
        queries = []
        for path in ("/schedules", "/runs", "/graph", "/"):
            with metastore_statements() as sent:
                assert admin.get(path).status == 200
            queries.append(len(sent))
        return queries

    few = add_and_count(0, 1)
    assert all(few)
    assert add_and_count(1, 6) == few


def test_the_totals_of_all_states_take_one_pass(rig, admin):
    with metastore_statements() as sent:
        admin.get("/schedules")
    counts = [each for each in sent if each.startswith("SELECT count(*)")]
    assert len([each for each in counts if "slot_spans" not in each]) == 1


@pytest.mark.slow
def test_a_refresh_of_one_region_reads_less_and_shows_the_same(rig, admin):
    create(rig, "hourly")
    rig.advance(hours=1)

    def ask(region, **headers):
        with metastore_statements() as sent:
            html = admin.client.get("/schedules/hourly", headers=headers).text
        markup = re.search(rf'id="{region}".*?(id="picked"|</main>)', html, re.S)[0]
        return re.sub(r'name="once" value="\w+"', "", markup), len(sent)

    for region in ("standing", "record"):
        polled = {"HX-Request": "true"}
        in_page, for_page = ask(region, **polled)
        alone, for_region = ask(region, **polled, **{"HX-Trigger": region})
        assert alone == in_page
        assert for_region < for_page


def causes(rig, user="admin"):
    found = attention.needed(rig.caller(user)).causes
    return {tuple(case.name for case in cause.cases): cause.text for cause in found}


@pytest.mark.slow
def test_schedules_that_wait_for_different_paths_each_show_their_own(rig, admin):
    long = "/".join(["a_folder_with_a_long_name"] * 15)
    waits = {
        "one": [f"stores/1/{long}"],
        "two": [f"stores/2/{long}"],
        "too": [f"stores/2/{long}"],
        "both": [f"stores/1/{long}", "rates/7"],
    }
    for name, paths in waits.items():
        files = ", ".join(f"(path = '{path}')" for path in paths)
        create(rig, name, options=f"WITH (wait_for_files = ({files}))")
    rig.advance(hours=1)
    assert {tuple(sorted(names)): text for names, text in causes(rig).items()} == {
        ("one",): f"stores/1/{long}",
        ("too", "two"): f"stores/2/{long}",
        ("both",): f"2 inputs:\nstores/1/{long}\nrates/7",
    }
    text = admin.get("/").text
    assert (text.count(f"stores/1/{long}"), text.count(f"stores/2/{long}")) == (2, 1)
    assert "rates/7" in text


@pytest.mark.slow
def test_slots_that_expired_for_different_inputs_are_told_apart(rig):
    for store in (1, 2):
        files = ", ".join(f"(path = 'in/{path}')" for path in ("a", "b", "c", f"stores/{store}"))
        options = f"WITH (wait_for_files = ({files}), wait_timeout = '1 minute')"
        create(rig, f"store{store}", options=options)
    rig.advance(hours=1)
    rig.advance(minutes=5)
    last_lines = {names: text.splitlines()[-1] for names, text in causes(rig).items()}
    assert last_lines == {("store1",): "in/stores/1", ("store2",): "in/stores/2"}


@pytest.mark.slow
def test_errors_that_differ_in_a_number_or_an_earlier_slot_are_told_apart(any_rig):
    rig = any_rig
    complaint = "STEPS ((type = 'shell', text = 'echo {} >&2; exit 1'))"
    for store in (1, 2):
        create(rig, f"store{store}", command=complaint.format(f"store {store} is shut"))
    rig.advance(hours=1)
    rig.sql(f"ALTER SCHEDULED QUERY store2 AS {complaint.format('no rates')}")
    rig.advance(hours=1)
    assert sorted(causes(rig)) == [("store1",), ("store2",)]
    text = Visitor(rig).get("/").text
    assert text.count("An earlier slot has another cause") == 1
    assert re.search(r"no rates.*An earlier slot has another cause, in run 2: .*store 2", text)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Line 1:14 Table not found 'a'", "Line 7:2 Table not found 'a'", True),
        ('"a" does not exist\nLINE 1: FROM a\n   ^', '"a" does not exist\nLINE 9: a\n ^', True),
        ("No table a, query_id=20270104_1_ab)", "No table a, query_id=20270104_2_cd)", True),
        ("Exit code 1", "Exit code 137", False),
        ("No file in/2027-01-03", "No file in/2027-01-04", False),
        ("It failed.\nDisk full", "It failed.\nNo such user", False),
    ],
)
def test_only_positions_and_query_ids_are_no_part_of_a_cause(one, other, same):
    assert (essence(one) == essence(other)) is same


@pytest.mark.slow
def test_no_run_tells_of_a_hidden_upstream(rig):
    create(rig, "merger", command=FAILS)
    create(rig, "waits", options="AFTER merger")
    create(rig, "gave_up", options="AFTER merger WITH (wait_timeout = '1 minute')")
    ok(rig.api.put("object_policy/add", json={"source_id": "merger", "entry": HIDE}))
    rig.advance(hours=1)
    rig.advance(minutes=5)
    token = rig.add_user("reader")
    reader, api = Visitor(rig, token), rig.client(token)
    for path in ("/", "/runs"):
        assert reader.get(path).text.count("a hidden schedule") == 2
    for path in ("/", "/runs", "/schedules", "/graph", "/graph?schedule=waits"):
        assert "merger" not in reader.get(path).html
    assert "2 in all" in reader.get("/schedules").text
    assert "No runs here" in reader.get("/runs?q=merger").text

    def all_that_tells_of_runs():
        for name in ("waits", "gave_up"):
            run_id = rig.runs(name)[0].id
            yield reader.get(f"/runs/{run_id}").html
            for route in (f"runs/{run_id}", f"runs?schedule={name}", f"why/{name}"):
                yield str(ok(api.get(route)))
            yield str(ok(api.get(f"schedules/{name}"))["recent_runs"])
        for view in ("scheduled_runs", "scheduled_executions"):
            yield str(rig.sql(f"SELECT * FROM information_schema.{view}", "reader"))

    for when in ("as it is", "renamed"):
        if when == "renamed":
            rig.sql("ALTER SCHEDULED QUERY merger RENAME TO takeover")
        for text in all_that_tells_of_runs():
            assert "a hidden schedule" in text
            assert not re.search("schedule (merger|takeover)", text)
    assert "schedule merger" in str(rig.sql("SELECT error FROM information_schema.scheduled_runs"))
