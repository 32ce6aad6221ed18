"""Every page that a link leads to, at 320 px, with names that offer no place to break."""

import json
import re
from collections import deque

import pytest

from tests.support.browser import press, signed_in
from tests.support.network import eventually

pytestmark = pytest.mark.services

WIDTH = 320
LONG = "W" + "revenue_by_region" * 5
FILES = re.compile(r"\.(csv|xlsx)\b|/log$")
# The elements that stick out, apart from those in a box that scrolls by itself.
TOO_WIDE = """width => {
    if (document.documentElement.scrollWidth <= width) return [];
    const isHeld = (it) => it && (getComputedStyle(it).overflowX !== "visible"
        || isHeld(it.parentElement));
    const found = [...document.querySelectorAll("body *")]
        .filter((it) => it.getBoundingClientRect().left + it.scrollWidth > width && !isHeld(it));
    return ["the page", ...found.slice(-3).map((it) => it.outerHTML.slice(0, 120))];
}"""


def fill(node):
    """Answers the token of an admin with a long name."""
    token = node.add_user(f"u{LONG}", "system-admin")
    script = f"""
        CREATE SCHEDULED QUERY fails_{LONG} EVERY DAY
        AS SELECT CAST(assert_true(false) AS INT) AS {LONG};
        CREATE SCHEDULED QUERY follows_{LONG} EVERY DAY AFTER fails_{LONG} AS SELECT 1;
        CREATE SCHEDULED QUERY waits_{LONG} EVERY DAY
        WITH (wait_for_files = ((path = '{LONG}/%Y', done_flag = '{LONG}'))) AS SELECT 1;
        CREATE SCHEDULED QUERY works_{LONG} EVERY DAY
        WITH (warn_checks = ({LONG[:60]} = 'SELECT 1')) AS SELECT '{LONG}' AS {LONG}
    """
    with node.client(token) as api:
        made = api.post("sql", json={"sql": script})
        assert made.is_success, made.text
        for name in ("fails", "follows", "waits", "works"):
            days = {"schedule": f"{name}_{LONG}", "from": "2024-01-01", "to": "2024-01-01 12:00"}
            api.post("backfills", json=days).raise_for_status()
    eventually(lambda: {"failed", "succeeded", "waiting"} <= {run["state"] for run in node.runs()})
    return token


def kind_of(link):
    """Each schedule and run has a page of its own kind. Other addresses count once."""
    path = re.split("[?#]", link)[0]
    return path if re.fullmatch(r"/(schedules|runs)/\d+", path) else re.sub(r"\d+", "N", path)


def test_no_page_scrolls_sideways(browser, node):
    token, too_wide, seen = fill(node), {}, set()
    ahead = deque(["/", "/login", "/kept", "/sign-in", f"/schedules/{LONG}"])
    ahead += ["/runs/4/rerun", "/schedules/3/execute"]  # Buttons lead to these.
    with signed_in(browser, node, token, viewport={"width": WIDTH, "height": 640}) as page:
        page.goto("/worksheet")
        page.get_by_label("SQL", exact=True).fill(f"SELECT '{LONG}' AS {LONG}; DESCRIBE {LONG}")
        press(page, "Run")
        page.locator(".result").wait_for()
        ahead.append(page.url)
        while ahead:
            link = ahead.popleft()
            if kind_of(link) in seen or FILES.search(link):
                continue
            seen.add(kind_of(link))
            page.goto(link)
            page.locator("details").evaluate_all("all => all.forEach(it => it.open = true)")
            if culprits := page.evaluate(TOO_WIDE, WIDTH):
                too_wide[link] = culprits
            ahead += page.locator("a[href^='/']").evaluate_all(
                "all => all.map(link => link.getAttribute('href'))"
            )
    assert {"/graph", "/worksheet", "/schedules/N/edit", "/backfills/N", "/runs/4"} <= seen
    assert not too_wide, json.dumps(too_wide, indent=2)
