"""What every page shares, in Chromium: acting once, live updates, and signing in and out."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.browser import enter_token, expect_state, press, signed_in, slow_down
from tests.support.gates import Gate
from tests.support.proxy import Proxy

pytestmark = pytest.mark.services


def open_new(node, page, name, command="SELECT 1"):
    node.sql(f"CREATE SCHEDULED QUERY {name} CRON '0 0 0 1 1 ? 2099' AS {command}")
    page.goto(f"/schedules/{name}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go_back(page):
    page.evaluate("history.back()")


def test_a_double_click_on_a_slow_network_shows_a_busy_button_and_acts_once(node, page):
    open_new(node, page, "slowly")
    slow_down(page)
    is_busy = button(page, "Run now").evaluate(
        "button => (button.click(), button.click(), button.ariaBusy)"
    )
    assert is_busy == "true"
    page.wait_for_url("/runs/*")
    assert len(node.runs("slowly")) == 1

    page.goto("/schedules/slowly")
    button(page, "Run now").dblclick(delay=50)
    page.wait_for_url("/runs/*")
    assert len(node.runs("slowly")) == 2


def test_the_second_click_does_not_press_the_button_on_the_next_page(node, page):
    open_new(node, page, "quickly")
    press(page, "Pause")
    expect_state(page, "paused")
    page.wait_for_load_state()
    button(page, "Resume").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    expect_state(page, "paused")


def test_a_repeat_after_back_or_from_a_second_tab_is_meant(node, page):
    open_new(node, page, "again")
    tab = page.context.new_page()
    tab.goto(page.url)
    for each in (page, tab):
        press(each, "Run now")
        each.wait_for_url("/runs/*")
    page.go_back()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    press(page, "Run now")
    page.wait_for_url("/runs/*")
    assert len(node.runs("again")) == 3


def test_back_does_not_tell_of_an_old_act(node, page):
    open_new(node, page, "told")
    press(page, "Pause")
    expect(page.locator("#notices")).to_contain_text("Paused")
    page.goto("/runs")
    page.go_back()
    expect(page.locator("#notices")).to_be_empty()


def test_a_live_log_keeps_its_selection_focus_and_place(node, page):
    counts = "seq 1000 1200 >&2; for n in `seq 600`; do echo tick >&2; sleep 0.2; done"
    open_new(node, page, "counts", f"STEPS ((type = 'shell', text = '{counts}'))")
    press(page, "Run now")
    log = page.locator("#log")
    expect(log).to_contain_text("tick")
    assert log.evaluate("log => log.scrollTop") > 0
    log.focus()
    log.evaluate("""log => {
        const text = log.firstChild, start = text.data.indexOf("1007");
        getSelection().setBaseAndExtent(text, start, text, start + 4);
        log.scrollTop = 30;
    }""")
    expect(log).not_to_have_text(log.text_content())
    assert page.evaluate("String(getSelection())") == "1007"
    assert log.evaluate("log => log.scrollTop") == 30
    expect(log).to_be_focused()

    button(page, "Cancel").hover()
    page.mouse.down()
    for _ in range(2):
        page.wait_for_event("requestfinished")
    page.mouse.up()
    expect_state(page, "cancelled")


def test_the_focus_does_not_pass_from_cancel_to_rerun_and_polls_end(node, page, tmp_path):
    gate = Gate(tmp_path)
    open_new(node, page, "focused", gate.command)
    page.clock.install()
    press(page, "Run now")
    expect_state(page, "running")
    button(page, "Cancel").focus()
    gate.open()
    expect_state(page, "succeeded")
    assert page.evaluate("document.activeElement.tagName") == "BODY"

    page.evaluate("addEventListener('htmx:beforeSend', () => window.hasPolled = true)")
    page.clock.run_for(5000)
    assert not page.evaluate("window.hasPolled")


def test_on_a_slow_network_a_double_click_on_cancel_lands_among_the_polls(node, page, tmp_path):
    open_new(node, page, "polled", Gate(tmp_path).command)
    press(page, "Run now")
    expect_state(page, "running")
    slow_down(page)
    with page.expect_request(lambda request: "hx-request" in request.headers):
        pass
    button(page, "Cancel").dblclick(delay=50)
    expect_state(page, "cancelled")
    assert [run["state"] for run in node.runs("polled")] == ["cancelled"]


def test_ticks_typing_and_a_selection_stay_with_what_they_were_on(page):
    def show(rows, log):
        boxes = "".join(f"<input type=checkbox name=id value={row} id=box{row}>" for row in rows)
        plain = f"<input type=checkbox name=plain value={rows[0]}>"
        html = f"{boxes}{plain}<input id=typed><details><p>x</details><pre id=log>{log}</pre>"
        page.evaluate(
            "html => htmx.swap('main', html, {swapStyle: 'morphInside'}, {contextElement: main})",
            html,
        )

    page.goto("/nowhere")
    show([1, 2], "one two three")
    page.check("#box1")
    page.check("[name=plain]")
    page.fill("#typed", "half a th")
    page.evaluate("document.querySelector('details').open = true")
    page.evaluate("getSelection().setBaseAndExtent(log.firstChild, 4, log.firstChild, 7)")
    for log in ("two three four", "zero one two three"):
        show([3, 2, 1], log)
        assert page.text_content("#log") == log
        assert page.evaluate("String(getSelection())") == "two"
    assert page.locator(":checked").evaluate_all("all => all.map(box => box.id)") == ["box1"]
    expect(page.locator("#typed")).to_have_value("half a th")
    expect(page.locator("details p")).to_be_visible()


def test_a_poll_and_a_preview_say_when_they_stop_and_when_they_are_back(browser, node):
    with Proxy(node.port) as proxy:
        through = SimpleNamespace(url=proxy.reroute(node.url), token=node.token)
        with signed_in(browser, through) as editor:
            editor.goto("/schedules/new")
            polling = editor.context.new_page()
            polling.goto("/statements")
            proxy.refusing = True
            proxy.drop_all()
            editor.get_by_label("When", exact=True).fill("0 0 9 1 1 ? 2099")
            for tab in (editor, polling):
                expect(tab.locator("#stale")).to_be_visible()
                expect(tab.locator("#stale")).to_contain_text("The node does not answer")
            proxy.refusing = False
            expect(polling.locator("#fresh")).to_be_visible()
            expect(editor.locator("#preview")).to_contain_text("2099-01-01")
            for tab in (editor, polling):
                expect(tab.locator("#stale")).to_be_hidden()


@pytest.mark.parametrize("clears_its_cache", [True, False])
def test_back_after_sign_out_shows_nothing_of_the_last_user(node, page, clears_its_cache):
    open_new(node, page, f"private_{clears_its_cache}")
    page.goto("/runs")
    if clears_its_cache:
        press(page, "Sign out")
        page.wait_for_url("/sign-in")
        go_back(page)
        page.wait_for_url("/sign-in?next=%2Fruns")
    else:  # As over plain HTTP, where Clear-Site-Data is ignored.
        page.context.clear_cookies()
    go_back(page)
    page.wait_for_url("/sign-in?next=*private*")


def test_two_tabs_sign_in_and_either_signs_both_out(browser, node):
    with browser.new_context(base_url=node.url) as context:
        first, second = context.new_page(), context.new_page()
        for tab in (first, second):
            tab.goto("/statements")
        for tab in (first, second):
            enter_token(tab, node.token)
            tab.wait_for_url("/statements")
        press(first, "Sign out")
        expect(first.locator(".notice.success:visible")).to_have_text("You are signed out.")
        expect(second.locator("#stale")).to_contain_text("Your sign-in has ended")

        with context.expect_page() as opened:
            second.get_by_text("Sign in, in a new tab").click()
        enter_token(opened.value, node.token)
        expect(second.locator("#stale")).to_be_hidden()


def test_double_clicks_on_a_slow_network_sign_in_and_out(browser, node):
    with browser.new_context(base_url=node.url) as context:
        page = context.new_page()
        page.goto("/statements")
        slow_down(page)
        page.get_by_label("Token").fill(node.token)
        button(page, "Sign in").dblclick(delay=50)
        page.wait_for_url("/statements")
        button(page, "Sign out").dblclick(delay=50)
        expect(page.locator(".notice.success:visible")).to_have_text("You are signed out.")
        page.goto("/statements")
        page.wait_for_url("/sign-in?next=*")


def test_a_page_takes_no_updates_that_are_meant_for_another_user(node, page):
    token = node.add_user("bo")
    page.goto("/statements")
    tab = page.context.new_page()
    tab.goto("/sign-in")
    enter_token(tab, token)
    expect(page.locator("#stale")).to_contain_text("Another user has signed in")


@pytest.mark.parametrize("ending", ["sign_out", "cleared_cookies"])
def test_a_form_sent_after_the_sign_in_ended_is_confirmed_later(node, page, ending):
    page.goto("/schedules/new")
    page.get_by_label("Name", exact=True).fill(ending)
    page.get_by_label("SQL", exact=True).fill("SELECT 'ü <i>'\n  AS kept")
    page.get_by_label("When", exact=True).fill("0 0 9 1 1 ? 2099")
    if ending == "sign_out":
        tab = page.context.new_page()
        tab.goto("/")
        press(tab, "Sign out")
        tab.wait_for_url("/sign-in")
    else:
        page.context.clear_cookies()
    press(page, "Create")
    expect(page.locator("#notices")).to_contain_text("What you sent is kept")
    enter_token(page, node.token)
    expect(page.locator("main")).to_contain_text("You pressed Create on New schedule")
    labels = page.locator(".kept dt").all_text_contents()
    assert labels[:5] == ["Name", "When", "Time zone", "Cluster", "SQL"]
    assert not node.api.get(f"scheduler/{ending}").is_success
    press(page, "Send it now")
    expect(page.locator("h1")).to_contain_text(ending)
    assert "SELECT 'ü <i>'\n  AS kept" in page.text_content("main")


def test_enter_on_a_tick_box_and_ctrl_enter_in_the_editor_send_nothing(node, page):
    def watch():
        page.evaluate("addEventListener('submit', event => event.preventDefault(window.sent = 1))")

    open_new(node, page, "ticked")
    page.goto("/schedules?q=ticked")
    watch()
    page.get_by_label("Tick ticked").check()
    page.keyboard.press("Enter")
    assert not page.evaluate("window.sent")

    page.goto("/schedules/new")
    watch()
    for label, text in (("Name", "by_keys"), ("When", "every hour"), ("SQL", "SELECT 1")):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Control+Enter")
    assert not page.evaluate("window.sent")
    press(page, "Create")
    assert page.evaluate("window.sent")
