"""UNIX CRON, judged by cronsim, which follows Debian's cron."""

import random
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError

from querybeat.errors import Invalid
from querybeat.sql.grammar import parse_trigger
from querybeat.timing.timetable import timetable_for

MONTHS = ["jan", "Feb", "MAR", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["sun", "Mon", "TUE", "wed", "thu", "fri", "sat"]
CHANGES = [
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/London", "2027-10-31"),
    ("America/Santiago", "2027-09-05"),  # Midnight is skipped.
    ("Antarctica/Troll", "2027-03-28"),  # By two hours.
]
SECOND = timedelta(seconds=1)


def timetable(expression, zone="UTC"):
    return timetable_for(parse_trigger(f"UNIX CRON '{expression}'"), zone, None, None)


def a_field(rng, low, high, names=()):
    def value(number):
        has_name = number - low < len(names)
        return names[number - low] if has_name and rng.random() < 0.4 else str(number)

    def term():
        first, last = sorted(rng.randint(low, high) for _ in range(2))
        span, step = f"{value(first)}-{value(last)}", rng.choice([1, 2, 3, 5, 7, 20, 90])
        return rng.choice([value(first), value(last), span, f"{span}/{step}", f"*/{step}"])

    return "*" if rng.random() < 0.3 else ",".join(term() for _ in range(rng.choice([1, 1, 2, 3])))


def assert_agrees(expression, zone, start, count):
    judged = islice(CronSim(expression, start.astimezone(ZoneInfo(zone))), count)
    # Cronsim gives the end of a gap twice when that time matches by itself too. A slot is one.
    expected = sorted({time.astimezone(UTC) for time in judged})
    ours = timetable(expression, zone)
    if not expected:
        assert ours.next_after(start) is None, expression
        return
    assert list(ours.between(start, expected[-1])) == expected, (expression, zone)
    assert ours.count(start, expected[-1]) == len(expected), (expression, zone)
    assert [ours.previous(slot) for slot in expected[1:]] == expected[:-1], (expression, zone)


def test_seeded_expressions_fire_when_cronsim_says():
    rng = random.Random(1)
    for _ in range(250):
        fields = [a_field(rng, 0, 59), a_field(rng, 0, 23)] if rng.random() < 0.3 else ["15", "4"]
        day = a_field(rng, 1, 31) + rng.choice(["", "", "", ",L"])
        fields += [day, a_field(rng, 1, 12, MONTHS), a_field(rng, 0, 7, WEEKDAYS)]
        start = datetime(2027, 1, 1, tzinfo=UTC) + rng.randrange(10**8) * SECOND
        try:
            assert_agrees(" ".join(fields), "UTC", start, 12)
        except CronSimError:  # It refuses a day that the months lack.
            assert timetable(" ".join(fields)).next_after(start) is None


@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_clock_changes_go_as_cronsim_says(zone, day):
    rng = random.Random(day)
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)
    for _ in range(25):
        minute = rng.choice(["0", "30", "10,40", "*/30", "0-59/20"])
        hour = rng.choice(["*", "0-23", "*/2", "0", "1", "2", "3", a_field(rng, 0, 4)])
        assert_agrees(f"{minute} {hour} * * *", zone, start - timedelta(hours=2), 24)


def test_friday_the_13th_fires_once():
    august = datetime(2027, 8, 1, tzinfo=UTC), datetime(2027, 8, 31, tzinfo=UTC)
    assert [slot.day for slot in timetable("0 9 13 * 5").between(*august)] == [6, 13, 20, 27]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("15 4 1,15 * 5", "at 04:15 on the 1st and 15th of the month and on Friday (UTC)"),
        ("0 9 */10 * 7", "at 09:00 on Sunday, but only on the 1st, 11th, 21st and 31st of the"),
        ("0 9 1-31 * 5", "every day at 09:00"),
        ("0 9 L * *", "at 09:00 on the last day of the month"),
        ("*/5 * * * *", "every 5 minutes"),
        ("@hourly", "every hour"),
        ("@daily", "every day at 00:00"),
        ("@midnight", "every day at 00:00"),
        ("@weekly", "at 00:00 on Sunday"),
        ("@monthly", "at 00:00 on the 1st of the month (UTC)"),
        ("@yearly", "at 00:00 on the 1st of the month in January"),
        ("@Annually", "at 00:00 on the 1st of the month in January"),
    ],
)
def test_in_words(expression, words):
    assert timetable(expression).describe().startswith(words)


def test_what_surprises_gets_a_notice():
    assert "EVERY 90 MINUTES" in timetable("*/90 * * * *").gaps_notice()
    assert "EVERY 5 HOURS" in timetable("0 */5 * * *").gaps_notice()
    assert "both day fields" in timetable("0 0 */2 * 5").gaps_notice()
    assert timetable("*/5 */2 1 * 5").gaps_notice() is None
    assert timetable("@daily").gaps_notice() is None


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("0 0 9 * * ?", "leave out UNIX"),
        ("", "five fields"),
        ("0 9 ? * 1", r"Write '\*'"),
        ("0 9 * * 8", "0 to 7 or SUN to SAT"),
        ("0 9 0 * *", "1 to 31"),
        ("0 9 * * SAT-SUN", r"Write 6-7\."),
        ("0 22-2 * * *", r"Write 22-23,0-2\."),
        ("*/0 * * * *", "1 or more"),
        ("0 9 1,,2 * *", "Cannot read ''"),
        ("@reboot", "names no time"),
        ("@fortnightly", "@hourly, @daily"),
    ],
)
def test_a_refusal_names_the_fix(expression, advice):
    with pytest.raises(Invalid, match=advice):
        timetable(expression)


@pytest.mark.slow
def test_each_door_shows_it_and_takes_back_what_it_showed(rig):
    clause = "UNIX CRON '15 4 1,15 * 5'"
    rig.sql("CREATE SCHEDULED QUERY pay unix cron ' 15\t4  1,15 * 5' AS SELECT 1")
    [(created,)] = rig.rows("SHOW CREATE SCHEDULED QUERY pay")
    assert f"\n{clause}\n" in created
    assert rig.rows("SELECT schedule FROM information_schema.scheduled_queries") == [(clause,)]
    shown = rig.api.get("scheduler/1").json()
    assert shown["cron_expression"] == clause
    assert rig.api.put("scheduler/1", json=shown).status_code == 200
    assert rig.rows("SHOW CREATE SCHEDULED QUERY pay") == [(created,)]

    body = {"command_type": "HiveCommand", "command": {"query": "SELECT 1"}, "name": "rest"}
    refused = rig.api.post("scheduler", json=body | {"cron_expression": "15 4 1,15 * 5"})
    assert f"Write {clause}." in refused.text
    assert rig.api.post("scheduler", json=body | {"cron_expression": clause}).status_code == 200
    first, second = rig.rows(
        "SELECT schedule, next_execution FROM information_schema.scheduled_queries"
    )
    assert first == second
