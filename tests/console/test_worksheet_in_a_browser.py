"""The worksheet in a real Chromium, on the embedded engine and on PostgreSQL."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import enter_token, press, signed_in, slow_down
from tests.support.network import eventually
from tests.support.postgres import query
from tests.support.server import Server
from tests.support.sql_editor import editor_of, sql_field, type_sql

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def shop(postgres):
    return postgres.new_database()


@pytest.fixture(scope="module")
def node(tmp_path_factory, shop):
    with Server(tmp_path_factory.mktemp("worksheet"), f'[clusters.shop]\nurl = "{shop}"') as server:
        server.sql("CREATE DATABASE sales; CREATE TABLE sales.orders (id INT, total DOUBLE)")
        yield server


def run(page, sql, state="succeeded"):
    type_sql(page, sql)
    with page.expect_navigation():
        press(page, "Run")
    expect(page.locator("#outcome .state").first).to_have_text(state)


def test_a_double_click_a_reload_paging_and_a_download_insert_once(node, page):
    node.sql("CREATE TABLE clicks (n INT)")
    page.goto("/worksheet")
    page.get_by_label("Dialect").select_option("duckdb")
    type_sql(page, "INSERT INTO clicks VALUES (1); SELECT * FROM range(650) ORDER BY 1")
    slow_down(page, 200)
    page.get_by_role("button", name="Run", exact=True).dblclick(delay=50)
    expect(page.get_by_text("Rows 1 to 100 of 650")).to_be_visible()
    page.reload()

    type_sql(page, "SELECT 'a draft'")
    page.get_by_role("link", name="Last").click()
    expect(page.locator(".result td").first).to_have_text("600")
    with page.expect_download() as download:
        page.get_by_text("Download as CSV").click()
    assert download.value.path().read_text().split() == ["range", *map(str, range(650))]
    expect(sql_field(page)).to_have_value("SELECT 'a draft'")
    page.reload()
    expect(page.get_by_text("Rows 601 to 650")).to_be_visible()
    assert node.rows("SELECT n FROM clicks") == [[1]]


def test_each_tab_keeps_its_database_and_hands_it_to_a_schedule(node, page):
    page.goto("/worksheet")
    run(page, "USE sales; SET hivevar:n=7")
    expect(page.get_by_label("Database")).to_have_value("sales")
    other = page.context.new_page()
    other.goto("/worksheet")
    run(other, "SELECT current_database()")
    expect(other.locator(".result td")).to_have_text("default")

    run(page, "USE default")
    page.go_back()
    expect(page.get_by_label("Database")).to_have_value("sales")
    run(page, "INSERT INTO orders VALUES (${n}, 1)")

    press(page, "Schedule this")
    page.get_by_label("Name", exact=True).fill("from_sales")
    page.get_by_role("button", name="Create").first.click()
    page.wait_for_url(lambda url: url.rpartition("/")[2].isdigit())
    node.sql("ALTER SCHEDULED QUERY from_sales EXECUTE")
    eventually(lambda: len(node.rows("SELECT id FROM sales.orders WHERE id = 7")) >= 2)


def test_tables_are_browsed_and_completed_and_a_script_is_cancelled_on_postgres(page, shop):
    query(shop, 'CREATE SCHEMA crm; CREATE TABLE crm."People" (id int, "<b>" text, surname text)')
    page.goto("/worksheet")
    page.get_by_label("Cluster").select_option("shop")
    expect(page.get_by_label("Database")).to_be_hidden()
    press(page, "Open crm")
    press(page, "Open People")
    type_sql(page, "SELECT ")
    press(page, "<b>")
    page.keyboard.insert_text(" FROM ")
    press(page, "People")
    page.keyboard.type(" p WHERE p.sur")
    page.get_by_role("option", name="surname").click()
    expect(sql_field(page)).to_have_value('SELECT "<b>" FROM crm."People" p WHERE p.surname')

    def sleepers():
        here = "FROM pg_stat_activity WHERE datname = current_database()"
        return query(shop, f"SELECT 1 {here} AND wait_event = 'PgSleep'")

    run(page, "SET search_path = crm; SELECT pg_sleep(600)", "running")
    page.reload()
    type_sql(page, 'TABLE "People"')
    page.keyboard.press("Control+Enter")
    eventually(sleepers)
    slow_down(page, 200)
    press(page, "Cancel")
    expect(page.locator("#ended .state")).to_have_text("cancelled")
    eventually(lambda: not sleepers())

    expect(page.get_by_label("SET search_path = crm")).to_be_checked()
    expect(editor_of(page)).to_have_text('TABLE "People"')
    press(page, "Run")
    expect(page.locator(".result th").last).to_contain_text("surname")


def test_a_slow_script_shows_its_database_when_it_ends(page):
    page.goto("/worksheet")
    page.get_by_label("Dialect").select_option("duckdb")
    run(page, "SELECT sleep_ms(2500); USE sales")
    expect(page.get_by_label("Database")).to_be_enabled()
    expect(page.get_by_label("Database")).to_have_value("sales")
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_next_user_of_a_browser_sees_no_history(node, browser):
    token = node.add_user("next")
    with signed_in(browser, node) as page:
        page.goto("/worksheet")
        run(page, "SELECT 'salary'")
        address = page.url
        press(page, "Sign out")
        enter_token(page, token)
        page.get_by_role("link", name="Worksheet").click()
        expect(page.get_by_role("button", name="Open default")).to_be_visible()
        expect(page.locator("main")).not_to_contain_text("salary")
        assert page.goto(address).status == 404
