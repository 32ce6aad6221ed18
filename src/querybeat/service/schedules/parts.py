"""Finds all the faults of a definition, with a check that stops at the first. Pure.

It starts from a definition that is sound, and adds the other's parts one at a time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from querybeat.errors import Denied, Invalid
from querybeat.model.command import LOAD_FIELDS, Step
from querybeat.model.definition import Definition, Notification
from querybeat.timing.trigger import Cron

STAND_IN = "SELECT 1"  # For a step's text that is missing, or at fault.

_SOUND = Definition(steps=(Step(text=STAND_IN),), trigger=Cron("0 0 * * * ? *"))
# In the order in which they lean on each other.
_FIRST = ("time_zone", "end", "align_window")
_LISTS = ("wait_for_files", "wait_for_tables", "after", "checks", "warn_checks", "when_changed")
_LAST = (
    *("retry", "retry_delay", "timeout", "concurrency", "wait_timeout", "deadline", "run_if"),
    *("disable_after_failures", "skip_after_failures"),
)


@dataclass(frozen=True, slots=True)
class Fault:
    field: str  # As in `Invalid`. Empty if it is of no one option.
    message: str
    place: int | None = None  # Which step, or which entry of the option's list.

    @classmethod
    def of(cls, error: Exception, field: str, place: int | None, finer: tuple[str, ...]) -> "Fault":
        """`finer` are the options within `field`, which the error may name."""
        named = error.field if isinstance(error, Invalid) else None
        return cls(named if named and named in finer else field, str(error), place)


@dataclass(frozen=True, slots=True)
class _Part:
    field: str
    add_to: Callable[[Definition], Definition]
    place: int | None = None
    finer: tuple[str, ...] = ()


def sound_part(
    whole: Definition, check: Callable[[Definition], None]
) -> tuple[Definition, list[Fault]]:
    """The definition without what `check` refuses, and why each such part was left out."""
    try:
        check(whole)
    except (Invalid, Denied) as error:
        first = Fault("", str(error))
    else:
        return whole, []

    names = ("trigger", "start", "steps", "macros", "notification", *_FIRST, *_LISTS, *_LAST)
    sound = replace(whole, **{name: getattr(_SOUND, name) for name in names})
    faults = []
    for part in _parts(whole):
        larger = part.add_to(sound)
        try:
            if larger != sound:
                check(larger)
            sound = larger
        except (Invalid, Denied) as error:
            faults.append(Fault.of(error, part.field, part.place, part.finer))
    return sound, faults or [first]


def _parts(whole: Definition) -> Iterator[_Part]:
    yield _Part("every", partial(replace, trigger=whole.trigger, start=whole.start))
    yield from (_option(whole, name) for name in _FIRST)
    yield from _entries(whole, "macros")
    for place, step in enumerate(whole.steps):
        yield _Part("command", partial(_with_step, place, Step(text=STAND_IN)), place)
        yield _Part("command", partial(_with_step, place, step.loading_like(Step())), place)
        yield _Part("into", partial(_with_load, place, step), place, LOAD_FIELDS)
    for name in _LISTS:
        yield from _entries(whole, name)
    yield from (_option(whole, name) for name in _LAST)
    for place, channel in enumerate(whole.notification.channels):
        yield _Part("notify", partial(_with_channel, channel), place)
    telling = partial(_with_telling, whole.notification)
    yield _Part("notify_on", telling, finer=("attach", "digest_at"))


def _option(whole: Definition, name: str) -> _Part:
    field = "ending" if name == "end" else name
    return _Part(field, partial(replace, **{name: getattr(whole, name)}))


def _entries(whole: Definition, name: str) -> Iterator[_Part]:
    for place, entry in enumerate(getattr(whole, name)):
        yield _Part(name, partial(_with_entry, name, entry), place)


def _with_entry(name: str, entry: object, definition: Definition) -> Definition:
    longer: dict[str, Any] = {name: (*getattr(definition, name), entry)}
    return replace(definition, **longer)


def _with_step(place: int, step: Step, definition: Definition) -> Definition:
    return replace(definition, steps=(*definition.steps[:place], step))


def _with_load(place: int, load: Step, definition: Definition) -> Definition:
    return _with_step(place, definition.steps[-1].loading_like(load), definition)


def _with_channel(channel: str, definition: Definition) -> Definition:
    channels = (*definition.notification.channels, channel)
    return replace(definition, notification=Notification(channels=channels))


def _with_telling(wanted: Notification, definition: Definition) -> Definition:
    channels = definition.notification.channels
    return replace(definition, notification=replace(wanted, channels=channels))
