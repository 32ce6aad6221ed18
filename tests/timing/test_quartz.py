"""Quartz expressions: what they mean, and how a bad one is refused."""

import json
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querybeat.errors import Invalid
from querybeat.timing.timetable import timetable_for
from querybeat.timing.trigger import Cron
from querybeat.timing.zones import format_utc

CASES_FILE = Path(__file__).parents[1] / "cases" / "quartz.jsonl"
CASES = [json.loads(line) for line in CASES_FILE.read_text().splitlines()]
FOR_EVER = datetime.max.replace(tzinfo=UTC)


def cron(expression, zone="UTC"):
    return timetable_for(Cron(expression), zone, None, None)


def days(expression, count):
    slots = cron(expression).between(datetime(2027, 1, 1, tzinfo=UTC), FOR_EVER)
    return [f"{slot:%Y-%m-%d}" for slot in islice(slots, count)]


def refusal(expression):
    with pytest.raises(Invalid) as caught:
        cron(expression)
    assert caught.value.field == "cron"
    return str(caught.value)


@pytest.mark.slow
def test_every_case_fires_when_quartz_does():
    valid = [case for case in CASES if "next" in case]
    assert len(valid) > 2000
    for case in valid:
        timetable = cron(case["expr"], case["zone"])
        after = datetime.fromisoformat(case["after"])
        slots = list(islice(timetable.between(after, FOR_EVER), 5))
        assert [format_utc(slot) for slot in slots] == case["next"], case
        assert [timetable.previous(slot) for slot in slots[1:]] == slots[:-1], case
        assert timetable.count(after, slots[-1] if slots else after) == len(slots), case
        assert timetable.describe()


def test_every_case_that_quartz_refuses_is_refused():
    invalid = [case["expr"] for case in CASES if case.get("invalid")]
    assert len(invalid) > 90
    invalid.remove("3 8 20 ? * 2#1,3#2")  # Hive takes these two.
    invalid.remove("7 25 23 ? * 6L,2")
    for expression in invalid:
        assert refusal(expression).startswith(f"Invalid QUARTZ schedule expression: '{expression}'")


def test_31w_does_not_fire_in_a_shorter_month():
    assert days("0 0 1 31W * ?", 4) == ["2027-01-29", "2027-03-31", "2027-05-31", "2027-07-30"]


def test_a_list_of_special_weekdays_fires_when_hives_cron_library_does():
    assert days("0 0 1 ? * MON#1,MON#3", 3) == ["2027-01-04", "2027-01-18", "2027-02-01"]
    assert days("0 0 1 ? * MON,6L", 6)[3:] == ["2027-01-25", "2027-01-29", "2027-02-01"]
    words = cron("0 0 1 ? * MON#1,MON#3").describe()
    assert "first Monday of the month and on the third Monday" in words


def test_a_step_after_a_name_is_honoured():
    assert days("0 0 1 ? * MON-FRI/2", 3) == ["2027-01-01", "2027-01-04", "2027-01-06"]
    assert days("0 0 1 1 JAN/3 ?", 3) == ["2027-01-01", "2027-04-01", "2027-07-01"]


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("99 0 0 * * ?", "The second must be 0 to 59, not '99'"),
        ("0 0 0 0W * ?", "The day of month must be 1 to 31, not '0'"),
        ("0 */90 * * * ?", "EVERY 90 MINUTES"),
        ("0 */0 * * * ?", "must be 1 to 59, not 0"),
        ("0 0 9 * * *", "Write '?' for the day of week"),
        ("0 0 9 * * MON", "Write '?' for the day of month"),
        ("0 0 9 ? * MONDAY", "SUN to SAT"),
        ("0 0 9 ? * MON–FRI", "outside ASCII"),
        ("0 0 9 * * ? 2027 5", "six or seven fields"),
        ("", "six or seven fields"),
        ("0 " * 600, "limit of 1000"),
        ("@daily", "'0 0 0 * * ?'"),
        ("0 9 * * 1", "In Quartz it is '0 0 9 ? * MON'"),
        ("*/5 * * * *", "'0 */5 * * * ?'"),
        ("30 2 1 * *", "'0 30 2 1 * ?'"),
        ("0 9 * * 1-5", "'0 0 9 ? * MON-FRI'"),
        ("0 9 * * 0,6", "'0 0 9 ? * SUN,SAT'"),
        ("0 9 * * 5-7", "'0 0 9 ? * FRI-SUN'"),
        ("0 9 * * 0-7", "'0 0 9 ? * SUN-SAT'"),
        ("0 9 * * 1-5/2", "'0 0 9 ? * MON-FRI/2'"),
        ("0 9 1 * 1", "like Unix cron. Write UNIX CRON '0 9 1 * 1'."),
        ("*/90 * * * *", "EVERY 90 MINUTES"),
    ],
)
def test_a_refusal_names_the_fix(expression, advice):
    assert advice in refusal(expression)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.text("0123456789*?/,-LW#", max_size=4) | st.text(max_size=3), max_size=3),
    st.integers(0, 6),
)
def test_junk_is_refused_or_works(junk, place):
    fields = ["0", "0", "0", "*", "*", "?", "*"]
    fields[place : place + len(junk)] = junk
    try:
        timetable = cron(" ".join(fields))
    except Invalid:
        return
    now = datetime(2027, 1, 1, tzinfo=UTC)
    slot = timetable.next_after(now)
    assert slot is None or slot > now
    assert timetable.describe()
