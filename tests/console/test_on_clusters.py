"""The console in front of real PostgreSQL, Trino, Spark and S3. Each engine judges a cancel."""

from collections.abc import Callable
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from tests.support import spark, trino
from tests.support.browser import expect_state, press, signed_in
from tests.support.loads import clusters
from tests.support.network import eventually
from tests.support.postgres import query
from tests.support.server import Server
from tests.support.sql_editor import type_sql

pytestmark = pytest.mark.services


class Cluster(NamedTuple):
    url: str
    endless: str
    in_its_log: str
    is_busy: Callable[[], object]


def of_postgres(server):
    url = server.new_database()
    endless = "DO $$BEGIN RAISE NOTICE 'half <b>way</b>'; PERFORM pg_sleep(600); END$$"
    sleeping = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    sleeping += " AND datname = current_database()"
    return Cluster(url, endless, "NOTICE: half <b>way</b>", lambda: query(url, sleeping))


def of_trino(server):
    endless = f"{trino.ENDLESS} AS from_the_console"
    running = """SELECT 1 FROM system.runtime.queries
        WHERE state = 'RUNNING' AND user = 'tester' AND query LIKE '%from_the_console%'"""
    return Cluster(server.url, endless, "RUNNING", lambda: server.query(running))


def of_spark(server):
    return Cluster(server.url, spark.ENDLESS, "Submitting", server.active_stages)


ENGINES = {"postgres": of_postgres, "trino_server": of_trino, "spark_thrift": of_spark}


@pytest.fixture(scope="module", params=ENGINES)
def cluster(request):
    return ENGINES[request.param](request.getfixturevalue(request.param))


@pytest.fixture(scope="module")
def node(tmp_path_factory, cluster):
    with Server(tmp_path_factory.mktemp("console"), clusters(outside=cluster.url)) as server:
        yield server


def test_a_run_s_log_is_live_and_cancel_stops_it_on_the_engine(cluster, node, page):
    on_it = "EVERY DAY DISABLED WITH (cluster = 'outside')"
    node.sql(f"CREATE SCHEDULED QUERY endless {on_it} AS {cluster.endless}")
    page.goto("/schedules/endless")
    press(page, "Run now")
    expect_state(page, "running")
    expect(page.locator("#log")).to_contain_text(cluster.in_its_log)
    eventually(cluster.is_busy)

    press(page, "Cancel")
    expect_state(page, "cancelled")
    eventually(lambda: not cluster.is_busy())


def test_the_worksheet_s_cancel_stops_a_statement_on_the_engine(cluster, page):
    page.goto("/worksheet")
    page.get_by_label("Cluster").select_option("outside")
    type_sql(page, cluster.endless)
    press(page, "Run")
    eventually(cluster.is_busy)

    press(page, "Cancel")
    expect(page.locator("main")).to_contain_text("cancelled")
    eventually(lambda: not cluster.is_busy())


def test_the_editor_has_the_engine_check_the_sql_and_runs_none_of_it(cluster, node, page):
    page.goto("/schedules/new")
    page.get_by_label("Name", exact=True).fill("checked")
    page.get_by_label("When", exact=True).fill("every day at 6:30")
    page.locator("select[name=cluster]").select_option("outside")
    type_sql(page, "SELECT totl FROM (SELECT 1 AS total) sums", "step0")
    expect(page.locator("[data-check=failed]")).to_be_visible()
    expect(page.locator("#errors")).to_contain_text("totl")
    press(page, "Create")
    expect(page.locator("#refusal")).to_contain_text("Nothing was saved")

    type_sql(page, cluster.endless, "step0")
    expect(page.locator("[data-check=passed]")).to_be_visible()
    expect(page.locator("#errors li")).to_have_count(0)
    assert not cluster.is_busy()
    assert node.api.get("schedules/checked").status_code == 404


def test_a_run_shows_its_inputs_on_s3_and_goes_ahead_when_they_arrive(browser, make_server, s3):
    bucket = s3.new_bucket()
    node = make_server(s3.toml, data_roots=[s3.url(bucket)], probe_seconds=0.2)
    north, south = (s3.url(bucket, f"stores/{name}") for name in ("north", "south"))
    s3.put(bucket, "stores/north/_SUCCESS")
    inputs = ", ".join(f"(path = '{path}', done_flag = '_SUCCESS')" for path in (north, south))
    node.sql(f"""CREATE SCHEDULED QUERY stores EVERY YEAR STARTING '2026-01-01' ENDING '2026-06-01'
        WITH (wait_for_files = ({inputs}), wait_timeout = '1 day') AS SELECT 1""")
    [run] = eventually(lambda: node.runs("stores"))

    with signed_in(browser, node) as page:
        expect(page.locator("main")).to_contain_text(south)
        page.goto(f"/runs/{run['id']}")
        expect_state(page, "waiting")
        expect(page.locator("#inputs li", has_text=south)).to_contain_text("missing")
        expect(page.locator("#inputs li", has_text=north)).to_contain_text("found")

        s3.put(bucket, "stores/south/_SUCCESS")
        expect_state(page, "succeeded")
        expect(page.locator("#inputs li", has_text=south)).to_contain_text("found")
