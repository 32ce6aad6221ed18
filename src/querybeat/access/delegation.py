"""What a change of users, groups or roles may not do. Judged by its effect, whatever the route."""

from collections.abc import Iterator

from querybeat.access import principal
from querybeat.access.principal import Principal, Refusal
from querybeat.errors import Invalid
from querybeat.model.rights import Right, Rule
from querybeat.model.user import Directory, User

_ASK = "Ask an admin to make this change."


def check(author: Principal, before: Directory, after: Directory) -> None:
    if not author.is_admin:
        _check_whom_it_touches(author, before, after)
        _check_what_it_hands_out(author, before, after)
    if not any(not user.disabled and principal.is_admin(after, user) for user in after.users.all()):
        raise Invalid("That would leave no admin. Add another user to system-admin first.")


def _check_whom_it_touches(author: Principal, before: Directory, after: Directory) -> None:
    """Even a group without roles carries rights: table grants and schedule policies name it."""
    for user in after.users.all():
        earlier = before.users.by_id.get(user.id)
        if earlier and _standing(before, earlier) == _standing(after, user):
            continue
        if user.id == author.user_id:
            problem = "their own groups or roles"
        elif principal.is_admin(before, user) or principal.is_admin(after, user):
            problem = f"'{user.name}', who is or would be an admin"
        elif author.may_act_as(user.name):
            problem = f"'{user.name}', as whom they can act"
        else:
            continue
        raise Refusal(f"User '{author.name}' may not change {problem}. {_ASK}", user.name)


def _standing(directory: Directory, user: User) -> object:
    groups = [(group.id, group.name) for group in directory.groups_of(user)]
    return user.disabled, groups, directory.roles_of(user)


def _check_what_it_hands_out(author: Principal, before: Directory, after: Directory) -> None:
    own = principal.rules_of(before, before.users.get(author.user_id))
    earlier = dict(_holdings(before))
    for holder, held in _holdings(after):
        had = earlier.get(holder, set())
        granted = {rule for rule in held - had if rule.allow}
        lifted = {rule for rule in had - held if not rule.allow}
        for rule in granted | lifted:
            for right in sorted(rule.rights):
                if not _holds(author, own, rule, right):
                    raise Refusal(
                        f"User '{author.name}' may not hand out the right '{right}', "
                        f"because they do not hold it that widely. {_ASK}",
                        right,
                    )


def _holds(author: Principal, own: tuple[Rule, ...], rule: Rule, right: Right) -> bool:
    names = rule.scope(right)
    if right is Right.ADMIN:
        return False
    if not names:
        return principal.roles_allow(own, right)
    if right is Right.IMPERSONATE:
        return all(author.may_act_as(name) for name in names)
    return all(principal.roles_allow(own, right, name) for name in names)


def _holdings(directory: Directory) -> Iterator[tuple[tuple[str, int], set[Rule]]]:
    """The rules that each role, group and enabled user ends up with."""
    for role in directory.roles.all():
        yield ("role", role.id), set(role.rules)
    for group in directory.groups.all():
        roles = directory.roles.among(group.role_ids)
        yield ("group", group.id), {rule for role in roles for rule in role.rules}
    for user in directory.users.all():
        if not user.disabled:
            yield ("user", user.id), set(principal.rules_of(directory, user))
