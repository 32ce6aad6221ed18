"""The worksheet's scripts, results and history, without a browser."""

import csv
import io
import re

import pytest

from querybeat import limits
from querybeat.errors import CommitInDoubt, Unavailable
from querybeat.metastore import sheet_rows, tables
from querybeat.metastore.db import store
from querybeat.model.result import Result
from querybeat.model.sheet import Setup
from querybeat.scheduler.housekeeping import Housekeeper
from querybeat.service.statements import worksheet
from querybeat.service.statements.recording import Recorder
from tests.support.console import Visitor
from tests.support.network import eventually
from tests.support.postgres import query
from tests.support.worksheet import ended, run

pytestmark = pytest.mark.slow

ENDLESS = "SELECT count(*) FROM range(1000000000000000)"
SLEEP = "SELECT pg_sleep(600)"
ROLLED_BACK = "ended inside a transaction, so that was rolled back"


def csv_of(visitor, page, **query):
    reply = visitor.client.get(f"{page.path}/result.csv", params=query)
    return list(csv.reader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))


def settings_on(page):
    return re.findall(r'name="setting" value="([^"]*)"', page.html)


def names(visitor, **query):
    return visitor.client.get("/worksheet/names", params=query).json()


def details(visitor, **query):
    return [(each["name"], each["detail"]) for each in names(visitor, **query)]


def test_pages_and_files_come_from_one_execution(any_rig):
    admin = Visitor(any_rig)
    any_rig.sql("CREATE TABLE t (n INT)")
    script = "INSERT INTO t VALUES (1); SELECT range AS n, random() FROM range(12001) ORDER BY 1"
    page = run(admin, script, dialect="duckdb")
    assert "1 row written" in page.text

    _, *rows = csv_of(admin, page)
    assert [n for n, _ in rows] == [str(n) for n in range(12001)]
    for number, first, last in ((1, 0, 99), (51, 5000, 5099), (999, 12000, 12000)):
        html = admin.get(f"{page.path}?statement=2&page={number}").html
        shown = re.findall(r"<td>(.*)</td>", html)
        assert shown == [cell for row in rows[first : last + 1] for cell in row]
    assert any_rig.rows("SELECT n FROM t") == [(1,)]


def test_cells_keep_their_values_and_stay_text(admin):
    script = r"""SELECT '=1+1', '<b>é\n', '007', 9007199254740993, 2.0D, 1.50, true, NULL,
        unhex('FF41'), '\0'"""
    page = run(admin, script)
    assert "<td>&lt;b&gt;é" in page.html
    expected = ["'=1+1", "<b>é\n", "007", "9007199254740993", "2.0", "1.5", "true", ""]
    assert csv_of(admin, page)[1] == [*expected, "\ufffdA", "\0"]


def test_a_cut_result_says_so_on_the_page_and_in_its_files_name(admin):
    page = run(admin, "SELECT * FROM range(100001)", dialect="duckdb")
    assert "The result was cut after 100,000 rows" in page.text
    reply = admin.client.get(f"{page.path}/result.csv")
    assert "cut-to-100000-rows" in reply.headers["content-disposition"]


def test_what_is_kept_is_bounded(any_rig, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_BYTES", 15_000)
    monkeypatch.setattr(limits, "SHEET_ANSWERS", 2)
    monkeypatch.setattr(limits, "SHEETS", 3)
    admin = Visitor(any_rig)
    large = "SELECT md5(range::text) FROM range(500)"  # 8,000 bytes that cannot be compressed.
    first, second = (run(admin, large, dialect="duckdb") for _ in range(2))
    assert "It gave 500 rows. Its rows are no longer kept" in admin.get(first.path).text
    assert admin.get(f"{first.path}/result.csv").status == 404
    assert len(csv_of(admin, second)) == 501

    several = run(admin, "SELECT 1; SELECT 2; SELECT 3")
    assert "Only the last 2 answers are kept" in several.text
    assert csv_of(admin, several, statement=2)[1] == ["2"]
    run(admin, "SELECT 4")
    assert (admin.get(first.path).status, admin.get(second.path).status) == (404, 200)

    for days, expected in ((2, "no longer kept"), (30, "no such script")):
        any_rig.jump(days=days)
        Housekeeper(any_rig.node.context).step()
        assert expected in Visitor(any_rig).get(several.path).text


def test_history_and_results_are_their_owners_alone(rig, admin):
    bo = Visitor(rig, rig.add_user("bo"))
    page = run(bo, "SELECT 'salary'")
    assert page.path in bo.get("/worksheet").links
    assert "salary" not in admin.get("/worksheet").html
    assert admin.get(page.path).status == admin.get(f"{page.path}/result.csv").status == 404
    assert admin.post(f"{page.path}/cancel").status == 404
    assert "Removed 0 scripts" in admin.post("/worksheet/clear").text
    assert "Removed 1 script" in bo.post("/worksheet/clear").text
    assert bo.get(page.path).status == 404


def test_a_user_without_one_off_commands_runs_what_rest_lets_them(rig):
    rig.api.post("groups", json={"name": "no-roles"}).raise_for_status()
    token = rig.add_user("member", "no-roles")
    member, api = Visitor(rig, token), rig.client(token)
    for sql, is_allowed in (
        ("SHOW SCHEDULED QUERIES", True),
        ("SELECT * FROM information_schema.scheduled_queries", True),
        ("SELECT 1", False),
    ):
        assert api.post("sql", json={"sql": sql}).is_success == is_allowed
        assert ("1 statement done" in run(member, sql).text) == is_allowed


def test_the_budget_holds_if_the_node_dies_while_it_stores_a_result(rig, admin, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_BYTES", 1)
    first, second = run(admin, "SELECT 1"), run(admin, "SELECT 2")
    sheet = worksheet.get(rig.caller(), first.path.rpartition("/")[2])
    packed = sheet_rows.packed

    def die_after_a_batch(rows):
        yield next(packed(rows))
        raise SystemExit

    monkeypatch.setattr(sheet_rows, "packed", die_after_a_batch)
    with pytest.raises(SystemExit):
        Recorder(rig.node, sheet).answered("SELECT 3", Result(rows=((3,),)), None)
    assert "no longer kept" in admin.get(second.path).text


def test_a_script_goes_on_if_it_was_cleared_while_its_node_seemed_lost(rig, admin):
    def perform(recorder):
        with rig.node.store.write() as tx:
            tx.execute(tables.sheets.delete())
        recorder.answered("SELECT 1", Result(rows=((1,),)), None)
        went_on.append(True)

    went_on = []
    worksheet.start(rig.caller(), "SELECT 1", Setup(), perform)
    eventually(lambda: went_on)


def test_the_database_and_settings_are_handed_on_and_the_rest_is_named(rig, admin):
    rig.sql("CREATE DATABASE `order`")
    script = """-- Set up.
        use `ORDER`; SET hivevar:a=1; SET hivevar:b=${a}; SET hivevar:a=2; SET hivevar:a=3;
        SET hivevar:a; CREATE TEMPORARY TABLE scratch (n INT); SELECT nope"""
    page = run(admin, script)
    assert page.forms["/worksheet"]["database"] == "order"
    assert settings_on(page) == ["SET hivevar:a=1", "SET hivevar:b=${a}", "SET hivevar:a=3"]
    assert "which has a new connection: CREATE TEMPORARY TABLE scratch" in page.text

    check = "SELECT current_database(), ${a}, ${b}"
    page = run(admin, check, database="order", setting=settings_on(page))
    assert csv_of(admin, page)[1] == ["order", "3", "1"]
    assert "succeeded" in run(admin, "SELECT 1", database="order", dialect="duckdb").text

    page = run(admin, "USE information_schema", database="order")
    database = page.forms["/worksheet"]["database"]
    assert ["scheduled_queries"] in csv_of(admin, run(admin, "SHOW TABLES", database=database))


def test_nothing_runs_in_the_place_of_a_missing_database(rig, admin):
    page = run(admin, "CREATE TABLE t (n INT)", database="gone")
    assert "The script was not run, because USE gone failed" in page.text
    assert rig.rows("SHOW TABLES") == []


def test_the_end_of_a_transaction_is_shown(admin):
    page = run(admin, "CREATE TABLE t (n INT); BEGIN; INSERT INTO t VALUES (1); ROLLBACK")
    assert "ROLLBACK Done. INSERT INTO t VALUES (1) Done. BEGIN Done." in page.text


def test_what_ends_with_the_connection_is_told_of_after_a_statement_of_ours(make_rig, tmp_path):
    admin = Visitor(make_rig(f'[clusters.default]\nurl = "sqlite:///{tmp_path}/small.db"'))
    script = "PRAGMA foreign_keys = ON; BEGIN; CREATE TABLE t (n INT); SHOW SCHEDULED QUERIES"
    page = run(admin, script)
    assert ROLLED_BACK in page.text
    assert "new connection: PRAGMA foreign_keys = ON" in page.text
    assert ROLLED_BACK not in run(admin, f"{script}; COMMIT; SHOW SCHEDULED QUERIES").text


def test_a_script_whose_start_is_in_doubt_is_not_run(rig, monkeypatch):
    commit = store._commit

    def lose_the_answer(tx):
        monkeypatch.undo()
        commit(tx)
        raise CommitInDoubt

    caller, performed = rig.caller(), []
    monkeypatch.setattr(store, "_commit", lose_the_answer)
    with pytest.raises(Unavailable, match="Nothing was run"):
        worksheet.start(caller, "SELECT 1", Setup(), performed.append)
    eventually(lambda: [each.state for each in worksheet.history(caller)] == ["failed"])
    assert performed == []


def test_the_browser_lists_only_what_the_user_may_see(rig, admin):
    bo = Visitor(rig, rig.add_user("bo"))
    rig.sql("""
        CREATE DATABASE hr; CREATE TABLE hr.pay (n INT); CREATE TABLE secret (n INT);
        CREATE TABLE shared (`date` DATE) PARTITIONED BY (dt STRING);
        GRANT SELECT ON TABLE shared TO USER bo
    """)
    assert "hr" in [each["name"] for each in names(admin)]
    databases = {each["name"]: each["is_default"] for each in names(bo)}
    assert databases == {"default": True, "information_schema": False, "sys": False}
    assert [each["name"] for each in names(bo, database="default")] == ["shared"]
    columns = names(bo, database="default", table="shared")
    assert [(it["written"], it["detail"]) for it in columns] == [
        ("`date`", "date"),
        ("dt", "string"),
    ]
    assert names(bo, database="hr") == names(bo, database="default", table="secret") == []


def test_the_browser_reads_sqlite_and_wakes_no_cluster(make_rig, tmp_path):
    rig = make_rig(f"""
        [clusters.small]
        url = "sqlite:///{tmp_path}/small.db"
        [clusters.costly]
        url = "sqlite:///{tmp_path}/costly.db"
        resume = ["true"]
        suspend = ["true"]
    """)
    admin = Visitor(rig)
    rig.sql('CREATE TABLE "it\'s" (n INT)', cluster="small")
    assert names(admin, cluster="small", database="main")[0]["written"] == '"it\'s"'
    assert names(admin, cluster="small", database="main", table="it's")[0]["name"] == "n"
    for _ in range(2):
        assert "is suspended" in names(admin, cluster="costly")["error"]


def test_a_node_that_stops_cancels_its_scripts(rig, admin):
    page = admin.post("/worksheet", sql=ENDLESS, dialect="duckdb")
    rig.restart()
    assert "cancelled, because its node stopped" in Visitor(rig).get(page.path).text


@pytest.mark.services
def test_another_node_shows_and_cancels_a_script(make_rig, postgres, postgres_url):
    cluster = postgres.new_database()
    toml = f'[clusters.default]\nurl = "{cluster}"'
    one = make_rig(toml, metastore=postgres_url)
    other = make_rig(toml, beside=one)
    here, there = Visitor(one), Visitor(other)
    sleeping = f"SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query LIKE '%{SLEEP}'"
    sleeping += " AND datname = current_database() AND pid <> pg_backend_pid()"

    script = f"SELECT 7; {SLEEP}; CREATE TABLE never (n int)"
    page = here.post("/worksheet", sql=script)
    eventually(lambda: query(cluster, sleeping))
    assert "1 statement done" in there.get(page.path).text
    assert "Stopping" in there.post(f"{page.path}/cancel").text

    one.jump(minutes=5)  # The first node has been silent since.
    assert "has stopped answering" in there.get(page.path).text
    one.node.scheduler.presence.step()
    one.node.statements.step()
    page = ended(there, page)
    assert "cancelled by admin" in page.text
    assert csv_of(there, page)[1] == ["7"]
    eventually(lambda: not query(cluster, sleeping))  # The server answers before it shows as idle.
    assert query(cluster, "SELECT 1 FROM pg_class WHERE relname = 'never'") == []

    page = run(
        there, "SET search_path TO a; BEGIN; SET LOCAL work_mem = '1MB'; SET datestyle = iso"
    )
    assert settings_on(page) == ["SET search_path TO a"]
    assert ROLLED_BACK in page.text
    assert csv_of(here, run(here, "SHOW search_path", setting=settings_on(page)))[1] == ["a"]


@pytest.mark.services
def test_use_and_the_browser_on_mariadb(make_rig, mariadb):
    home, other = mariadb.new_database(), mariadb.new_database()
    admin = Visitor(make_rig(f'[clusters.my]\nurl = "{mariadb.url(home)}"'))
    page = run(admin, f"USE `{other}`; CREATE TABLE t (n INT); SET @n = 4", cluster="my")
    setup = {"cluster": "my", "database": page.forms["/worksheet"]["database"]}
    setup["setting"] = settings_on(page)
    assert csv_of(admin, run(admin, "SELECT database(), @n", **setup))[1] == [other, "4"]
    form = admin.post("/schedules/from-worksheet", sql="SELECT @n", **setup).forms["/schedules/new"]
    assert (form["database"], form["step0"]) == (other, "SET @n = 4;\nSELECT @n")
    assert [it["name"] for it in names(admin, cluster="my") if it["is_default"]] == [home]
    assert names(admin, cluster="my", database=other, table="t")[0]["detail"] == "int"

    for begin in ("BEGIN", "SET autocommit = 0"):
        assert ROLLED_BACK in run(admin, f"{begin}; INSERT INTO t VALUES (1)", **setup).text
    assert ROLLED_BACK not in run(admin, "BEGIN; INSERT INTO t VALUES (2); COMMIT", **setup).text
    assert list(mariadb.query("SELECT n FROM t", other)) == [(2,)]


@pytest.mark.services
def test_the_browser_lists_materialized_views_on_postgres(make_rig, postgres):
    rig = make_rig(f'[clusters.default]\nurl = "{postgres.new_database()}"')
    rig.sql("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW sums AS SELECT sum(n), 1 AS a FROM t")
    admin = Visitor(rig)
    assert details(admin, database="public") == [("sums", "view"), ("t", "table")]
    assert details(admin, database="public", table="sums") == [("sum", "bigint"), ("a", "integer")]


@pytest.mark.services
def test_use_and_the_browser_on_spark(make_rig, spark_thrift):
    admin = Visitor(make_rig(f'[clusters.default]\nurl = "{spark_thrift.url}"'))
    script = """CREATE DATABASE browsed; USE browsed; SET spark.sql.session.timeZone=Asia/Tokyo;
        CREATE TABLE t (n INT, dt STRING) USING parquet PARTITIONED BY (dt);
        CREATE VIEW v AS SELECT n FROM t"""
    page = run(admin, script)
    setup = {"database": page.forms["/worksheet"]["database"], "setting": settings_on(page)}
    page = run(admin, "SELECT current_database(), current_timezone()", **setup)
    assert csv_of(admin, page)[1] == ["browsed", "Asia/Tokyo"]
    assert [it["name"] for it in names(admin, within="browsed") if it["is_default"]] == ["browsed"]
    assert details(admin, database="browsed") == [("t", "table"), ("v", "view")]
    assert details(admin, database="browsed", table="t") == [("n", "int"), ("dt", "string")]
