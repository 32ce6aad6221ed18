"""Ticks, filters and the graph in a real Chromium, served by a real node."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import press, signed_in, slow_down

pytestmark = pytest.mark.services


def create(node, prefix, count):
    names = [f"{prefix}_{number:02}" for number in range(count)]
    node.sql(
        ";".join(f"CREATE SCHEDULED QUERY {n} CRON '0 0 0 1 1 ? 2099' AS SELECT 1" for n in names)
    )
    return names


def paused(node, prefix):
    query = "SELECT schedule_name FROM information_schema.scheduled_queries WHERE NOT enabled"
    return sorted(name for [name] in node.rows(query) if name.startswith(prefix))


def ticked(page):
    return page.locator("tr:has(:checked) a.name")


def tick(page, *names):
    for name in names:
        page.get_by_label(f"Tick {name}").check()


def refresh(page):
    """Without waiting out the interval."""
    page.clock.fast_forward(10_000)


def test_after_back_no_tick_sits_on_another_schedule(node, page):
    names = create(node, "back", 42)
    page.goto("/schedules?q=back&state=enabled")
    tick(page, *names[:20])
    press(page, "Pause")
    expect(page.locator("#notices .success")).to_contain_text("Paused 20 schedules")
    expect(ticked(page)).to_have_count(0)

    page.go_back()
    expect(page.locator("a.name").first).to_have_text(names[20])
    expect(ticked(page)).to_have_count(0)
    press(page, "Pause")
    expect(page.locator("#notices .refusal")).to_have_text("Tick some schedules first.")
    assert paused(node, "back") == names[:20]


def test_back_brings_the_same_schedules_ticks_and_resume_undoes_a_pause(node, page):
    names = create(node, "undo", 4)
    page.goto("/schedules?q=undo&sort=health")  # A pause moves them to the top.
    tick(page, *names[2:])
    press(page, "Pause")
    expect(page.locator("#notices .success")).to_contain_text("Paused 2 schedules")
    page.go_back()
    expect(ticked(page)).to_have_text(names[2:])
    press(page, "Resume")
    expect(page.locator("#notices .success")).to_contain_text("Resumed 2 schedules")
    assert paused(node, "undo") == []


def test_ticks_follow_their_schedules_when_a_second_tab_shifts_the_rows(node, page):
    names = create(node, "tabs", 5)
    page.clock.install()
    page.goto("/schedules?q=tabs&state=enabled")
    tick(page, names[1], names[3])

    other = page.context.new_page()
    other.goto("/schedules?q=tabs")
    expect(ticked(other)).to_have_count(0)
    tick(other, *names[:2])
    press(other, "Pause")
    expect(other.locator("#notices .success")).to_be_visible()
    other.close()

    refresh(page)
    expect(page.locator("a.name")).to_have_text(names[2:])
    expect(ticked(page)).to_have_text([names[3]])
    expect(page.locator("#tick-count")).to_have_text("1 ticked")
    press(page, "Pause")
    expect(page.locator("#notices .success")).to_have_text(f"Paused 1 schedule: {names[3]}.")


def test_a_double_click_on_a_slow_network_reports_what_the_first_did(node, page):
    create(node, "twice", 3)
    page.goto("/schedules?q=twice")
    slow_down(page)
    page.get_by_label("Tick all").check()
    page.get_by_role("button", name="Pause").dblclick(delay=60)
    expect(page.locator("#notices")).to_have_text(
        "Paused 3 schedules: twice_00, twice_01, twice_02."
    )


def test_enter_on_a_tick_box_pauses_nothing(node, page):
    [name] = create(node, "enter", 1)
    page.goto("/schedules?q=enter")
    tick(page, name)
    page.get_by_label(f"Tick {name}").press("Enter")
    page.get_by_label("Tick all").press("Enter")
    press(page, "Resume")
    expect(page.locator("#notices")).to_contain_text(f"enabled already: {name}")


def test_after_back_the_controls_show_the_filter_of_the_rows(node, page):
    create(node, "controls", 2)
    page.goto("/schedules?q=controls&state=ENABLED")
    page.get_by_label("State").select_option("paused")
    press(page, "Filter")
    expect(page.get_by_text("No schedule matches")).to_be_visible()
    page.go_back()
    expect(page.locator("a.name")).to_have_count(2)
    expect(page.get_by_label("State")).to_have_value("enabled")


def test_on_a_phone_nothing_scrolls_sideways_and_the_buttons_are_within_reach(browser, node):
    prefix = "phone_" + "with_a_very_long_name" * 4
    names = create(node, prefix, 12)
    node.sql(f"""
        ALTER SCHEDULED QUERY {names[0]} AS SELECT assert_true(false);
        ALTER SCHEDULED QUERY {names[1]} AFTER {names[0]};
        ALTER SCHEDULED QUERY {names[0]} EXECUTE
    """)
    with signed_in(browser, node, viewport={"width": 320, "height": 568}) as page:
        for path in ("/graph", "/runs", f"/runs?schedule={names[0]}", "/", "/schedules?q=phone"):
            page.goto(path)
            assert page.evaluate("document.documentElement.scrollWidth") == 320, path
        assert page.evaluate("document.getElementById('table').scrollWidth") < 320

        tick(page, names[5])
        for control in ("#tick-all", "[value=pause]", "[value=resume]"):
            expect(page.locator(control)).to_be_in_viewport(ratio=1)
        page.get_by_label("Tick all").check()
        expect(page.locator("[value=resume]")).to_be_in_viewport(ratio=1)
        press(page, "Pause")
        expect(page.locator("#notices .success")).to_contain_text("Paused 12 schedules")
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_graph_stays_live_and_its_boxes_are_links(node, page):
    first, second, third = create(node, "live", 3)
    node.sql(f"ALTER SCHEDULED QUERY {second} AFTER {first}")
    page.clock.install()
    page.goto(f"/graph?schedule={second}")
    box = page.locator(".box", has_text=first)
    box.focus()
    expect(box).to_contain_text("well")

    node.sql(f"ALTER SCHEDULED QUERY {first} DISABLE; ALTER SCHEDULED QUERY {third} AFTER {second}")
    refresh(page)
    expect(box).to_contain_text("paused")
    expect(box).to_be_focused()
    page.locator(".box", has_text=third).hover()
    expect(page.locator(".pipeline .arrow").first).to_have_css("opacity", "0.15")
    expect(page.locator(".pipeline .arrow").last).to_have_css("opacity", "1")
    page.locator(".box", has_text=third).click()
    expect(page.locator("h1")).to_contain_text(third)
