"""Follows every link and sends every form that a user with few rights is offered."""

import re

import pytest

from tests.access.people import allow, ok
from tests.support.console import Visitor

pytestmark = pytest.mark.slow

NOT_PRESSED = ("/sign-in", "/sign-out", "/schedules")  # The last needs ticks.
FILES = re.compile(r"\.(csv|xlsx)\b|/log$")


def fill(rig):
    rig.sql("""
        CREATE SCHEDULED QUERY works EVERY HOUR AS SELECT 1;
        CREATE SCHEDULED QUERY follows EVERY HOUR AFTER works
        WITH (wait_for_files = ((path = 'in/x'))) AS SELECT 1;
        CREATE SCHEDULED QUERY tired EVERY HOUR WITH (disable_after_failures = 1)
        AS SELECT assert_true(false);
        CREATE SCHEDULED QUERY gone EVERY HOUR AS SELECT 1
    """)
    rig.advance(hours=1)
    rig.sql("DROP SCHEDULED QUERY gone")
    earlier = {"schedule": "works", "from": "2027-01-03 10:00", "to": "2027-01-03 11:00"}
    ok(rig.api.post("backfills", json=earlier | {"downstream": True}))
    rig.settle()


def visitor_who_may(rig, rights):
    """On every schedule but `follows`, which they may only read."""
    ok(rig.api.post("roles", json={"name": "few", "policies": [allow(rights)]}))
    ok(rig.api.post("groups", json={"name": "few", "roles": "few"}))
    entry = {"access": "deny", "rights": ["execute"]}
    ok(rig.api.put("object_policy/add", json={"source_id": "follows", "entry": entry}))
    return Visitor(rig, rig.add_user("bo", "few"))


def walk(visitor):
    """Each page by its path, as a link first led to it."""
    pages = {"no runs": visitor.get("/runs?schedule=4&from=2020-01-01&to=2020-01-02")}
    ahead = [*pages["no runs"].links, "/schedules/1/slots?from=2027-01-04&to=2027-01-05", "/runs"]
    while ahead:
        link = ahead.pop()
        path = re.split("[?#]", link)[0]
        if path.startswith("/") and path not in pages and not FILES.search(path):
            pages[path] = visitor.get(link)
            ahead += pages[path].links
    return pages


@pytest.mark.parametrize("rights", [["read"], ["read", "execute"]], ids=" and ".join)
def test_nothing_that_is_offered_is_refused(rig, rights):
    fill(rig)
    visitor = visitor_who_may(rig, rights)
    pages = walk(visitor)
    assert {"/schedules/4", "/runs/2", "/backfills/1", "/schedules/3/versions"} <= set(pages)
    assert [path for path, page in pages.items() if page.status != 200] == []
    assert [path for path, page in pages.items() if 'name="downstream"' in page.html] == []

    forms = {action: fields for page in pages.values() for action, fields in page.forms.items()}
    offered = [action for action in forms if action not in NOT_PRESSED and "csrf" in forms[action]]
    assert bool(offered) == ("execute" in rights)
    assert [each for each in offered if visitor.post(each, **forms[each]).status != 200] == []
