"""`querybeat list`, `runs`, `skipped` and `show`."""

from itertools import islice
from typing import Annotated

import typer

from querybeat import limits
from querybeat.client.runs import Run
from querybeat.client.schedules import Health, ListedSchedule
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.outcomes import check_lines, lateness_words
from querybeat.doors.cli.output import (
    JsonFlag,
    note,
    print_facts,
    print_json,
    print_replies,
    print_table,
    say,
)
from querybeat.timing.zones import format_utc

app = typer.Typer()

_ERROR_WIDTH = 100

_TIME = "Such as '2027-01-31 03:00'. It is in the named schedule's zone, or else in UTC."
From = Annotated[str | None, typer.Option("--from", help=_TIME)]
To = Annotated[str | None, typer.Option("--to", help="Excluded.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, help="How many at most.")]
AnySchedule = Annotated[str | None, typer.Argument(help="A schedule's name or id. Default: all.")]


@app.command("list")
@with_client
def list_schedules(
    client: Client,
    name: Annotated[str | None, typer.Argument(help="A part of the name.")] = None,
    owner: Annotated[str | None, typer.Option(help="Only this user's.")] = None,
    cluster: Annotated[str | None, typer.Option(help="Only those on this cluster.")] = None,
    state: Annotated[
        str | None, typer.Option(help="enabled, paused, auto_disabled or dropped.")
    ] = None,
    failing: Annotated[
        bool, typer.Option("--failing", help="Broken, or its latest outcome is bad.")
    ] = False,
    to_mend: Annotated[
        bool, typer.Option("--to-mend", help="With a failed, expired or lost slot, or a gap.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """List schedules."""
    filters = {"name": name, "owner": owner, "cluster": cluster, "state": state}
    found = list(
        client.schedules.search(failing=failing or None, to_mend=to_mend or None, **filters)
    )
    if as_json:
        print_replies(found)
    elif found:
        columns = ["id", "name", "state", "owner", "fires", "next", "last run", "health"]
        print_table(columns, map(_schedule_row, found))
    elif failing or to_mend or any(filters.values()):
        note("No schedule matches.")
    else:
        note("There are no schedules yet. CREATE SCHEDULED QUERY in `querybeat sql` makes one.")


def _schedule_row(schedule: ListedSchedule) -> list[object]:
    return [
        schedule.id,
        schedule.name,
        schedule.state,
        schedule.owner,
        schedule.fires,
        schedule.next_slot if schedule.state == "enabled" else None,
        schedule.last_run and schedule.last_run.state,
        _health_words(schedule.health),
    ]


def _health_words(health: Health) -> str:
    words = ["failing"] if health.failing else []
    if counts := [f"{slots} {label}" for label, slots in health.to_mend.items()]:
        words.append(f"slots to mend: {', '.join(counts)}")
    return "; ".join(words) or "well"


@app.command()
@with_client
def runs(
    client: Client,
    schedule: AnySchedule = None,
    state: Annotated[
        list[str] | None, typer.Option(help="Such as failed, lost or waiting. May be repeated.")
    ] = None,
    start: From = None,
    end: To = None,
    limit: Limit = 20,
    as_json: JsonFlag = False,
) -> None:
    """List runs, newest first. With a range, those that were for a time in it, or ran in it."""
    matches = client.runs.search(
        schedule, states=state or (), start=start, end=end, limit=limit + 1
    )
    found = list(islice(matches, limit))
    if as_json:
        print_replies(found)
    elif found:
        print_runs(found)
    else:
        note("No run matches.")
    if (start or end) and next(matches, None):
        note("More runs match. Raise --limit to see them.")


@app.command()
@with_client
def skipped(
    client: Client,
    schedule: AnySchedule = None,
    start: From = None,
    end: To = None,
    limit: Limit = 20,
    as_json: JsonFlag = False,
) -> None:
    """List the slots that got no run, and why. Neighbours with the same reason share a line."""
    matches = client.runs.skipped(schedule, start=start, end=end)
    found = list(islice(matches, limit))
    if as_json:
        print_replies(found)
    elif found:
        rows = ((s.schedule, s.first, s.last, f"{s.slots:,}", s.explanation) for s in found)
        print_table(["schedule", "first", "last", "slots", "why"], rows)
    else:
        note("No skipped slot matches.")
    if next(matches, None):
        note("There are earlier ones. Raise --limit to see them.")


def print_runs(found: list[Run]) -> None:
    columns = ["run", "schedule", "kind", "nominal time", "state", "seconds", "rows", "late"]
    print_table([*columns, "why"], map(_run_row, found))


def _run_row(run: Run) -> list[object]:
    facts = (run.id, run.schedule, run.kind, run.nominal_time, run.state)
    return [*facts, run.seconds, run.rows, lateness_words(run), _trouble(run)]


def _trouble(run: Run) -> str:
    inputs = run.inputs
    awaited = inputs.errors + inputs.missing if inputs and run.state == "waiting" else []
    if run.unchanged:
        return "unchanged"
    if mark := run.marked_done:
        line = f"marked done by {mark.by}: {mark.note}".partition("\n")[0]
        return limits.abridged(line, _ERROR_WIDTH)
    warnings = " ".join(check_lines(run, unmet_only=True))
    line = (run.error or warnings or ", ".join(awaited)).partition("\n")[0]
    return limits.abridged(line, _ERROR_WIDTH)


@app.command()
@with_client
def show(
    client: Client,
    schedule: Annotated[str, typer.Argument(help="A schedule's name or id.")],
    as_json: JsonFlag = False,
) -> None:
    """Show a schedule: its state, its definition as SQL and its latest runs."""
    found = client.schedules.get(schedule)
    if as_json:
        print_json(found.raw)
        return
    next_times = ", ".join(map(format_utc, found.next_times))
    print_facts(
        [
            ("Name", found.name),
            ("Id", found.id),
            ("State", found.state),
            ("Reason", found.reason),
            ("Owner", found.owner),
            ("Health", _health_words(found.health)),
            ("Version", found.version),
            ("Fires", found.fires),
            ("Next", next_times if found.state == "enabled" else None),
        ]
    )
    say(f"\n{found.sql}\n")
    if found.recent_runs:
        print_runs(found.recent_runs)
