"""The editor as people use it: with Back, a second tab, a double click and a slow network."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import enter_token, expect_state, press, slow_down
from tests.support.network import eventually
from tests.support.sql_editor import type_sql

pytestmark = pytest.mark.services

NEVER = "CRON '0 0 9 1 1 ? 2099'"


def field(within, label):
    return within.get_by_label(label, exact=True)


def unfold(page, title):
    page.locator("details:not([open]) > summary", has_text=title).click()


def add_row(page, button, **cells):
    """Each cell by its label, with _ for a space."""
    press(page, button)
    row = page.locator(f"#{page.locator('.row:focus-within').get_attribute('id')}")
    for label, text in cells.items():
        field(row, label.replace("_", " ")).fill(text)
    return row


def stored(node, name):
    return node.rows(f"SHOW CREATE SCHEDULED QUERY {name}")[0][0]


def save(page, button="Save"):
    press(page, button)
    expect(page.locator("#notices .success")).to_be_visible()


def test_a_whole_pipeline_is_built_through_the_fields(node, page, webhook):
    node.sql("CREATE TABLE shop (id INT, total INT); INSERT INTO shop VALUES (1, 20), (2, 22)")
    assert node.cli("channel", "add", "team", webhook.url("team")).returncode == 0

    page.goto("/schedules/new")
    field(page, "Name").fill("pull")
    field(page, "When").fill("every year")
    type_sql(page, "SELECT id, total FROM shop", "step0")
    unfold(page, "Load")
    field(page, "Into table").fill("copied")
    field(page, "Mode").select_option("merge")
    field(page, "Key").fill("id")
    field(page, "Watermark").fill("id")
    unfold(page, "Checks")
    regretted = add_row(page, "Add a check", Called="always", Query_for_bad_rows="SELECT 1")
    bad_rows = "SELECT * FROM copied WHERE total < 0"
    add_row(page, "Add a check", Called="positive", Query_for_bad_rows=bad_rows)
    regretted.get_by_role("button", name="Remove").dblclick()
    unfold(page, "More options")
    field(page, "Starting").fill("2026-01-01")
    field(page, "Ending").fill("2026-06-01")
    expect(page.locator("#at-once")).to_contain_text("1 slot would run at once")
    expect(page.locator("#sql-check")).to_contain_text("no table copied yet")
    save(page, "Create")

    page.goto("/schedules/new")
    field(page, "Name").fill("report")
    field(page, "When").fill("every year")
    type_sql(page, "SELECT sum(total) * $factor$ AS total FROM copied", "step0")
    expect(page.locator("#preview")).to_contain_text("$factor$ is no macro")
    unfold(page, "Macros")
    add_row(page, "Add a macro", Called="factor", Expression="5 * 2")
    unfold(page, "Inputs")
    add_row(page, "Add an upstream", Schedule="pull")
    unfold(page, "Alerts")
    field(add_row(page, "Add a channel"), "Channel").select_option("team")
    field(page, "Successes").check()
    unfold(page, "More options")
    field(page, "Starting").fill("2026-01-01")
    field(page, "Ending").fill("2026-06-01")
    expect(page.locator("#preview")).to_contain_text("SELECT sum(total) * 10 AS total")
    save(page, "Create")

    eventually(lambda: webhook.received)
    [run] = node.runs("report")
    page.goto(f"/runs/{run['id']}")
    expect_state(page, "succeeded")
    expect(page.locator(".result td")).to_have_text("420")
    assert "watermark = (column = 'id')" in stored(node, "pull")
    assert f"checks = (positive = '{bad_rows}')" in stored(node, "pull")


def test_back_brings_the_form_as_it_was_left_and_saves_what_it_shows(node, page):
    node.sql(f"CREATE SCHEDULED QUERY again {NEVER} AS SELECT 1")
    page.goto("/schedules/again/edit")
    type_sql(page, "SELECT 2", "step0")
    field(page, "Time zone").fill("Asia/Tokyo")
    unfold(page, "Macros")
    add_row(page, "Add a macro", Called="kept", Expression="1")
    save(page)

    for text in ("SELECT 1", "SELECT 2"):
        page.go_back()
        expect(field(page, "Called")).to_have_value("kept")
        expect(field(page, "Time zone")).to_have_value("Asia/Tokyo")
        type_sql(page, text, "step0")
        save(page)
        sql = stored(node, "again")
        assert (sql.endswith(text), "kept" in sql, "Tokyo" in sql) == (True, True, True)


def test_a_second_tab_that_saved_first_shows_beside_what_was_typed(node, page):
    node.sql(f"CREATE SCHEDULED QUERY shared {NEVER} AS SELECT 1")
    other = page.context.new_page()
    for tab, text in ((page, "SELECT 'mine'"), (other, "SELECT 'theirs'")):
        tab.goto("/schedules/shared/edit")
        type_sql(tab, text, "step0")
    unfold(other, "More options")
    field(other, "Ending").fill("2100-01-01")
    save(other)

    field(page, "Time zone").fill("Europe/Paris")
    expect(page.locator("#preview")).to_contain_text("changed since you opened it")
    press(page, "Save")
    expect(page.locator("#refusal")).to_be_focused()
    expect(field(page, "Ending")).to_have_value("2100-01-01 00:00 UTC")
    expect(field(page, "SQL")).to_have_text("SELECT 'mine'")
    press(page, "Use theirs")
    expect(field(page, "SQL")).to_have_text("SELECT 'theirs'")
    press(page, "Swap back")
    save(page)
    sql = stored(node, "shared")
    assert sql.endswith("SELECT 'mine'")
    assert "ENDING '2100-01-01 01:00:00'" in sql

    page.go_back()  # To what was the answer to a post.
    expect(field(page, "SQL")).to_have_text("SELECT 'mine'")
    field(page, "Ending").fill("")
    save(page)
    assert "ENDING" not in stored(node, "shared")


def test_back_shows_the_next_user_nothing_that_was_typed(node, page):
    token = node.add_user("next")
    page.goto("/schedules/new")
    field(page, "Name").fill("private")
    page.get_by_role("link", name="Cancel").click()
    page.go_back()
    expect(field(page, "Name")).to_have_value("private")

    page.go_forward()
    press(page, "Sign out")
    enter_token(page, token)
    expect(page.locator(".who")).to_contain_text("next")
    while "/schedules/new" not in page.url:
        page.go_back()
    expect(page.locator(".who")).to_contain_text("next")
    expect(field(page, "Name")).to_have_value("")


def test_errors_come_together_get_the_focus_and_stay_while_true(node, page):
    page.goto("/schedules/new")
    type_sql(page, "SELECT * FROM not_yet", "step0")
    unfold(page, "More options")
    field(page, "Retries").fill("many")
    press(page, "Create")
    expect(page.locator("#errors li")).to_have_count(3)
    expect(field(page, "Name")).to_be_focused()

    slow_down(page)
    field(page, "Retries").fill("1")
    expect(page.locator("#error-retry")).to_be_empty()
    expect(page.locator("#errors li")).to_have_count(2)
    page.locator("#errors").get_by_text("not_yet").click()
    expect(field(page, "SQL")).to_be_focused()

    node.sql("CREATE TABLE not_yet (n INT)")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#error-step0")).to_be_empty()
    expect(page.locator("#errors li")).to_have_text(
        ["Name: The name is empty. Give the schedule one."]
    )


def test_enter_creates_nothing_and_a_double_click_creates_one(node, page):
    page.goto("/schedules/new")
    saves = []
    page.on("request", lambda sent: sent.is_navigation_request() and saves.append(sent.method))
    field(page, "When").fill("every weekday at 06:30")
    for label, text in (("Name", "only_once"), ("SQL", "SELECT 1")):
        field(page, label).fill(text)
        page.keyboard.press("Control+Enter")
    field(page, "Name").press("Enter")
    expect(page.locator("#sql-check")).to_contain_text("found no fault")
    expect(page.locator("#preview")).to_contain_text("At 06:30 on Monday to Friday")
    assert saves == []

    slow_down(page)
    page.get_by_role("button", name="Create").dblclick(delay=50)
    expect(page.locator("#notices")).to_have_text("Created only_once.")
    assert str(node.rows("SHOW SCHEDULED QUERIES")).count("only_once") == 1


def test_every_kind_of_row_fits_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto("/schedules/new")
    for summary in page.locator("summary").all():
        summary.click()
    for button in page.locator("[data-adds]").all():
        button.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
