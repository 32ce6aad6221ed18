"""What a paused schedule owes, and what a resume could do about it."""

from dataclasses import dataclass
from datetime import datetime

from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.model import slot_use
from querybeat.model.definition import CatchUp
from querybeat.model.schedule import Schedule
from querybeat.model.slot import SlotUse
from querybeat.scheduler.slots.catch_up import forecast_of
from querybeat.service import consent
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.schedules import schedules
from querybeat.service.schedules.schedules import Missed, Saved


@dataclass(frozen=True, slots=True)
class Debt:
    since: datetime  # The oldest missed slot.
    missed: int
    choices: dict[Missed, int]  # How many of them each would run. No two run the same.
    skipping_loses_rows: bool
    catch_up: CatchUp

    @property
    def statement(self) -> str:
        """What gives each choice its meaning. Slots that fall due meanwhile change none."""
        return f"{self.catch_up} since {self.since}"


@audited("schedule.resume")
def debt(caller: Caller, schedule: Schedule) -> Debt | None:
    """None if there is nothing to choose, because a resume would run no missed slot."""
    caller.principal.require(Right.ALTER, schedule)
    schedule.refuse_if_dropped()
    if schedule.enabled or schedule.next_slot is None:
        return None
    try:
        ahead = forecast_of(schedule, caller.now())
    except Invalid:
        return None
    if not ahead.owed:
        return None
    choices = {Missed.CATCH_UP: ahead.owed}
    if ahead.owed > 1:
        choices[Missed.RUN_NEWEST] = 1
    choices[Missed.SKIP] = 0
    loses_rows = slot_use.of(schedule.definition) is SlotUse.WINDOW
    return Debt(schedule.next_slot, ahead.past, choices, loses_rows, schedule.definition.catch_up)


@audited("schedule.resume")
def resume(caller: Caller, schedule: Schedule, missed: Missed, agreed: consent.Agreed) -> Saved:
    """Raises Unconfirmed if there is a choice, and the user was shown another or none."""
    owed = debt(caller, schedule)
    if owed is None:
        return schedules.resume(caller, schedule.id)
    consent.require(agreed, [owed.statement])
    return schedules.resume(caller, schedule.id, missed)
