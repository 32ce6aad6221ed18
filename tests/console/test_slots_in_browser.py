"""A schedule's page, a run's page and the backfill form, in a real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import expect_state, press, signed_in, slow_down
from tests.support.gates import Gate, shell
from tests.support.network import eventually

pytestmark = pytest.mark.services

BERLIN = "DISABLED WITH (time_zone = 'Europe/Berlin')"


def create(node, name, trigger="EVERY DAY", command="SELECT 1"):
    node.sql(f"CREATE SCHEDULED QUERY {name} {trigger} {BERLIN} AS {command}")


def days_run(node, name):
    """Of the runs' nominal times in UTC, where a day in Berlin begins on the one before."""
    return sorted(run["nominal_time"][:10] for run in node.runs(name))


def all_succeed(node, name):
    eventually(lambda: {run["state"] for run in node.runs(name)} == {"succeeded"})


def wait_for_refresh(page):
    with page.expect_request_finished(lambda request: "hx-request" in request.headers):
        pass


def test_the_backfill_form_counts_as_it_is_typed_and_queues_once(node, page):
    create(node, "typed")
    slow_down(page, 150)
    page.goto("/schedules/typed/backfill")
    page.get_by_label("From").fill("2024-05-01")
    page.get_by_label("Up to").fill("2024-05-0")
    expect(page.locator("#error-to")).to_contain_text("Cannot read '2024-05-0'")
    page.keyboard.type("4")
    queue = page.locator("#queue")
    expect(queue).to_have_text(
        "Queue 3 runs from 2024-05-01 00:00 CEST up to 2024-05-04 00:00 CEST"
    )
    expect(page.locator("#error-to")).to_be_empty()
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert node.runs("typed") == []

    queue.dblclick(delay=40)
    expect(page.locator("#notices")).to_have_text("Queued 3 runs.")
    all_succeed(node, "typed")
    page.go_back()
    expect(page.get_by_label("From")).to_have_value("2024-05-01")
    expect(page.locator("#plan")).to_contain_text("There is nothing to run.")
    page.get_by_label("Also the slots that succeeded").check()
    expect(queue).to_contain_text("repeating 3 that succeeded")
    assert days_run(node, "typed") == ["2024-04-30", "2024-05-01", "2024-05-02"]


def test_queue_before_the_count_is_back_asks_with_the_new_count(node, page):
    create(node, "hasty")
    page.goto("/schedules/hasty/backfill?from=2024-05-01&to=2024-05-03")
    held = []
    page.route(re.compile(r"/backfill\?"), lambda route: held.append(route), times=1)
    with page.expect_request(re.compile("from=2024-05-02")):
        page.get_by_label("From").fill("2024-05-02")
    expect(page.locator("#counting")).to_have_text("Counting…")
    page.get_by_role("button", name="Queue 2 runs from 2024-05-01").click()
    expect(page.locator("#notices")).to_contain_text("Nothing was queued")
    assert node.runs("hasty") == []
    held.pop().abort()

    second = page.context.new_page()
    second.goto(page.url)
    page.get_by_role("button", name="Queue 1 run from 2024-05-02").click()
    all_succeed(node, "hasty")
    second.locator("#queue").click()
    expect(second.locator("#notices")).to_contain_text("Nothing was queued")
    assert days_run(node, "hasty") == ["2024-05-01"]


def test_the_bulk_rerun_follows_its_ticks(node, page):
    create(node, "failing", command=shell("exit 1"))
    node.sql("ALTER SCHEDULED QUERY failing BACKFILL FROM '2024-05-01' TO '2024-05-03'")
    eventually(lambda: {run["state"] for run in node.runs("failing")} == {"failed"})
    page.goto("/rerun?schedule=failing")
    expect(page.locator("#queue")).to_have_text("Queue 2 runs from any time")
    page.get_by_label("failed", exact=True).uncheck()
    expect(page.locator("#plan")).to_contain_text("There is nothing to run.")
    page.get_by_label("failed", exact=True).check()
    page.get_by_label("From").fill("2024-05-02")
    press(page, "Queue 1 run from 2024-05-02 00:00 CEST")
    expect(page.locator("#notices")).to_have_text("Queued 1 run.")
    assert days_run(node, "failing") == ["2024-04-30", "2024-05-01", "2024-05-01"]


def test_a_rerun_asks_once_for_a_double_click_and_again_in_a_second_tab(node, page):
    node.sql("CREATE TABLE appended (n INT)")
    create(node, "appends", command="INSERT INTO appended VALUES (1)")
    page.goto("/schedules/appends")
    press(page, "Run now")
    expect_state(page, "succeeded")
    press(page, "Rerun")
    expect(page.locator(".notice.warning")).to_contain_text("It repeats all of its work")
    second = page.context.new_page()
    second.goto(page.url)
    slow_down(page, 150)
    page.get_by_role("button", name="Rerun it anyway").dblclick(delay=40)
    expect_state(page, "succeeded")
    again = node.runs("appends")[-1]["id"]
    page.go_back()
    expect(page.locator("h1")).to_contain_text("Rerun run")
    press(second, "Rerun it anyway")
    expect(second.locator("#notices")).to_contain_text("Nothing was started")
    expect(second.locator("main")).to_contain_text(f"which run {again} committed")
    assert len(node.runs("appends")) == 2
    assert node.rows("SELECT count(*) FROM appended") == [[2]]


def test_the_badge_and_its_button_follow_a_second_tab(node, page):
    create(node, "watched")
    page.goto("/schedules/watched")
    page.get_by_role("link", name="Edit").focus()
    second = page.context.new_page()
    second.goto("/schedules/watched")
    press(second, "Resume")
    page.bring_to_front()
    expect_state(page, "enabled")
    expect(page.get_by_role("link", name="Edit")).to_be_focused()
    press(page, "Pause")
    expect_state(page, "paused")


def test_the_log_grows_under_a_selection_and_a_slow_click_cancels(node, page, tmp_path):
    count = "i=0; while :; do i=$((i+1)); echo line $i of $window_date$ >&2; sleep 0.2; done"
    create(node, "chatty", command=shell(count))
    page.goto("/schedules/chatty")
    press(page, "Run now")
    log = page.locator("#log")
    expect(log).to_contain_text("line 1 of")
    expect(page.locator("#step-1")).to_contain_text(re.compile(r"of \d{4}-\d\d-\d\d >&2"))
    log.focus()
    page.locator("#step-1 code").select_text()
    lines = log.inner_text().count("line")
    expect(log).to_contain_text(f"line {lines + 2} of")

    page.get_by_role("button", name="Cancel").hover()
    page.mouse.down()
    wait_for_refresh(page)
    page.mouse.up()
    expect_state(page, "cancelled")


def test_the_second_half_of_a_double_click_presses_nothing_on_the_next_page(node, page, tmp_path):
    create(node, "twitchy", command=Gate(tmp_path).command)
    page.goto("/schedules/twitchy")
    press(page, "Run now")
    press(page, "Cancel")
    expect_state(page, "cancelled")
    page.get_by_role("button", name="Rerun").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("link", name="twitchy").click()
    expect_state(page, "paused")
    assert len(node.runs("twitchy")) == 1


def cell(page, hour):
    return page.locator(f"#cell-{hour}")


def expect_to_queue(page, words):
    page.get_by_role("link", name="Backfill this range").click()
    expect(page.locator("#queue")).to_have_text(f"Queue {words}")


def test_a_range_is_dragged_over_the_night_that_has_an_hour_more(node, page):
    create(node, "autumn", "EVERY HOUR")
    page.goto("/schedules/autumn?through=2024-10-27")
    cell(page, 2024102703).hover()
    page.mouse.down()
    cell(page, 2024102623).hover()
    page.mouse.up()
    expect(page.locator("[aria-pressed=true]")).to_have_count(5)
    wait_for_refresh(page)
    expect_to_queue(page, "6 runs from 2024-10-26 23:00 CEST up to 2024-10-27 04:00 CET")
    page.go_back()
    expect(page.locator("[aria-pressed=true]")).to_have_count(5)
    expect(page.locator("#picked")).to_contain_text("2024-10-26 23:00 CEST up to")


def test_a_range_is_picked_by_keyboard_over_the_hour_that_is_skipped(node, page):
    create(node, "spring", "EVERY HOUR")
    page.goto("/schedules/spring?through=2024-03-31")
    page.get_by_role("link", name="By day").focus()
    for key in ["Tab", *["ArrowDown"] * 6, "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    wait_for_refresh(page)
    for key in ("ArrowRight", "ArrowRight", "Space"):
        page.keyboard.press(key)
    expect_to_queue(page, "3 runs from 2024-03-31 01:00 CET up to 2024-03-31 05:00 CEST")


def test_two_taps_pick_a_range_on_a_narrow_phone_in_another_zone(node, browser):
    create(node, "tapped")
    phone = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
    with signed_in(browser, node, timezone_id="Asia/Tokyo", **phone) as page:
        page.goto("/schedules/tapped?through=2024-03-31")
        slow_down(page, 150)
        cell(page, 2024032900).tap()
        cell(page, 2024033100).tap()
        expect(page.locator("#stretch")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        expect_to_queue(page, "3 runs from 2024-03-29 00:00 CET up to 2024-04-01 00:00 CEST")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
