"""`querybeat try`."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from querybeat.client.definitions import Trial, TriedStep
from querybeat.client.errors import Unanswered
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.definition_files import SUFFIXES, read_files
from querybeat.doors.cli.output import JsonFlag, note, print_replies, print_table, say
from querybeat.doors.cli.steps import print_step
from querybeat.doors.cli.variables import VarFiles, Vars, values_of
from querybeat.errors import Invalid, QuerybeatError
from querybeat.timing.durations import plural
from querybeat.timing.zones import format_local

app = typer.Typer()

_INPUTS_SHOWN = 10
_INTERRUPTED = 130
_TALLY = {"unchanged": "had nothing to do", "rendered": "not executed"}


@app.command("try")
@with_client
def try_out(
    client: Client,
    what: Annotated[
        str,
        typer.Argument(
            metavar="FILE-OR-NAME", help="A SQL file, a folder of them, - or a schedule's name."
        ),
    ],
    slot: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Default: the latest that is due, else the next."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this schedule of the files.")
    ] = None,
    ignore_conditions: Annotated[
        bool, typer.Option("--ignore-conditions", help="Do not ask run_if and when_changed.")
    ] = False,
    var: Vars = None,
    var_file: VarFiles = None,
    as_json: JsonFlag = False,
) -> None:
    """Run one slot with its checks, show what it writes, and roll it back."""
    definitions = client.definitions
    try:
        if _is_path(what):
            files = read_files([Path(what)])
            trials = definitions.try_files(
                files,
                variables=values_of(var, var_file, files.values()),
                only=only or (),
                slot=slot,
                ignore_conditions=ignore_conditions,
            )
        elif var or var_file or only:
            raise Invalid(f"There is no file {what}, and --var, --var-file and --only need one.")
        else:
            trial = definitions.try_schedule(what, slot=slot, ignore_conditions=ignore_conditions)
            trials = [trial]
    except KeyboardInterrupt:
        note("Interrupted. The node stops the trial, and rolls it back.")
        raise typer.Exit(_INTERRUPTED) from None
    except Unanswered:
        raise QuerybeatError("The node went away, which rolled the trial back.") from None
    if as_json:
        print_replies(trials)
    else:
        _print_trials(trials)
    if failed := [trial.schedule for trial in trials if trial.outcome == "failed"]:
        raise QuerybeatError(f"The trial of {', '.join(failed)} failed.")


def _is_path(text: str) -> bool:
    """A file that is missing should be reported as one."""
    return text == "-" or text.lower().endswith(SUFFIXES) or Path(text).exists()


def _print_trials(trials: Sequence[Trial]) -> None:
    for trial in trials:
        _print_trial(trial)
        if len(trials) > 1:
            say("")
    if len(trials) > 1:
        counts = Counter(_TALLY.get(trial.outcome, trial.outcome) for trial in trials)
        tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
        say(f"Tried {len(trials)} schedules: {tally}.")


def _print_trial(trial: Trial) -> None:
    zone = trial.time_zone
    say(f"{trial.schedule}, slot {format_local(trial.nominal_time, zone)} {zone}, as {trial.owner}")
    start, end = format_local(trial.window_start, zone), format_local(trial.window_end, zone)
    say(f"  Window: {start} to {end}")
    _print_inputs("A run would wait for", trial.inputs.missing)
    _print_inputs("Could not check the input", trial.inputs.errors)
    for number, step in enumerate(trial.steps, 1):
        say("")
        print_step(step, number if len(trial.steps) > 1 else None)
        _print_what_it_did(step)
    say("")
    for sample in trial.samples:
        if not sample.rows:
            say(f"  {sample.table} would be empty.")
            continue
        which = "written to" if sample.is_of_written else "that would then be in"
        say(f"  A sample of the rows {which} {sample.table}:")
        print_table(sample.columns, sample.rows, null="NULL")
        say("")
    _print_indented(trial.checks_log)
    for notice in trial.notices:
        say(f"  Note: {notice}")
    say(_verdict(trial))


def _print_inputs(label: str, inputs: Sequence[str]) -> None:
    for each in inputs[:_INPUTS_SHOWN]:
        say(f"  {label}: {each}")
    if len(inputs) > _INPUTS_SHOWN:
        say(f"  And {len(inputs) - _INPUTS_SHOWN:,} more.")


def _print_what_it_did(step: TriedStep) -> None:
    result = step.result
    _print_indented(step.log)
    _print_indented("\n".join(result.notices) if result else "")
    if step.rows is not None:
        say(f"  Rows written: {step.rows:,}")
    if result and result.columns:
        more = "more than " if result.truncated else ""
        first = f", the first {len(result.rows)}" if len(result.rows) < result.count else ""
        say(f"  Result: {more}{plural(f'{result.count:,}', 'row')}{first}")
        print_table(result.columns, result.rows, null="NULL")


def _print_indented(text: str) -> None:
    if text.strip():
        say(textwrap.indent(text.rstrip(), "  "))


def _verdict(trial: Trial) -> str:
    match trial.outcome:
        case "succeeded":
            return "Succeeded, and rolled back."
        case "unchanged":
            return f"A run would do nothing. {trial.reason} --ignore-conditions tries it anyway."
        case "rendered":
            return f"Not executed, only rendered and validated.\n{trial.reason}"
    if trial.reason:
        return f"Not executed. {trial.reason}\nValidation failed: {trial.error}"
    has_run = any(step.has_run for step in trial.steps)
    return f"Failed{', and rolled back' if has_run else ''}: {trial.error}"
