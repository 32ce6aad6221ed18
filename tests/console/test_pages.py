import pytest

from tests.support import worksheet
from tests.support.console import Visitor

HOURLY = "CREATE SCHEDULED QUERY {} EVERY HOUR AS {};"


@pytest.fixture
def troubled(rig):
    """Three hours in which `a` and `b` lack their table, and `feed` its file."""
    rig.sql("CREATE TABLE gone (n INT)")
    for name in ("a", "b"):
        rig.sql(HOURLY.format(name, "SELECT * FROM gone"))
    rig.sql(f"""DROP TABLE gone; {HOURLY.format("fine", "SELECT '=1+1' AS formula, 2 AS n")}
        CREATE SCHEDULED QUERY feed EVERY HOUR
        WITH (wait_for_files = ((path = 'in/%H'))) AS SELECT 1
    """)
    rig.tick(3, hours=1)


@pytest.mark.slow
def test_empty_pages_say_what_to_do(admin):
    assert "Make the first one" in admin.get("/").text
    assert "Make the first one" in admin.get("/schedules").text
    assert "No runs here" in admin.get("/runs").text
    assert "0 ended in the last day" in admin.get("/load").text


@pytest.mark.slow
def test_the_overview_groups_by_cause_and_its_rerun_mends_them(rig, admin, troubled):
    page = admin.get("/")
    assert "3 schedules need attention" in page.text
    assert page.text.count("Table not found") == 1
    assert "in/01" in page.text
    assert "9 ended in the last day 6 of them failed" in admin.get("/load").text

    rig.sql("CREATE TABLE gone (n INT)")
    [rerun] = [link for link in page.links if link.startswith("/rerun")]
    assert "Queue 6 runs" in admin.get(rerun).text
    admin.submit(rerun, schedule=["a", "b"], state=["failed"])
    rig.settle()
    assert "1 schedule needs attention" in admin.get("/").text


@pytest.mark.slow
def test_every_link_leads_to_a_page(rig, admin, troubled):
    rig.sql("ALTER SCHEDULED QUERY a BACKFILL FROM '2027-01-03 23:00' TO '2027-01-04 02:00'")
    seen, ahead = set(), ["/"]
    while ahead:
        link = ahead.pop()
        kind = link.partition("=")[0]  # One of each kind of query, or the calendar has no end.
        if kind not in seen and link.startswith("/"):
            seen.add(kind)
            page = admin.get(link)
            assert page.status == 200, link
            ahead += page.links
    assert {"/backfills/1", "/schedules/1/clone", "/runs/1/log", "/worksheet"} <= seen


@pytest.mark.slow
def test_filters_and_bulk_pause(rig, admin, troubled):
    def listed(query):
        page = admin.get(f"/schedules?{query}")
        return [name for name in ("a", "b", "fine", "feed") if f'">{name}</a>' in page.html]

    assert listed("q=F") == ["fine", "feed"]
    assert listed("q=%25") == []
    assert listed("state=failing") == ["a", "b"]
    assert "Paused 2 schedules:" in admin.post("/schedules", id=[1, 3], action="pause").text
    assert listed("state=paused") == ["a", "fine"]
    admin.post("/schedules", id=[1, 3], action="resume")
    assert listed("state=paused") == []


@pytest.mark.slow
def test_the_calendar_shows_a_gap_and_a_backfill_closes_it(rig, admin):
    rig.sql(HOURLY.format("q", "SELECT 1"))
    rig.advance(hours=1)
    rig.advance(hours=4)
    assert "3 skipped 2 succeeded" in admin.get("/schedules/q").text

    progress = admin.submit("/schedules/q/backfill?from=2027-01-04 01:00&to=2027-01-05")
    assert "0 of 3 runs ended" in progress.text
    rig.settle()
    assert "3 of 3 runs ended" in admin.get(progress.path).text
    assert "skipped" not in admin.get("/schedules/q").text


@pytest.mark.slow
def test_a_runs_page_its_csv_and_quboles_link(rig, admin, troubled):
    run = rig.runs("fine")[0]
    assert admin.get(f"/v2/analyze?command_id={run.id}").path == f"/runs/{run.id}"
    csv = admin.client.get(f"/runs/{run.id}/result.csv").text
    assert csv.splitlines() == ["formula,n", "'=1+1,2"]

    waiting = f"/runs/{rig.runs('feed')[0].id}"
    assert "missing in/01" in admin.get(waiting).text
    assert "cancelled" in admin.post(f"{waiting}/cancel").text


@pytest.mark.slow
def test_a_reader_sees_no_button_that_would_be_refused(rig, troubled):
    reader = Visitor(rig, rig.add_user("reader"))
    run = rig.runs("fine")[0]
    for path in ("/", "/schedules", "/schedules/a", f"/runs/{run.id}"):
        page = reader.get(path)
        assert "<button" not in page.html.partition("<main")[2].replace("<button>Filter", "")
        assert {reader.get(link).status for link in page.links if link[0] == "/"} == {200}
    assert "Download" not in reader.get(f"/runs/{run.id}").text
    assert reader.get(f"/runs/{run.id}/result.csv").status == 403


def test_dropping_is_confirmed(rig, admin):
    rig.sql(HOURLY.format("q", "SELECT 1"))
    assert "Drop q?" in admin.get("/schedules/q/drop").text
    assert rig.schedule("q").enabled
    assert "Dropped q." in admin.submit("/schedules/1/drop").text
    assert "It was dropped" in admin.get("/schedules/1").text


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    [
        "/nowhere",
        "/runs/x",
        f"/runs/{10**30}",
        f"/backfills/{10**30}",
        "/runs?sort=odd",
        "/schedules?state=odd",
        "/schedules?page=0",
        "/schedules/q?through=0001-01-01",
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(admin, path):
    page = admin.get(path)
    assert page.status in (404, 422)
    assert "Go to the overview" in page.text


def test_the_worksheet_runs_sql_and_hands_it_to_the_editor(admin):
    page = worksheet.run(admin, "SELECT 6 * 7 AS answer; SELECT nope")
    assert "answer int 42" in page.text
    assert "nope" in page.forms["/worksheet"]["sql"]
    editor = admin.post("/schedules/from-worksheet", sql="SELECT 1", dialect="duckdb")
    form = editor.forms["/schedules/new"]
    assert (form["step0"], form["dialect"]) == ("SELECT 1", "duckdb")
