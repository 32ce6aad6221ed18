"""Triggers as text: the clause that is stored, and plain words for people."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

from querybeat.timing.durations import plural
from querybeat.timing.pattern import AnyOf, Both, DayRule, MonthDays, Pattern, SingleDay
from querybeat.timing.trigger import Cron, Interval, Trigger, Unit
from querybeat.timing.wallclock import FIRST_YEAR, LAST_YEAR, to_local

_WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_OCCURRENCES = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", -1: "last"}
_LISTED_TIMES = 6


def trigger_text(trigger: Trigger) -> str:
    """The Quartz string, or the UNIX CRON or EVERY clause."""
    if isinstance(trigger, Cron):
        return f"UNIX CRON '{trigger.expression}'" if trigger.unix else trigger.expression
    clause = every(trigger.count, trigger.unit).upper()
    return clause if trigger.at is None else f"{clause} AT '{trigger.at:%H:%M:%S}'"


def every(count: int, unit: str) -> str:
    return f"every {unit}" if count == 1 else f"every {count} {unit}s"


def describe_days(interval: Interval, anchor_wall: int, zone: str) -> str:
    """An interval of days or longer, which takes its day and time from its anchor."""
    anchor = to_local(anchor_wall)
    day = ""
    if interval.unit is Unit.WEEK:
        day = f" on {_WEEKDAYS[anchor.isoweekday() % 7]}"
    elif interval.unit is Unit.MONTH:
        day = f" on the {_ordinal(anchor.day)}"
        if anchor.day > 28:
            day += ", or the last day of a shorter month,"
    elif interval.unit is Unit.YEAR:
        day = f" on {anchor.day} {_MONTHS[anchor.month - 1]}"
    return f"{every(interval.count, interval.unit)}{day} at {_clock(anchor_wall)} ({zone})"


def describe_cron(pattern: Pattern, zone: str) -> str:
    times, dates = _times(pattern), _dates(pattern)
    if dates:
        return f"{times} {dates} ({zone})"
    if re.fullmatch(r"every (hour|(\d+ )?(second|minute)s?)", times):
        return times
    return f"every day {times} ({zone})" if _lists_times(pattern) else f"{times} ({zone})"


def gaps_notice(cron: Cron) -> str | None:
    pattern = cron.pattern
    if isinstance(pattern.days, Both):
        return "A day field starts with *, so cron fires only on days that match both day fields."
    texts = ["0", *cron.expression.split()] if cron.unix else cron.expression.split()
    fields = (
        (pattern.seconds, "second", 60, "minute"),
        (pattern.minutes, "minute", 60, "hour"),
        (pattern.hours, "hour", 24, "day"),
    )
    for text, (values, unit, size, cycle) in zip(texts, fields, strict=False):
        stepped = re.fullmatch(r"[*\d]*/(\d+)", text)
        gaps = _gaps(values, size)
        if stepped and gaps != {int(stepped[1])}:
            step = int(stepped[1])
            lengths = _join([plural(gap, unit) for gap in sorted(gaps, reverse=True)])
            return (
                f"The gaps are uneven, because the count starts again each {cycle}: slots come "
                f"{lengths} apart. For even gaps, write {every(step, unit).upper()} STARTING "
                "'<the first slot>'."
            )
    return None


def _gaps(values: Sequence[int], size: int) -> set[int]:
    """The distances between a field's values, around its whole cycle."""
    return {later - earlier for earlier, later in pairwise([*values, values[0] + size])}


def _even_step(values: Sequence[int], size: int) -> int | None:
    """The step of values that cut their cycle evenly, from zero."""
    gaps = _gaps(values, size)
    return min(gaps) if len(gaps) == 1 and len(values) > 1 and values[0] == 0 else None


def _lists_times(pattern: Pattern) -> bool:
    return pattern.per_day <= _LISTED_TIMES


def _times(pattern: Pattern) -> str:
    if _lists_times(pattern):
        return "at " + _join([_clock(pattern.time_of_day(n)) for n in range(pattern.per_day)])
    within_hour = _within_hour(pattern.seconds, pattern.minutes)
    if len(pattern.hours) == 24:
        if within_hour.startswith("every"):
            return within_hour
        on_the_hour = pattern.minutes == pattern.seconds == (0,)
        return "every hour" if on_the_hour else f"every hour {within_hour}"
    if len(pattern.minutes) == len(pattern.seconds) == 1:
        past = pattern.time_of_day(0) % 3600
        if step := _even_step(pattern.hours, 24):
            return f"{every(step, 'hour')} from {_clock(past)}"
        if len(_runs(pattern.hours)) == 1:
            first, last = (_clock(pattern.hours[end] * 3600 + past) for end in (0, -1))
            return f"every hour from {first} to {last}"
        return "at " + _join([_clock(hour * 3600 + past) for hour in pattern.hours])
    ranges = [f"from {run[0]:02}:00 to {run[-1]:02}:59" for run in _runs(pattern.hours)]
    return f"{within_hour} {_join(ranges)}"


def _within_hour(seconds: Sequence[int], minutes: Sequence[int]) -> str:
    minute_step, second_step = _even_step(minutes, 60), _even_step(seconds, 60)
    by_minute = every(minute_step, "minute") if minute_step else _numbered("minute", minutes)
    if second_step:
        by_second = every(second_step, "second")
        if minute_step == 1:
            return by_second
        return f"{by_second} during {_numbered('minute', minutes)}"
    if not minute_step:
        by_minute = f"at {by_minute}"
    if list(seconds) == [0]:
        return by_minute
    return f"{by_minute}{' at' if minute_step else ','} {_numbered('second', seconds)}"


def _dates(pattern: Pattern) -> str:
    """The days, months and years, or nothing when every day matches."""
    days = _days(pattern.days)
    parts = [days] if days else []
    if len(pattern.months) < 12:
        parts.append("in " + _ranges(pattern.months, lambda month: _MONTHS[month - 1]))
    if len(pattern.years) <= LAST_YEAR - FIRST_YEAR:
        parts.append(_years(pattern.years))
    if parts and not days and _lists_times(pattern):
        parts.insert(0, "every day")
    return " ".join(parts)


def _days(rule: DayRule) -> str:
    if isinstance(rule, AnyOf):
        parts = [_days(each) for each in rule.rules]
        return " and ".join(parts) if all(parts) else ""
    if isinstance(rule, Both):
        return f"{_days(rule.weekdays)}, but only {_days(rule.dates)}"
    if isinstance(rule, MonthDays):
        return "" if len(rule.days) == 31 else f"on the {_ranges(rule.days, _ordinal)} of the month"
    if isinstance(rule, SingleDay):
        return f"on {_single_day(rule)} of the month"
    names = _ranges(rule.weekdays, lambda weekday: _WEEKDAYS[weekday - 1])
    if rule.occurrence is not None:
        return f"on the {_OCCURRENCES[rule.occurrence]} {names} of the month"
    return "" if len(rule.weekdays) == 7 else f"on {names}"


def _single_day(rule: SingleDay) -> str:
    if rule.day == 0:
        return "the last weekday" if rule.nearest_weekday else "the last day"
    day = f"the {_ordinal(rule.day)}"
    if rule.day < 0:
        day = f"the {_ordinal(1 - rule.day)} last day"
    return f"the weekday nearest {day}" if rule.nearest_weekday else day


def _years(years: Sequence[int]) -> str:
    steps = {later - earlier for earlier, later in pairwise(years)}
    if len(years) > 4 and len(steps) == 1 and steps != {1}:
        return f"in every {_ordinal(min(steps))} year from {years[0]} to {years[-1]}"
    return "in " + _ranges(years, str)


def _numbered(unit: str, values: Sequence[int]) -> str:
    return f"{unit}{'s' if len(values) > 1 else ''} {_ranges(values, str)}"


def _runs(values: Sequence[int]) -> list[list[int]]:
    """The values, cut wherever one does not follow the one before."""
    groups = groupby(enumerate(values), lambda pair: pair[1] - pair[0])
    return [[value for _, value in group] for _, group in groups]


def _ranges(values: Sequence[int], name: Callable[[int], str]) -> str:
    parts: list[str] = []
    for run in _runs(values):
        parts += [f"{name(run[0])} to {name(run[-1])}"] if len(run) > 2 else map(name, run)
    return _join(parts)


def _join(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def _ordinal(number: int) -> str:
    if 11 <= number % 100 <= 13:
        return f"{number}th"
    return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")


def _clock(wall: int) -> str:
    local = to_local(wall)
    return f"{local:%H:%M:%S}" if local.second else f"{local:%H:%M}"
