"""A run by hand: what it skips or repeats, and how it is made."""

import uuid
from collections.abc import Sequence
from datetime import datetime

from querybeat.metastore import Transaction, runs
from querybeat.model import slot_use
from querybeat.model.filters import RunFilter
from querybeat.model.inputs import InputReport
from querybeat.model.ledger import DONE, SlotState
from querybeat.model.run import UNFINISHED, NewRun, RunKind, RunState
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot, SlotUse
from querybeat.scheduler.slots import looking, position
from querybeat.service import lookup
from querybeat.service.caller import Caller
from querybeat.service.runs import earlier_work, repeats
from querybeat.timing.zones import format_utc


def look_at_inputs(caller: Caller, schedule: Schedule) -> InputReport:
    if not schedule.definition.has_inputs:
        return InputReport()
    slot = position.manual_slot(schedule.definition, caller.now())
    report = looking.look_ahead(caller.node.context, schedule.definition, slot, schedule.owner)
    with caller.store.read() as tx:
        return lookup.mask_for(tx, caller).inputs(schedule.id, schedule.definition.after, report)


def cautions(tx: Transaction, schedule: Schedule, slot: Slot, inputs: InputReport) -> list[str]:
    found = []
    if inputs.missing:
        found.append(f"It skips the wait for inputs that are missing: {_some(inputs.missing)}.")
    if inputs.errors:
        found.append(f"It skips inputs that could not be checked: {_some(inputs.errors)}.")
    job = schedule.definition
    can_double = slot_use.of(job) is SlotUse.WINDOW and repeats.warrants_notice(job)
    if can_double and (whose := _who_has_the_window(tx, schedule, slot.window_end)):
        found.append(f"It repeats the window of {whose}. {repeats.APPENDS}")
    return found


def _who_has_the_window(tx: Transaction, schedule: Schedule, latest: datetime) -> str | None:
    state = earlier_work.state_of_slot(tx, schedule, latest)
    if state in DONE:
        is_done = "has succeeded" if state is SlotState.SUCCEEDED else "was marked done"
        return f"the slot {format_utc(latest)}, which {is_done}"
    since = RunFilter(
        namespace=schedule.namespace,
        schedule_id=schedule.id,
        nominal_from=latest,
        states=UNFINISHED | {RunState.SUCCEEDED},
    )
    found = runs.matching(tx, since, limit=1)
    if not found:
        return None
    return f"run {found[0].id}, which {'has succeeded' if found[0].finished else 'is under way'}"


def _some(inputs: Sequence[str]) -> str:
    more = f" and {len(inputs) - 3} more" if len(inputs) > 3 else ""
    return "; ".join(inputs[:3]) + more


def notices(schedule: Schedule, slot: Slot, missing: Sequence[str]) -> list[str]:
    if slot_use.of(schedule.definition) is SlotUse.NONE and not schedule.definition.has_inputs:
        return []
    read = schedule.definition.window_of(slot)
    window = f"{format_utc(read.start)} to {format_utc(read.end)}"
    found = [
        f"It runs on the window of the latest slot, {window}, with the present as its nominal "
        "time. It does not count as that slot's run. To run a given slot, backfill it."
    ]
    if missing:
        found.append(f"It does not wait for its inputs. Missing: {_some(missing)}.")
    elif schedule.definition.has_inputs:
        found.append("It does not wait for its inputs.")
    return found


def new_run(schedule: Schedule, slot: Slot, step: int = 0) -> NewRun:
    return NewRun(
        kind=RunKind.MANUAL,
        owner=schedule.owner,
        cluster=schedule.definition.cluster_of(step),
        step=step,
        slot=slot,
        schedule_id=schedule.id,
        version=schedule.version,
        uuid=str(uuid.uuid4()),
    )
