"""Whether a policy's resources, dates and items apply to a request."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from fnmatch import fnmatchcase

from querybeat.access.ranger.documents import Item, Pattern, Policy, Validity
from querybeat.errors import Invalid
from querybeat.timing.zones import load_zone

_TIME_FORMAT = "%Y/%m/%d %H:%M:%S"
_HIERARCHIES = ({"database", "table", "column"}, {"url"}, {"namespace", "schedule"})
_WILDCARD = re.compile(r"[*?\[{]")


class Match(IntEnum):
    """MAYBE is a partial match, or one that we cannot evaluate. It can deny but never allow."""

    NO = 0
    MAYBE = 1
    YES = 2

    @classmethod
    def of(cls, fact: bool) -> "Match":
        return cls.YES if fact else cls.NO

    @property
    def negated(self) -> "Match":
        return Match(Match.YES - self)


def any_of(matches: Iterable[Match]) -> Match:
    return max(matches, default=Match.NO)


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    """Names are case-folded, as Querybeat compares them."""

    user: str
    groups: frozenset[str]
    roles: frozenset[str] | None  # Ranger's own. None while they cannot be downloaded.


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    subject: Subject
    access: str
    granted_by: frozenset[str]  # The access type, and those that imply it.
    resource: Mapping[str, str]
    owner: str | None
    now: datetime
    reaches_below: bool = False  # It touches all that the resource holds: every column.


def policy_applies(policy: Policy, request: Request) -> Match:
    alternatives = (policy.resources, *policy.additional_resources)
    on_resource = any_of(resources_match(each, request) for each in alternatives)
    return on_resource and min(on_resource, in_force(policy, request.now))


def in_force(policy: Policy, now: datetime) -> Match:
    valid = Match.YES
    if policy.validity_schedules:
        valid = any_of(_valid(period, now) for period in policy.validity_schedules)
    return min(valid, Match.MAYBE) if policy.conditions else valid


def _valid(period: Validity, now: datetime) -> Match:
    try:
        zone = load_zone(period.time_zone or "UTC")
        start, end = (
            datetime.strptime(text, _TIME_FORMAT).replace(tzinfo=zone) if text else now
            for text in (period.start_time, period.end_time)
        )
    except (Invalid, ValueError):
        return Match.MAYBE
    if not start <= now <= end:
        return Match.NO
    return Match.MAYBE if period.recurrences else Match.YES


def resources_match(patterns: Mapping[str, Pattern], request: Request) -> Match:
    """As in Ranger, a policy that stops at a database or a table says nothing of their contents."""
    levels = set(request.resource)
    if not any(levels <= set(patterns) <= hierarchy for hierarchy in _HIERARCHIES):
        return Match.NO
    matches = []
    for level, pattern in patterns.items():
        if level in levels:
            matches.append(_value_matches(pattern, level, request))
        elif pattern.is_excludes or "*" not in pattern.values:
            matches.append(Match.MAYBE if request.reaches_below else Match.NO)
    if request.access == "select" and request.reaches_below and "column" not in patterns:
        matches.append(Match.MAYBE)
    return min(matches)


def _value_matches(pattern: Pattern, level: str, request: Request) -> Match:
    value = request.resource[level]
    matches = []
    for template in pattern.values:
        text = template.replace("{USER}", request.subject.user)
        if "${{" in text:  # An expression, which only Ranger's own plugins evaluate.
            matches.append(Match.MAYBE)
        elif level == "url":
            matches.append(_url_matches(text, value, pattern.is_recursive))
        else:
            matches.append(Match.of(_fits(value.casefold(), text.casefold())))
    found = any_of(matches)
    return found.negated if pattern.is_excludes else found


def _fits(value: str, wildcards: str) -> bool:
    """Ranger knows `*` and `?`, and no character classes."""
    return fnmatchcase(value, wildcards.replace("[", "[[]"))


def _url_matches(wildcards: str, location: str, recursive: bool) -> Match:
    pattern, url = _plain_url(wildcards), _plain_url(location)
    if _fits(url, pattern) or (recursive and _fits(url, pattern + "/*")):
        return Match.YES
    # A folder or a glob can hold what the pattern names.
    folders = (pattern[: slash.start()] for slash in re.finditer("/", pattern))
    if any(_fits(url, folder) for folder in folders):
        return Match.MAYBE
    if _WILDCARD.search(url):
        one, other = _WILDCARD.split(url)[0], _WILDCARD.split(pattern)[0]
        if one.startswith(other) or other.startswith(one):
            return Match.MAYBE
    return Match.NO


def _plain_url(url: str) -> str:
    """One spelling for each location, so that another spelling cannot slip past a deny."""
    return re.sub("^s3[an]://", "s3://", re.sub("^file:/+", "/", url)).rstrip("/")


def item_matches(item: Item, request: Request) -> Match:
    types = {access.type.lower() for access in item.accesses if access.is_allowed}
    if not types & request.granted_by:
        return Match.NO
    named = _names(item, request)
    return min(named, Match.MAYBE) if item.conditions else named


def _names(item: Item, request: Request) -> Match:
    subject = request.subject
    aliases = {subject.user, "{user}"}
    if request.owner and request.owner.casefold() == subject.user:
        aliases.add("{owner}")
    if _folded(item.users) & aliases or _folded(item.groups) & (subject.groups | {"public"}):
        return Match.YES
    if subject.roles is None:
        return Match.MAYBE if item.roles else Match.NO
    return Match.of(bool(_folded(item.roles) & subject.roles))


def _folded(names: Iterable[str]) -> set[str]:
    return {name.casefold() for name in names}
