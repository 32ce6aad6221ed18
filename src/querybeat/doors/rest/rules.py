"""Qubole's policy statements as rights, and back. A statement may also name our rights itself."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from querybeat import limits
from querybeat.errors import Invalid, suggest
from querybeat.model.rights import POLICY_RIGHTS, PolicyEntry, Right, Rule
from querybeat.model.user import Directory
from querybeat.service.admin.policies import Share

Actions = Mapping[str, frozenset[Right]]


def _actions(*rights: Right, on: str) -> dict[str, frozenset[Right]]:
    return dict.fromkeys(on.split(), frozenset(rights))


_SCHEDULER = {
    **_actions(Right.READ, on="read"),
    **_actions(Right.ALTER, Right.EXECUTE, on="update"),
    **_actions(Right.DROP, on="delete"),
    **_actions(Right.CLONE, on="clone"),
    **_actions(Right.MANAGE, on="manage"),
    **_actions(*POLICY_RIGHTS, on="all"),
}
_PEOPLE = {
    **_actions(Right.READ_USERS, on="read"),
    **_actions(Right.MANAGE_USERS, on="create update delete clone manage"),
}
_RESOURCES: dict[str, Actions] = {
    "scheduler": _SCHEDULER | _actions(Right.CREATE, on="create"),
    "scheduler_instance": {
        **_actions(Right.READ_OUTPUT, on="read"),
        **_actions(Right.EXECUTE, on="kill rerun update delete"),
    },
    "command": {
        **_actions(Right.SUBMIT_COMMAND, on="create"),
        **_actions(Right.READ_COMMAND, on="read"),
        **_actions(Right.CANCEL_COMMAND, on="update delete"),
    },
    "cluster": {
        **_actions(Right.USE_CLUSTER, on="use"),
        **_actions(Right.MANAGE_CLUSTERS, on="start terminate update manage"),
    },
    "datastore": _actions(Right.USE_CLUSTER, on="use"),
    "group": _PEOPLE,
    "role": _PEOPLE,
    "qbol_user": _PEOPLE,
    # Qubole's roles name these too. Nothing here corresponds to them.
    "account": {},
    "app": {},
    "data_preview": {},
    "environment": {},
    "folder": {},
    "note": {},
    "notebook_dashboard": {},
    "object_storage": {},
    "template": {},
    "workspace": {},
}
_ALL_ACTIONS = {action for actions in _RESOURCES.values() for action in actions}


def _decoded(value: Any) -> Any:
    """Qubole's clients send an array as a string of JSON."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"the string is not JSON: {error}") from None


def _listed(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = _decoded(value)
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    values = value if isinstance(value, list) else [value]
    return [str(each) if type(each) is int else each for each in values]


def _not_empty(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:  # It must not pass for "all of them".
        raise ValueError("it is empty. Name at least one, or leave it out to mean all")
    return names


# Names or ids: one, an array, or a string with commas.
Names = Annotated[
    tuple[str, ...], Field(max_length=limits.NAMES_IN_A_LIST), BeforeValidator(_listed)
]
SomeNames = Annotated[Names, AfterValidator(_not_empty)]


class _Strict(BaseModel):
    """An ignored key could be a misspelt condition, and then grant more than was meant."""

    model_config = ConfigDict(extra="forbid")


class _Statement(_Strict):
    access: Literal["allow", "deny"] = "allow"
    action: SomeNames | None = None
    rights: SomeNames | None = None

    def as_sent(self) -> dict[str, Any]:
        """Qubole's words, which a reply gives back."""
        if self.rights:
            return {}
        return self.model_dump(include={"resource", "action"}, exclude_none=True)


class RoleCondition(_Strict):
    qbol_users: SomeNames | None = None
    clusters: SomeNames | None = None


class RoleStatement(_Statement):
    resource: str | None = None
    condition: RoleCondition | None = None

    def rule(self) -> Rule:
        if self.rights and not (self.resource or self.action):
            rights = _named_rights(self.rights, everything=frozenset(Right))
        elif self.resource and not self.rights:
            rights = _rights_on(self.resource, self.action or ["all"])
        else:
            raise Invalid("Each of a role's policies needs either resource or rights.")
        condition = self.condition or RoleCondition()
        return Rule(
            rights=rights,
            allow=self.access == "allow",
            owners=condition.qbol_users or (),
            clusters=condition.clusters or (),
            echo=self.as_sent(),
        )


class PolicyCondition(_Strict):
    qbol_users: Names | None = None
    qbol_groups: Names | None = None


class PolicyStatement(_Statement):
    resource: Literal["scheduler"] | None = None
    condition: PolicyCondition | None = None

    def share(self) -> Share:
        if self.rights and not self.action:
            rights = _named_rights(self.rights, everything=POLICY_RIGHTS)
        elif self.action and not self.rights:
            _check_known(self.action, _SCHEDULER, "action")
            rights = _union(_SCHEDULER, self.action)
        else:
            raise Invalid("Each entry of a schedule's policy needs either action or rights.")
        whom = self.condition or PolicyCondition()
        if self.condition and not (whom.qbol_users or whom.qbol_groups):
            raise Invalid("A condition names nobody. To mean everyone, leave it out.")
        return Share(
            rights=rights,
            allow=self.access == "allow",
            users=whom.qbol_users or (),
            groups=whom.qbol_groups or (),
            echo=self.as_sent(),
        )


_AS_JSON_TEXT, _FEW = BeforeValidator(_decoded), Field(max_length=limits.RULES)
RoleStatements = Annotated[list[RoleStatement], _FEW, _AS_JSON_TEXT]
PolicyStatements = Annotated[list[PolicyStatement], _FEW, _AS_JSON_TEXT]


def _check_known(words: Sequence[str], known: Collection[str], kind: str) -> None:
    for word in words:
        if word not in known:
            raise Invalid(f"There is no {kind} {word[:100]!r}. {suggest(word[:100], known)}")


def _named_rights(names: Sequence[str], *, everything: frozenset[Right]) -> frozenset[Right]:
    _check_known(names, {*Right, "all"}, "right")
    return everything if "all" in names else frozenset(Right(name) for name in names)


def _rights_on(resource: str, actions: Sequence[str]) -> frozenset[Right]:
    _check_known([resource], {*_RESOURCES, "all"}, "resource")
    if resource != "all":
        if _RESOURCES[resource]:
            _check_known(actions, _ALL_ACTIONS, "action")
        return _union(_RESOURCES[resource], actions)
    _check_known(actions, _ALL_ACTIONS, "action")
    if "all" in actions:
        return frozenset(Right)
    return frozenset(right for known in _RESOURCES.values() for right in _union(known, actions))


def _union(known: Actions, actions: Sequence[str]) -> frozenset[Right]:
    chosen = known if "all" in actions else actions
    return frozenset(right for action in chosen for right in known.get(action, ()))


def role_statement(rule: Rule) -> dict[str, Any]:
    condition = {"qbol_users": list(rule.owners), "clusters": list(rule.clusters)}
    return _statement(rule, condition)


def policy_statements(entries: tuple[PolicyEntry, ...], known: Directory) -> list[dict[str, Any]]:
    statements = []
    for entry in entries:
        groups = [group.id for group in known.groups.among(entry.group_ids)]
        if entry.for_everyone or entry.user_ids or groups:  # Else its groups were deleted.
            condition = {"qbol_users": list(entry.user_ids), "qbol_groups": groups}
            statements.append(_statement(entry, condition))
    return statements


def _statement(line: Rule | PolicyEntry, condition: Mapping[str, list[Any]]) -> dict[str, Any]:
    rights = ["all"] if Right.ADMIN in line.rights else sorted(line.rights)
    statement = {"access": "allow" if line.allow else "deny", **(line.echo or {"rights": rights})}
    narrowed = {key: names for key, names in condition.items() if names}
    return statement | {"condition": narrowed} if narrowed else statement
