"""Finds the schedule or the run that a caller names."""

from functools import partial

from querybeat.access import Right
from querybeat.errors import NotFound, suggest
from querybeat.limits import storable
from querybeat.metastore import Transaction, runs, schedules
from querybeat.metastore.hidden_upstreams import Mask
from querybeat.model.run import Run
from querybeat.model.schedule import Schedule, ScheduleRef
from querybeat.service.caller import Caller

_ID_DIGITS = 19

Reference = str | int  # An id, or a name. Digits alone are an id.


def is_id(reference: str) -> bool:
    return reference.isascii() and reference.isdecimal()


def find_schedule(tx: Transaction, caller: Caller, reference: Reference) -> Schedule | None:
    """Asks for no right. A dropped schedule is found by its id only."""
    text = storable(str(reference))
    if not is_id(text):
        return schedules.named(tx, caller.namespace, text)
    found = schedules.get(tx, int(text)) if len(text) <= _ID_DIGITS else None
    return found if found and found.namespace == caller.namespace else None


def schedule(tx: Transaction, caller: Caller, reference: Reference, right: Right) -> Schedule:
    found = find_schedule(tx, caller, reference)
    if found is None:
        raise no_such_schedule(tx, caller, reference)
    caller.principal.require(right, found)
    return found


def no_such_schedule(tx: Transaction, caller: Caller, reference: Reference) -> NotFound:
    name = storable(str(reference)[:300])
    hint = "SHOW SCHEDULED QUERIES lists them."
    if not is_id(name) and caller.principal.reads_every_schedule:
        hint = suggest(name, schedules.names_near(tx, caller.namespace, name))
    return NotFound(f"There is no scheduled query for: {name}@{caller.namespace}. {hint}")


def locked_schedule(
    tx: Transaction, caller: Caller, reference: Reference, right: Right
) -> Schedule:
    """One that can still be changed, locked until the transaction ends."""
    found = schedule(tx, caller, reference, right)
    current = schedules.lock(tx, found.id) or found
    # Its owner may have changed while we waited for the lock.
    caller.principal.require(right, current)
    current.refuse_if_dropped()
    return current


def run(tx: Transaction, caller: Caller, run_id: int, right: Right) -> Run:
    """`right` is READ, READ_OUTPUT or EXECUTE."""
    found = runs.get(tx, run_id, caller.namespace)
    if found is None:
        raise NotFound(f"There is no run {run_id}. Retention may have removed it.")
    of_schedule = found.schedule_id and schedules.get(tx, found.schedule_id)
    if not of_schedule:
        caller.principal.require_on_command(right, found.owner)
    elif right is Right.READ_OUTPUT:
        # Its output was read with the rights of whoever owned the schedule then.
        as_it_was = ScheduleRef(of_schedule.id, of_schedule.name, found.owner)
        if not caller.principal.may(right, as_it_was):
            caller.principal.require(Right.READ, of_schedule)  # Or the refusal could name it.
        caller.principal.require(right, as_it_was)
    else:
        caller.principal.require(right, of_schedule)
    return as_readable(tx, caller, [found])[0]


def as_readable(tx: Transaction, caller: Caller, found: list[Run]) -> list[Run]:
    """With no word of the upstreams that the caller may not read. Every run shown passes here."""
    if not any(each.inputs for each in found) or caller.principal.reads_every_schedule:
        return found
    mask = mask_for(tx, caller)
    return [mask.run(each) for each in found]


def mask_for(tx: Transaction, caller: Caller) -> Mask:
    return Mask(tx, caller.namespace, partial(caller.principal.may, Right.READ))


def hidden_schedules(tx: Transaction, caller: Caller) -> list[int]:
    """The ids that lists must leave out."""
    if caller.principal.reads_every_schedule:
        return []
    every = schedules.references(tx, caller.namespace)
    return [each.id for each in every if each.id and not caller.principal.may(Right.READ, each)]
