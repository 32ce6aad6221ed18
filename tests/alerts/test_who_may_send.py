"""Rows leave only by the choice of someone who may read them. Eve may do all but that."""

import pytest

from querybeat.access import Right
from querybeat.errors import Denied
from querybeat.model.result import Column, Result
from querybeat.model.rights import Rule
from querybeat.service.admin import channels, roles
from querybeat.service.diagnosis import why
from tests.support.by_hand import succeed, take_runs
from tests.support.console import Visitor

ALTER = "ALTER SCHEDULED QUERY"
ALL_BUT_READING = {Right.ALTER, Right.MANAGE, Right.IMPERSONATE, Right.MANAGE_CHANNELS}
SECRET = Result(columns=(Column("s"),), rows=(("secret",),))


@pytest.fixture
def eve(rig, webhook):
    """Her token."""
    for name in ("ours", "theirs"):
        channels.add(rig.caller(), name, webhook.url(name))
    rig.add_user("ana")
    rig.add_user("bo")
    assert rig.api.post("groups", json={"name": "keepers"}).is_success
    roles.create(rig.caller(), "keeper", [Rule(rights=frozenset(ALL_BUT_READING))], ["keepers"])
    rig.sql(
        """CREATE SCHEDULED QUERY report EVERY DAY WITH (notify = 'ours', attach = 'csv')
            AS SELECT 'secret';
        CREATE SCHEDULED QUERY plain EVERY MONTH WITH (notify = 'ours') AS SELECT 'secret';
        CREATE SCHEDULED QUERY alarm EVERY MONTH
            WITH (notify = 'ours', notify_on = 'rows', attach = 'csv') AS SELECT 'secret'""",
        "ana",
    )
    return rig.add_user("eve", "system-user", "keepers")


def test_no_statement_turns_it_on_or_redirects_it(rig, eve):
    delivering = "WITH (notify = 'theirs', attach = 'csv')"
    statements = [
        f"{ALTER} plain SET (attach = 'csv')",
        f"{ALTER} plain SET (notify_on = 'rows')",
        f"{ALTER} report SET (notify = 'theirs')",
        f"{ALTER} report SET (notify = ('ours', 'theirs'))",
        f"{ALTER} report SET (notify_on = 'rows')",
        f"{ALTER} alarm SET (notify_on = 'failure')",
        f"{ALTER} alarm SET (notify_on = ('rows', 'success'))",
        f"{ALTER} report DEFINED AS SELECT 'other'",
        f"{ALTER} report SET (macros = (m = '1'))",
        f"{ALTER} report EXECUTED AS 'bo'",
        f"CREATE OR REPLACE SCHEDULED QUERY plain EVERY DAY {delivering} AS SELECT 'secret'",
        f"CREATE SCHEDULED QUERY new EVERY DAY EXECUTED AS 'ana' {delivering} AS SELECT 1",
    ]
    for statement in statements:
        with pytest.raises(Denied, match="read_output"):
            rig.sql(statement, "eve")
    entry = {"access": "allow", "rights": ["read_output"]}
    body = {"source_id": 2, "source_type": "scheduler", "entry": entry}
    assert rig.client(rig.token).put("object_policy/add", json=body).is_success
    rig.sql(statements[0], "eve")


@pytest.mark.slow
def test_nor_does_another_door(rig, eve, webhook):
    channels.change(rig.caller(), "theirs", fallback_user="ana")
    api = rig.client(eve)
    file = (
        "CREATE SCHEDULED QUERY plain EVERY MONTH WITH (notify = 'ours', attach = 'csv') "
        "AS SELECT 'secret'"
    )
    answers = [
        api.put("scheduler/2", json={"attach": "csv"}),
        api.put("scheduler/1", json={"notify": ["theirs"]}),
        api.put("scheduler/1", json={"notification": {"notification_channels": [2]}}),
        api.put("scheduler/1", json={"notification": True}),  # The owner's fallback channel.
        api.put("scheduler/1/owner", json={"new_owner_email": "bo"}),
        api.post("definitions/apply", json={"files": [{"sql": file}]}),
        api.put("notification_channels/ours", json={"url": webhook.url("theirs")}),
    ]
    assert [(each.status_code, "read_output" in each.text) for each in answers] == [(403, True)] * 7
    page = Visitor(rig, eve).submit("/schedules/1/edit", **{"notify-0-name": "theirs"})
    assert "read_output" in page.error("notify")
    assert page.html.count('<option value="theirs"') == 1  # As typed, and offered in no new row.
    rig.advance(days=31)
    assert {path for path, _ in webhook.received} == {"ours"}
    assert "has_rows" not in [
        each.code for each in why.explain(rig.caller("eve"), "alarm").findings
    ]


@pytest.mark.slow
def test_she_may_send_less_but_not_undo_that_and_her_clone_runs_as_her(rig, eve):
    rig.sql(f"{ALTER} report SET (retry = 1, notify_on = ('failure', 'success'))", "eve")
    copy = rig.client(eve).post("scheduler/1/duplicate", json={"name": "copy"}).json()
    assert (copy["owner"], copy["attach"]) == ("eve", "csv")
    rig.sql(f"{ALTER} report SET (attach = DEFAULT)", "eve")
    with pytest.raises(Denied, match="read_output"):
        rig.sql(f"{ALTER} report SET (attach = 'csv')", "eve")


def free_the_channel(rig):
    options = "notify = DEFAULT, notify_on = DEFAULT, attach = DEFAULT"
    for name in ("report", "plain", "alarm"):
        rig.sql(f"{ALTER} {name} SET ({options})", "eve")


def test_a_channel_that_is_made_again_gets_nothing_of_a_run_under_way(rig, eve, webhook):
    rig.jump(days=1)
    (run,) = take_runs(rig, 1)
    free_the_channel(rig)
    channels.remove(rig.caller("eve"), "ours")
    channels.add(rig.caller("eve"), "ours", webhook.url("theirs"), fallback=True)
    succeed(rig, run, SECRET)
    assert webhook.received == []
    assert "withheld" in rig.api.get(f"runs/{run.id}/log").text


@pytest.mark.slow
def test_a_report_that_waits_cannot_be_redirected(rig, eve, webhook):
    webhook.status = lambda *_: 503
    rig.advance(days=1)
    free_the_channel(rig)
    with pytest.raises(Denied, match="read_output"):
        channels.change(rig.caller("eve"), "ours", url=webhook.url("theirs"))
    webhook.status = lambda *_: 200
    rig.advance(minutes=1)
    channels.change(rig.caller("eve"), "ours", url=webhook.url("theirs"))
    assert "Report from report: 1 row" in webhook.titles("ours")
