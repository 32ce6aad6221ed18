"""Reads Quartz cron expressions. Text that Quartz would ignore in part is refused."""

import re
from dataclasses import dataclass
from functools import lru_cache

from querybeat.errors import Invalid
from querybeat.timing.pattern import AnyOf, DayRule, MonthDays, Pattern, SingleDay, Weekdays
from querybeat.timing.wallclock import FIRST_YEAR, LAST_YEAR

_LONGEST = 1000
_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?|(?=/))(?:/(?P<step>\d{1,9}))?")
_FIELDS = "second, minute, hour, day of month, month, day of week and an optional year"
_NICKNAMES = {
    "@HOURLY": "0 0 * * * ?",
    "@DAILY": "0 0 0 * * ?",
    "@MIDNIGHT": "0 0 0 * * ?",
    "@WEEKLY": "0 0 0 ? * SUN",
    "@MONTHLY": "0 0 0 1 * ?",
    "@YEARLY": "0 0 0 1 1 ?",
    "@ANNUALLY": "0 0 0 1 1 ?",
}


class _Fault(Exception):
    """What is wrong with an expression, as a sentence."""


@dataclass(frozen=True, slots=True)
class _Field:
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()

    def value(self, text: str) -> int:
        if text in self.words:
            return self.low + self.words.index(text)
        if text.isdigit() and self.low <= int(text) <= self.high:
            return int(text)
        words = f" or {self.words[0]} to {self.words[-1]}" if self.words else ""
        raise _Fault(f"The {self.name} must be {self.low} to {self.high}{words}, not '{text}'.")


_SECOND = _Field("second", 0, 59)
_MINUTE = _Field("minute", 0, 59)
_HOUR = _Field("hour", 0, 23)
_DAY = _Field("day of month", 1, 31)
_MONTH = _Field(
    "month",
    1,
    12,
    ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"),
)
_WEEKDAY = _Field("day of week", 1, 7, ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"))
_YEAR = _Field("year", FIRST_YEAR, LAST_YEAR)
_EVERY_UNITS = {_SECOND: "SECONDS", _MINUTE: "MINUTES", _HOUR: "HOURS", _DAY: "DAYS"}


@lru_cache(maxsize=16_384)
def parse_quartz(expression: str) -> Pattern:
    try:
        if len(expression) > _LONGEST:
            raise _Fault(f"It is longer than the limit of {_LONGEST} characters.")
        fields = expression.split()
        if not all(text.isascii() for text in fields):
            raise _Fault("It has a character outside ASCII. Type its dashes and stars again.")
        return _pattern([text.upper() for text in fields])
    except _Fault as fault:
        message = f"Invalid QUARTZ schedule expression: '{expression[:_LONGEST]}'. {fault}"
        raise Invalid(message, field="cron") from None


def _pattern(fields: list[str]) -> Pattern:
    if len(fields) == 1 and fields[0] in _NICKNAMES:
        raise _Fault(f"Quartz has no nicknames. Write '{_NICKNAMES[fields[0]]}'.")
    if len(fields) == 5:
        raise _Fault(f"It has five fields, like Unix cron. {_advice_for_unix(*fields)}")
    if len(fields) not in (6, 7):
        raise _Fault(f"It needs six or seven fields, such as '0 30 2 * * ?': {_FIELDS}.")
    second, minute, hour, day, month, weekday, *year = fields
    return Pattern(
        seconds=_values(second, _SECOND),
        minutes=_values(minute, _MINUTE),
        hours=_values(hour, _HOUR),
        months=_values(month, _MONTH),
        days=_day_rule(day, weekday),
        years=_values(year[0] if year else "*", _YEAR),
    )


@lru_cache(maxsize=4096)
def _values(text: str, field: _Field) -> tuple[int, ...]:
    return tuple(sorted({value for term in text.split(",") for value in _term(term, field)}))


def _term(text: str, field: _Field) -> list[int]:
    term = _TERM.fullmatch(text)
    if term is None:
        raise _Fault(
            f"Cannot read '{text}' in the {field.name}. Use *, a value, a range such as "
            f"{field.low}-{field.low + 4} or a step such as */2, with commas between them."
        )
    first, last = field.low, field.high
    if term["first"]:
        first = field.value(term["first"])
        if not term["step"]:
            last = first
    if term["last"]:
        last = field.value(term["last"])
        if term["first"].isdigit() != term["last"].isdigit():
            raise _Fault(f"The range '{text}' mixes a name and a number. Use one kind.")
    if last < first and field is _YEAR:
        raise _Fault(f"The years '{text}' run backwards. Put the earlier one first.")
    step = _step(int(term["step"] or 1), field)
    size = field.high - field.low + 1
    length = (last - first) % size + 1  # A range such as FRI-MON wraps around.
    return [field.low + (first - field.low + place) % size for place in range(0, length, step)]


def _step(step: int, field: _Field) -> int:
    if 1 <= step <= field.high:
        return step
    advice = ""
    if step and field in _EVERY_UNITS:
        advice = f" For that spacing use an interval: EVERY {step} {_EVERY_UNITS[field]}."
    raise _Fault(f"A step in the {field.name} must be 1 to {field.high}, not {step}.{advice}")


def _day_rule(day: str, weekday: str) -> DayRule:
    if day == weekday == "?":
        raise _Fault("Only one of the day of month and the day of week may be '?'. Use '*'.")
    if weekday == "?":
        return _month_days(day)
    if day == "?":
        return _weekdays(weekday)
    unused = "day of week" if weekday == "*" else "day of month"
    raise _Fault(f"One of the two day fields must be '?'. Write '?' for the {unused}.")


def _month_days(text: str) -> DayRule:
    if last := re.fullmatch(r"L(?:-(\d+))?(W?)", text):
        before = _Field("number after L-", 0, 30).value(last[1] or "0")
        return SingleDay(-before, nearest_weekday=bool(last[2]))
    if nearest := re.fullmatch(r"(\d+)W", text):
        return SingleDay(_DAY.value(nearest[1]), nearest_weekday=True)
    if "L" in text or "W" in text:
        raise _Fault("In the day of month, L and W stand alone, as in L, L-2, LW or 15W.")
    return MonthDays(_values(text, _DAY))


def _weekdays(text: str) -> DayRule:
    if text == "L":
        return Weekdays((_WEEKDAY.high,))
    if last := re.fullmatch(r"(\w+)L", text):
        return Weekdays((_WEEKDAY.value(last[1]),), occurrence=-1)
    if nth := re.fullmatch(r"(\w+)#(\w*)", text):
        return Weekdays((_WEEKDAY.value(nth[1]),), _Field("number after #", 1, 5).value(nth[2]))
    if "L" in text or "#" in text:
        if "," in text:  # Quartz refuses such a list, and Hive honours it.
            return AnyOf(tuple(map(_weekdays, text.split(","))))
        raise _Fault("In the day of week, L and # go in no range or step: FRIL or FRI#2.")
    return Weekdays(_values(text, _WEEKDAY))


def _advice_for_unix(minute: str, hour: str, day: str, month: str, weekday: str) -> str:
    """Unix cron has no seconds, counts weekdays from 0, and fires when either day field matches."""
    by_day = f"0 {minute} {hour} {day.replace('?', '*')} {month} ?"
    by_weekday = f"0 {minute} {hour} ? {month} {_name_unix_weekdays(weekday)}"
    if weekday in ("*", "?"):
        equivalents = [by_day]
    elif day in ("*", "?"):
        equivalents = [by_weekday]
    else:
        equivalents = [by_day, by_weekday]
    try:
        for equivalent in equivalents:
            _pattern(equivalent.split())
    except _Fault as fault:
        return f"Quartz has {_FIELDS}. {fault}"
    if len(equivalents) == 2:
        return f"In Quartz it takes two schedules: '{by_day}' and '{by_weekday}'."
    return f"In Quartz it is '{equivalents[0]}'."


def _name_unix_weekdays(text: str) -> str:
    whole_weeks = re.sub(r"\b0-7\b", "0-6", text)
    return re.sub(r"(?<![/#\d])[0-7](?!\d)", lambda n: _WEEKDAY.words[int(n[0]) % 7], whole_weeks)
