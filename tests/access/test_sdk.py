"""Qubole's own client against a real node, through the code behind `qds.py`."""

import json

import pytest
from qds_sdk import exception
from qds_sdk.group import Group, GroupCmdLine
from qds_sdk.qubole import Qubole
from qds_sdk.role import RoleCmdLine
from qds_sdk.user import UserCmdLine

pytestmark = pytest.mark.services

_COMMANDS = {"group": GroupCmdLine, "role": RoleCmdLine, "user": UserCmdLine}


@pytest.fixture
def sign_in(node):
    def sign_in(token):
        Qubole.configure(token, api_url=f"{node.url}/api", max_retries=1, base_retry_delay=0)
        Qubole.cached_agent = None

    sign_in(node.token)
    yield sign_in
    Qubole.cached_agent = None


def qds(line, *more):
    kind, *arguments = line.split()
    answer = _COMMANDS[kind].run([*arguments, *more])
    return json.loads(answer) if isinstance(answer, str) else answer


def names(things):
    return [thing["name"] for thing in things]


def test_user_calls(sign_in, node):
    user = qds("user invite --email sdk.ana@example.com --account-id 1")
    assert (user["name"], user["groups"], user["warnings"]) == ("sdk.ana", ["system-user"], [])
    own = node.client(user["auth_token"])
    assert qds(f"user disable --qbol-user-id {user['id']}")["status"] == "success"
    assert own.get("whoami").status_code == 401
    qds(f"user enable --qbol-user-id {user['id']}")
    assert own.get("whoami").status_code == 200
    with pytest.raises(exception.ResourceConflict):
        qds("user invite --email SDK.ana@example.com --account-id 1")

    sign_in(user["auth_token"])
    assert "system-user" in names(qds("group list"))
    with pytest.raises(exception.ForbiddenAccess):
        qds("group create --name mine")


def test_group_calls(sign_in):
    bo, cy = (qds(f"user invite --email sdk.{n}@example.com --account-id 1") for n in ("bo", "cy"))
    group = qds(f"group create --name sdk-team --members {bo['id']} --roles system-user")["id"]

    def members():
        return names(qds(f"group list-users {group}")["users"])

    qds(f"group add-users {group} {cy['email']},1")
    qds(f"group remove-users {group} 1")
    assert members() == ["sdk.bo", "sdk.cy"]
    Group.remove_user(group, f"{bo['id']},{cy['id']}")
    Group.add_user(group, cy["email"])
    assert members() == ["sdk.cy"]
    qds(f"group remove-roles {group} 2")
    assert qds(f"group list-roles {group}") == {"roles": []}
    qds(f"group add-roles {group} 2")
    qds(f"group update {group} --name sdk-crew")
    assert qds(f"group view {group}") == {
        "id": group,
        "name": "sdk-crew",
        "members": ["sdk.cy"],
        "roles": ["system-user"],
    }
    copy = qds(f"group duplicate {group}")
    assert (copy["name"], copy["members"]) == ("sdk-crew-copy-1", ["sdk.cy"])
    assert names(qds("group list --page 2 --per-page 1")) == ["system-user"]
    qds(f"group delete {group}")
    with pytest.raises(exception.ResourceNotFound):
        qds(f"group view {group}")


def test_role_calls(sign_in):
    drops = '[{"access": "allow", "resource": "scheduler", "action": "[\\"delete\\"]"}]'
    reads = '[{"access": "allow", "resource": "scheduler_instance", "action": ["read"]}]'
    role = qds("role create --name sdk-role --policy", drops)["id"]
    assert qds(f"role view {role}")["rules"] == ["allow drop"]
    assert qds(f"role duplicate {role}")["rules"] == ["allow drop"]
    copy = qds(f"role duplicate {role} --name sdk-copy --policy", reads)
    assert (copy["rules"], copy["warnings"]) == (["allow read_output"], [])
    assert qds(f"role update {role} --name sdk-reader --policy", reads)["rules"] == copy["rules"]

    group = qds("group create --name sdk-holders")["id"]
    qds(f"role assign-role {role} --group-id {group}")
    assert names(qds(f"role list-groups {role}")["groups"]) == ["sdk-holders"]
    qds(f"role unassign-role {role} --group-id {group}")
    assert qds(f"role list-groups {role}") == {"groups": []}
    assert "sdk-reader" in names(qds("role list --per-page 100"))
    qds(f"role delete {role}")
    assert "sdk-reader" not in names(qds("role list --per-page 100"))
