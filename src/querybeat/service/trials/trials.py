"""Tries schedules: who may, in which order, and what is done where nothing can be undone."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from graphlib import CycleError

from querybeat.access import Principal, Right
from querybeat.access.principal import Refusal
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled
from querybeat.engines.sandbox import CannotUndo
from querybeat.errors import Invalid, QuerybeatError, suggest
from querybeat.metastore import schedules
from querybeat.metastore.schedules import name_key
from querybeat.model.command import Step
from querybeat.model.definition import Definition
from querybeat.model.filters import ScheduleFilter
from querybeat.model.inputs import InputReport
from querybeat.model.schedule import Schedule, ScheduleRef
from querybeat.scheduler.runs import preparing
from querybeat.scheduler.slots import looking
from querybeat.service import lookup
from querybeat.service.audit import audited
from querybeat.service.backfills.selection import upstream_first
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.service.schedules.declared import Declared, refuse
from querybeat.service.schedules.exporting import as_stored
from querybeat.service.schedules.proposing import owner_principal, propose
from querybeat.service.schedules.question_rehearsal import QuestionRehearsal
from querybeat.service.schedules.rehearsal import Rehearsal, about_undeclared
from querybeat.service.statements import statements
from querybeat.service.trials import slots
from querybeat.service.trials.report import Outcome, Trial, TriedStep
from querybeat.service.trials.sandboxed import SandboxedRun
from querybeat.timing.durations import format_duration

_CANCEL_EVERY_SECONDS = 0.25


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    slot: str | None = None  # As typed. Each schedule reads it in its own zone.
    ignore_conditions: bool = False


@audited("schedule.try")
def of_stored(caller: Caller, name: Reference, options: Options, execution: Execution) -> Trial:
    with caller.store.read() as tx:
        schedule = lookup.schedule(tx, caller, name, Right.EXECUTE)
    caller.principal.require(Right.READ, schedule)
    schedule.refuse_if_dropped()
    _require_owners_rights(caller, schedule)
    return _try(caller, _trial_of(caller, schedule, options), options, execution)


@audited("schedule.try")
def of_declared(
    caller: Caller,
    declared: Sequence[Declared],
    only: Sequence[str],
    options: Options,
    execution: Execution,
) -> list[Trial]:
    """Upstream ones first, and each by itself. One that fails does not stop the others."""
    with caller.store.read() as tx:
        every = schedules.matching(tx, ScheduleFilter(namespace=caller.namespace))
    stored = {name_key(schedule.name): schedule for schedule in every}
    chosen = [as_stored(each, stored) for each in _chosen(declared, only)]
    as_applied = _as_applied(caller, chosen, stored)
    trials = [_trial_of(caller, schedule, options) for schedule in as_applied]
    names = {name_key(as_stored(each, stored).name) for each in declared}
    for schedule, trial in zip(as_applied, trials, strict=True):
        if beside := [name for name in schedule.definition.after if name_key(name) in names]:
            trial.notices.append(f"It does not see what a trial of {', '.join(beside)} writes.")
        _try(caller, trial, options, execution)
    return trials


def _chosen(declared: Sequence[Declared], only: Sequence[str]) -> Sequence[Declared]:
    if not declared:
        raise Invalid("No schedule is declared. A file holds CREATE SCHEDULED QUERY statements.")
    names = {name_key(each.name): each.name for each in declared}
    for name in only:
        if name_key(name) not in names:
            raise Invalid(f"No file declares '{name[:100]}'. {suggest(name, names.values())}")
    wanted = set(map(name_key, only)) or names.keys()
    return [each for each in declared if name_key(each.name) in wanted]


def _as_applied(
    caller: Caller, declared: Sequence[Declared], stored: Mapping[str, Schedule]
) -> list[Schedule]:
    """With the rights that `apply` needs. A stored namesake lends its owner and its watermark."""
    found: dict[str, Schedule] = {}
    problems: list[str] = []
    for each in declared:
        with each.noting(problems):
            if name_key(each.name) in found:
                raise Invalid("It is declared twice. Keep one.")
            before = stored.get(name_key(each.name))
            proposal = propose(caller, each.draft, before, strict=False)
            schedule = proposal.applied_to(before, caller.namespace, caller.now())
            _require_owners_rights(caller, schedule)
            found[name_key(each.name)] = schedule
    refuse(problems)
    try:
        return upstream_first(found.values())
    except CycleError:
        raise Invalid("Their AFTER clauses make a cycle. `querybeat plan` names it.") from None


def _require_owners_rights(caller: Caller, schedule: Schedule) -> None:
    """A trial reads with the owner's rights and shows the rows, so the caller must have both."""
    principal, it = (
        caller.principal,
        ScheduleRef(schedule.id or None, schedule.name, schedule.owner),
    )
    if not principal.may(Right.IMPERSONATE, it):
        raise Refusal(
            f"User '{principal.name}' may not try '{schedule.name}', which runs as "
            f"'{schedule.owner}': that needs the right '{Right.IMPERSONATE}'. To try it with your "
            "own rights, use a copy of its file with another name and no EXECUTED AS.",
            schedule.name,
        )
    principal.require(Right.READ_OUTPUT, it)


def _trial_of(caller: Caller, schedule: Schedule, options: Options) -> Trial:
    time, notices = slots.chosen(schedule.definition, options.slot, caller.now())
    return Trial(run=slots.run_for(schedule, time, caller.now()), notices=notices)


def _try(caller: Caller, trial: Trial, options: Options, execution: Execution) -> Trial:
    """What would fail a run goes into the trial. Being stopped is raised."""
    run = trial.run
    with (
        statements.admitted(caller, run.cluster, execution) as entry,
        _within(run.job.timeout, execution) as own,
    ):
        entry.reached(f"try {run.schedule_name}", 0)
        try:
            owner = _prepare(caller, trial)
            try:
                sandboxed = SandboxedRun(caller.node, trial, owner, own)
                sandboxed.perform(asks_conditions=not options.ignore_conditions)
            except CannotUndo as why:
                _validate(caller, trial, owner, why)
        except QuerybeatError as error:
            trial.outcome, trial.error = Outcome.FAILED, str(error)
        if execution.cancelled:
            raise Cancelled("The trial was stopped, and rolled back.")
        if own.cancelled and trial.error:
            trial.error = f"It was stopped at its timeout of {format_duration(run.job.timeout)}."
    return trial


def _prepare(caller: Caller, trial: Trial) -> Principal:
    """As an attempt does before its first step. Answers the owner."""
    run = trial.run
    owner = owner_principal(caller, run.owner)
    owner.require_job(run.job)
    run.job.require_window(run.slot)
    trial.inputs = _inputs(caller, trial)
    run.rendered = preparing.render(run, caller.node.scripts)
    values = preparing.macro_values(run)
    for number, step in enumerate(run.steps):
        trial.steps.append(TriedStep(step=step, cluster=run.job.cluster_of(number)))
        trial.notices += about_undeclared(run.job.steps[number].text, values)
    return owner


def _inputs(caller: Caller, trial: Trial) -> InputReport:
    run, definition = trial.run, _definition(trial)
    report = looking.look_ahead(caller.node.context, definition, run.slot, run.owner)
    for name in definition.after:
        with caller.store.read() as tx:
            source = schedules.named(tx, caller.namespace, name)
        if source and not caller.principal.may(Right.READ, source):
            report = report.without_word_of(source.name)
        elif source is None:  # To a run it would be one that no longer exists.
            errors = tuple(
                each for each in report.errors if not each.startswith(f"schedule {name}:")
            )
            missing = (*report.missing, f"schedule {name} (not on this node yet)")
            report = InputReport(report.found, missing, errors)
    return report


def _validate(caller: Caller, trial: Trial, owner: Principal, why: CannotUndo) -> None:
    """As saving does, but for this slot, and with the scripts read."""
    run, definition = trial.run, _definition(trial)
    trial.reason = f"No rollback can be promised, since {why}."
    if any(each.has_run for each in trial.steps):
        trial.reason += " What came before that was rolled back."
    steps = tuple(map(_with_script, definition.steps, run.steps))
    definition = replace(definition, steps=steps)
    rehearsal = Rehearsal(caller, definition, owner, run.slot)
    rehearsal.check_references()
    rehearsal.check_statement(strict=True)
    if rehearsal.doubt:  # Saving may wait for a table or a cluster. A trial is asked about now.
        raise Invalid(rehearsal.doubt)
    asked = QuestionRehearsal(caller, definition, owner, run.slot).notices(strict=True)
    trial.notices = list(dict.fromkeys([*trial.notices, *rehearsal.notices, *asked]))
    if len(steps) > 1:
        trial.notices.append(
            "Only the first step was validated, since the others may need its work."
        )
    trial.outcome = Outcome.RENDERED


def _with_script(written: Step, rendered: Step) -> Step:
    if written.is_process or not written.script_location:
        return written
    return replace(written, text=rendered.text, script_location=None)


def _definition(trial: Trial) -> Definition:
    assert isinstance(trial.run.job, Definition)
    return trial.run.job


@contextmanager
def _within(timeout: timedelta, execution: Execution) -> Iterator[Execution]:
    """An execution that is cancelled with this one, and when its time is up."""
    is_over = threading.Event()

    def watch() -> None:
        pause = timeout.total_seconds()
        while not is_over.wait(pause):
            own.cancel()
            pause = _CANCEL_EVERY_SECONDS  # An early cancel can be lost.

    with execution.aside() as own:
        threading.Thread(target=watch, name="timeout of a trial", daemon=True).start()
        try:
            yield own
        finally:
            is_over.set()
