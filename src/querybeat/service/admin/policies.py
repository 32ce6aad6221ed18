"""Sharing or hiding one schedule. A schedule is given by its id or its name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from querybeat import limits
from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.metastore import users
from querybeat.model.rights import POLICY_RIGHTS, PolicyEntry
from querybeat.model.schedule import Schedule
from querybeat.model.user import Directory
from querybeat.service import lookup
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller

Entries = tuple[PolicyEntry, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Share:
    """An entry as someone asks for it. With no user and no group, it is for everyone."""

    rights: frozenset[Right]
    allow: bool = True
    users: Sequence[str] = ()
    groups: Sequence[str] = ()
    echo: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SchedulePolicy:
    schedule: Schedule
    entries: Entries
    directory: Directory


@audited("policy.read")
def get(caller: Caller, reference: str) -> SchedulePolicy:
    with caller.node.store.read() as tx:
        schedule = lookup.schedule(tx, caller, reference, Right.READ)
    directory = caller.node.access.directory()
    return SchedulePolicy(schedule, directory.policies.get(schedule.id, ()), directory)


@audited("policy.set")
def put(caller: Caller, reference: str, shares: Sequence[Share]) -> SchedulePolicy:
    """Replace the whole policy."""
    return _change(caller, reference, lambda known, _: tuple(_entry(known, s) for s in shares))


@audited("policy.set")
def grant(caller: Caller, reference: str, share: Share) -> SchedulePolicy:
    """Add an entry, which replaces what others said of the same rights and people."""

    def added(known: Directory, entries: Entries) -> Entries:
        entry = _entry(known, share)
        return (*_without(entries, entry), entry)

    return _change(caller, reference, added)


@audited("policy.set")
def revoke(caller: Caller, reference: str, share: Share) -> SchedulePolicy:
    """Forget what the policy says of these rights and people, so that their roles decide again."""

    def removed(known: Directory, entries: Entries) -> Entries:
        kept = _without(entries, _entry(known, share))
        if kept == entries:
            raise Invalid("The policy has no entry for those rights and people. Nothing changed.")
        return kept

    return _change(caller, reference, removed)


def _change(
    caller: Caller, reference: str, edit: Callable[[Directory, Entries], Entries]
) -> SchedulePolicy:
    with caller.node.store.write() as tx:
        users.begin_change(tx)
        schedule = lookup.schedule(tx, caller, reference, Right.MANAGE)
        ranger = caller.node.config.ranger
        if ranger and ranger.schedule_service:
            raise Invalid(
                f"Ranger decides on schedules here. Add a policy to its service "
                f"'{ranger.schedule_service}' instead."
            )
        known = users.directory(tx)
        entries = edit(known, known.policies.get(schedule.id, ()))
        limits.check(len(entries), limits.RULES, "entries in a policy")
        users.set_policy(tx, schedule.id, entries)
        detail = "; ".join(describe(known, entry) for entry in entries)
        record(tx, caller, "policy.set", schedule.name, detail or "no entries")
    return SchedulePolicy(schedule, entries, known)


def _entry(known: Directory, share: Share) -> PolicyEntry:
    if beyond := share.rights - POLICY_RIGHTS:
        raise Invalid(
            f"Only a role can grant '{min(beyond)}'. "
            f"A schedule's policy takes: {', '.join(sorted(POLICY_RIGHTS))}."
        )
    return PolicyEntry(
        rights=share.rights,
        allow=share.allow,
        user_ids=tuple(sorted(known.users.ids(share.users))),
        group_ids=tuple(sorted(known.groups.ids(share.groups))),
        echo=share.echo,
    )


def _without(entries: Entries, gone: PolicyEntry) -> Entries:
    """An entry that also names other people is split, so that theirs stay as they are."""
    kept = []
    for entry in entries:
        named = replace(
            entry,
            rights=entry.rights - gone.rights,
            user_ids=tuple(each for each in entry.user_ids if each in gone.user_ids),
            group_ids=tuple(each for each in entry.group_ids if each in gone.group_ids),
            echo={},
        )
        others = replace(
            entry,
            user_ids=tuple(each for each in entry.user_ids if each not in gone.user_ids),
            group_ids=tuple(each for each in entry.group_ids if each not in gone.group_ids),
            echo={},
        )
        both_for_everyone = entry.for_everyone and gone.for_everyone
        if named.rights == entry.rights or (named.for_everyone and not both_for_everyone):
            kept.append(entry)
            continue
        if not others.for_everyone:
            kept.append(others)
        if named.rights:
            kept.append(named)
    return tuple(kept)


def describe(known: Directory, entry: PolicyEntry) -> str:
    people = [user.name for user in known.users.among(entry.user_ids)]
    people += [f"group {group.name}" for group in known.groups.among(entry.group_ids)]
    whom = "everyone" if entry.for_everyone else ", ".join(people) or "a deleted group"
    rights = ", ".join(sorted(entry.rights)) or "nothing"
    return f"{'allow' if entry.allow else 'deny'} {rights} to {whom}"
