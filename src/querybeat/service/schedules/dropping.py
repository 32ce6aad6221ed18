"""Drops schedules, in the caller's transaction. Their history stays until retention."""

from collections.abc import Sequence
from dataclasses import replace

from querybeat.access import Right
from querybeat.metastore import Transaction, runs
from querybeat.metastore.schedule_writes import ScheduleRow
from querybeat.model.audit import Deed
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.scheduler.runs import settler
from querybeat.service.caller import Caller
from querybeat.service.schedules import links, saving
from querybeat.service.schedules.saving import Write
from querybeat.timing.durations import plural


def drop(tx: Transaction, caller: Caller, schedule: Schedule, *, force: bool = False) -> Schedule:
    """`schedule` is locked."""
    broken = links.break_dependants(tx, caller, schedule) if force else []
    detail = f"broke {plural(len(broken), 'dependant')}" if broken else ""
    return store(tx, caller, [prepare(caller, schedule, detail)])[0]


def prepare(caller: Caller, current: Schedule, detail: str = "") -> Write:
    caller.principal.require(Right.DROP, current)
    current.refuse_if_dropped()
    now = caller.now()
    dropped = replace(current, state=ScheduleState.DROPPED, state_reason=None, updated_at=now)
    deed = Deed("schedule.drop", dropped.name, detail)
    return Write(current, dropped, row=ScheduleRow.of(dropped), deed=deed)


def store(tx: Transaction, caller: Caller, writes: Sequence[Write]) -> list[Schedule]:
    """The schedules are locked. They may wait on each other."""
    if not writes:
        return []
    links.unlink(tx, caller, [write.after for write in writes])
    dropped = saving.store(tx, caller, writes)
    unfinished = runs.unfinished_of(tx, caller.namespace, [each.id for each in dropped])
    settler.cancel(tx, caller.node.config, unfinished, "Its schedule was dropped.", caller.now())
    return dropped
