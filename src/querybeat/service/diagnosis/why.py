"""What a schedule is doing or waiting for, what it blocks, and the command that would mend it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from querybeat.access import Right
from querybeat.errors import Denied, Invalid, NotFound
from querybeat.limits import storable
from querybeat.metastore import Transaction, overview, schedules
from querybeat.model import advice
from querybeat.model.advice import Finding
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.model.slot import Slot
from querybeat.scheduler.slots import upstream
from querybeat.scheduler.slots.catch_up import forecast_of, window_start
from querybeat.service import lookup
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.diagnosis import health
from querybeat.service.diagnosis.capacity import Capacity
from querybeat.service.diagnosis.health import Health
from querybeat.service.diagnosis.why_delivery import of_delivery
from querybeat.service.diagnosis.why_health import of_health
from querybeat.service.diagnosis.why_loads import of_watermarks
from querybeat.service.diagnosis.why_runs import first_line, of_unfinished_runs
from querybeat.service.lookup import Reference
from querybeat.sql.quoting import quote_string
from querybeat.timing.durations import plural
from querybeat.timing.zones import format_utc

_WAITING_RUNS_ASKED = 20


@dataclass(frozen=True, slots=True)
class Explanation:
    schedule: Schedule
    health: Health
    findings: tuple[Finding, ...]  # Never empty. What stops the whole schedule comes first.
    blocks: tuple[str, ...]  # The schedules that have a run waiting for this one.


@audited("schedule.read")
def explain(caller: Caller, reference: Reference) -> Explanation:
    with caller.store.read() as tx:
        schedule = _find(tx, caller, reference)
        its_health = health.read(tx, [schedule])[schedule.id]
        if schedule.state is ScheduleState.DROPPED:
            dropped = Finding("dropped", f"It was dropped at {format_utc(schedule.updated_at)}.")
            return Explanation(schedule, its_health, (dropped,), ())
        capacity = Capacity.read(tx, schedule.namespace, caller.now())
        findings = [
            *_of_its_state(caller, schedule),
            *_of_its_owner(caller, schedule),
            *capacity.obstacles(schedule.definition.clusters),
            *of_unfinished_runs(tx, caller, schedule, capacity),
            *of_health(tx, caller, schedule, its_health),
            *of_delivery(tx, caller, schedule),
            *of_watermarks(tx, schedule),
            *_of_its_next_slot(caller, schedule),
        ]
        blocks = tuple(_blocked(tx, caller, schedule))
        return Explanation(schedule, its_health, tuple(findings), blocks)


def _find(tx: Transaction, caller: Caller, reference: Reference) -> Schedule:
    """An admin is also told of another namespace's schedule, which may have no node to ask."""
    try:
        return lookup.schedule(tx, caller, reference, Right.READ)
    except NotFound:
        if caller.principal.is_admin:
            for namespace in overview.namespaces(tx):
                if found := schedules.named(tx, namespace, storable(str(reference))):
                    return found
        raise


def _of_its_state(caller: Caller, schedule: Schedule) -> Iterator[Finding]:
    if schedule.broken:
        yield Finding("broken", f"It is broken: {schedule.broken}", advice.on("show", schedule))
    if schedule.enabled:
        return
    if schedule.state is ScheduleState.AUTO_DISABLED:
        text = first_line(schedule.state_reason or "It was disabled after failures.")
    else:
        text = f"It is paused. {schedule.state_reason or ''}".strip()
    with suppress(Invalid):
        if owed := forecast_of(schedule, caller.now()).owed:
            text += f" Resuming it would run {plural(owed, 'missed slot')}."
    yield Finding(schedule.state.value, text, advice.on("resume", schedule))


def _of_its_owner(caller: Caller, schedule: Schedule) -> Iterator[Finding]:
    """A run acts with the rights that its owner holds at the time."""
    access = caller.node.access
    user = access.directory().users.find(schedule.owner)
    if user and user.disabled:
        text = f"Its owner, '{user.name}', is disabled, so its runs fail."
        yield Finding("owner_disabled", text, advice.command("user", "enable", user.name))
        return
    try:
        access.principal(schedule.owner).require_job(schedule.definition)
    except (Denied, NotFound) as error:
        take_over = advice.alter(schedule, f"EXECUTED AS {quote_string(caller.principal.name)}")
        yield Finding("owner_refused", f"Its runs fail. {error}", take_over)


def _of_its_next_slot(caller: Caller, schedule: Schedule) -> Iterator[Finding]:
    if not schedule.enabled or schedule.broken:
        return
    if schedule.skips_left:
        text = (
            f"After {plural(schedule.failure_streak, 'failure')} in a row it skips "
            f"{plural(schedule.skips_left, 'slot')}. A run that succeeds ends that."
        )
        yield Finding("backing_off", text, advice.on("execute", schedule))
    slot = schedule.next_run_time
    if slot is None:
        fix = advice.alter(schedule, "ENDING NONE") if schedule.definition.end else None
        yield Finding("ended", "It has no slot left to run.", fix)
    elif slot > caller.now():
        yield Finding("next", f"Its next slot is {format_utc(slot)}{_next_window(schedule, slot)}.")
    else:
        with suppress(Invalid):
            ahead = forecast_of(schedule, caller.now())
            text = (
                f"It is {plural(ahead.past, 'slot')} behind, since {format_utc(slot)}. "
                f"With catch_up '{schedule.definition.catch_up}', it will run {ahead.owed}."
            )
            yield Finding("behind", text)


def _next_window(schedule: Schedule, slot: datetime) -> str:
    definition = schedule.definition
    if definition.align_window is None:
        return ""
    try:
        start = schedule.last_slot or window_start(definition.timetable, slot)
        window = definition.window_of(Slot(slot, start, slot))
    except Invalid:  # The planner has yet to find it broken.
        return ""
    return f", for the window {window.in_words(definition.time_zone)}"


def _blocked(tx: Transaction, caller: Caller, schedule: Schedule) -> Iterator[str]:
    for dependant in schedules.dependants(tx, schedule.id):
        if caller.principal.may(Right.READ, dependant):
            waiting = overview.waiting_runs(tx, dependant.id, _WAITING_RUNS_ASKED)
            with suppress(Invalid):
                if any(upstream.unmet(tx, schedule, run.window) for run in waiting):
                    yield dependant.name
