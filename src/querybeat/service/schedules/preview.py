"""What a schedule would do, without storing it."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from querybeat import limits
from querybeat.errors import Invalid
from querybeat.inputs.resolve import awaited
from querybeat.model import rendering, slot_use
from querybeat.model.command import Step
from querybeat.model.definition import Definition
from querybeat.model.schedule import Forecast, Schedule
from querybeat.model.slot import Slot, Window
from querybeat.scheduler.slots import position
from querybeat.scheduler.slots.catch_up import Progress, forecast
from querybeat.service.caller import Caller
from querybeat.service.schedules import validation

# By user. Many slots are pure Python, and each thread of that slows all others in the process.
_ONE_AT_A_TIME: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


@dataclass(frozen=True, slots=True)
class PreviewedSlot:
    slot: Slot
    window: Window
    values: dict[str, str]  # Of all macros, the built-in ones too.
    macros: dict[str, str]  # Of the declared ones.
    steps: tuple[Step, ...]  # Filled in. A script is not read.
    inputs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Preview:
    forecast: Forecast  # If it were saved now.
    slots: tuple[PreviewedSlot, ...]
    first: PreviewedSlot | None  # The one that would run first. If it is owed, that is at once.


def preview(
    caller: Caller,
    definition: Definition,
    *,
    after: datetime | None = None,
    count: int = 5,
    replacing: Schedule | None = None,
    from_now: bool = False,
) -> Preview:
    """The slots strictly after `after`, by default now. It reads no store, so it needs no right.

    `from_now` is as in `schedules.duplicate`.
    """
    if count < 1:
        raise Invalid("count must be at least 1.", field="count")
    limits.check(count, limits.PREVIEW_SLOTS, "slots in a preview", field="count")
    now = caller.now()
    definition = position.with_start(definition, replacing, now)
    validation.check_definition(definition)
    definition = slot_use.with_default_catch_up(definition)

    with _ONE_AT_A_TIME[caller.principal.user_id]:
        slots = _slots_after(definition, after or now, count, now)

    last_slot = None
    if replacing:
        next_slot = position.after_edit(replacing, definition, now)
        last_slot = position.last_after_edit(replacing, definition)
    elif from_now:
        next_slot = definition.timetable.next_after(now)
    else:
        next_slot = position.first_slot(definition, now)
    first = _first_to_run(definition, next_slot, last_slot, now)
    return Preview(forecast(definition, next_slot, now), tuple(slots), first)


def _first_to_run(
    definition: Definition, next_slot: datetime | None, last_slot: datetime | None, now: datetime
) -> PreviewedSlot | None:
    progress = Progress(definition.timetable, next_slot, last_slot, skips_left=0)
    progress.skip_missed(definition.catch_up, now)
    if progress.next_slot is None:
        return None
    progress.run(progress.next_slot)
    return _previewed(definition, progress.slots[0], now)


def _slots_after(
    definition: Definition, after: datetime, count: int, now: datetime
) -> list[PreviewedSlot]:
    slots: list[PreviewedSlot] = []
    size = 0
    time = definition.timetable.next_after(after)
    while time and len(slots) < count:
        slots.append(_previewed(definition, position.slot_at(definition, time), now))
        size += _size(slots[-1])
        limits.check(size, limits.BODY_BYTES, "characters in a preview", field="count")
        time = definition.timetable.next_after(time)
    return slots


def _previewed(definition: Definition, slot: Slot, now: datetime) -> PreviewedSlot:
    values = rendering.macro_values(definition, slot, 0, now)
    inputs = [item.label for item in awaited(definition, slot, values)]
    return PreviewedSlot(
        slot=slot,
        window=definition.window_of(slot),
        values=values,
        macros={macro.name: values[macro.name] for macro in definition.macros},
        steps=tuple(rendering.render_step(step, values) for step in definition.steps),
        inputs=(*inputs, *(f"schedule {name}" for name in definition.after)),
    )


def _size(previewed: PreviewedSlot) -> int:
    texts = [*previewed.values.values(), *previewed.inputs]
    return sum(map(len, texts)) + sum(len(step.text) for step in previewed.steps)
