"""A schedule that has run gets another zone. Each day is done once, or saving says otherwise."""

import pytest

from querybeat.errors import Invalid
from querybeat.model.audit import AuditFilter
from querybeat.service import audit
from tests.operations.test_health import change
from tests.support.rig import at

pytestmark = pytest.mark.slow

WEST, EAST = "America/New_York", "Asia/Tokyo"
TIME, DATE = "$nominal_time$", "$window_date$"
BY_DAY = "WITH (align_window = 'day')"


def move(rig, name, zone):
    return " ".join(rig.sql(f"ALTER SCHEDULED QUERY {name} SET (time_zone = '{zone}')").notices)


def create(rig, name, clauses, macro):
    rig.sql(f"CREATE SCHEDULED QUERY {name} {clauses} AS SELECT '{macro}'")


def days(rig, name):
    """Of January, as each run's text names them."""
    texts = [run.steps[0].text.removeprefix("SELECT '") for run in rig.runs(name)]
    return [int(text[8:10]) for text in texts]


def daily(hour):
    return [
        f"EVERY DAY AT '{hour:02}:00'",
        f"CRON '0 0 {hour} * * ?' STARTING '2027-01-04'",
        f"UNIX CRON '0 {hour} * * *'",
        f"EVERY DAY AT '{hour:02}:00' STARTING '2027-01-04'",
        f"EVERY 24 HOURS AT '{hour:02}:00' STARTING '2027-01-04'",
    ]


@pytest.mark.parametrize(
    ("hour", "moved_at", "zone"),
    [(7, "08:00", WEST), (2, "03:00", WEST), (7, "23:00", EAST), (2, "08:00", "Pacific/Auckland")],
)
def test_each_day_is_done_once(rig, hour, moved_at, zone):
    timed = {f"timed{place}": trigger for place, trigger in enumerate(daily(hour))}
    for name, trigger in timed.items():
        create(rig, name, trigger, TIME)
    create(rig, "aligned", f"{daily(hour)[0]} {BY_DAY}", DATE)
    rig.advance(f"2027-01-04 {moved_at}")
    assert [move(rig, name, zone) for name in timed] == [""] * len(timed)
    assert "would have been" not in move(rig, "aligned", zone)
    rig.sql("ALTER SCHEDULED QUERY timed0 SET (retry = 1)")  # It must not undo the move.
    rig.settle()
    rig.tick(5, hours=12)
    for name, trigger in timed.items():
        assert days(rig, name)[:3] == [4, 5, 6], trigger
    assert days(rig, "aligned")[:3] == [3, 4, 5]


@pytest.mark.parametrize("hour", [2, 20])
def test_a_move_that_is_taken_back_changes_nothing(rig, hour):
    create(rig, "timed", f"EVERY DAY AT '{hour:02}:00'", TIME)
    create(rig, "aligned", f"EVERY DAY AT '{hour:02}:00' {BY_DAY}", DATE)
    rig.advance(hours=21)
    for name in ("timed", "aligned"):
        for zone in (EAST, "UTC", WEST, "UTC"):
            move(rig, name, zone)
    rig.tick(2, days=1)
    assert (days(rig, "timed"), days(rig, "aligned")) == ([4, 5, 6], [3, 4, 5])


def test_a_start_that_is_read_anew_repeats_nothing(rig):
    replace = """CREATE OR REPLACE SCHEDULED QUERY replaced EVERY DAY STARTING '2027-01-04 07:00'
        WITH (time_zone = '{}') AS SELECT 1"""
    rig.sql(replace.format("UTC"))
    create(rig, "put", "EVERY DAY STARTING '2027-01-04 07:00'", TIME)
    # At 03:00 in New York's summer, which is 08:00 UTC in its winter.
    create(rig, "summer", "EVERY DAY STARTING '2026-07-01 07:00'", TIME)
    rig.advance("2027-01-04 07:30")
    rig.sql(replace.format(WEST))
    assert rig.api.put("scheduler/put", json={"time_zone": WEST}).is_success
    move(rig, "summer", WEST)
    coming = [rig.schedule(name).next_slot for name in ("replaced", "put", "summer")]
    assert coming == [at("2027-01-05 12:00"), at("2027-01-05 12:00"), at("2027-01-05 08:00")]


def test_frequent_slots_keep_their_real_spacing(rig):
    create(rig, "plain", "EVERY HOUR", "")
    create(rig, "timed", "EVERY HOUR", TIME)
    rig.advance(hours=8)
    assert move(rig, "plain", WEST) == ""
    assert "2027-01-04 04:00:00 is still to come" in move(rig, "timed", WEST)
    assert rig.schedule("plain").next_slot == at("2027-01-04 09:00")


def test_saving_names_what_no_choice_of_slot_can_prevent(rig):
    cases = {
        "late": (f"EVERY DAY AT '20:00' {BY_DAY}", DATE, EAST),
        "dated": ("EVERY DAY STARTING '2027-01-04 02:00'", TIME, WEST),
        "bare": ("EVERY DAY AT '07:00'", "$window_start$", WEST),
        "offset": ("EVERY DAY AT '07:00'", "$window_start_iso$", WEST),
    }
    for name, (clauses, macro, _) in cases.items():
        create(rig, name, clauses, macro)
    rig.advance(hours=21)
    told = {name: move(rig, name, zone) for name, (_, _, zone) in cases.items()}
    assert "$window_date$ is 2027-01-05, where it would have been 2027-01-04" in told["late"]
    assert "dated 2027-01-04, where it would have been 2027-01-05" in told["dated"]
    assert "next $window_start$ is 2027-01-04 02:00:00" in told["bare"]
    assert told["offset"] == ""


def test_the_firing_that_is_left_out_blocks_no_dependant(rig):
    create(rig, "up", "EVERY DAY AT '07:00'", "$window_start_iso$")
    create(rig, "down", "EVERY DAY AT '13:00' AFTER up WITH (wait_timeout = '2 hours')", "")
    rig.advance(hours=8)
    move(rig, "up", WEST)
    rig.advance("2027-01-04 13:00")
    assert rig.states("down") == ["succeeded"]
    rig.advance("2027-01-05 13:00")
    assert rig.states("down") == rig.states("up") == ["succeeded"] * 2


def test_a_resume_in_a_zone_that_is_gone_changes_nothing_until_it_has_another(rig):
    create(rig, "q", f"EVERY DAY AT '07:00' WITH (time_zone = '{WEST}')", DATE)
    rig.advance(hours=13)
    rig.sql("ALTER SCHEDULED QUERY q DISABLE")
    change(rig, f"UPDATE schedule_versions SET definition = replace(definition, '{WEST}', 'Go/Ne')")
    rig.restart()
    with pytest.raises(Invalid, match="Go/Ne"):
        rig.sql("ALTER SCHEDULED QUERY q ENABLE")
    assert not rig.schedule("q").enabled
    assert audit.search(rig.caller(), AuditFilter(action="schedule.resume")) == []

    move(rig, "q", "UTC")
    rig.sql("ALTER SCHEDULED QUERY q ENABLE")
    assert rig.schedule("q").enabled
