"""Bounds, intervals and words."""

from datetime import UTC, datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from querybeat.errors import Invalid
from querybeat.timing.intervals import shift
from querybeat.timing.timetable import timetable_for
from querybeat.timing.trigger import Cron, Interval, Unit
from querybeat.timing.words import trigger_text

DAWN, FOR_EVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def opening(interval, start, count=3, zone="UTC"):
    timetable = timetable_for(interval, zone, at(start), None)
    return [f"{slot:%F %T}" for slot in islice(timetable.between(DAWN, FOR_EVER), count)]


@pytest.mark.parametrize(
    "trigger", [Cron("0 0 2 * * ?"), Interval(1, Unit.DAY), Interval(24, Unit.HOUR)]
)
def test_both_bounds_are_slots_and_previous_ignores_them(trigger):
    start, end = at("2027-01-10 02:00"), at("2027-01-12 02:00")
    timetable = timetable_for(trigger, "UTC", start, end)
    assert list(timetable.between(DAWN, FOR_EVER)) == [start, at("2027-01-11 02:00"), end]
    assert timetable.count(DAWN, FOR_EVER) == 3
    assert timetable.count(end, start) == 0
    assert timetable.first_from(end) == timetable.latest(FOR_EVER) == end
    assert timetable.next_after(end) is None
    assert timetable.latest(start - timedelta(microseconds=1)) is None
    assert timetable.previous(start) == at("2027-01-09 02:00")
    assert timetable.previous(at("2027-02-01")) == at("2027-01-31 02:00")
    assert timetable.unbounded().count(at("2027-01-01"), at("2027-02-01")) == 31
    assert timetable.unbounded().first_from(at("2026-05-05")) == at("2026-05-05 02:00")


def test_an_interval_made_mid_second_is_due_at_once_and_a_cron_is_not():
    now = at("2027-01-01 10:00:00.400")
    assert timetable_for(Interval(2, Unit.DAY), "UTC", now, None).latest(now) == at("2027-01-01T10")
    assert timetable_for(Cron("* * * * * ?"), "UTC", now, None).latest(now) is None


def test_ten_years_of_seconds_are_counted():
    timetable = timetable_for(Cron("* * * * * ?"), "America/New_York", None, None)
    assert timetable.count(at("2017-01-01"), at("2027-01-01")) == 3652 * 86_400


def test_a_cron_that_never_fires():
    never = timetable_for(Cron("0 0 0 30 2 ?"), "Europe/London", None, None)
    now = at("2027-01-01")
    assert (never.next_after(now), never.previous(now), never.latest(now)) == (None, None, None)


def test_month_ends_clamp_without_drifting():
    assert opening(Interval(1, Unit.MONTH), "2027-01-31 02:00", 4) == [
        f"2027-{day} 02:00:00" for day in ("01-31", "02-28", "03-31", "04-30")
    ]
    leap_days = opening(Interval(2, Unit.YEAR), "2028-02-29")
    assert [slot[:10] for slot in leap_days] == ["2028-02-29", "2030-02-28", "2032-02-29"]
    monthly = timetable_for(Interval(1, Unit.MONTH), "UTC", at("2027-03-31"), None)
    assert monthly.previous(at("2027-03-31")) == at("2027-02-28")
    assert monthly.count(DAWN, at("2127-03-30")) == 1200


def test_ninety_minutes_are_ninety_minutes():
    slots = opening(Interval(90, Unit.MINUTE), "2027-01-01 22:00")
    assert slots == ["2027-01-01 22:00:00", "2027-01-01 23:30:00", "2027-01-02 01:00:00"]


@pytest.mark.parametrize(
    ("interval", "zone", "first"),
    [
        (Interval(2, Unit.DAY, time(9)), "UTC", "2027-01-02 09:00:00"),
        (Interval(2, Unit.DAY, time(10)), "UTC", "2027-01-01 10:00:00"),
        (Interval(1, Unit.WEEK, time(18)), "Asia/Kolkata", "2027-01-01 12:30:00"),
        (Interval(1, Unit.HOUR, time(0, 7, 30)), "UTC", "2027-01-01 10:07:30"),
        (Interval(1, Unit.HOUR, time(0, 0)), "Asia/Kolkata", "2027-01-01 10:30:00"),
        (Interval(4, Unit.HOUR, time(3, 3, 4)), "UTC", "2027-01-01 11:03:04"),
        (Interval(36, Unit.HOUR, time(6)), "UTC", "2027-01-02 06:00:00"),
        (Interval(7, Unit.MINUTE, time(5, 3, 20)), "UTC", "2027-01-01 10:03:20"),
        (Interval(45, Unit.SECOND, time(5, 3, 20)), "UTC", "2027-01-01 10:00:20"),
    ],
)
def test_at_moves_the_anchor(interval, zone, first):
    assert opening(interval, "2027-01-01 10:00", 1, zone) == [first]


def test_shift_follows_the_wall_clock_for_days_only():
    zone, noon = ZoneInfo("America/New_York"), at("2027-03-14 16:00")
    assert shift(noon, Interval(1, Unit.DAY), -1, zone) == at("2027-03-13 17:00")
    assert shift(noon, Interval(24, Unit.HOUR), -1, zone) == at("2027-03-13 16:00")
    assert shift(at("2027-03-31 16:00"), Interval(1, Unit.MONTH), -13, zone) == at("2026-02-28T17")
    with pytest.raises(Invalid, match="smaller window"):
        shift(noon, Interval(1, Unit.YEAR), -10_000, zone)


@pytest.mark.parametrize(
    ("trigger", "zone", "start", "end", "field"),
    [
        (Interval(0, Unit.DAY), "UTC", at("2027-01-01"), None, "every"),
        (Interval(10**12, Unit.YEAR), "UTC", at("2027-01-01"), None, "every"),
        (Interval(1, Unit.DAY), "UTC", None, None, "every"),
        (Cron("0 0 0 * * ?"), "Mars/Olympus", None, None, "time_zone"),
        (Cron("0 0 0 * * ?"), "UTC", at("2027-01-02"), at("2027-01-01"), "ending"),
    ],
)
def test_a_refusal_names_its_field(trigger, zone, start, end, field):
    with pytest.raises(Invalid) as caught:
        timetable_for(trigger, zone, start, end)
    assert caught.value.field == field


@pytest.mark.parametrize(
    ("trigger", "words"),
    [
        (Cron("* * * * * ? *"), "every second"),
        (Cron("0 */10 * * * ? *"), "every 10 minutes"),
        (Cron("0 0 * * * ?"), "every hour"),
        (Cron("30 * * * * ?"), "every minute at second 30 (UTC)"),
        (Cron("30 7 * * * ?"), "every hour at minute 7, second 30 (UTC)"),
        (Cron("0 25/10 * * * ?"), "every hour at minutes 25, 35, 45 and 55 (UTC)"),
        (Cron("0 0 9 ? * 1"), "at 09:00 on Sunday (UTC)"),
        (Cron("0 30 2 * * ?"), "every day at 02:30 (UTC)"),
        (Cron("0 0 14/6 * * ?"), "every day at 14:00 and 20:00 (UTC)"),
        (Cron("0 15 */2 * * ?"), "every 2 hours from 00:15 (UTC)"),
        (Cron("0 15 9/1 * * ?"), "every hour from 09:15 to 23:15 (UTC)"),
        (
            Cron("0 */5 9-17 ? * 2-6"),
            "every 5 minutes from 09:00 to 17:59 on Monday to Friday (UTC)",
        ),
        (Cron("0 0 0 1,15 * ?"), "at 00:00 on the 1st and 15th of the month (UTC)"),
        (Cron("0 0 0 LW * ?"), "at 00:00 on the last weekday of the month (UTC)"),
        (Cron("0 0 0 L-2 * ?"), "at 00:00 on the 3rd last day of the month (UTC)"),
        (Cron("0 0 0 12W * ?"), "at 00:00 on the weekday nearest the 12th of the month (UTC)"),
        (
            Cron("0 0 10 ? JAN,FEB SUN#1 2021,2022"),
            "at 10:00 on the first Sunday of the month in January and February "
            "in 2021 and 2022 (UTC)",
        ),
        (Interval(90, Unit.MINUTE), "every 90 minutes"),
        (Interval(2, Unit.DAY, time(23)), "every 2 days at 23:00 (UTC)"),
        (Interval(1, Unit.WEEK), "every week on Friday at 02:00 (UTC)"),
        (Interval(3, Unit.MONTH), "every 3 months on the 1st at 02:00 (UTC)"),
        (Interval(1, Unit.YEAR), "every year on 1 January at 02:00 (UTC)"),
    ],
)
def test_describe(trigger, words):
    assert timetable_for(trigger, "UTC", at("2027-01-01 02:00"), None).describe() == words


@pytest.mark.parametrize(
    ("expression", "gaps"),
    [
        ("*/45 * * * * ? *", "45 seconds and 15 seconds apart"),
        ("0 */7 * * * ? *", "7 minutes and 4 minutes apart"),
        ("0 5/1 * * * ? *", "6 minutes and 1 minute apart"),
        ("0 0 */5 * * ? *", "EVERY 5 HOURS STARTING"),
        ("0 0 14/6 * * ? *", "18 hours and 6 hours apart"),
        ("0 0 20/6 * * ? *", "24 hours apart"),
        ("20 3/10 * * * ? *", None),
        ("0 0 9,17 * * ?", None),
    ],
)
def test_uneven_steps_get_a_notice(expression, gaps):
    notice = timetable_for(Cron(expression), "UTC", None, None).gaps_notice()
    assert gaps in notice if gaps else notice is None


def test_trigger_text():
    assert trigger_text(Cron(" 0 0 9 ? * mon")) == " 0 0 9 ? * mon"
    assert trigger_text(Interval(1, Unit.WEEK)) == "EVERY WEEK"
    assert trigger_text(Interval(2, Unit.DAY, time(3, 25))) == "EVERY 2 DAYS AT '03:25:00'"
