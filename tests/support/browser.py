"""What the browser tests share: a signed-in tab, and what users do with it."""

from contextlib import contextmanager

from playwright.sync_api import expect


@contextmanager
def signed_in(browser, node, token=None, **settings):
    """A script's error in any tab, or anything that the content policy blocks, fails the test."""
    faults = []

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))

    with browser.new_context(base_url=node.url, **settings) as context:
        context.on("page", watch)
        page = context.new_page()
        page.goto("/")
        enter_token(page, token or node.token)
        page.wait_for_url("/")
        yield page
    assert faults == []


def enter_token(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def slow_down(page, latency_ms=400):
    """Delays every answer to this tab."""
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send(
        "Network.emulateNetworkConditions",
        {"offline": False, "latency": latency_ms, "downloadThroughput": -1, "uploadThroughput": -1},
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_state(page, state):
    expect(page.locator("h1 .state").first).to_have_text(state)
