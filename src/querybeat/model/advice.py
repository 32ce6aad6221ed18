"""What `why` finds, and commands to suggest, quoted so that they can be pasted into a shell."""

import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta

from querybeat.model.schedule import Schedule
from querybeat.sql.quoting import quote_name
from querybeat.timing.zones import format_utc


def command(*words: object) -> str:
    return shlex.join(["querybeat", *map(str, words)])


def on(verb: str, schedule: Schedule, *options: object) -> str:
    """A name that would be read as an option gives way to the id."""
    reference = schedule.id if schedule.name.startswith("-") else schedule.name
    return command(verb, reference, *options)


def on_slots(verb: str, schedule: Schedule, first: datetime, last: datetime, *options: str) -> str:
    end = last + timedelta(seconds=1)
    return on(verb, schedule, *options, "--from", format_utc(first), "--to", format_utc(end))


def mark_done(schedule: Schedule, slot: datetime, note: str | None = None) -> str:
    """Without a note it ends in the bare option, so that nobody marks a slot by pasting alone."""
    without_note = on_slots("mark-done", schedule, slot, slot) + " --note"
    return f"{without_note} {shlex.quote(note)}" if note else without_note


def alter(schedule: Schedule, change: str) -> str:
    return command("sql", "-e", f"ALTER SCHEDULED QUERY {quote_name(schedule.name)} {change}")


@dataclass(frozen=True, slots=True)
class Finding:
    code: str  # One word for programs, such as "inputs" or "cluster_down".
    text: str
    fix: str | None = None  # A command for a shell.
    run_id: int | None = None
    slots: int | None = None  # How many are left to mend, if that is its subject.
