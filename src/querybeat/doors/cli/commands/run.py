"""`querybeat run`: one run."""

from typing import Annotated

import typer

from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.outcomes import check_lines, length, wait_lines
from querybeat.doors.cli.output import JsonFlag, print_facts, print_json, say
from querybeat.doors.cli.results import Format, FormatOption, print_result
from querybeat.timing.zones import format_utc

app = typer.Typer(name="run", help="Look at one run, or cancel it.")

RunId = Annotated[int, typer.Argument(metavar="RUN", help="As `querybeat runs` lists it.")]


@app.command()
@with_client
def show(client: Client, run_id: RunId, as_json: JsonFlag = False) -> None:
    """Its times, inputs and error, and the exact text that it executed."""
    run = client.runs.get(run_id)
    if as_json:
        print_json(run.raw)
        return
    inputs = run.inputs.model_dump() if run.inputs else {}
    mark = run.marked_done
    window = f"{format_utc(run.window_start)} to {format_utc(run.window_end)}"
    print_facts(
        [
            ("Run", f"{run.id} ({run.kind})"),
            ("Schedule", run.schedule and f"{run.schedule}, version {run.version}"),
            ("State", run.state),
            ("Marked done", mark and f"by {mark.by} at {format_utc(mark.at)}: {mark.note}"),
            ("Waits for", run.waits_for),
            ("Unchanged", run.idle_because),
            ("Rows written", run.rows),
            ("Checks", "\n".join(check_lines(run)) or None),
            ("Nominal time", run.nominal_time),
            ("Window", run.schedule and window),
            ("Cluster", run.cluster),
            ("Started", run.started_at),
            ("Late by", None if run.late_seconds is None else length(run.late_seconds)),
            ("Waited", wait_lines(run)),
            ("Finished", run.finished_at),
            ("Attempts", run.attempts),
            ("Query id", run.query_id),
            *((f"Inputs {key}", "\n".join(items) or None) for key, items in inputs.items()),
            ("Error", run.error),
        ]
    )
    for step in run.steps:
        say(f"\n{step}")


@app.command()
@with_client
def log(client: Client, run_id: RunId) -> None:
    """Its log so far."""
    say(client.runs.log(run_id).rstrip("\n"))


@app.command()
@with_client
def result(
    client: Client,
    run_id: RunId,
    step: Annotated[int | None, typer.Option(min=1, help="Default: the last.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """What it answered."""
    print_result(client.runs.result(run_id, step=step, check=False), form)


@app.command()
@with_client
def cancel(client: Client, run_id: RunId) -> None:
    """Stop it."""
    state = client.runs.cancel(run_id).state
    say(f"Run {run_id} is {'cancelled' if state == 'cancelled' else 'being stopped'}.")
