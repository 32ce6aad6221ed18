"""The SQL editor that stands in front of a textarea, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import press, signed_in
from tests.support.sql_editor import editor_of, sql_field, type_sql

pytestmark = pytest.mark.services


def complete(page, typed, wanted):
    page.keyboard.type(typed)
    expect(page.get_by_role("listbox").get_by_role("option").first).to_contain_text(wanted)
    page.wait_for_timeout(100)  # The list takes no keys for its first 75 ms.
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")


def test_it_colours_and_completes_and_the_textarea_has_the_text(page):
    page.goto("/worksheet")
    page.get_by_text("SQL", exact=True).click()
    complete(page, "sele", "SELECT")
    complete(page, " '$window_da", "$window_date$")
    page.keyboard.type("' AS d")
    expect(page.get_by_role("listbox")).to_be_visible()
    page.keyboard.press("Enter")

    expect(sql_field(page)).to_have_value("SELECT '$window_date$' AS d\n")
    expect(editor_of(page).locator(".sql-keyword")).to_have_text(["SELECT", "AS"])
    expect(editor_of(page).locator(".sql-macro")).to_have_text("$window_date$")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Cluster")).to_be_focused()

    page.goto("/statements")
    page.go_back()
    expect(editor_of(page)).to_have_text("SELECT '$window_date$' AS d")

    editor_of(page).focus()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("1 + 2")  # The fixture hears if this offends the content policy.
    expect(sql_field(page)).to_have_value("1 + 2")


def test_a_textarea_that_comes_later_gets_an_editor_and_sends_input_events(page):
    page.goto("/worksheet")
    page.evaluate("""() => {
        const form = document.querySelector("main").appendChild(document.createElement("form"));
        form.innerHTML = `<output></output>
            <label for="late">Check</label><textarea id="late" name="late" data-sql></textarea>`;
        form.oninput = (event) => (form.querySelector("output").value = event.target.value);
    }""")
    type_sql(page, "SELECT ", "late")
    complete(page, "$run_", "$run_id$")
    expect(page.locator("output")).to_have_text("SELECT $run_id$")

    sql_field(page, "late").evaluate("(field) => delete field.dataset.sql")
    expect(editor_of(page, "late")).to_have_count(0)
    expect(page.get_by_label("Check")).to_have_value("SELECT $run_id$")


def test_a_schedules_own_macros_are_completed(page):
    page.goto("/schedules/new")
    page.locator("summary", has_text="Macros").click()
    press(page, "Add a macro")
    page.locator("#macros").get_by_label("Called").fill("region")
    type_sql(page, "SELECT ", "step0")
    complete(page, "$regi", "$region$")
    expect(sql_field(page, "step0")).to_have_value("SELECT $region$")


def test_a_loads_query_is_completed_from_its_source(browser, make_server):
    node = make_server('[clusters.shop]\nurl = "duckdb:///shop.duckdb"')
    node.sql("CREATE TABLE only_at_the_shop (n INT)", "shop")
    with signed_in(browser, node) as page:
        page.goto("/schedules/new")
        page.locator("summary", has_text="Load").click()
        page.get_by_label("Source", exact=True).select_option("shop")
        type_sql(page, "SELECT * FROM ", "step0")
        page.keyboard.type("only_at")
        expect(page.get_by_role("option", name="only_at_the_shop")).to_be_visible()
