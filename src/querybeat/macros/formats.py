"""A time as text, by moment's tokens or by POSIX `strftime` codes. Always in English."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from querybeat.macros import dates

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ISO_FORMAT = "YYYY-MM-DDTHH:mm:ssZ"

_Writer = Callable[[datetime], str]


def offset_minutes(at: datetime) -> int:
    """Minutes east of UTC."""
    return round((at.utcoffset() or timedelta()) / timedelta(minutes=1))


def _offset(at: datetime, separator: str) -> str:
    east = offset_minutes(at)
    hours, minutes = divmod(abs(east), 60)
    return f"{'-' if east < 0 else '+'}{hours:02}{separator}{minutes:02}"


def _ordinal(number: int) -> str:
    suffix = "th" if number % 100 // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _padded(number: Callable[[datetime], int], width: int) -> _Writer:
    return lambda at: f"{number(at):0{width}}"


def _nth(number: Callable[[datetime], int]) -> _Writer:
    return lambda at: _ordinal(number(at))


def _like(pattern: str) -> _Writer:
    return lambda at: format_moment(at, pattern)


_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "M": lambda at: at.month,
    "Q": dates.quarter,
    "D": lambda at: at.day,
    "DDD": dates.day_of_year,
    "d": dates.weekday,
    "e": dates.weekday,
    "E": datetime.isoweekday,
    "w": dates.week,
    "W": lambda at: at.isocalendar().week,
    "H": lambda at: at.hour,
    "h": lambda at: at.hour % 12 or 12,
    "m": lambda at: at.minute,
    "s": lambda at: at.second,
    "X": lambda at: (at - EPOCH) // timedelta(seconds=1),
}

_TOKENS: dict[str, _Writer] = {
    **{token: _padded(number, 1) for token, number in _NUMBERS.items()},
    **{token * 2: _padded(_NUMBERS[token], 2) for token in "MDwWHhms"},
    **{token + "o": _nth(_NUMBERS[token]) for token in ("M", "D", "DDD", "d", "w", "W")},
    "DDDD": _padded(dates.day_of_year, 3),
    "YY": _padded(lambda at: at.year % 100, 2),
    "YYYY": _padded(lambda at: at.year, 4),
    "gg": _padded(lambda at: dates.week_year(at) % 100, 2),
    "gggg": _padded(dates.week_year, 4),
    "GG": _padded(lambda at: at.isocalendar().year % 100, 2),
    "GGGG": _padded(lambda at: at.isocalendar().year, 4),
    "S": _padded(lambda at: at.microsecond // 100_000, 1),
    "SS": _padded(lambda at: at.microsecond // 10_000, 2),
    "SSS": _padded(lambda at: at.microsecond // 1000, 3),
    "SSSS": _like("SSS"),
    "MMM": lambda at: dates.MONTHS[at.month - 1][:3],
    "MMMM": lambda at: dates.MONTHS[at.month - 1],
    "dd": lambda at: dates.WEEKDAYS[dates.weekday(at)][:2],
    "ddd": lambda at: dates.WEEKDAYS[dates.weekday(at)][:3],
    "dddd": lambda at: dates.WEEKDAYS[dates.weekday(at)],
    "a": lambda at: "am" if at.hour < 12 else "pm",
    "A": lambda at: "AM" if at.hour < 12 else "PM",
    "Z": lambda at: _offset(at, ":"),
    "ZZ": lambda at: _offset(at, ""),
    "z": lambda at: "UTC" if at.tzinfo is UTC else "",
    "LT": _like("h:mm A"),
    "L": _like("MM/DD/YYYY"),
    "LL": _like("MMMM D YYYY"),
    "LLL": _like("MMMM D YYYY LT"),
    "LLLL": _like("dddd, MMMM D YYYY LT"),
    "l": _like("M/D/YYYY"),
    "ll": _like("MMM D YYYY"),
    "lll": _like("MMM D YYYY LT"),
    "llll": _like("ddd, MMM D YYYY LT"),
}

_ANY_TOKEN = "|".join(sorted(_TOKENS, key=len, reverse=True))
TOKEN = re.compile(rf"\[(?P<text>[^\[]*)\]|\\(?P<escaped>{_ANY_TOKEN}|.)|(?P<token>{_ANY_TOKEN})")


def format_moment(at: datetime, pattern: str) -> str:
    def write(match: re.Match[str]) -> str:
        return _TOKENS[match[0]](at) if match["token"] else match["text"] or match["escaped"] or ""

    return TOKEN.sub(write, pattern)


def _weeks_begun(at: datetime, days_into_week: int) -> str:
    return f"{(dates.day_of_year(at) + 6 - days_into_week) // 7:02}"


_CODES: dict[str, _Writer] = {
    "a": _TOKENS["ddd"],
    "A": _TOKENS["dddd"],
    "b": _TOKENS["MMM"],
    "B": _TOKENS["MMMM"],
    "c": lambda at: strftime(at, "%a %b %e %T %Y"),
    "C": _padded(lambda at: at.year // 100, 2),
    "d": _TOKENS["DD"],
    "D": _like("MM/DD/YY"),
    "e": lambda at: f"{at.day:2}",
    "f": _TOKENS["SSS"],
    "F": _like("YYYY-MM-DD"),
    "g": _TOKENS["GG"],
    "G": _TOKENS["GGGG"],
    "h": _TOKENS["MMM"],
    "H": _TOKENS["HH"],
    "I": _TOKENS["hh"],
    "j": _TOKENS["DDDD"],
    "m": _TOKENS["MM"],
    "M": _TOKENS["mm"],
    "n": lambda _: "\n",
    "p": _TOKENS["A"],
    "P": _TOKENS["a"],
    "r": _like("hh:mm:ss A"),
    "R": _like("HH:mm"),
    "s": _TOKENS["X"],
    "S": _TOKENS["ss"],
    "t": lambda _: "\t",
    "T": _like("HH:mm:ss"),
    "u": _TOKENS["E"],
    "U": lambda at: _weeks_begun(at, dates.weekday(at)),
    "V": _TOKENS["WW"],
    "w": _TOKENS["d"],
    "W": lambda at: _weeks_begun(at, at.weekday()),
    "x": _like("MM/DD/YY"),
    "X": _like("HH:mm:ss"),
    "y": _TOKENS["YY"],
    "Y": _TOKENS["YYYY"],
    "z": _TOKENS["ZZ"],
    "Z": lambda at: at.tzname() or "",
    "%": lambda _: "%",
}
_CODE = re.compile(rf"%(?P<unpadded>-?)(?P<code>[{''.join(_CODES)}])")


def strftime(instant_in_zone: datetime, pattern: str) -> str:
    """The same on every platform. `%-d` drops the padding; an unknown code stays as it is."""

    def write(match: re.Match[str]) -> str:
        text = _CODES[match["code"]](instant_in_zone)
        return str(int(text)) if match["unpadded"] and text.strip().isdigit() else text

    return _CODE.sub(write, pattern)
