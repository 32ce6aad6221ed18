"""Starting, stopping, repeating and finding runs."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from querybeat import limits
from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, listing, outputs, planning, runs
from querybeat.model.definition import Job
from querybeat.model.filters import RunFilter
from querybeat.model.run import NewRun, Priority, Run, RunKind
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.model.time_range import TimeRange
from querybeat.scheduler.runs import reruns, settler
from querybeat.scheduler.slots import position
from querybeat.service import consent, lookup
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.service.runs import earlier_work, manual, repeats
from querybeat.service.schedules import validation
from querybeat.service.schedules.rehearsal import Rehearsal


class Queued(NamedTuple):
    run: Run
    notices: list[str]


@dataclass(frozen=True, slots=True)
class Prospect:
    """What a user should agree to before a manual run or a rerun."""

    cautions: list[str]
    # For a rerun that could start at the step that failed: that step, and its own cautions.
    resume_at: int = 0
    cautions_if_resumed: Sequence[str] = ()


@audited("schedule.execute")
def before_execute(caller: Caller, reference: Reference) -> Prospect:
    with caller.store.read() as tx:
        schedule = lookup.schedule(tx, caller, reference, Right.EXECUTE)
    schedule.refuse_if_dropped()
    inputs = manual.look_at_inputs(caller, schedule)
    slot = position.manual_slot(schedule.definition, caller.now())
    with caller.store.read() as tx:
        return Prospect(manual.cautions(tx, schedule, slot, inputs))


@audited("schedule.execute")
def execute(caller: Caller, reference: Reference, *, agreed: consent.Agreed = None) -> Queued:
    """A manual run: at once, even when disabled, and without waiting for inputs."""
    with caller.store.read() as tx:
        schedule = lookup.schedule(tx, caller, reference, Right.EXECUTE)
    inputs = manual.look_at_inputs(caller, schedule)
    with caller.store.write(wake=True) as tx:
        schedule = lookup.locked_schedule(tx, caller, schedule.id, Right.EXECUTE)
        slot = position.manual_slot(schedule.definition, caller.now())
        if agreed is not None:
            consent.require(agreed, manual.cautions(tx, schedule, slot, inputs))
        run = _queue(tx, caller, manual.new_run(schedule, slot))
        notices = manual.notices(schedule, slot, inputs.missing)
        outputs.add_logs(tx, [(run.id, f"{notice}\n") for notice in notices])
        record(tx, caller, "schedule.execute", schedule.name, f"run {run.id}")
    return Queued(run, notices)


@audited("command.submit")
def submit(caller: Caller, job: Job, *, first_step: int = 0) -> Queued:
    """A one-off command."""
    caller.principal.require(Right.SUBMIT_COMMAND)
    validation.check_job(job)
    now = caller.now().replace(microsecond=0)
    slot = Slot(now, now, now)
    rehearsal = Rehearsal(caller, job, caller.principal, slot)
    rehearsal.check_references()
    caller.principal.require_job(job)
    new = NewRun(
        kind=RunKind.COMMAND,
        owner=caller.principal.name,
        cluster=job.cluster_of(first_step),
        slot=slot,
        placed=True,
        job=job,
        step=first_step,
        uuid=str(uuid.uuid4()),
    )
    with caller.store.write(wake=True) as tx:
        run = _queue(tx, caller, new)
        record(tx, caller, "command.submit", f"run {run.id}", f"cluster: {job.cluster}")
    return Queued(run, rehearsal.notices)


@audited("run.rerun")
def before_rerun(caller: Caller, run_id: int) -> Prospect:
    with caller.store.read() as tx:
        run = _ended(tx, caller, run_id)
        job, past = run.job, repeats.Past([run], run)
        if run.schedule_id:
            schedule = lookup.schedule(tx, caller, run.schedule_id, Right.EXECUTE)
            schedule.refuse_if_dropped()
            job, past = schedule.definition, earlier_work.past_of(tx, caller, schedule, run)
        else:
            caller.principal.require(Right.SUBMIT_COMMAND)
    resume_at = 0
    with suppress(Invalid):
        resume_at = repeats.first_step(past.furthest, job, resume=True)
    whole, resumed = (repeats.cautions(past, job, start) for start in (0, resume_at))
    return Prospect(whole, resume_at, resumed)


@audited("run.rerun")
def rerun(
    caller: Caller, run_id: int, *, resume: bool = False, agreed: consent.Agreed = None
) -> Queued:
    """The same slot and window, with today's definition. A one-off command is submitted anew."""
    with caller.store.read() as tx:
        run = _ended(tx, caller, run_id)
    if run.schedule_id is None:
        past = repeats.Past([run], run)
        start = repeats.first_step(run, run.job, resume=resume)
        consent.require(agreed, repeats.cautions(past, run.job, start))
        again = submit(caller, run.job, first_step=start).run
        return Queued(again, repeats.notices(past, run.job, start, was_asked=agreed is not None))
    with caller.store.write(wake=True) as tx:
        schedule = lookup.locked_schedule(tx, caller, run.schedule_id, Right.EXECUTE)
        definition = schedule.definition
        definition.require_window(run.slot)
        past = earlier_work.past_of(tx, caller, schedule, run)
        start = repeats.first_step(past.furthest, definition, resume=resume)
        consent.require(agreed, repeats.cautions(past, definition, start))
        if run.is_of_slot:
            new = reruns.new_run(reruns.after(past.runs[0], start), schedule, Priority.REQUESTED)
        else:
            new = manual.new_run(schedule, run.slot, start)
        again = _queue(tx, caller, replace(new, rerun_of=run.id))
        record(tx, caller, "run.rerun", schedule.name, f"run {run.id} as run {again.id}")
    return Queued(again, repeats.notices(past, definition, start, was_asked=agreed is not None))


def _ended(tx: Transaction, caller: Caller, run_id: int) -> Run:
    run = lookup.run(tx, caller, run_id, Right.READ)
    if not run.finished:
        raise Invalid(f"Run {run.id} is still {run.state}. Wait for its end, or cancel it.")
    return run


def _queue(tx: Transaction, caller: Caller, new: NewRun) -> Run:
    now = caller.now()
    ids = runs.add(tx, caller.namespace, [new], now)
    if new.schedule_id:
        planning.look_again(tx, [new.schedule_id], now)
    return runs.several(tx, ids)[0]


@audited("run.cancel")
def cancel(caller: Caller, run_id: int) -> Run:
    """Returns the run as it is now: a live one ends once its engine has stopped."""
    with caller.store.write(wake=True) as tx:
        run = lookup.run(tx, caller, run_id, Right.EXECUTE)
        why = f"Cancelled by {caller.principal.name}."
        stopped = settler.cancel(tx, caller.node.config, [run], why, caller.now())
        [run] = lookup.as_readable(tx, caller, runs.several(tx, [run.id]))
        if not stopped:
            raise Invalid(f"Run {run.id} has ended already, as {run.state}.")
        record(tx, caller, "run.cancel", run.schedule_name or f"run {run.id}", f"run {run.id}")
    return run


@audited("run.read")
def get(caller: Caller, run_id: int) -> Run:
    with caller.store.read() as tx:
        return lookup.run(tx, caller, run_id, Right.READ)


def time_range(start: str | None, end: str | None, of: Schedule | None = None) -> TimeRange | None:
    """For `RunFilter.during`. A time without an offset is in the schedule's zone, or else UTC."""
    if not (start or end):
        return None
    return TimeRange.read(start or None, end or None, of.definition.time_zone if of else "UTC")


def search(
    caller: Caller, wanted: RunFilter, *, offset: int = 0, limit: int | None = limits.PAGE_SIZE
) -> list[Run]:
    """Those that the caller may read, newest first."""
    wanted = visible(caller, wanted)
    with caller.store.read() as tx:
        found = runs.matching(tx, wanted, offset=offset, limit=limit)
        return lookup.as_readable(tx, caller, found)


def count(caller: Caller, wanted: RunFilter) -> int:
    wanted = visible(caller, wanted)
    with caller.store.read() as tx:
        return runs.count(tx, wanted)


def recent(caller: Caller, of: Sequence[Schedule], count: int) -> dict[int, list[Run]]:
    """The latest runs of each schedule, by its id, newest first."""
    for schedule in of:
        caller.principal.require(Right.READ, schedule)
    with caller.store.read() as tx:
        found = listing.recent_runs(tx, [schedule.id for schedule in of], count)
        return {each: lookup.as_readable(tx, caller, its) for each, its in found.items()}


def visible(caller: Caller, wanted: RunFilter) -> RunFilter:
    """The filter, narrowed to what the caller may read."""
    principal = caller.principal
    if not principal.may(Right.READ_COMMAND):
        names = [user.name for user in caller.node.access.directory().users.all()]
        owners = [name for name in names if principal.may_on_command(Right.READ, name)]
        wanted = replace(wanted, commands_of=owners)
    with caller.store.read() as tx:
        return replace(wanted, hidden=lookup.hidden_schedules(tx, caller))
