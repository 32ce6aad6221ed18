"""For many definitions: an untouched form changes nothing, and one field changes only itself."""

import random
from dataclasses import replace
from datetime import time, timedelta
from itertools import islice

import pytest
from hypothesis import Phase, given, settings

from querybeat.doors.console.editor import form, rows
from querybeat.model.command import Watermark
from querybeat.model.definition import CatchUp, Check, Macro
from querybeat.model.inputs import FileInput
from querybeat.timing.trigger import Cron
from tests.grammar.test_render import definitions
from tests.support.rig import at

pytestmark = pytest.mark.slow


def setting(**changes):
    return lambda definition: replace(definition, **changes)


def adding(name, entry):
    return lambda definition: replace(definition, **{name: (*getattr(definition, name), entry)})


def telling(**changes):
    return lambda it: replace(it, notification=replace(it.notification, **changes))


def first_step(**changes):
    return lambda it: replace(it, steps=(replace(it.steps[0], **changes), *it.steps[1:]))


# What is typed, and all that it may change.
CHANGES = [
    ({"time_zone": "Pacific/Auckland"}, setting(time_zone="Pacific/Auckland")),
    ({"trigger": "unix cron '5 4 * * 0'"}, setting(trigger=Cron("5 4 * * 0", unix=True))),
    ({"starting": "2026-01-01 00:00Z"}, setting(start=at("2026-01-01"))),
    ({"ending": "2031-01-01 05:30+05:30"}, setting(end=at("2031-01-01"))),
    ({"ending": ""}, setting(end=None)),
    ({"cluster": "other"}, setting(cluster="other")),
    ({"database": " sales "}, setting(database="sales")),
    ({"catch_up": "none"}, setting(catch_up=CatchUp.NONE)),
    ({"align_window": ""}, setting(align_window=None)),
    ({"retry": "2"}, setting(retry=2)),
    ({"timeout": "90 minutes"}, setting(timeout=timedelta(minutes=90))),
    ({"deadline": ""}, setting(deadline=None)),
    ({"idempotent": "on"}, setting(idempotent=True)),
    ({"in_order": ""}, setting(in_order=False)),
    ({"run_if": "SELECT 7\n"}, setting(run_if="SELECT 7\n")),
    ({"when_changed": 'a.b, "c,d"'}, setting(when_changed=("a.b", "c,d"))),
    ({"on_success": "on"}, telling(on_success=True)),
    ({"digest_at": "4:30"}, telling(digest_at=time(4, 30))),
    ({"step0": "SELECT 7"}, first_step(text="SELECT 7")),
    ({"step0-into": "raw.t"}, first_step(into="raw.t")),
    ({"step0-key": "a, b"}, first_step(key=("a", "b"))),
    (
        {"step0-watermark": "id", "step0-lookback": "5"},
        first_step(watermark=Watermark(column="id", lookback=5)),
    ),
]
NEW_ROWS = [
    ("macros", {"name": "m", "expression": "1"}, Macro("m", "1")),
    ("checks", {"name": "c", "query": "SELECT 1"}, Check("c", "SELECT 1")),
    ("wait_for_files", {"path": "in", "window_start": "-1"}, FileInput(path="in", window_start=-1)),
    ("after", {"name": "up"}, "up"),
]


@settings(derandomize=True, deadline=None, max_examples=60, phases=[Phase.generate])
@given(definitions)
def test_one_field_changes_only_itself(definition):
    shown = form.texts_of(definition)
    untouched = form.Reading(shown, definition)
    assert (untouched.definition, untouched.errors) == (definition, {})
    for typed, change in CHANGES:
        if typed.keys() <= shown.keys():
            reading = form.Reading(shown | typed, definition)
            assert (reading.definition, reading.errors) == (change(definition), {}), typed
    for name, cells, entry in NEW_ROWS:
        if rows.filled_in(shown, name) != rows.all_in(shown, name):
            continue  # No stored schedule has a blank entry.
        typed = {f"{name}-9-{cell}": text for cell, text in cells.items()}
        assert form.Reading(shown | typed, definition).definition == adding(name, entry)(definition)


TRIGGERS = (
    "EVERY HOUR",
    "EVERY DAY AT '06:30'",
    "CRON '0 0 9 ? * mon-fri'",
    "UNIX CRON '15 4 1,15 * 5'",
    "EVERY 90 MINUTES",
    "CRON '0 0 12 L * ?' STARTING '2026-02-01'",
    "EVERY 3 MONTHS STARTING '2026-08-31 23:00'",
    "EVERY MONTH STARTING '2026-10-30 02:30' ENDING '2028-01-01'",
    "EVERY YEAR STARTING '2024-02-29'",
    "EVERY 5 HOURS AT '03:00' STARTING '2026-12-30'",
    "EVERY 2 DAYS STARTING '2026-03-08 02:30'",  # New York skips this time.
    "EVERY WEEK STARTING '2026-11-01 01:30-05:00'",  # And has this one twice.
    "EVERY DAY STARTING '2026-01-01' ENDING '2026-02-01'",
    "EVERY 2 WEEKS STARTING '2027-03-01 08:00:15'",
)
OPTIONS = (
    "catch_up = 'none'",
    "align_window = 'day'",
    "retry = 2, retry_delay = '90 seconds', idempotent = true, in_order = false",
    "deadline = '2 hours', disable_after_failures = 0, digest_at = '04:30:15'",
    "notify_on = ('success')",
    "macros = (d = '\"a\" +\\r\\n \"</textarea>\"', e = 'd')",
    "wait_for_files = ((path = ' in/%Y ', done_flag = '', id = 'a\\nb', interval = '2 hours'))",
    "wait_for_tables = ((schema = '', name = 't', columns = (a = ('x,y', ''), b = '%d'),"
    " initial_instance = '2026-01-01'))",
    "checks = (`it's` = '\\nSELECT 1 WHERE false'), when_changed = ('a.b', 'c.d')",
)
COMMANDS = (
    "SELECT '$window_start$', '&amp;'",
    "SCRIPT '\\nSELECT 1;\\r\\nSELECT 2 '",
    "STEPS ((text = 'SELECT 1 AS id', into = 'copied', mode = 'merge', key = 'id',"
    " watermark = (column = 'id', lookback = 3), partition = (dt = '$window_date$')))",
    "STEPS ((type = 'shell', text = 'echo $1', arguments = ('a b')),"
    " (text = 'SELECT 1', dialect = 'spark'), (text = 'SELECT 2', dialect = 'presto'))",
)
ZONES = ("UTC", "America/New_York", "America/New_York", "Asia/Kolkata")


def statements():
    for seed, trigger in enumerate(TRIGGERS):
        pick = random.Random(seed)
        options = [f"time_zone = '{pick.choice(ZONES)}'", *pick.sample(OPTIONS, 3)]
        state = pick.choice(["ENABLED", "DISABLED"])
        yield f"{trigger} {state} WITH ({', '.join(options)}) AS {pick.choice(COMMANDS)}"


def coming_slots(schedule, now):
    return list(islice(schedule.definition.timetable.between(now, at("2040-01-01")), 15))


def test_through_the_page_nothing_changes_and_a_clone_has_the_same_slots(rig, admin):
    now = rig.clock.now()
    for number, statement in enumerate(statements()):
        rig.sql(f"CREATE SCHEDULED QUERY q{number} {statement}")
        original = rig.schedule(f"q{number}")
        assert "Nothing was changed" in admin.submit(f"/schedules/{original.id}/edit").text
        assert rig.schedule(original.name) == original, statement

        admin.submit(f"/schedules/{original.id}/clone")
        copy = rig.schedule(f"q{number}_copy")
        assert (copy.definition, copy.enabled) == (original.definition, original.enabled), statement
        assert coming_slots(copy, now) == coming_slots(original, now)
        assert copy.next_slot == next(iter(coming_slots(original, now)), None), statement
