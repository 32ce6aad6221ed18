"""Reads the five fields of a crontab line, by the rules of Vixie's cron and its heirs."""

from functools import lru_cache

from querybeat.timing import cron_fields
from querybeat.timing.cron_fields import DAY, HOUR, MINUTE, MONTH, WEEKDAY_NAMES, Fault, Field
from querybeat.timing.pattern import AnyOf, Both, DayRule, MonthDays, Pattern, SingleDay, Weekdays
from querybeat.timing.wallclock import FIRST_YEAR, LAST_YEAR

_WEEKDAY = Field("day of week", 0, 7, WEEKDAY_NAMES)
_YEARS = tuple(range(FIRST_YEAR, LAST_YEAR + 1))
NICKNAMES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}


@lru_cache(maxsize=16_384)
def parse_unix_cron(expression: str) -> Pattern:
    return cron_fields.parse(expression, "UNIX CRON", unix_pattern)


def unix_pattern(fields: list[str]) -> Pattern:
    minute, hour, day, month, weekday = _five_fields(fields)
    return Pattern(
        seconds=(0,),
        minutes=_values(minute, MINUTE),
        hours=_values(hour, HOUR),
        days=_day_rule(day, weekday),
        months=_values(month, MONTH),
        years=_YEARS,
        at_fixed_times=not (minute.startswith("*") or hour.startswith("*")),
    )


def _five_fields(fields: list[str]) -> list[str]:
    if fields == ["@REBOOT"]:
        raise Fault("@reboot names no time. Give the job to systemd, or start it by hand.")
    if len(fields) == 1 and fields[0].startswith("@"):
        if fields[0] not in NICKNAMES:
            raise Fault(f"The nicknames are {', '.join(NICKNAMES).lower()}.")
        return NICKNAMES[fields[0]].split()
    if len(fields) != 5:
        advice = " For Quartz's six or seven, leave out UNIX." if len(fields) in (6, 7) else ""
        raise Fault(
            "It needs five fields, such as '30 2 * * *': minute, hour, day of month, month and "
            f"day of week.{advice}"
        )
    if "?" in fields:
        raise Fault("Unix cron has no '?'. Write '*'.")
    return fields


def _values(text: str, field: Field) -> tuple[int, ...]:
    return tuple(sorted({value for term in text.split(",") for value in _term(term, field)}))


def _term(text: str, field: Field) -> range:
    term = field.term(text)
    if term.last < term.first:
        # Some crons refuse such a range, some wrap it around, and some never fire.
        ends_on_sunday = field is _WEEKDAY and term.last == 0
        rest = "" if ends_on_sunday else f",{field.low}-{term.last}"
        raise Fault(
            f"The range '{text}' in the {field.name} runs backwards. "
            f"Write {term.first}-{field.high}{rest}."
        )
    if term.step == 0:
        raise Fault(f"A step in the {field.name} must be 1 or more.")
    return range(term.first, term.last + 1, term.step)


def _day_rule(day: str, weekday: str) -> DayRule:
    """Either field is enough, unless one starts with a star, as `*/2` does too."""
    by_date = _month_days(day)
    by_weekday = Weekdays(tuple(sorted({number % 7 + 1 for number in _values(weekday, _WEEKDAY)})))
    if not (day.startswith("*") or weekday.startswith("*")):
        return AnyOf((by_date, by_weekday))
    if len(by_weekday.weekdays) == 7:
        return by_date
    if by_date == _month_days("*"):
        return by_weekday
    return Both(by_date, by_weekday)


def _month_days(text: str) -> DayRule:
    terms = text.split(",")
    if "L" not in terms:
        return MonthDays(_values(text, DAY))
    last_day = SingleDay(0, nearest_weekday=False)
    others = [term for term in terms if term != "L"]
    return AnyOf((_month_days(",".join(others)), last_day)) if others else last_day
