"""What the use cases of users, groups and roles share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from querybeat import limits
from querybeat.access import Right, delegation
from querybeat.access.principal import Refusal
from querybeat.errors import Conflict, Invalid
from querybeat.metastore import Transaction, users
from querybeat.model.user import Directory, Register
from querybeat.service.audit import audited
from querybeat.service.caller import Caller

# No comma or slash, since names are given in comma lists and in URLs.
_NAME = re.compile(r"\w[\w .@+:'-]*")


@dataclass(slots=True)
class DirectoryEdit:
    tx: Transaction
    before: Directory
    after: Directory  # Set when the change has ended.


@audited("directory.read")
def read(caller: Caller) -> Directory:
    """All users, groups and roles."""
    if not caller.principal.may(Right.MANAGE_USERS):
        caller.principal.require(Right.READ_USERS)
    return caller.node.access.directory()


@contextmanager
def changing(caller: Caller) -> Iterator[DirectoryEdit]:
    """One transaction, undone if its effect is more than the caller may bring about."""
    principal = caller.principal
    principal.require(Right.MANAGE_USERS)
    if caller.node.config.ranger and not principal.is_admin:
        raise Refusal("Ranger grants rights to names and groups here, so only admins manage them.")
    with caller.node.store.write() as tx:
        users.begin_change(tx)
        before = users.directory(tx)
        change = DirectoryEdit(tx, before, before)
        yield change
        change.after = users.directory(tx)
        delegation.check(principal, change.before, change.after)


def free_name(register: Register[Any], text: str, *, own_id: int | None = None) -> str:
    """The name, tidied, if nothing else has it."""
    name = text.strip()
    limits.check(len(name), limits.NAME_CHARS, "characters in a name", field="name")
    if not _NAME.fullmatch(name) or name.isdigit():
        raise Invalid(
            f"{name!r} cannot name a {register.kind}. Use letters, digits, spaces and _.@+:'- "
            "with a letter or digit first. A name of digits alone is kept for ids.",
            field="name",
        )
    holder = register.find(name)
    if holder and holder.id != own_id:
        raise Conflict(f"The {register.kind} '{holder.name}' already exists. Choose another name.")
    return name


def copy_name(register: Register[Any], original: str) -> str:
    number = 1
    while register.find(name := f"{original[: limits.NAME_CHARS - 20]}-copy-{number}"):
        number += 1
    return name
