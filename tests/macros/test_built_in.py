"""The built-in macros that carry their zone's offset, and the window's date."""

from dataclasses import replace

import pytest

from querybeat.model import built_in_macros, rendering, slot_use
from querybeat.model.definition import CatchUp, CatchUpSource
from querybeat.model.slot import Slot, SlotUse
from tests.support.grammar import definition
from tests.support.rig import at

# Clocks in Paris go back at 01:00 UTC, so both ends show 02:30.
SLOT = Slot(at("2027-10-31 01:30"), at("2027-10-31 00:30"), at("2027-10-31 01:30"))


def values(options):
    return rendering.macro_values(
        definition(f"EVERY HOUR WITH ({options})"), SLOT, 1, at("2027-11-01")
    )


@pytest.mark.parametrize(
    ("zone", "start", "end"),
    [
        ("Europe/Paris", "2027-10-31T02:30:00+02:00", "2027-10-31T02:30:00+01:00"),
        ("America/St_Johns", "2027-10-30T22:00:00-02:30", "2027-10-30T23:00:00-02:30"),
        ("UTC", "2027-10-31T00:30:00+00:00", "2027-10-31T01:30:00+00:00"),
    ],
)
def test_their_values(zone, start, end):
    found = values(f"time_zone = '{zone}'")
    assert (found["window_start_iso"], found["window_date"]) == (start, start[:10])
    assert found["window_end_iso"] == found["nominal_time_iso"] == end
    assert found.keys() == built_in_macros.NAMES


def test_they_decide_the_default_catch_up_and_open_no_dollar_quote():
    body = "SELECT $window_date$; SELECT $window_date$"
    made = definition("EVERY HOUR WITH (cluster = 'reports')", body)
    assert (made.steps[0].text, made.catch_up) == ("SELECT $window_date$", CatchUp.ALL)
    assert slot_use.of(definition(body="SELECT '$nominal_time_iso$'")) is SlotUse.TIME


def test_a_stored_schedule_keeps_its_own_macro_of_such_a_name():
    own = "macros = (window_date = $$Qubole_nominal_time.format('DD.MM.')$$)"
    assert values(own)["window_date"] == "31.10."
    made = definition(f"EVERY HOUR WITH ({own})", "SELECT '$window_date$'")
    stored = replace(made, catch_up_source=CatchUpSource.UNRECORDED)
    assert slot_use.of(stored) is SlotUse.TIME
    assert slot_use.skips_by_default(stored)
