"""A schedule that its owner hides stays hidden, on every door and in every copy."""

import json
import re
from contextlib import closing

import pytest

from querybeat.errors import Invalid, QuerybeatError
from tests.access.people import HIDE, allow, deny, ok, refusal, sign_up
from tests.access.rules import CONSOLE, REST, SQL
from tests.support.console import Visitor
from tests.support.ranger import SCHEDULES, item, policy, schedule

NAME, OWNER, TEXT = "merger_watch", "quill", "hunter2"


@pytest.fixture
def owner(rig):
    client = sign_up(rig, OWNER)
    rig.sql(
        f"CREATE SCHEDULED QUERY {NAME} EVERY DAY STARTING '2027-01-03' AS SELECT length('{TEXT}')",
        OWNER,
    )
    share(client, HIDE)
    return client


def share(client, entry):
    ok(client.put("object_policy/add", json={"source_id": NAME, "entry": entry}))


def sweep(rig, owner, user, token):
    """Each answer to each request in the table of rights that is about schedules or runs."""
    rig.settle()
    dates = {"from": "2026-12-01", "to": "2026-12-02"}
    backfill = ok(owner.post("backfills", json={"schedule": NAME, **dates}))["backfill"]
    schedule_id, run = rig.schedule(NAME).id, rig.runs(NAME)[0].id
    words = {
        **dict.fromkeys(["reference", "schedule_id"], schedule_id),
        **dict.fromkeys(["run_id", "action_id", "command_id"], run),
        **{"backfill_id": backfill["id"], "sequence_id": 1, "number": 1, "fresh": "made"},
    }

    def requests(table):
        rules = [rule for rules in table.values() for rule in rules.items()]
        # What drops the schedule comes last.
        for rule in sorted(rules, key=lambda rule: bool(re.search("DELETE|drop", rule[0]))):
            text = json.dumps(rule)
            named = set(re.findall(r"\{(\w+)\}", text))
            if named <= words.keys() and (named or rule[0].startswith("GET")):
                route, sent = json.loads(re.sub(r"\{(\w+)\}", lambda w: str(words[w[1]]), text))
                yield *route.split(), sent

    statements = [text.replace("{reference}", f"`{schedule_id}`") for _, _, text in SQL]
    for statement in [*statements, "SELECT * FROM information_schema.scheduled_queries"]:
        if "{" not in statement and not statement.startswith("DROP"):
            try:
                yield statement, str(rig.sql(statement, user))
            except QuerybeatError as error:
                yield statement, str(error)
    visitor = Visitor(rig, token)
    for method, path, sent in requests(CONSOLE):
        posted = {"data": (sent or {}) | {"csrf": visitor.csrf}}
        content = {"params": sent} if method == "GET" else posted
        yield path, visitor.client.request(method, path, **content).text
    with closing(rig.client(token)) as client:
        yield "edit", client.put(f"scheduler/{schedule_id}", json={"concurrency": 2}).text
        for method, path, sent in requests(REST):
            url = f"http://testserver{path}" if path.startswith("/") else path
            content = {"params" if method == "GET" else "json": sent}
            yield path, client.request(method, url, **content).text


@pytest.mark.services
def test_no_answer_gives_its_name_its_owner_or_its_text(rig, owner):
    answers = list(sweep(rig, owner, "bo", rig.add_user("bo")))
    assert len(answers) > 100
    lists_users = ("users", "groups")
    # A list's filter offers every user, too.
    answers = [(asked, text.replace(f'"{OWNER}" >{OWNER}</option>', "")) for asked, text in answers]
    assert [asked for asked, text in answers if NAME in text or TEXT in text] == []
    assert [asked for asked, text in answers if OWNER in text and asked not in lists_users] == []


@pytest.mark.services
def test_no_other_right_shows_its_text(rig, owner):
    token = rig.add_user("operator")
    rights = ["alter", "execute", "clone", "read_audit", "read_metrics", "read_command"]
    ok(rig.api.post("roles", json={"name": "ops", "policies": [allow(rights)]}))
    ok(rig.api.post("groups", json={"name": "ops", "members": "operator", "roles": "ops"}))
    assert [asked for asked, text in sweep(rig, owner, "operator", token) if TEXT in text] == []
    assert rig.schedule(1).definition.concurrency == 2  # The sweep has renamed it.


def test_a_duplicate_is_refused_and_only_the_audit_log_says_of_what(rig, owner):
    message = refusal(sign_up(rig, "bo").post("scheduler/1/duplicate"), 403)
    assert message == (
        "User 'bo' may not read that schedule: that needs the right 'read'. "
        "Its owner or an admin can grant it."
    )
    assert NAME in rig.api.get("audit", params={"refused": True}).text


def test_a_copy_is_hidden_from_those_whom_its_original_is_hidden_from(rig, owner):
    bo, cy, di = (sign_up(rig, name) for name in ("bo", "cy", "di"))
    share(owner, allow(["read", "alter"], qbol_users=["bo", "cy"]))
    copy = ok(bo.post("scheduler/1/duplicate"))
    assert "its copy is hidden too" in str(copy["warnings"])
    path = f"schedules/{copy['id']}"
    assert [who.get(path).status_code for who in (bo, cy, di)] == [200, 200, 403]
    assert cy.post(f"{path}/pause").status_code == 403


@pytest.mark.services
def test_so_is_one_whose_original_a_role_hides(rig):
    _, bo = sign_up(rig, "ana"), sign_up(rig, "bo")
    cy = sign_up(rig, "cy", deny(["read"], qbol_users=["ana"]))
    rig.sql("CREATE SCHEDULED QUERY anas EVERY DAY AS SELECT 1", "ana")
    rig.sql("CREATE SCHEDULED QUERY open EVERY DAY AS SELECT 1", "bo")
    copies = [ok(bo.post(f"scheduler/{name}/duplicate"))["id"] for name in ("anas", "open")]
    assert [cy.get(f"schedules/{copy}").status_code for copy in copies] == [403, 200]


@pytest.mark.services
def test_under_ranger_a_copy_needs_a_name_that_is_guarded_as_closely(make_rig, ranger):
    rig = make_rig(f'[ranger]\nurl = "{ranger.url}"\nschedule_service = "{SCHEDULES}"')
    ana, bo = sign_up(rig, "ana"), sign_up(rig, "bo")
    ranger.publish(
        SCHEDULES,
        policy(schedule("ana_*"), item("all", users=["ana"])),
        policy(schedule("open_*"), item("all", groups=["public"])),
    )
    rig.node.access.ranger.refresh()
    rig.sql("CREATE SCHEDULED QUERY ana_daily EVERY DAY AS SELECT 1", "ana")
    assert "ana" not in refusal(bo.post("scheduler/1/duplicate", json={"name": "open_b"}), 403)
    wider = ana.post("scheduler/1/duplicate", json={"name": "open_a"})
    assert "would show a copy" in refusal(wider, 403)
    ok(ana.post("scheduler/1/duplicate", json={"name": "ana_copy"}))
    assert [row[0] for row in rig.rows("SHOW SCHEDULED QUERIES")] == ["ana_copy", "ana_daily"]


def test_its_neighbours_do_not_name_it(rig, owner):
    bo = sign_up(rig, "bo")
    daily = "EVERY DAY STARTING '2027-01-04'"
    rig.sql(f"CREATE SCHEDULED QUERY first {daily} DISABLED AS SELECT 1", "bo")
    rig.sql(f"ALTER SCHEDULED QUERY {NAME} AFTER first", OWNER)
    rig.sql(f"CREATE SCHEDULED QUERY last {daily} AFTER {NAME} AS SELECT 1", OWNER)
    rig.settle()

    with pytest.raises(Invalid, match="wait on it: 1 schedule that you may not read"):
        rig.sql("DROP SCHEDULED QUERY first", "bo")
    cycle = r"first AFTER last AFTER \(hidden\) AFTER first"
    with pytest.raises(Invalid, match=cycle):
        rig.sql("ALTER SCHEDULED QUERY first AFTER last", "bo")
    files = [{"sql": f"CREATE SCHEDULED QUERY first {daily} AFTER last AS SELECT 1"}]
    planned = refusal(bo.post("definitions/plan", json={"files": files}), 422)
    assert "(hidden)" in planned
    why = bo.get("why/last").text
    assert "waits for a hidden schedule" in why
    assert NAME not in planned + why + bo.get("why/first").text
    assert NAME in owner.get("why/last").text


@pytest.mark.services
def test_if_not_exists_names_the_owner_of_a_schedule_that_may_be_read(rig, owner):
    sign_up(rig, "bo")
    create = f"CREATE SCHEDULED QUERY IF NOT EXISTS {NAME} EVERY DAY AS SELECT 1"
    assert rig.sql(create, "bo").notices[0].endswith("It belongs to another user.")
    assert rig.sql(create).notices[0].endswith(f"It belongs to '{OWNER}'.")
    assert rig.sql(create, OWNER).notices[0].endswith("left as it is.")


@pytest.mark.services
def test_a_refusal_does_not_say_whose_a_command_is(rig, owner):
    command = ok(owner.post("commands", json={"command_type": "HiveCommand", "query": "SELECT 1"}))
    message = refusal(sign_up(rig, "bo").get(f"commands/{command['id']}"), 403)
    assert "a command of another user" in message
