"""The functions of dates and timestamps that take no pattern, and trunc()."""

import re

from tests.hiveql.judge import times
from tests.hiveql.judge.probes import NUMBERS, Probe
from tests.hiveql.judge.verdicts import Known

PER_SEED = 300
RECORDED = 25

_FIELDS = ["year", "quarter", "month", "day", "hour", "minute", "second"]
_ZONES = [
    *("UTC", "GMT", "Europe/Berlin", "America/New_York", "America/Los_Angeles", "Asia/Kolkata"),
    *("Australia/Lord_Howe", "Asia/Kathmandu", "Europe/London", "US/Pacific", "Etc/GMT+5"),
    *("PST", "EST", "CST", "MST", "IST", "JST", "CET", "BST", "CTT", "PDT", "EST5EDT", "pst"),
    *("GMT+8", "GMT-08:00", "GMT+0530", "GMT+530", "GMT+25", "UTC+8", "+08:00", "-5", "Z"),
    *("europe/berlin", "Mars/Olympus", " UTC", ""),
]
_WEEKDAYS = ["MO", "tue", "Wednesday", "th", "FRI", "sa", "SUNDAY", "thurs", "M", " mo", ""]
_UNITS = ["MM", "MON", "MONTH", "Q", "QUARTER", "YY", "YYYY", "YEAR", "mm", "Year", "DD", ""]
_OF_DATES = [
    "to_date({time})",
    "date_add({time}, {count})",
    "date_sub({time}, {count})",
    "add_months({time}, {count})",
    "last_day({time})",
    "next_day({time}, {weekday})",
    "trunc({time}, {unit})",
    "floor_{floor}({timestamp})",
    "FLOOR({timestamp} TO {floor})",
    "floor_{floor}({time})",
    "from_utc_timestamp({time}, {zone})",
    "to_utc_timestamp({time}, {zone})",
]
_OTHERS = [
    "{field}({time})",
    "{field}({time})",
    "EXTRACT({extracted} FROM {time})",
    "datediff({time}, {time})",
    "months_between({time}, {time})",
    "months_between({time}, {time}, {rounds})",
    "unix_timestamp({time})",
    "to_unix_timestamp({time})",
    "to_epoch_milli({timestamp})",
    "from_unixtime({seconds})",
    "datetime_legacy_hybrid_calendar({date})",
    "datetime_legacy_hybrid_calendar({timestamp})",
    "from_utc_timestamp({since_1970}, {zone})",
    "trunc({number})",
    "trunc({number}, {places})",
    "trunc({number}, {places})",
]


def _words(words):
    def operand(draw):
        if draw.random() < 0.04:
            return draw.choice(["NULL", "word"])
        return times.one_or_many(draw, [f"'{word}'" for word in words])

    return operand


def _time(draw):
    return _filled(draw, _OF_DATES) if draw.random() < 0.15 else times.any_time(draw)


def _filled(draw, templates):
    operands = times.Operands(
        draw,
        time=_time,
        field=[*_FIELDS, "dayofmonth", "dayofweek", "weekofyear"],
        extracted=[*_FIELDS, "week", "dayofweek", "days", "YEARS", "Weeks"],
        floor=[*_FIELDS, "week"],
        count=["few", "few", "tiny", "small", "0", "1", "-1", "12", "-13", "366", "3Y", "NULL"],
        weekday=_words(_WEEKDAYS),
        unit=_words(_UNITS),
        zone=_words(_ZONES),
        rounds=["true", "false", "NULL"],
        seconds=["whole", "few", "big % 4000000000000", "0", "-1", "1582979445123", "big"],
        number=lambda draw: draw.operand(*NUMBERS),
        since_1970=["whole", "price", "1582979445123", "1.5D"],
        places=["0", "1", "2", "3", "-1", "-2", "7", "-10", "coalesce(few, 0)"],
    )
    return draw.choice(templates).format_map(operands)


def probe(draw):
    return Probe(_filled(draw, _OF_DATES + _OTHERS))


def _is_long_past(trial):
    def is_covered(row, ours):
        seen = f"{times.as_in_row(trial.probe.sql, row)} {ours}"
        adds_months = re.search(r"['\d)] (year|month)|interval_year_month", seen, re.IGNORECASE)
        if adds_months and re.search(r"'(-\d+|0\d{3}|1[0-4]\d\d|15[0-7]\d|158[0-2])-", seen):
            return True
        is_legacy_zone = re.search(r"_utc_timestamp.*'(EST|MST|CET|EST5EDT)'", seen)
        return is_legacy_zone and re.search(r"'(0\d{3}|1[0-8]\d\d|19[0-6]\d)-", seen)

    rows = trial.differing_rows()
    same_types = trial.hive.types == trial.ours.types
    return same_types and rows and all(is_covered(row, ours) for row, _, ours in rows)


def _wraps_in_trunc(trial):
    call = re.fullmatch(r"trunc\(.*?(?:, (-?\d+)|(, coalesce.*))?\)", trial.probe.sql)
    if not call or trial.hive.types != trial.ours.types or trial.ours.types == ["string"]:
        return False
    places = 10 if call[2] else int(call[1] or 0)
    rows = trial.differing_rows()
    return all(abs(float(ours or 0)) * 10**places >= 2**63 for _, _, (ours,) in rows)


PINNED = times.pinned(__file__)
KNOWN = [
    Known("Dates long past", _is_long_past),
    Known("`trunc` that keeps more than 18 digits", _wraps_in_trunc),
]
