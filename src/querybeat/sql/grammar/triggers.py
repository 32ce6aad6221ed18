"""The clause that says when a schedule fires: [UNIX] CRON or EVERY, with STARTING and ENDING."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from email.utils import parsedate_to_datetime

from querybeat.errors import Invalid
from querybeat.model.definition import Definition
from querybeat.sql.grammar.reader import Reader
from querybeat.sql.tokens import Kind
from querybeat.timing.intervals import check_interval, follows_wall_clock, offset_cycle
from querybeat.timing.quartz import parse_quartz
from querybeat.timing.trigger import Cron, Interval, Trigger, Unit
from querybeat.timing.unix_cron import parse_unix_cron
from querybeat.timing.wallclock import MINUTE, second_of_day
from querybeat.timing.zones import format_local, parse_as_written, resolve_instant

_UNITS = {unit.upper() + ending: unit for unit in Unit for ending in ("", "S")}
_HIVE_LARGEST_COUNT = {Unit.SECOND: 59, Unit.MINUTE: 59, Unit.HOUR: 23, Unit.DAY: 1}
_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}|[0-9]{2}:[0-9]{2}")
_UNPADDED = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) (\d\d?):(\d\d?):(\d\d?)", re.ASCII)


@dataclass(frozen=True, slots=True)
class Timing:
    """A trigger and its start. Times stay as written until the schedule's zone is known."""

    trigger: Trigger
    start: datetime | None
    notices: tuple[str, ...]

    def apply(self, definition: Definition) -> Definition:
        if self.start is None:
            return replace(definition, trigger=self.trigger, start=None)
        trigger, zone = self.trigger, definition.time_zone
        start = resolve_instant(self.start, zone)
        was_skipped = not self.start.tzinfo and format_local(start, zone) != str(self.start)
        if was_skipped and isinstance(trigger, Interval) and follows_wall_clock(trigger):
            # The first slot moves to the end of the gap. The later ones must not follow it.
            trigger = replace(trigger, at=trigger.at or self.start.time())
        return replace(definition, trigger=trigger, start=start)


def read_timing(reader: Reader) -> Timing | None:
    """A trigger, and STARTING. None when no trigger comes next."""
    trigger = _read_trigger(reader)
    if trigger is None:
        return None
    start = read_instant(reader, "starting") if reader.accept("STARTING") else None
    return Timing(_stored(trigger, start is not None), start, _notices(trigger))


def read_instant(reader: Reader, field: str) -> datetime:
    return reader.value("a time", lambda text: parse_as_written(text, field=field))


def parse_trigger(text: str, *, has_start: bool = False) -> Trigger:
    """A CRON, UNIX CRON or EVERY clause alone, or a bare Quartz string.

    `has_start` stands for STARTING, which makes any EVERY a true interval.
    """
    reader = Reader(text, 0)
    trigger = _read_trigger(reader)
    if trigger is None:
        return _cron(text.strip())
    reader.finish()
    return _stored(trigger, has_start)


def _read_trigger(reader: Reader) -> Trigger | None:
    if reader.accept("CRON"):
        return reader.value("a Quartz expression", _cron)
    if reader.accept("UNIX CRON"):
        return reader.value("a crontab's five fields", unix_cron)
    return _read_every(reader) if reader.accept("EVERY") else None


def _cron(expression: str) -> Cron:
    parse_quartz(expression)
    return Cron(expression)


def unix_cron(expression: str) -> Cron:
    parse_unix_cron(expression)
    return Cron(" ".join(expression.split()), unix=True)


def _read_every(reader: Reader) -> Interval:
    first = reader.token
    sign = reader.sign()
    has_count = bool(sign) or reader.token.kind is Kind.NUMBER
    count = sign + reader.take().text if has_count else "1"
    if not re.fullmatch(r"-?[0-9]{1,18}", count):
        message = "EVERY takes a whole number. For 1.5 HOURS, write EVERY 90 MINUTES."
        raise reader.fault(message, first, field="every")
    if reader.token.keyword not in _UNITS:
        number = [] if has_count else ["a number"]
        raise reader.unexpected(*number, *(f"{unit.upper()}[S]" for unit in Unit), field="every")
    interval = Interval(int(count), _UNITS[reader.take().keyword])
    try:
        check_interval(interval, field="every")
    except Invalid as error:
        raise reader.fault(str(error), first, field="every") from None
    if reader.accept("AT", "OFFSET BY"):
        return replace(interval, at=reader.value("a time of day", _time_of_day))
    return interval


def _time_of_day(text: str) -> time:
    """The forms that Hive reads. It drops a date, and takes a zoned time's UTC time of day."""
    text = text.strip()
    if text in ("24:00", "24:00:00"):
        return time()
    with suppress(ValueError, OverflowError, Invalid):
        if stamp := _UNPADDED.fullmatch(text):
            year, month, day, hour, minute, second = map(int, stamp.groups())
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC).time()
        if _CLOCK.fullmatch(text):
            return time.fromisoformat(text if text[2] == ":" else f"0{text}")
        if text[:4].isdigit():
            moment = parse_as_written(text, field="every")
        else:
            moment = parsedate_to_datetime(text[:80])
        return moment.astimezone(UTC).time() if moment.tzinfo else moment.time()
    message = f"Cannot read '{text[:80]}' as a time of day. Write it like '03:25' or '3:25:00'."
    raise Invalid(message, field="every")


def _stored(trigger: Trigger, has_start: bool) -> Trigger:
    """Hive's own Quartz string for an EVERY that Hive accepts, and otherwise the trigger itself."""
    if isinstance(trigger, Cron) or has_start:
        return trigger
    if trigger.count > _HIVE_LARGEST_COUNT.get(trigger.unit, 0):
        return trigger
    at = trigger.at or time()
    fields = []
    for unit, value in ((Unit.SECOND, at.second), (Unit.MINUTE, at.minute), (Unit.HOUR, at.hour)):
        if unit is trigger.unit:
            fields.append(_step(value, trigger.count))
            break
        fields.append(str(value))
    return Cron(" ".join(fields + ["*"] * (5 - len(fields)) + ["?", "*"]))


def _step(first: int, count: int) -> str:
    if first:
        return f"{first}/{count}"
    return "*" if count == 1 else f"*/{count}"


def _notices(trigger: Trigger) -> tuple[str, ...]:
    if isinstance(trigger, Cron) or trigger.at is None:
        return ()
    cycle = offset_cycle(trigger)
    if second_of_day(trigger.at) < cycle:
        return ()
    used = "seconds" if cycle == MINUTE else "minutes and seconds"
    return (f"With a period this short, only the {used} of '{trigger.at}' count.",)
