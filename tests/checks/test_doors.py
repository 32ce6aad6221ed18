"""The four options go in and out of every door unchanged."""

import pytest

from querybeat.doors.console.editor import form
from querybeat.errors import Denied
from tests.access.people import allow, sign_up
from tests.support.console import Visitor

OPTIONS = {
    "checks": {"no negatives": "SELECT n FROM t WHERE n < 0", "b": "SELECT 'it''s' FROM t"},
    "warn_checks": {"c": "SELECT n\nFROM t"},
    "run_if": "SELECT n FROM source",
    "when_changed": ["default.source", "t"],
}
BODY = {
    "name": "q",
    "command_type": "HiveCommand",
    "command": {"query": "SELECT 1"},
    "cron_expression": "0 0 * * * ?",
}


def shown(rig):
    reply = rig.api.get(f"scheduler/{rig.schedule('q').id}").json()
    return {name: reply[name] for name in OPTIONS}


def test_they_outlast_an_edit_through_each_door(target):
    rig = target.rig
    made = rig.api.post("scheduler", json=BODY | OPTIONS).json()
    path = f"scheduler/{made['id']}"
    assert shown(rig) == OPTIONS

    assert rig.api.put(path, json={"command": {"query": "SELECT 2"}}).is_success
    assert rig.api.put(path, json=rig.api.get(path).json() | {"retry": 1}).is_success
    ((statement,),) = rig.rows("SHOW CREATE SCHEDULED QUERY q")
    rig.sql(f"DROP SCHEDULED QUERY q; {statement}")
    assert shown(rig) == OPTIONS

    definition = rig.schedule("q").definition
    edited = form.Reading(form.texts_of(definition) | {"idempotent": "on"}, definition).definition
    assert (edited.idempotent, edited.checks) == (True, definition.checks)

    cleared = {"checks": {}, "warn_checks": {}, "run_if": "", "when_changed": []}
    assert rig.api.put(f"scheduler/{rig.schedule('q').id}", json=cleared).is_success
    assert shown(rig) == cleared | {"run_if": None}


def test_whoever_may_only_alter_it_cannot_choose_its_queries(target):
    target.create("SELECT 1", "retry = 0")
    sign_up(target.rig, "ann", allow(["read", "alter"]))
    target.sql("ALTER SCHEDULED QUERY q SET (retry = 1)", user="ann")
    for option in (
        "checks = (a = 'SELECT n FROM t')",
        "warn_checks = (a = 'SELECT n FROM t')",
        "run_if = 'SELECT n FROM t'",
        "when_changed = ('t')",
    ):
        with pytest.raises(Denied):
            target.sql(f"ALTER SCHEDULED QUERY q SET ({option})", user="ann")


@pytest.mark.slow
def test_the_console_shows_outcomes_to_readers_and_samples_only_with_the_output(target):
    rig = target.rig
    target.create(
        "INSERT INTO t SELECT n FROM source",
        "run_if = 'SELECT n FROM source', warn_checks = (`<b>` = 'SELECT n FROM t')",
    )
    idle = target.next_run()
    target.sql("INSERT INTO source VALUES (-4711)")
    warned = target.next_run()
    admin, ann = Visitor(rig), Visitor(rig, rig.add_user("ann"))

    assert "Its run_if gave no row." in admin.get(f"/runs/{idle.id}").text
    assert "n = -4711" in admin.get(f"/runs/{warned.id}").text
    page = ann.get(f"/runs/{warned.id}")
    assert "Warn check '<b>' found 1 bad row." in page.text
    assert "Rows written1" in page.text
    assert "-4711" not in page.html
