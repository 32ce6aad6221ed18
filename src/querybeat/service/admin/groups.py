"""Groups, their members and their roles. A reference is a name, an id or a user's email."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from querybeat.errors import Invalid
from querybeat.metastore import users
from querybeat.model.user import Directory, Group
from querybeat.service.admin.directory import DirectoryEdit, changing, copy_name, free_name
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller


@dataclass(frozen=True, slots=True, kw_only=True)
class Links:
    """What joins a group and what leaves it."""

    members: Sequence[str | int] = ()
    roles: Sequence[str | int] = ()
    removed_members: Sequence[str | int] = ()
    removed_roles: Sequence[str | int] = ()


@dataclass(frozen=True, slots=True)
class Saved:
    group: Group
    directory: Directory


@audited("group.create")
def create(caller: Caller, name: str, links: Links) -> Saved:
    with changing(caller) as change:
        group_id = _add(caller, change, name, links)
    return _saved(change, group_id)


@audited("group.create")
def duplicate(caller: Caller, reference: str, name: str | None) -> Saved:
    with changing(caller) as change:
        groups = change.before.groups
        original = groups.get(reference)
        links = Links(members=sorted(original.member_ids), roles=sorted(original.role_ids))
        group_id = _add(caller, change, name or copy_name(groups, original.name), links)
    return _saved(change, group_id)


@audited("group.update")
def update(caller: Caller, reference: str, links: Links, name: str | None = None) -> Saved:
    with changing(caller) as change:
        known = change.before
        group = known.groups.get(reference)
        detail = _describe(known, links)
        if name is not None and name != group.name:
            _refuse_built_in(group, "renamed")
            name = free_name(known.groups, name, own_id=group.id)
            users.rename_group(change.tx, group.id, name)
            detail.append(f"renamed to: {name}")
        removed_roles = known.roles.ids(links.removed_roles)
        if group.built_in and known.roles.get(group.name).id in removed_roles:
            _refuse_built_in(group, "parted from the role of its name")
        _link(change, group, links)
        record(change.tx, caller, "group.update", group.name, "; ".join(detail))
    return _saved(change, group.id)


@audited("group.delete")
def delete(caller: Caller, reference: str) -> None:
    with changing(caller) as change:
        group = change.before.groups.get(reference)
        _refuse_built_in(group, "deleted")
        users.delete_group(change.tx, group.id)
        record(change.tx, caller, "group.delete", group.name)


def _add(caller: Caller, change: DirectoryEdit, name: str, links: Links) -> int:
    name = free_name(change.before.groups, name)
    group_id = users.add_group(change.tx, name)
    empty = Group(id=group_id, name=name, member_ids=frozenset(), role_ids=frozenset())
    _link(change, empty, links)
    record(change.tx, caller, "group.create", name, "; ".join(_describe(change.before, links)))
    return group_id


def _link(change: DirectoryEdit, group: Group, links: Links) -> None:
    people, roles = change.before.users, change.before.roles
    members = (group.member_ids | people.ids(links.members)) - people.ids(links.removed_members)
    held = (group.role_ids | roles.ids(links.roles)) - roles.ids(links.removed_roles)
    users.set_members(change.tx, group.id, members)
    users.set_roles(change.tx, group.id, held)


def _describe(known: Directory, links: Links) -> list[str]:
    parts = []
    for field in fields(links):
        register = known.users if field.name.endswith("members") else known.roles
        names = [each.name for each in register.among(register.ids(getattr(links, field.name)))]
        if names:
            parts.append(f"{field.name.replace('_', ' ')}: {', '.join(names)}")
    return parts


def _refuse_built_in(group: Group, deed: str) -> None:
    if group.built_in:
        raise Invalid(
            f"The built-in group '{group.name}' cannot be {deed}. Make a group of your own."
        )


def _saved(change: DirectoryEdit, group_id: int) -> Saved:
    return Saved(change.after.groups.get(group_id), change.after)
