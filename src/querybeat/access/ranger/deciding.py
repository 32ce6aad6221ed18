"""Ranger's order of evaluation, over one service's policies."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from querybeat.access.ranger import matching
from querybeat.access.ranger.documents import (
    Item,
    Member,
    Pattern,
    Policy,
    PolicyType,
    ServicePolicies,
    ServiceRoles,
    Zone,
)
from querybeat.access.ranger.matching import Match, Request, Subject, any_of
from querybeat.model.identity import Identity

_NO_ZONE = ""


class Service:
    def __init__(self, download: ServicePolicies, roles: ServiceRoles | None) -> None:
        self._download = download
        self._roles = roles
        self._by_zone: dict[str, list[Policy]] = {}
        placed = [(policy.zone_name, policy) for policy in download.policies]
        for name, zone in download.security_zones.items():
            placed += [(name, policy) for policy in zone.policies]
        for name, policy in sorted(placed, key=lambda pair: -pair[1].policy_priority):
            if policy.is_enabled:
                self._by_zone.setdefault(name, []).append(policy)

    def subject(self, identity: Identity) -> Subject:
        user = identity.user.casefold()
        groups = frozenset(group.casefold() for group in identity.groups)
        roles = _roles_of(self._roles, user, groups) if self._roles else None
        return Subject(user=user, groups=groups, roles=roles)

    def refusal(
        self,
        subject: Subject,
        access: str,
        resource: Mapping[str, str],
        owner: str | None,
        now: datetime,
    ) -> str | None:
        """Why the access is denied, or None when it is allowed."""
        touches_rows = access in ("select", "update") and "table" in resource
        request = Request(
            subject=subject,
            access=access,
            granted_by=self._implying(access),
            resource=resource,
            owner=owner,
            now=now,
            reaches_below=touches_rows and "column" not in resource,
        )
        policies_by_zone = [self._by_zone.get(zone, []) for zone in self._zones_of(request)]
        reasons = []
        if not self._is_superuser(subject):
            reasons.append(self._tag_refusal(request))
            reasons += [_access_refusal(policies, request) for policies in policies_by_zone]
        if touches_rows:
            reading = replace(request, access="select", granted_by=self._implying("select"))
            reasons += [_rewrite_refusal(policies, reading) for policies in policies_by_zone]
        return next(filter(None, reasons), None)

    def _implying(self, access: str) -> frozenset[str]:
        """With Ranger's markers: `_all`, and one such as `_read` for each category of types."""
        definitions = self._download.service_def.access_types
        names = {access, "_all"}
        if not definitions and access != "impersonate":
            names.add("all")
        for definition in definitions:
            if access == definition.name or access in definition.implied_grants:
                names.add(definition.name)
                if definition.category:
                    names.add(f"_{definition.category.lower()}")
        return frozenset(names)

    def _is_superuser(self, subject: Subject) -> bool:
        def listed(kind: str) -> set[str]:
            names = self._download.service_config.get(f"ranger.plugin.super.{kind}", "")
            return {name.strip().casefold() for name in names.split(",")}

        return subject.user in listed("users") or bool(subject.groups & listed("groups"))

    def _zones_of(self, request: Request) -> list[str]:
        """Only a zone's own policies count inside it. What straddles zones must pass them all."""
        zones = self._download.security_zones
        matches = {name: _zone_holds(zone, request) for name, zone in zones.items()}
        touched = [name for name, match in matches.items() if match]
        return touched if Match.YES in matches.values() else [*touched, _NO_ZONE]

    def _tag_refusal(self, request: Request) -> str | None:
        """We do not know what is tagged, so any resource might be."""
        # A tag policy serves many components, and names each, as in "hive:select".
        component = self._download.service_def.name.lower()
        qualified = {f"{component}:{access}" for access in request.granted_by}
        request = replace(request, granted_by=request.granted_by | qualified)
        for policy in self._download.tag_policies.policies:
            if not policy.is_enabled or not matching.in_force(policy, request.now):
                continue
            if _verdict(policy, request, Match.MAYBE) is False or _rewrites(policy, request):
                return f"tag policy '{policy.name}' may restrict it, and tags are not supported"
        return None


def _roles_of(download: ServiceRoles, user: str, groups: frozenset[str]) -> frozenset[str]:
    def lists(members: Iterable[Member], names: Collection[str]) -> bool:
        return any(member.name.casefold() in names for member in members)

    held: frozenset[str] = frozenset()
    while True:
        found = frozenset(
            role.name.casefold()
            for role in download.ranger_roles
            if lists(role.users, {user})
            or lists(role.groups, groups | {"public"})
            or lists(role.roles, held)
        )
        if found == held:
            return held
        held = found


def _zone_holds(zone: Zone, request: Request) -> Match:
    matches = []
    for resource in zone.resources:
        levels = {"table": ("*",), "column": ("*",)} if "database" in resource else {}
        if "namespace" in resource:
            levels = {"schedule": ("*",)}
        patterns = {
            level: Pattern.model_validate({"values": values, "isRecursive": True})
            for level, values in (levels | resource).items()
        }
        matches.append(matching.resources_match(patterns, request))
    return any_of(matches)


def _access_refusal(policies: list[Policy], request: Request) -> str | None:
    """The highest priority that decides wins. Within one, deny beats allow."""
    deciding = (policy for policy in policies if policy.policy_type is PolicyType.ACCESS)
    hint = ""
    for _, equals in groupby(deciding, key=lambda policy: policy.policy_priority):
        allowed = False
        for policy in equals:
            applies = matching.policy_applies(policy, request)
            verdict = _verdict(policy, request, applies) if applies else None
            if verdict is False:
                return f"policy '{policy.name}' denies it{_conditional(policy)}"
            allowed = allowed or verdict is True
            if applies and _conditional(policy):
                hint = f"; policy '{policy.name}' does not count{_conditional(policy)}"
        if allowed:
            return None
    return f"no policy allows it{hint}"


def _conditional(policy: Policy) -> str:
    items = (
        *policy.policy_items,
        *policy.allow_exceptions,
        *policy.deny_policy_items,
        *policy.deny_exceptions,
    )
    has_conditions = policy.conditions or any(item.conditions for item in items)
    return " (it has a condition, and conditions are not supported)" if has_conditions else ""


def _verdict(policy: Policy, request: Request, applies: Match) -> bool | None:
    """None when the policy abstains."""

    def listed(items: tuple[Item, ...], exceptions: tuple[Item, ...]) -> Match:
        excepted = any_of(matching.item_matches(item, request) for item in exceptions)
        return min(any_of(matching.item_matches(item, request) for item in items), excepted.negated)

    if listed(policy.deny_policy_items, policy.deny_exceptions):
        return False
    if listed(policy.policy_items, policy.allow_exceptions) is Match.YES:
        return True if applies is Match.YES else None
    return False if policy.is_deny_all_else else None


def _rewrite_refusal(policies: list[Policy], request: Request) -> str | None:
    """We apply no masks or row filters, so whoever is subject to one gets nothing."""
    table = {level: request.resource[level] for level in ("database", "table")}
    on_table = replace(request, resource=table, reaches_below=True)
    for policy in policies:
        if policy.policy_type is PolicyType.MASK:
            kind, asked = "a mask", request
        elif policy.policy_type is PolicyType.ROW_FILTER:
            kind, asked = "a row filter", on_table
        else:
            continue
        if matching.policy_applies(policy, asked) and _rewrites(policy, asked):
            return f"policy '{policy.name}' sets {kind}, which Querybeat cannot apply"
    return None


def _rewrites(policy: Policy, request: Request) -> bool:
    """The first item that names the user counts."""
    for item in (*policy.data_mask_policy_items, *policy.row_filter_policy_items):
        match = matching.item_matches(item, request)
        if match and not item.exempts:
            return True
        if match is Match.YES:
            return False
    return False
