"""RESET WATERMARK, which is written to the load's target at once."""

from contextlib import suppress

from querybeat.access import Right
from querybeat.engines import probes
from querybeat.engines.loading.watermarks import BY_RESET, Overtaken
from querybeat.errors import Invalid
from querybeat.loads import asking, increments, transfer, values
from querybeat.loads.load import Load
from querybeat.metastore import watching
from querybeat.model import load_rules
from querybeat.model.command import LoadMode
from querybeat.model.schedule import Schedule
from querybeat.scheduler.slots import position
from querybeat.service import lookup
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.service.schedules.proposing import owner_principal
from querybeat.service.schedules.rehearsal import Rehearsal


@audited("schedule.alter")
def reset(caller: Caller, reference: Reference, value: str | None) -> list[str]:
    """Without a value, the next run takes every row. Answers what follows, for each load."""
    with caller.store.read() as tx:
        schedule = lookup.schedule(tx, caller, reference, Right.ALTER)
    schedule.refuse_if_dropped()
    caller.principal.require(Right.IMPERSONATE, schedule)  # It chooses what the owner's runs write.
    loads = _loads(caller, schedule)
    if value is not None and len(loads) > 1:
        raise Invalid(
            f"'{schedule.name}' has {len(loads)} watermarks, and one value cannot stand for all. "
            "Reset them without TO, or make each load a schedule of its own."
        )
    notices = [_reset(load, value) for load in loads]
    with caller.store.write() as tx:
        detail = "watermark: reset" + ("" if value is None else f" to {value[:200]}")
        watching.cover(tx, schedule.id, None)  # Or `when_changed` would skip the next run.
        record(tx, caller, "schedule.alter", schedule.name, detail)
    return notices


def _loads(caller: Caller, schedule: Schedule) -> list[Load]:
    definition = schedule.definition
    numbers = load_rules.with_watermarks(definition)
    if not numbers:
        raise Invalid(f"'{schedule.name}' has no watermark, so there is nothing to reset.")
    owner = owner_principal(caller, schedule.owner)
    owner.require_job(definition)
    slot = position.manual_slot(definition, caller.now())
    rehearsal = Rehearsal(caller, definition, owner, slot, schedule)
    return [rehearsal.load(number) for number in numbers]


def _reset(load: Load, typed: str | None) -> str:
    assert load.owner
    value = None if typed is None else _checked(load, typed)
    with load.writing() as target:
        while True:
            state = transfer.look_at(load, target)
            move = increments.moved(state, load.owner, value, BY_RESET)
            with suppress(Overtaken):
                target.move_watermark(load.table, move)
                break
    was = f" It was {move.before.value}." if move.before and move.before.value else ""
    rows = "every row" if value is None else f"the rows past {value}"
    text = f"The next run takes {rows} into {load.table}.{was}"
    if load.step.mode is LoadMode.APPEND and state.has_rows:
        text += " It appends them, so delete those that the table has already."
    return text


def _checked(load: Load, typed: str) -> str:
    assert load.owner
    with load.spool() as spool, load.reading() as source, probes.briefly() as execution:
        column, _ = asking.newest(load, source, spool, execution)
    return values.as_typed(typed, column, load.owner.time_zone)
