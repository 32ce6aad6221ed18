"""Users, groups, roles and policies. They are read all at once, as a `Directory`."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, Table, delete, insert, select, update

from querybeat.metastore import folders
from querybeat.metastore import tables as tables
from querybeat.metastore.db.prepared import Prepared
from querybeat.model.rights import PolicyEntry, Rule
from querybeat.model.user import Directory, Group, Role, User, UserKind

_GENERATION = Prepared(select(tables.generation.c.number).where(tables.generation.c.id == 1))


def generation(tx: Connection) -> int:
    return int(_GENERATION.values(tx)[0])


def begin_change(tx: Connection, *, patient: bool = False) -> None:
    """Call before any change. Changes then happen one at a time, and every node notices them."""
    if patient and tx.dialect.name == "postgresql":
        tx.exec_driver_sql("SET LOCAL lock_timeout = '1min'")
    counter = tables.generation
    tx.execute(update(counter).where(counter.c.id == 1).values(number=counter.c.number + 1))


def directory(tx: Connection) -> Directory:
    """Reads again if a change came in between, since half of one could grant what neither does."""
    while True:
        number = generation(tx)
        people = (_users(tx), _groups(tx), _roles(tx))
        found = Directory(number, *people, _policies(tx), folders.every(tx))
        if generation(tx) == number:
            return found


def _users(tx: Connection) -> list[User]:
    return [
        User(
            id=row.id,
            name=row.name,
            email=row.email,
            kind=row.kind,
            disabled=row.disabled,
            created_at=row.created_at,
        )
        for row in tx.execute(select(tables.users).order_by(tables.users.c.id))
    ]


def _groups(tx: Connection) -> list[Group]:
    members = _links(tx, tables.members)
    roles = _links(tx, tables.group_roles)
    return [
        Group(
            id=row.id,
            name=row.name,
            member_ids=frozenset(members[row.id]),
            role_ids=frozenset(roles[row.id]),
        )
        for row in tx.execute(select(tables.groups).order_by(tables.groups.c.id))
    ]


def _links(tx: Connection, table: Table) -> dict[int, list[int]]:
    linked = defaultdict(list)
    for group_id, other_id in tx.execute(select(table)):
        linked[group_id].append(other_id)
    return linked


def _roles(tx: Connection) -> list[Role]:
    rows = tx.execute(select(tables.roles).order_by(tables.roles.c.id))
    return [Role(**row) for row in rows.mappings()]


def _policies(tx: Connection) -> dict[int, tuple[PolicyEntry, ...]]:
    return {row.schedule_id: row.entries for row in tx.execute(select(tables.policies))}


def _insert(tx: Connection, table: Table, **values: object) -> int:
    return int(tx.execute(insert(table).values(values).returning(table.c.id)).scalar_one())


def add_user(tx: Connection, name: str, email: str | None, kind: UserKind, now: datetime) -> int:
    return _insert(
        tx,
        tables.users,
        name=name,
        name_key=name.casefold(),
        email=email,
        kind=kind,
        disabled=False,
        created_at=now,
    )


def set_disabled(tx: Connection, user_id: int, disabled: bool) -> None:
    tx.execute(update(tables.users).where(tables.users.c.id == user_id).values(disabled=disabled))


def add_group(tx: Connection, name: str) -> int:
    return _insert(tx, tables.groups, name=name)


def rename_group(tx: Connection, group_id: int, name: str) -> None:
    tx.execute(update(tables.groups).where(tables.groups.c.id == group_id).values(name=name))


def delete_group(tx: Connection, group_id: int) -> None:
    tx.execute(delete(tables.groups).where(tables.groups.c.id == group_id))


def set_members(tx: Connection, group_id: int, user_ids: Collection[int]) -> None:
    _set_links(tx, tables.members, "user_id", group_id, user_ids)


def add_member(tx: Connection, group_id: int, user_id: int) -> None:
    tx.execute(insert(tables.members).values(group_id=group_id, user_id=user_id))


def set_roles(tx: Connection, group_id: int, role_ids: Collection[int]) -> None:
    _set_links(tx, tables.group_roles, "role_id", group_id, role_ids)


def _set_links(
    tx: Connection, table: Table, column: str, group_id: int, ids: Collection[int]
) -> None:
    tx.execute(delete(table).where(table.c.group_id == group_id))
    if ids:
        tx.execute(insert(table), [{"group_id": group_id, column: each} for each in ids])


def add_role(tx: Connection, name: str, rules: tuple[Rule, ...]) -> int:
    return _insert(tx, tables.roles, name=name, rules=rules)


def update_role(tx: Connection, role_id: int, name: str, rules: tuple[Rule, ...]) -> None:
    roles = tables.roles
    tx.execute(update(roles).where(roles.c.id == role_id).values(name=name, rules=rules))


def set_max_running(tx: Connection, role_id: int, max_running: int | None) -> None:
    roles = tables.roles
    tx.execute(update(roles).where(roles.c.id == role_id).values(max_running=max_running))


def delete_role(tx: Connection, role_id: int) -> None:
    tx.execute(delete(tables.roles).where(tables.roles.c.id == role_id))


def set_policy(tx: Connection, schedule_id: int, entries: tuple[PolicyEntry, ...]) -> None:
    tx.execute(delete(tables.policies).where(tables.policies.c.schedule_id == schedule_id))
    if entries:
        tx.execute(insert(tables.policies).values(schedule_id=schedule_id, entries=entries))
