"""Qubole's routes for groups."""

from fastapi import APIRouter

from querybeat.doors.rest.common import Body, Me, Paging
from querybeat.doors.rest.people import SUCCESS, group_json, role_json, user_json
from querybeat.doors.rest.rules import Names
from querybeat.doors.rest.shapes import Json
from querybeat.service.admin import directory, groups
from querybeat.service.admin.groups import Links, Saved

router = APIRouter(prefix="/groups", tags=["groups"])


class NewGroup(Body):
    name: str
    members: Names = ()
    roles: Names = ()


class GroupCopy(Body):
    name: str | None = None


class GroupChange(GroupCopy):
    members: Names = ()
    roles: Names = ()
    removed_members: Names = ()
    removed_roles: Names = ()


def _reply(saved: Saved, body: Body) -> Json:
    return group_json(saved.group, saved.directory) | {"warnings": body.warnings()}


@router.get("")
def list_groups(caller: Me, paging: Paging) -> Json:
    known = directory.read(caller)
    page = paging.page_of(known.groups.all())
    return {
        "groups": [group_json(group, known) for group in page.items],
        "paging_info": page.paging_info,
    }


@router.post("")
def create_group(caller: Me, body: NewGroup) -> Json:
    links = Links(members=body.members, roles=body.roles)
    return _reply(groups.create(caller, body.name, links), body)


@router.get("/{group}")
def show_group(caller: Me, group: str) -> Json:
    known = directory.read(caller)
    return group_json(known.groups.get(group), known)


@router.put("/{group}")
def change_group(caller: Me, group: str, body: GroupChange | None = None) -> Json:
    """`members` and `roles` are added to those that it has."""
    body = body or GroupChange()
    links = Links(
        members=body.members,
        roles=body.roles,
        removed_members=body.removed_members,
        removed_roles=body.removed_roles,
    )
    return _reply(groups.update(caller, group, links, body.name), body)


@router.delete("/{group}")
def delete_group(caller: Me, group: str) -> Json:
    groups.delete(caller, group)
    return SUCCESS


@router.post("/{group}/duplicate")
def duplicate_group(caller: Me, group: str, body: GroupCopy | None = None) -> Json:
    body = body or GroupCopy()
    return _reply(groups.duplicate(caller, group, body.name), body)


@router.get("/{group}/qbol_users")
def list_members(caller: Me, group: str) -> Json:
    known = directory.read(caller)
    members = known.users.among(known.groups.get(group).member_ids)
    return {"users": [user_json(user, known) for user in members]}


@router.get("/{group}/roles")
def list_roles_of_group(caller: Me, group: str) -> Json:
    known = directory.read(caller)
    held = known.roles.among(known.groups.get(group).role_ids)
    return {"roles": [role_json(role) for role in held]}


@router.put("/{group}/qbol_users/{users}/add")
def add_members(caller: Me, group: str, users: str) -> Json:
    groups.update(caller, group, Links(members=users.split(",")))
    return SUCCESS


@router.put("/{group}/qbol_users/{users}/remove")
def remove_members(caller: Me, group: str, users: str) -> Json:
    groups.update(caller, group, Links(removed_members=users.split(",")))
    return SUCCESS


@router.put("/{group}/roles/{roles}/assign")
def assign_roles(caller: Me, group: str, roles: str) -> Json:
    groups.update(caller, group, Links(roles=roles.split(",")))
    return SUCCESS


@router.put("/{group}/roles/{roles}/unassign")
def unassign_roles(caller: Me, group: str, roles: str) -> Json:
    groups.update(caller, group, Links(removed_roles=roles.split(",")))
    return SUCCESS
