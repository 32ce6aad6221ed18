"""The console in a real Chromium, served by a real node."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.support.browser import expect_state, press
from tests.support.gates import Gate
from tests.support.network import eventually
from tests.support.sql_editor import type_sql

pytestmark = pytest.mark.services

MARKUP = "<img src=x onerror=alert(1)>"


def test_create_with_preview_run_fail_mend_and_rerun(node, page):
    node.sql("CREATE TABLE orders (n INT); INSERT INTO orders VALUES (20), (22)")
    page.get_by_role("link", name="New schedule").click()
    page.get_by_label("Name").fill("total")
    page.get_by_label("SQL", exact=True).fill("SELECT sum(n) AS total FROM orders")
    page.get_by_label("When").fill("0 9 * * 1")
    expect(page.locator("#error-trigger")).to_contain_text("0 0 9 ? * MON")
    page.get_by_label("When").fill("0 0 9 1 1 ? 2099")
    page.get_by_label("Time zone").fill("Asia/Kolkata")
    expect(page.locator("#preview")).to_contain_text("2099-01-01 09:00:00 IST")
    expect(page.locator("#error-trigger")).to_be_empty()
    press(page, "Create")

    press(page, "Run now")
    expect_state(page, "succeeded")
    expect(page.locator(".result td")).to_have_text("42")
    with page.expect_download() as download:
        page.get_by_text("Download as CSV").click()
    assert download.value.path().read_text().split() == ["total", "42"]

    node.sql("ALTER TABLE orders RENAME TO sales")
    press(page, "Rerun")
    press(page, "Rerun it anyway")
    expect_state(page, "failed")
    expect(page.locator("#error")).to_contain_text("default.orders")
    failed = page.url

    page.get_by_text("Edit the schedule").click()
    type_sql(page, "SELECT sum(n) + 1 AS total FROM sales", "step0")
    press(page, "Save")
    expect(page.locator(".difference")).to_contain_text("+ SELECT sum(n) + 1")
    page.goto(failed)
    press(page, "Rerun")
    press(page, "Rerun it anyway")
    expect_state(page, "succeeded")
    expect(page.locator(".result td")).to_have_text("43")


def test_a_live_run_shows_its_log_and_ends_without_a_reload(node, page, tmp_path):
    gate = Gate(tmp_path)
    node.sql(f"CREATE SCHEDULED QUERY gated EVERY HOUR DISABLED AS {gate.command}")
    page.goto("/schedules/gated")
    press(page, "Run now")
    expect(page.locator("#log")).to_contain_text("at the gate")
    press(page, "Cancel")
    expect_state(page, "cancelled")

    press(page, "Rerun")
    expect_state(page, "running")
    gate.open()
    expect_state(page, "succeeded")


def test_markup_in_a_name_an_error_and_a_result_stays_text(node, page):
    node.sql(f"""
        CREATE SCHEDULED QUERY `{MARKUP}` EVERY HOUR DISABLED AS SELECT '{MARKUP}' AS `<img>`;
        CREATE SCHEDULED QUERY shouts EVERY HOUR DISABLED
        AS STEPS ((type = 'shell', text = 'echo "{MARKUP}" >&2; exit 1'))
    """)

    def expect_as_text(selector):
        expect(page.locator(selector)).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)

    page.goto("/schedules?q=img")
    expect_as_text("a.name")
    page.locator("a.name").click()
    expect_as_text("h1")
    press(page, "Run now")
    expect_as_text(".result td")
    page.goto("/schedules/shouts")
    press(page, "Run now")
    expect_as_text("#error")


def test_the_worksheet_by_keyboard_and_bulk_pause_on_a_phone(node, page):
    page.goto("/worksheet")
    page.get_by_label("SQL").fill("SELECT 6 * 7")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".result td")).to_have_text("42")
    press(page, "Schedule this")
    page.get_by_label("Name").fill("from_the_worksheet_with_a_name_too_long_for_a_phone")
    press(page, "Create")

    page.set_viewport_size({"width": 360, "height": 740})
    for path in (page.url, "/", "/runs", "/schedules/new", "/schedules?q=worksheet"):
        page.goto(path, wait_until="networkidle")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    page.get_by_label("Tick from_the_worksheet").check()
    press(page, "Pause")
    expect(page.locator("tbody .state")).to_have_text("paused")


def test_a_live_statement_is_listed_as_text_and_cancelled(page, node):
    endless = f"SELECT count(*) /* {MARKUP} */ FROM range(1000000000000000)"
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(node.api.post, "sql", json={"sql": endless, "dialect": "duckdb"})
        eventually(lambda: sent.done() or MARKUP in node.api.get("statements").text)
        page.goto("/statements")
        expect(page.get_by_text(MARKUP)).to_be_visible()
        press(page, "Cancel")
        assert "cancelled" in sent.result().text
