"""`querybeat import qubole`."""

import json
from dataclasses import replace

import pytest

from querybeat.model.definition import CatchUp
from tests.support.importing import FILES, apply, imported, left_out, notes_by_name
from tests.support.qubole import create, hive, ok, refusal

pytestmark = pytest.mark.slow

PAGE = json.loads((FILES / "qubole.json").read_text())
MONTHLY = PAGE["schedules"][0]


def test_a_page_arrives_disabled_with_its_times_and_its_text(rig):
    reply = imported(rig, "qubole", replies=[PAGE])
    assert reply["notes"] == ["Page 2 of the list is missing, with its schedules. Give every page."]
    assert left_out(reply) == {"schedule 9 (Daily Orders)": "It was killed in Qubole."}
    notes = notes_by_name(reply)
    assert notes["daily orders"] == (
        "Qubole mailed data@example.com. Add a channel, and name it in notify. "
        "Qubole ran every missed slot. To keep that, set catch_up = 'all' when you remove "
        "DISABLED, and apply with --skip-missed."
    )
    assert "notifies nobody here" in notes["qubole_12"]
    assert "suspended" in notes["qubole_12"]

    changes = apply(rig, reply["sql"])["changes"]
    assert [(each["enabled"], each["owed"]) for each in changes] == [(False, 0)] * 2
    assert rig.schedule("daily orders").definition.steps[0].text == MONTHLY["command"]["query"]
    assert rig.schedule("qubole_12").definition.steps[0].arguments == ("a", "b c")

    rig.advance(to="2027-02-10")
    again = imported(rig, "qubole", replies=[PAGE, PAGE])
    assert again["sql"] == reply["sql"]
    assert "'daily orders' exists here" in again["warnings"][0]
    rig.sql("ALTER SCHEDULED QUERY `daily orders` ENABLE")
    rig.settle()
    assert rig.runs() == []
    for slot in ("2027-02-28 01:00", "2027-03-31 00:00"):  # 02:00 in Berlin, on the last day.
        rig.advance(to=slot)
    assert rig.states() == ["succeeded"] * 2


@pytest.mark.parametrize("enabled_by", ["apply", "ALTER", "resume", "apply with its own catch_up"])
def test_a_slot_that_its_source_has_just_run_does_not_run_again(rig, enabled_by):
    sql = imported(rig, "qubole", replies=[MONTHLY | {"time_unit": "minutes"}])["sql"]
    [change] = apply(rig, sql)["changes"]
    assert (change["owed"], change["notices"]) == (0, [])
    rig.advance(to="2027-03-10 12:00:20")
    enabled = sql.replace("\nDISABLED\n", "\n")
    if enabled_by == "ALTER":
        rig.sql("ALTER SCHEDULED QUERY `daily orders` ENABLE")
    elif enabled_by == "resume":
        ok(rig.api.post(f"schedules/{rig.schedule('daily orders').id}/resume", json={}))
    elif enabled_by == "apply":
        assert apply(rig, enabled)["changes"][0]["owed"] == 0
    else:
        catching_up = enabled.replace("catch_up = 'none',", "catch_up = 'all',")
        assert apply(rig, catching_up, skip_missed=True)["changes"][0]["owed"] == 0
    rig.settle()
    assert rig.runs() == []
    rig.advance(to="2027-03-10 12:01")
    assert [f"{run.nominal_time:%T}" for run in rig.runs()] == ["12:01:00"]


def test_once_it_has_run_a_pause_owes_what_its_catch_up_says(rig):
    sql = imported(rig, "qubole", replies=[MONTHLY | {"time_unit": "minutes"}])["sql"]
    sql = sql.replace("catch_up = 'none',", "catch_up = 'all',")
    enabled = sql.replace("\nDISABLED\n", "\n")
    rig.advance(to="2027-03-10 12:00")
    apply(rig, enabled, skip_missed=True)
    rig.advance(to="2027-03-10 12:01")
    apply(rig, sql)
    rig.advance(to="2027-03-10 12:04")
    assert apply(rig, enabled, skip_missed=True)["changes"][0]["owed"] == 3


def test_it_gives_what_the_same_request_gives_over_rest(rig):
    workflow = [
        {"command_type": "HiveCommand", "query": "SELECT '$a$'"},
        {"command_type": "ShellCommand", "inline": "echo $a$", "parameters": "x 'y z'"},
    ]
    files = [{"path": "in/%Y-%m-%d", "window_start": "-1", "window_end": "0"}]
    common = {"start_time": "2027-06-01 02:00", "macros": [{"a": "1 + 1"}], "time_out": 45}
    bodies = [
        hive("SELECT 1", name="waits", dependency_info={"files": files}, retry=2, **common),
        hive(name="flow", **common)
        | {"command_type": "CompositeCommand", "command": {"sub_commands": workflow}},
    ]
    for body in bodies:
        create(rig, body)
    pages = [rig.api.get("scheduler", params={"per_page": 1, "page": n}).json() for n in (2, 1)]
    reply = imported(rig, "qubole", replies=pages, prefix="new_")
    assert (reply["notes"], reply["warnings"]) == ([], [])
    apply(rig, reply["sql"])
    for name in ("waits", "flow"):
        original = replace(rig.schedule(name).definition, catch_up=CatchUp.NONE)
        assert rig.schedule(f"new_{name}").definition == original


def test_what_a_plan_would_refuse_is_left_out_by_name(rig):
    changes = [
        ({"label": "spark"}, "no cluster 'spark'"),
        ({"command_type": "JupyterNotebookCommand"}, "not supported"),
        ({"time_zone": "Mumbai"}, "Asia/Kolkata"),
        ({"command": {"query": "SELEC 1\nFROM t"}}, "SELEC"),
        ({"start_time": None}, "no start_time"),
        ({"concurrency": "many"}, "concurrency"),
    ]
    kept = [{"name": "a\nb"}, {"name": "A_b"}, {"next_materialized_time": "2027-02-28 03:00"}]
    every = [*kept, *(change for change, _ in changes)]
    reply = imported(
        rig, "qubole", replies=[MONTHLY | each | {"id": n} for n, each in enumerate(every, 1)]
    )
    for (_, reason), found in zip(changes, left_out(reply).values(), strict=True):
        assert reason in found
    assert "is no slot here" in notes_by_name(reply)["daily orders"]
    applied = [each["name"] for each in apply(rig, reply["sql"])["changes"]]
    assert applied == ["a_b", "A_b_2", "daily orders"]
    wrong = rig.api.post("imports/qubole", json={"replies": [{"error": {"error_code": 401}}]})
    assert "not Qubole's list" in refusal(wrong)


@pytest.mark.services
def test_the_command_line_pipes_into_plan(server, tmp_path):
    last = {"paging_info": {"previous_page": 1.0, "next_page": None}, "schedules": []}
    file = tmp_path / "pages.json"
    file.write_text(f"\ufeff{json.dumps(PAGE, indent=1)}\n{json.dumps(last)}", newline="\r\n")
    result = server.cli("import", "qubole", file)
    assert "is missing" not in result.stderr
    assert result.stderr.endswith("It was killed in Qubole.\nTranslated 2 of 3 jobs.\n")
    assert "2 to create" in server.cli("plan", "-", input=result.stdout).stdout
    for damaged in (json.dumps(PAGE)[:-9], '{"schedules": [{"frequency": NaN}]}'):
        refused = server.cli("import", "qubole", "-", input=damaged)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "is not JSON" in refused.stderr
