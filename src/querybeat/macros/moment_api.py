"""The function `moment`, and the methods of moments and durations, by their JavaScript names."""

import calendar
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from querybeat.errors import Invalid
from querybeat.macros import dates
from querybeat.macros.duration import Duration, finite, unit_named
from querybeat.macros.formats import ISO_FORMAT, format_moment, offset_minutes, strftime
from querybeat.macros.moment import FIELDS, Moment, to_millis
from querybeat.macros.reading import index_of_name, read_formatted, read_iso, read_offset
from querybeat.macros.values import Arguments, Global, Value, is_true, to_text

Method = Callable[[Moment, Arguments], Value]


def moment_function(now: Moment) -> Global:
    def local(args: Arguments) -> Moment:
        return _create(args, now)

    def utc(args: Arguments) -> Moment:
        return replace(_create(args, replace(now, zone=UTC)), zone=UTC)

    def unix(args: Arguments) -> Moment:
        return replace(now, millis=int(finite(args[0]) * 1000))

    functions = {"utc": utc, "unix": unix, "duration": Duration.from_arguments}
    return Global("moment", local, functions)


def _create(args: Arguments, now: Moment) -> Moment:
    if not args.values:
        return now.clone()
    if args.has(1):
        instant = read_formatted(args.text(0), args.text(1), now.wall)
        return replace(now, millis=to_millis(instant))
    return _as_moment(args[0], now)


def _as_moment(value: Value, like: Moment) -> Moment:
    """A new moment. A value that names no zone is read in that of `like`."""
    match value:
        case Moment():
            return value.clone()
        case float():
            return replace(like, millis=int(finite(value)))
        case str():
            return replace(like, millis=to_millis(read_iso(value, like.zone)))
        case [_, *_] if len(value) <= 7:
            given = [int(finite(part)) for part in value]
            parts = given + [0, 0, 1, 0, 0, 0, 0][len(given) :]
            year, month, day, hour, minute, second, millis = parts
            wall = datetime(year, month + 1, day, hour, minute, second, millis * 1000, like.zone)
            return replace(like, millis=to_millis(wall))
    raise Invalid(f"{to_text(value)[:40]!r} is not a date. Give a moment, ISO text or a number.")


def _other(moment: Moment, args: Arguments) -> Moment:
    return _as_moment(args[0], replace(moment, zone=moment.home))


def _get_or_set(moment: Moment, field: str, args: Arguments) -> Value:
    if not args.has(0):
        return float(moment.get(field))
    value = args[0]
    if isinstance(value, str) and value.isalpha() and field in ("month", "day"):
        names = dates.MONTHS if field == "month" else dates.WEEKDAYS
        return moment.set(field, index_of_name(value, names))
    return moment.set(field, int(finite(value)))


def _field(field: str) -> Method:
    return lambda moment, args: _get_or_set(moment, field, args)


def _set(moment: Moment, args: Arguments) -> Value:
    return _get_or_set(moment, unit_named(args.text(0)), Arguments(args.values[1:]))


def _in_zone(moment: Moment, zone: tzinfo) -> Moment:
    moment.zone = zone
    return moment


def _zone(moment: Moment, args: Arguments) -> Value:
    """A number counts minutes west of UTC, or hours if it is under 16."""
    if not args.has(0):
        return float(-offset_minutes(moment.wall))
    if isinstance(args[0], str):
        return _in_zone(moment, read_offset(args.text(0)))
    west = finite(args[0])
    minutes = round(west * 60 if abs(west) < 16 else west)
    return _in_zone(moment, timezone(timedelta(minutes=-minutes)))


def _diff(moment: Moment, args: Arguments) -> float:
    difference = moment.since(_other(moment, args), unit_named(args.text(1, "ms")))
    return difference if is_true(args[2]) else float(int(difference))


def _lead(moment: Moment, other: Moment, args: Arguments) -> int:
    """How far the moment is ahead of the other, both cut to the unit given."""
    if not args.has(1):
        return moment.millis - other.millis
    unit = unit_named(args.text(1))
    return moment.clone().start_of(unit).millis - other.start_of(unit).millis


def _is_same(moment: Moment, args: Arguments) -> bool:
    return _lead(moment, replace(_other(moment, args), zone=moment.zone), args) == 0


def _is_dst(moment: Moment, _: Arguments) -> bool:
    january, june = (moment.clone().set("month", month).wall for month in (0, 5))
    return offset_minutes(moment.wall) > min(offset_minutes(january), offset_minutes(june))


_PLURALS = ("millisecond", "second", "minute", "hour", "date", "day", "week", "isoWeek")

MOMENT_METHODS: dict[str, Method] = {
    **{field: _field(field) for field in FIELDS},
    **{f"{field}s": _field(field) for field in (*_PLURALS, "month", "quarter", "year")},
    "add": lambda moment, args: moment.add(Duration.from_arguments(args)),
    "clone": lambda moment, _: moment.clone(),
    "daysInMonth": lambda moment, _: float(moment.days_in_month),
    "diff": _diff,
    "endOf": lambda moment, args: moment.end_of(unit_named(args.text(0))),
    "format": lambda moment, args: format_moment(moment.wall, args.text(0, "") or ISO_FORMAT),
    "get": lambda moment, args: float(moment.get(unit_named(args.text(0)))),
    "isAfter": lambda moment, args: _lead(moment, _other(moment, args), args) > 0,
    "isBefore": lambda moment, args: _lead(moment, _other(moment, args), args) < 0,
    "isDST": _is_dst,
    "isLeapYear": lambda moment, _: calendar.isleap(moment.wall.year),
    "isSame": _is_same,
    "local": lambda moment, _: _in_zone(moment, moment.home),
    "set": _set,
    "startOf": lambda moment, args: moment.start_of(unit_named(args.text(0))),
    "strftime": lambda moment, args: strftime(moment.wall, args.text(0, "%c")),
    "subtract": lambda moment, args: moment.add(-Duration.from_arguments(args)),
    "toISOString": lambda moment, _: moment.iso_string(),
    "toJSON": lambda moment, _: moment.iso_string(),
    "toString": lambda moment, _: str(moment),
    "unix": lambda moment, _: float(moment.millis // 1000),
    "utc": lambda moment, _: _in_zone(moment, UTC),
    "valueOf": lambda moment, _: moment.primitive(),
    "zone": _zone,
}


def _length_in(unit: str) -> Callable[[Duration, Arguments], Value]:
    return lambda duration, _: duration.primitive() / Duration.of(1, unit).primitive()


DURATION_METHODS: dict[str, Callable[[Duration, Arguments], Value]] = {
    "asDays": _length_in("day"),
    "asHours": _length_in("hour"),
    "asMilliseconds": _length_in("millisecond"),
    "asMinutes": _length_in("minute"),
    "asSeconds": _length_in("second"),
    "asWeeks": _length_in("week"),
    "valueOf": _length_in("millisecond"),
}
