"""Triggers as people say them, such as "every weekday at 6:30", turned into trigger clauses."""

import re
from collections.abc import Sequence
from datetime import time

from querybeat.errors import Invalid

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_GROUPS_OF_DAYS = {
    "weekday": "monday to friday",
    "workday": "monday to friday",
    "weekend": "saturday, sunday",
}
_ADVERBS = {
    "hourly": "every hour",
    "daily": "every day",
    "nightly": "every day",
    "everyday": "every day",
    "weekly": "every week",
    "monthly": "every month",
    "yearly": "every year",
    "each": "every",
}
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "0:00"}

_AND = r"(?:, and |, ?| and )"
_CLOCK = r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)?(?: ?([ap])\.?m\.?)?"
_TIME = rf"(?:{_CLOCK}|noon|midday|midnight)"
_AT = re.compile(rf"(?:^| )at '?(?P<times>{_TIME}(?:{_AND}{_TIME})*)'?(?= |$)")
_HOURLY = re.compile(r"every hour at (?:minute |:)?([0-5]?\d)(?: past)?")
_PERIOD = re.compile(r"every (?:\d+ )?(second|minute|hour|day|week|month|year)s?")
_CLAUSE = re.compile(
    rf"(unix )?cron\b|{_PERIOD.pattern}( at '| offset| at \d+$)|every [-+\d.]+ \w+$"
)
_OF_THE_MONTH = re.compile(
    r"(?:every month )?(?:on |every )?the (?P<days>.+?)(?: of (?:the|every) month)?"
)


def clause_of(text: str) -> str:
    """A CRON or EVERY clause. What is no phrase comes back as it is, for the grammar to judge."""
    phrase = " ".join(_ADVERBS.get(word, word) for word in text.lower().split())
    if hourly := _HOURLY.fullmatch(phrase):
        return f"EVERY HOUR AT '00:{hourly[1]:0>2}'"
    at = _AT.search(phrase)
    days = (phrase.replace(at[0], "", 1).strip() or "every day") if at else phrase
    written = re.split(_AND, at["times"]) if at else []

    period = _PERIOD.fullmatch(days)
    if period and not written:
        return days
    if period and len(written) == 1:
        if period[1] in ("second", "minute", "hour") and written[0].isdigit():
            return text  # It could be an hour or a minute.
        return f"{days} AT '{_time(written[0])}'"
    if day_fields := _day_fields(days):
        times = [_time(each) for each in written] or [time()]
        return f"CRON '{_time_fields(times)} {day_fields} *'"
    if re.match(r"[a-z]", phrase) and not _CLAUSE.match(phrase):
        raise Invalid(
            f"Cannot read '{text[:80]}'. Write it like: every weekday at 6:30, every Monday and "
            "Thursday at 9am, every month on the 1st at 7:00, or as a cron.",
            field="every",
        )
    return text


def _time(text: str) -> time:
    clock = re.fullmatch(_CLOCK, _NAMED_TIMES.get(text, text))
    assert clock
    hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
    half = clock[4]
    if half and 1 <= hour <= 12:
        return _time(f"{hour % 12 + (12 if half == 'p' else 0)}:{minute:02}:{second:02}")
    if (hour, minute, second, half) == (24, 0, 0, None):
        return time()
    if half or hour > 23 or minute > 59 or second > 59:
        message = f"There is no time of day '{text}'. Write it like 6:30, 18:30 or 6:30pm."
        raise Invalid(message, field="every")
    return time(hour, minute, second)


def _time_fields(times: Sequence[time]) -> str:
    """A cron fires at every combination of its hours, minutes and seconds."""
    seconds = {each.second for each in times}
    minutes = {each.minute for each in times}
    hours = {each.hour for each in times}
    if len(seconds) * len(minutes) * len(hours) != len(set(times)):
        raise Invalid(
            "One schedule cannot fire at just these times. Give them the same minutes, "
            "such as 6:30 and 18:30, or make a schedule for each.",
            field="every",
        )
    return " ".join(",".join(map(str, sorted(field))) for field in (seconds, minutes, hours))


def _day_fields(days: str) -> str | None:
    """Quartz's day of the month, month and day of the week."""
    if days == "every day":
        return "* * ?"
    if monthly := _OF_THE_MONTH.fullmatch(days):
        dates = _dates(monthly["days"])
        return dates and f"{dates} * ?"
    weekdays = _weekdays(re.sub(r"^(every week on|every|on) ", "", days))
    return weekdays and f"? * {weekdays}"


def _dates(text: str) -> str | None:
    special = {"first": "1", "first day": "1", "last day": "L", "last weekday": "LW"}
    if text in special:
        return special[text]
    dates = [re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)?", part) for part in re.split(_AND, text)]
    return ",".join(date[1] for date in dates if date) if all(dates) else None


def _weekdays(text: str) -> str | None:
    text = _GROUPS_OF_DAYS.get(text.removesuffix("s"), text)
    stretches = []
    for stretch in re.split(_AND, text):
        ends = [_weekday(word) for word in re.split(r" to | through | ?- ?", stretch, maxsplit=1)]
        if not all(ends):
            return None
        stretches.append("-".join(ends))
    return ",".join(stretches)


def _weekday(word: str) -> str:
    """Empty unless it is a day's name, or three letters or more of one."""
    is_day = len(word) >= 3 and any(f"{name}s".startswith(word) for name in _WEEKDAYS)
    return word[:3].upper() if is_day else ""
