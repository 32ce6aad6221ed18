"""Pausing and resuming several schedules at once. One refusal does not stop the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from querybeat import limits
from querybeat.errors import Denied, Invalid, NotFound
from querybeat.model.schedule import Schedule
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.service.schedules import schedules


@dataclass(slots=True)
class Outcome:
    changed: list[Schedule] = field(default_factory=list)
    unchanged: list[Schedule] = field(default_factory=list)  # They were so already.
    refusals: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def pause_several(caller: Caller, references: Sequence[Reference]) -> Outcome:
    outcome = Outcome()

    def pause(reference: Reference) -> None:
        paused = schedules.pause_if_enabled(caller, reference)
        (outcome.changed if paused.changed else outcome.unchanged).append(paused.schedule)

    outcome.refusals = _refusals_of(pause, caller, references)
    return outcome


def resume_several(caller: Caller, references: Sequence[Reference]) -> Outcome:
    outcome = Outcome()

    def resume(reference: Reference) -> None:
        saved = schedules.resume(caller, reference)
        if saved.changed:
            outcome.changed.append(saved.schedule)
            outcome.notices += [f"{saved.schedule.name}: {notice}" for notice in saved.notices]
        else:
            outcome.unchanged.append(saved.schedule)

    outcome.refusals = _refusals_of(resume, caller, references)
    return outcome


def _refusals_of(
    act: Callable[[Reference], None], caller: Caller, references: Sequence[Reference]
) -> list[str]:
    """Acts on each once."""
    limits.check(len(references), limits.PAGE_SIZE, "schedules at once")
    refusals = []
    for reference in dict.fromkeys(references):
        try:
            act(reference)
        except (Denied, NotFound) as error:
            refusals.append(str(error))
        except Invalid as error:
            refusals.append(f"{_name_of(caller, reference)}: {error}")
    return refusals


def _name_of(caller: Caller, reference: Reference) -> str:
    try:
        return schedules.get(caller, reference).name
    except Denied:  # The right to alter does not bring the right to read.
        return f"Schedule {reference}"
