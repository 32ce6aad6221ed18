"""A key of a body takes effect, or is listed under `warnings`."""

import pytest

from tests.support.qubole import create, hive, ok

CRON = {"frequency": None, "cron_expression": "0 0 12 * * ?"}
STEP = {"command_type": "HiveCommand", "query": "SELECT 1"}


@pytest.mark.parametrize(
    ("fields", "key"),
    [
        ({"email_list": "ops@example.com"}, "email_list"),
        ({"incremental": {"column": "id"}}, "incremental"),
        ({"template": "s3import"}, "template"),
        ({"pool": "etl"}, "pool"),
        ({"owner": "ana"}, "owner"),
        ({"user_id": 77}, "user_id"),
        ({"id": 7777}, "id"),
        ({"next_materialized_time": "2030-01-01 00:00"}, "next_materialized_time"),
        ({"can_notify": True}, "can_notify"),
        ({"notification": False, "can_notify": True}, "can_notify"),
        ({"notification": False, "is_digest": True}, "is_digest"),
        ({"notification": {"digest_time_hour": 4}}, "digest_time_hour"),
        (CRON | {"time_unit": "weeks"}, "time_unit"),
        ({"retry": 1, "command": {"query": "SELECT 1", "retry": 2}}, "command.retry"),
        ({"command_type": "PrestoCommand", "dialect": "duckdb"}, "dialect"),
        (
            {"command_type": "SparkCommand", "command": {"sql": "SELECT 1", "language": "scala"}},
            "command.language",
        ),
        ({"status": "done"}, "status"),
    ],
)
def test_a_key_with_no_effect_is_named(shared_rig, fields, key):
    [warning] = create(shared_rig, hive(**fields))["warnings"]
    assert key in warning


def test_so_it_is_in_an_edit_a_copy_a_suspend_and_a_preview(shared_rig):
    api, idle = shared_rig.api, {"email_list": "ops@example.com"}
    path = f"scheduler/{create(shared_rig, hive())['id']}"
    for answer in (
        api.put(path, json=idle),
        api.post(f"{path}/duplicate", json=idle),
        api.put(path, json=idle | {"status": "suspend"}),
        api.post("scheduler/preview", json=hive(**idle)),
    ):
        [warning] = ok(answer)["warnings"]
        assert "'email_list' has no effect" in warning
        assert "notification" in warning


def test_a_label_that_loses_to_another_is_named(make_rig):
    rig = make_rig(
        '''[clusters.tap]
        url = "sqlite:///tap.sqlite"
        db_tap_id = 7
        [clusters.other]
        url = "sqlite:///other.sqlite"'''
    )
    tap = {"command_type": "DbTapQueryCommand", "query": "SELECT 1", "db_tap_id": 7}
    workflow = hive(command_type="CompositeCommand", label="other")
    for reply in (
        ok(rig.api.post("commands", json=tap | {"label": "other"})),
        create(rig, workflow | {"command": {"label": "tap", "sub_commands": [STEP]}}),
    ):
        assert any("'tap', which wins over label" in warning for warning in reply["warnings"])


def test_a_reply_that_is_sent_back_raises_none(shared_rig):
    reply = create(shared_rig, hive(notification={"is_digest": True, "digest_time_hour": 4}))
    shared_rig.jump(minutes=1)
    changed = reply | {"notification": {"is_digest": False}, "retry": 2}
    assert ok(shared_rig.api.put(f"scheduler/{reply['id']}", json=changed))["warnings"] == []
