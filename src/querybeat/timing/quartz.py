"""Reads Quartz cron expressions. Text that Quartz would ignore in part is refused."""

import re
from contextlib import suppress
from functools import lru_cache

from querybeat.timing import cron_fields
from querybeat.timing.cron_fields import DAY, HOUR, MINUTE, MONTH, WEEKDAY_NAMES, Fault, Field
from querybeat.timing.pattern import AnyOf, DayRule, MonthDays, Pattern, SingleDay, Weekdays
from querybeat.timing.unix_cron import NICKNAMES, unix_pattern
from querybeat.timing.wallclock import FIRST_YEAR, LAST_YEAR

_FIELDS = "second, minute, hour, day of month, month, day of week and an optional year"
_SECOND = Field("second", 0, 59)
_WEEKDAY = Field("day of week", 1, 7, WEEKDAY_NAMES)
_YEAR = Field("year", FIRST_YEAR, LAST_YEAR)
_EVERY_UNITS = {_SECOND: "SECONDS", MINUTE: "MINUTES", HOUR: "HOURS", DAY: "DAYS"}


@lru_cache(maxsize=16_384)
def parse_quartz(expression: str) -> Pattern:
    return cron_fields.parse(expression, "QUARTZ schedule", _pattern)


def _pattern(fields: list[str]) -> Pattern:
    if len(fields) == 1 and fields[0] in NICKNAMES:
        equivalent = _from_unix(NICKNAMES[fields[0]].split())
        raise Fault(
            f"Quartz has no nicknames. Write '{equivalent}', or UNIX CRON '{fields[0].lower()}'."
        )
    if len(fields) == 5:
        raise Fault(f"It has five fields, like Unix cron. {_advice_for_unix(fields)}")
    if len(fields) not in (6, 7):
        raise Fault(f"It needs six or seven fields, such as '0 30 2 * * ?': {_FIELDS}.")
    second, minute, hour, day, month, weekday, *year = fields
    return Pattern(
        seconds=_values(second, _SECOND),
        minutes=_values(minute, MINUTE),
        hours=_values(hour, HOUR),
        at_fixed_times=len(_values(hour, HOUR)) < 24,
        months=_values(month, MONTH),
        days=_day_rule(day, weekday),
        years=_values(year[0] if year else "*", _YEAR),
    )


@lru_cache(maxsize=4096)
def _values(text: str, field: Field) -> tuple[int, ...]:
    return tuple(sorted({value for term in text.split(",") for value in _term(term, field)}))


def _term(text: str, field: Field) -> list[int]:
    term = field.term(text)
    if term.mixes_name_and_number:
        raise Fault(f"The range '{text}' mixes a name and a number. Use one kind.")
    first, last = term.first, term.last
    if last < first and field is _YEAR:
        raise Fault(f"The years '{text}' run backwards. Put the earlier one first.")
    step = _step(term.step, field)
    size = field.high - field.low + 1
    length = (last - first) % size + 1  # A range such as FRI-MON wraps around.
    return [field.low + (first - field.low + place) % size for place in range(0, length, step)]


def _step(step: int, field: Field) -> int:
    if 1 <= step <= field.high:
        return step
    advice = ""
    if step and field in _EVERY_UNITS:
        advice = f" For that spacing use an interval: EVERY {step} {_EVERY_UNITS[field]}."
    raise Fault(f"A step in the {field.name} must be 1 to {field.high}, not {step}.{advice}")


def _day_rule(day: str, weekday: str) -> DayRule:
    if day == weekday == "?":
        raise Fault("Only one of the day of month and the day of week may be '?'. Use '*'.")
    if weekday == "?":
        return _month_days(day)
    if day == "?":
        return _weekdays(weekday)
    unused = "day of week" if weekday == "*" else "day of month"
    raise Fault(f"One of the two day fields must be '?'. Write '?' for the {unused}.")


def _month_days(text: str) -> DayRule:
    if last := re.fullmatch(r"L(?:-(\d+))?(W?)", text):
        before = Field("number after L-", 0, 30).value(last[1] or "0")
        return SingleDay(-before, nearest_weekday=bool(last[2]))
    if nearest := re.fullmatch(r"(\d+)W", text):
        return SingleDay(DAY.value(nearest[1]), nearest_weekday=True)
    if "L" in text or "W" in text:
        raise Fault("In the day of month, L and W stand alone, as in L, L-2, LW or 15W.")
    return MonthDays(_values(text, DAY))


def _weekdays(text: str) -> DayRule:
    if text == "L":
        return Weekdays((_WEEKDAY.high,))
    if last := re.fullmatch(r"(\w+)L", text):
        return Weekdays((_WEEKDAY.value(last[1]),), occurrence=-1)
    if nth := re.fullmatch(r"(\w+)#(\w*)", text):
        return Weekdays((_WEEKDAY.value(nth[1]),), Field("number after #", 1, 5).value(nth[2]))
    if "L" in text or "#" in text:
        if "," in text:  # Quartz refuses such a list, and Hive honours it.
            return AnyOf(tuple(map(_weekdays, text.split(","))))
        raise Fault("In the day of week, L and # go in no range or step: FRIL or FRI#2.")
    return Weekdays(_values(text, _WEEKDAY))


def _advice_for_unix(fields: list[str]) -> str:
    """Unix cron has no seconds, counts weekdays from 0, and may restrict both day fields."""
    fields = ["*" if text == "?" else text for text in fields]
    _, _, day, _, weekday = fields
    advice = []
    with suppress(Fault):
        unix_pattern(fields)
        advice.append(f"Write UNIX CRON '{' '.join(fields)}'.")
    equivalent = _from_unix(fields)
    try:
        _pattern(equivalent.split())
        _month_days(day)
    except Fault as fault:
        advice.append(f"Quartz has {_FIELDS}. {fault}")
    else:
        if "*" in (day, weekday):
            advice.append(f"In Quartz it is '{equivalent}'.")
    return " ".join(advice) or "Write it after UNIX CRON."


def _from_unix(fields: list[str]) -> str:
    """Quartz takes one day field, so a day of week displaces the day of month."""
    minute, hour, day, month, weekday = fields
    if weekday == "*":
        return f"0 {minute} {hour} {day} {month} ?"
    return f"0 {minute} {hour} ? {month} {_name_unix_weekdays(weekday)}"


def _name_unix_weekdays(text: str) -> str:
    whole_weeks = re.sub(r"\b0-7\b", "0-6", text)
    return re.sub(r"(?<![/#\d])[0-7](?!\d)", lambda n: _WEEKDAY.words[int(n[0]) % 7], whole_weeks)
