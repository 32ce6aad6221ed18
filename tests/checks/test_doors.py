"""The four options go in and out of every door unchanged."""

from querybeat.doors.console import form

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
    texts = form.texts_of(definition)
    typed = texts | {"more": texts["more"] + ", idempotent = true"}
    edited = form.Reading(typed, texts, definition).definition
    assert (edited.idempotent, edited.checks) == (True, definition.checks)

    cleared = {"checks": {}, "warn_checks": {}, "run_if": "", "when_changed": []}
    assert rig.api.put(f"scheduler/{rig.schedule('q').id}", json=cleared).is_success
    assert shown(rig) == cleared | {"run_if": None}
