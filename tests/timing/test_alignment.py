"""Aligned periods, judged by a model that only reads the clock that `zoneinfo` shows."""

from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from querybeat.timing.alignment import Alignment, period_around
from querybeat.timing.timetable import timetable_for
from querybeat.timing.trigger import Cron

QUARTER = 900
CHANGES = [
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("America/Havana", "2027-03-14"),  # Midnight is skipped.
    ("America/Havana", "2026-11-01"),  # Midnight is repeated, on the first of a month.
    ("America/Santiago", "2027-04-04"),  # Clocks go back from midnight.
    ("America/Asuncion", "2023-10-01"),  # A month's first midnight is skipped.
    ("Asia/Tehran", "2021-03-22"),  # A Monday's is, in a half-hour zone.
    ("America/St_Johns", "2006-10-29"),  # From 00:01 back into yesterday.
    ("Australia/Lord_Howe", "2027-04-04"),  # By half an hour.
    ("Australia/Lord_Howe", "2027-10-03"),
    ("Pacific/Chatham", "2027-04-04"),  # At 03:45.
    ("Pacific/Chatham", "2027-09-26"),
    ("Pacific/Apia", "2011-12-30"),  # The whole day is skipped.
    ("Asia/Kathmandu", "2028-02-29"),
]
LABELS = {
    "day": lambda local: local.date(),
    "week": lambda local: local.isocalendar()[:2],
    "month": lambda local: (local.year, local.month),
}


def starts_by_the_clock(unit, zone, instants):
    clocks = [datetime.fromtimestamp(each, zone).replace(tzinfo=None) for each in instants]
    starts, highest = [], unit != "hour" and LABELS[unit](clocks[0])
    for instant, (before, local) in zip(instants[1:], pairwise(clocks), strict=True):
        if unit == "hour":
            if local.minute == 0 or before < local.replace(minute=0):
                starts.append(instant)
        elif LABELS[unit](local) > highest:
            starts.append(instant)
            highest = LABELS[unit](local)
    return starts


@pytest.mark.parametrize(("name", "day"), CHANGES)
def test_periods_start_where_the_clock_says(name, day):
    zone = ZoneInfo(name)
    middle = int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp())
    for unit in Alignment:
        reach = {"hour": 2, "day": 3, "week": 9, "month": 33}[unit] * 86400
        step = 60 if name == "America/St_Johns" and unit == "hour" else QUARTER
        starts = starts_by_the_clock(unit, zone, range(middle - reach, middle + reach, step))
        for quarter in range(middle - 86400, middle + 86400, QUARTER):
            for instant in (quarter - 1, quarter):
                place = bisect_right(starts, instant)
                assert period_around(instant, unit, zone) == (starts[place - 1], starts[place])


@pytest.mark.parametrize(("name", "day"), CHANGES)
@pytest.mark.parametrize("expression", ["0 30 * * * ?", "0 0 0,23 * * ?", "0 0 3 ? * MON-FRI"])
def test_the_slots_are_the_firings_whose_window_is_not_empty(name, day, expression):
    zone, middle = ZoneInfo(name), datetime.fromisoformat(day).replace(tzinfo=UTC)
    after, last = middle - timedelta(days=2), middle + timedelta(days=3)
    plain = timetable_for(Cron(expression), name, None, None)
    aligned = timetable_for(Cron(expression), name, None, None, Alignment.DAY)
    expected = [
        firing
        for firing in plain.between(after, last)
        if firing.astimezone(zone).date() > plain.previous(firing).astimezone(zone).date()
    ]
    if (name, expression) == ("America/St_Johns", "0 30 * * * ?"):
        expected[2] -= timedelta(hours=1)  # The day has begun when the clocks show 23:30 again.
    assert list(aligned.between(after, last)) == expected
    assert aligned.count(after, last) == len(expected)
    assert [aligned.previous(slot) for slot in expected[1:]] == expected[:-1]
