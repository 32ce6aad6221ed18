"""A schedule's trigger, zone, start and end."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from querybeat.doors.rest.qubole.schedule_bodies import ScheduleBody
from querybeat.doors.rest.shapes import Json
from querybeat.errors import Invalid
from querybeat.model.definition import Definition
from querybeat.model.schedule import Schedule
from querybeat.sql.grammar import parse_trigger
from querybeat.timing.trigger import Cron, Interval, Trigger, Unit
from querybeat.timing.words import trigger_text
from querybeat.timing.zones import load_zone, parse_instant, to_instant, zone_or_utc

_UNITS = {f"{unit}s": unit for unit in Unit if unit not in (Unit.SECOND, Unit.YEAR)}


def refuse_two_triggers(body: ScheduleBody) -> None:
    if body.frequency is not None and _cron(body):
        raise Invalid("Give frequency or cron_expression, not both.", field="frequency")


def _cron(body: ScheduleBody) -> str:
    return (body.cron_expression or "").strip()


def read_trigger(body: ScheduleBody, current: Trigger | None) -> Trigger:
    unit = None if body.time_unit is None else _unit(body.time_unit)
    if _cron(body).upper().startswith("UNIX"):
        return _unix_cron(_cron(body))
    if _cron(body):
        return Cron(_cron(body))
    if isinstance(current, Interval):
        count = current.count if body.frequency is None else body.frequency
        unit = unit or current.unit
        return current if (count, unit) == (current.count, current.unit) else Interval(count, unit)
    if body.frequency is not None:
        return Interval(body.frequency, unit or Unit.DAY)
    if current is None or unit or body.cron_expression is not None:
        raise Invalid("Give frequency or cron_expression, to say when it runs.", field="frequency")
    return current


def _unix_cron(clause: str) -> Trigger:
    try:
        return parse_trigger(clause)
    except Invalid as error:
        raise Invalid(str(error), field="cron") from None


def _unit(name: str) -> Unit:
    plural = name.strip().lower().removesuffix("s") + "s"
    if plural not in _UNITS:
        raise Invalid(
            f"time_unit: '{name[:60]}' is not one of {', '.join(_UNITS)}.", field="time_unit"
        )
    return _UNITS[plural]


def with_timing(
    definition: Definition, body: ScheduleBody, warnings: list[str], *, sent: ScheduleBody
) -> Definition:
    """`body` holds what changes, and `sent` also what the client repeated."""
    trigger = read_trigger(body, definition.trigger)
    zone = definition.time_zone if body.time_zone is None else load_zone(body.time_zone).key
    changes_kind = type(trigger) is not type(definition.trigger)
    start, end = (
        _moved(time, definition.time_zone, zone) for time in (definition.start, definition.end)
    )
    if trigger != definition.trigger and not isinstance(definition.trigger, Cron):
        first = _moved(_first_slot(definition), definition.time_zone, zone)
        start = None if changes_kind else first
    if body.end_time is not None:
        end = _time(body.end_time, zone, "end_time")

    # Replies show "days" beside a cron, so only another unit asks for something.
    if isinstance(trigger, Cron) and body.time_unit and _unit(body.time_unit) is not Unit.DAY:
        warnings.append("'time_unit' has no effect beside a cron_expression.")

    echo = definition.echo
    if written := (sent if changes_kind else body).start_time:
        asked = _time(written, zone, "start_time")
        if isinstance(trigger, Cron):
            warnings.append("start_time is ignored: a cron_expression counts from now.")
            echo = echo | {"start_time": shown_time(asked, zone)}
        else:
            start, trigger = asked, replace(trigger, at=None)
    return replace(definition, trigger=trigger, time_zone=zone, start=start, end=end, echo=echo)


def _time(text: str, zone: str, field: str) -> datetime | None:
    return parse_instant(text, zone, field=field) if text.strip() else None


def _moved(time: datetime | None, old_zone: str, new_zone: str) -> datetime | None:
    """The start and the end are times on the zone's clock, so a new zone takes them along."""
    if time is None or old_zone == new_zone:
        return time
    local = time.astimezone(zone_or_utc(old_zone)).replace(tzinfo=None)
    return to_instant(local, load_zone(new_zone))


def _first_slot(definition: Definition) -> datetime | None:
    """The start, moved on to the time of day that SQL's AT gives an interval."""
    if definition.start and isinstance(definition.trigger, Interval) and definition.trigger.at:
        with suppress(Invalid):
            return definition.timetable.first_from(definition.start) or definition.start
    return definition.start


def shown_time(time: datetime | None, zone: str) -> str | None:
    return time.astimezone(zone_or_utc(zone)).strftime("%Y-%m-%d %H:%M") if time else None


def show(schedule: Schedule) -> Json:
    definition = schedule.definition
    trigger, zone = definition.trigger, definition.time_zone
    start = shown_time(_first_slot(definition), zone) or definition.echo.get("start_time")
    return {
        "frequency": None if isinstance(trigger, Cron) else trigger.count,
        "time_unit": "days" if isinstance(trigger, Cron) else f"{trigger.unit}s",
        "cron_expression": trigger_text(trigger) if isinstance(trigger, Cron) else "",
        "time_zone": zone,
        "start_time": start or shown_time(schedule.created_at, zone),
        "end_time": shown_time(definition.end, zone),
        "next_materialized_time": shown_time(_next_materialized(schedule), zone),
    }


def _next_materialized(schedule: Schedule) -> datetime | None:
    """As in Qubole, it is unset until the first slot, and stays set after the last."""
    if schedule.last_slot is None:
        return None
    with suppress(Invalid):
        timetable = schedule.definition.timetable
        return schedule.next_run_time or timetable.unbounded().next_after(schedule.last_slot)
    return schedule.next_slot
