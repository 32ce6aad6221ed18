"""How roles and a schedule's policy decide."""

from collections.abc import Collection, Iterable

from querybeat.model.directory import Directory
from querybeat.model.rights import PolicyEntry, Right, Rule
from querybeat.model.user import SYSTEM_ADMIN, User


def rules_of(directory: Directory, user: User) -> tuple[Rule, ...]:
    return tuple(rule for role in directory.roles_of(user) for rule in role.rules)


def is_admin(directory: Directory, user: User) -> bool:
    """A role that allows everything makes an admin too, unless a rule takes something back."""
    if any(role.name == SYSTEM_ADMIN for role in directory.roles_of(user)):
        return True
    rules = rules_of(directory, user)
    return any(Right.ADMIN in rule.rights for rule in rules) and all(rule.allow for rule in rules)


def roles_allow(rules: Iterable[Rule], right: Right, name: str | None = None) -> bool:
    """`name` is an owner or a cluster; None asks for all of them. Deny beats allow."""
    allowed = False
    for rule in rules:
        if right not in rule.rights:
            continue
        scope = rule.scope(right)
        applies = not scope or name in scope
        if rule.allow:
            allowed = allowed or applies
        elif applies or name is None:
            return False
    return allowed


def policy_verdict(
    policy: Iterable[PolicyEntry], right: Right, user_id: int, group_ids: Collection[int]
) -> bool | None:
    """The most specific entries decide: the user's, their groups', then everyone's."""
    entries = [entry for entry in policy if right in entry.rights]
    for_user = [entry for entry in entries if user_id in entry.user_ids]
    for_groups = [entry for entry in entries if any(g in group_ids for g in entry.group_ids)]
    for_everyone = [entry for entry in entries if entry.for_everyone]
    deciding = for_user or for_groups or for_everyone
    return all(entry.allow for entry in deciding) if deciding else None
