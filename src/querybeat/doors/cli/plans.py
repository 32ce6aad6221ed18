"""Prints what `plan` found or `apply` did."""

from collections.abc import Sequence
from typing import Any

from querybeat.doors.cli.output import say
from querybeat.timing.durations import plural

_NAMES_SHOWN = 10


def print_plan(plan: dict[str, Any], *, applied: bool) -> None:
    changes = plan["changes"]
    for change in changes:
        _print_change(change)
    for name in plan["drops"]:
        say(f"drop {name}\n")
    if plan["kept_paused"]:
        say(f"Still paused, until `querybeat resume`: {_some(plan['kept_paused'])}.")
    if plan["undeclared"]:
        say(f"In no file, and left alone without --prune: {_some(plan['undeclared'])}.")

    created = sum(change["action"] == "create" for change in changes)
    counts = (created, len(changes) - created, len(plan["drops"]))
    unchanged = f"{len(plan['unchanged'])} unchanged"
    if not any(counts):
        say(f"No changes: {unchanged}.")
    elif applied:
        say("Applied: {} created, {} altered, {} dropped, {}.".format(*counts, unchanged))
    else:
        say("Plan: {} to create, {} to alter, {} to drop, {}.".format(*counts, unchanged))
    _warn_of_catch_up(changes, applied=applied)


def _print_change(change: dict[str, Any]) -> None:
    say(f"{change['action']} {change['name']}")
    for line in change["diff"]:
        say(f"    {line}")
    fired, fires = change["fired"], change["fires"]
    if fired != fires:
        if fired:
            say(f"  Fired: {_firing(fired)}")
        say(f"  Fires: {_firing(fires)}")
    if change["owed"]:
        when = "at once" if change["enabled"] else "once it is resumed"
        say(f"  Catch-up owed: {plural(change['owed'], 'slot')}, {when}.")
    for notice in change["notices"]:
        say(f"  Note: {notice}")
    say("")


def _firing(firing: dict[str, Any]) -> str:
    return f"{firing['words']}. Next: {', '.join(firing['next_times']) or 'never'}"


def _warn_of_catch_up(changes: Sequence[dict[str, Any]], *, applied: bool) -> None:
    """Last, where it cannot scroll away."""
    owing = sorted((each for each in changes if each["owed"] > 1), key=lambda each: -each["owed"])
    if not owing:
        return
    names = [f"{each['name']} ({each['owed']:,})" for each in owing]
    total = sum(each["owed"] for each in owing)
    say(f"\nWARNING: catch-up owes {total:,} past slots, and will run them: {_some(names)}.")
    if applied:
        say("To stop that: `querybeat pause NAME`, then `querybeat resume NAME --skip-missed`.")
    else:
        say("If they ran elsewhere, give --skip-missed, which starts new schedules from now.")


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
