"""CRON and EVERY, with STARTING and ENDING."""

from datetime import UTC, datetime, time

import pytest

from querybeat.errors import Invalid
from querybeat.sql.grammar import parse_trigger, render_trigger
from querybeat.timing.trigger import Cron, Interval, Unit
from tests.support.grammar import altered, create, definition, refusal


@pytest.mark.parametrize(
    ("every", "quartz"),
    [
        ("SECOND", "* * * * * ? *"),
        ("10 SECONDS", "*/10 * * * * ? *"),
        ("45 SECONDS", "*/45 * * * * ? *"),
        ("15 SECONDS OFFSET BY '0:00:05'", "5/15 * * * * ? *"),
        ("MINUTE", "0 * * * * ? *"),
        ("MINUTE AT '0:00:30'", "30 * * * * ? *"),
        ("MINUTE AT '0:05:00'", "0 5/1 * * * ? *"),
        ("7 MINUTES", "0 */7 * * * ? *"),
        ("10 MINUTES", "0 */10 * * * ? *"),
        ("20 MINUTES", "0 */20 * * * ? *"),
        ("10 MINUTES AT '5:03:20'", "20 3/10 * * * ? *"),
        ("10 MINUTES OFFSET BY '0:25:00'", "0 25/10 * * * ? *"),
        ("HOUR", "0 0 * * * ? *"),
        ("HOUR AT '0:07:30'", "30 7 * * * ? *"),
        ("HOUR AT '9:15:00'", "0 15 9/1 * * ? *"),
        ("4 HOURS", "0 0 */4 * * ? *"),
        ("4 HOURS OFFSET BY '2:03:04'", "4 3 2/4 * * ? *"),
        ("5 HOURS", "0 0 */5 * * ? *"),
        ("6 HOURS AT '14:00:00'", "0 0 14/6 * * ? *"),
        ("DAY", "0 0 0 * * ? *"),
        ("DAY AT '2:03:04'", "4 3 2 * * ? *"),
        ("DAY OFFSET BY '2:03:04'", "4 3 2 * * ? *"),
        ("DAY AT '3:25:00'", "0 25 3 * * ? *"),
        ("1 DAYS AT '03:25'", "0 25 3 * * ? *"),
        ("DAY AT '24:00'", "0 0 0 * * ? *"),
        ("DAY AT '2027-5-6 3:5:1'", "1 5 3 * * ? *"),
        ("DAY AT '2027-05-06'", "0 0 0 * * ? *"),
        ("DAY AT '2027-05-06 03:25:01'", "1 25 3 * * ? *"),
        ("DAY AT '2027-05-06T03:25:00+02:00'", "0 25 1 * * ? *"),
        ("DAY AT 'Thu, 6 May 2027 03:25:00 GMT'", "0 25 3 * * ? *"),
    ],
)
def test_a_form_that_hive_accepts_stores_its_quartz_string(every, quartz):
    made = definition(f"EVERY {every}")
    assert (made.trigger, made.start) == (Cron(quartz), None)


@pytest.mark.parametrize(
    ("every", "interval"),
    [
        ("60 SECONDS", Interval(60, Unit.SECOND)),
        ("60 MINUTES", Interval(60, Unit.MINUTE)),
        ("90 MINUTES", Interval(90, Unit.MINUTE)),
        ("24 HOURS", Interval(24, Unit.HOUR)),
        ("2 DAYS AT '03:25'", Interval(2, Unit.DAY, time(3, 25))),
        ("WEEK", Interval(1, Unit.WEEK)),
        ("MONTH", Interval(1, Unit.MONTH)),
        ("YEAR", Interval(1, Unit.YEAR)),
        ("10 MINUTES STARTING '2027-01-01'", Interval(10, Unit.MINUTE)),
    ],
)
def test_any_other_form_is_a_true_interval(every, interval):
    assert definition(f"EVERY {every}").trigger == interval


@pytest.mark.parametrize(
    ("clause", "field", "advice"),
    [
        ("EVERY 0 MINUTES", "every", "Use 1 or more"),
        ("EVERY -5 MINUTES", "every", "Use 1 or more"),
        ("EVERY 1.5 HOURS", "every", "EVERY 90 MINUTES"),
        ("EVERY 999 YEARS", "every", "100 years"),
        ("EVERY 2 FORTNIGHTS", "every", "WEEK[S]"),
        ("EVERY DAY AT '3:25'", "every", "'03:25'"),
        ("EVERY DAY AT '0:7:30'", "every", "'03:25'"),
        ("EVERY DAY AT '25:00:00'", "every", "'03:25'"),
        ("EVERY DAY STARTING 'soon'", "starting", "'2027-01-01 02:00'"),
        ("EVERY DAY ENDING '2027-13-01'", "ending", "month"),
        ("CRON 'junk'", "cron", "Invalid QUARTZ schedule expression: 'junk'"),
        ("CRON '0 9 * * 1'", "cron", "'0 0 9 ? * MON'"),
    ],
)
def test_a_bad_trigger_names_its_field_and_a_fix(clause, field, advice):
    error = refusal(f"CREATE SCHEDULED QUERY job\n{clause} AS SELECT 1")
    assert error.field == field
    assert advice in str(error)
    assert "line 2, column " in str(error)


def test_a_dropped_part_of_the_time_gets_a_notice():
    assert "minutes and seconds of '05:03:20'" in create("EVERY 10 MINUTES AT '5:03:20'").notices[0]
    assert create("EVERY 10 MINUTES AT '0:03:20'").notices == ()


def test_bounds_are_read_in_the_zone_that_comes_later():
    made = definition(
        "CRON '0 0 2 * * ?' STARTING '2027-01-01' ENDING '2027-02-01T00:00Z' "
        "WITH (time_zone = 'asia/kolkata')"
    )
    assert made.time_zone == "Asia/Kolkata"
    assert made.start == datetime(2026, 12, 31, 18, 30, tzinfo=UTC)
    assert made.end == datetime(2027, 2, 1, tzinfo=UTC)


def test_a_start_in_the_missing_hour_does_not_move_later_slots():
    made = definition("EVERY DAY STARTING '2027-03-14 02:30' WITH (time_zone = 'America/New_York')")
    assert made.timetable.first_from(made.start) == datetime(2027, 3, 14, 7, tzinfo=UTC)
    assert made.timetable.next_after(made.start) == datetime(2027, 3, 15, 6, 30, tzinfo=UTC)


def test_a_new_trigger_resets_the_start_and_keeps_the_end():
    before = definition("EVERY DAY STARTING '2027-01-01' ENDING '2028-01-01'")
    after = altered(before, "EVERY 20 MINUTES")
    assert (after.trigger, after.start, after.end) == (Cron("0 */20 * * * ? *"), None, before.end)
    after = altered(before, "EVERY WEEK STARTING '2027-06-01' ENDING '2029-01-01'")
    assert (after.start.month, after.end.year) == (6, 2029)
    after = altered(before, "ENDING NONE")
    assert (after.trigger, after.start, after.end) == (before.trigger, before.start, None)


def test_a_trigger_alone():
    assert parse_trigger(" 0 0 9 ? * MON ") == Cron("0 0 9 ? * MON")
    assert parse_trigger("every 10 minutes;") == Cron("0 */10 * * * ? *")
    assert parse_trigger("every 10 minutes", has_start=True) == Interval(10, Unit.MINUTE)
    for clause in ("CRON '0 0 9 ? * MON'", "EVERY 2 DAYS AT '03:25:00'"):
        assert render_trigger(definition(clause)) == clause
        assert parse_trigger(clause) == definition(clause).trigger
    with pytest.raises(Invalid, match="but found 'please'"):
        parse_trigger("EVERY DAY please")
