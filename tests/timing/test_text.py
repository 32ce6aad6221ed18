"""Zones, instants and durations as people write them."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querybeat.errors import Invalid
from querybeat.timing.durations import format_duration, parse_duration
from querybeat.timing.zones import format_local, format_utc, load_zone, parse_instant


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("America/New_Yrok", "Did you mean 'America/New_York'?"),
        ("New York", "Did you mean 'America/New_York'?"),
        ("Kolkata", "Did you mean 'Asia/Kolkata'?"),
        *[(name, "mean 'Asia/Kolkata'?") for name in ("Mumbai", "Asia/Mumbai", "new delhi")],
        *[(name, "mean 'Asia/Kolkata'?") for name in ("Asia/Bangalor", "Aisa/Kolkata", "Kolkatta")],
        ("São Paulo", "Did you mean 'America/Sao_Paulo'?"),
        ("Beijing", "Did you mean 'Asia/Shanghai'?"),
        ("San Jose", "Did you mean 'America/Costa_Rica' or 'America/Los_Angeles'?"),
        ("Europe/Birmingham", "Did you mean 'Europe/London'?"),
        # Each is spelt much like a zone that is hours away.
        *[(name, "IANA name") for name in ("India", "Austria", "Granada", "Asia/Hubei", "Parma")],
        *[(name, "IANA name") for name in ("IST", "GMT+5", "+05:30", "", "\0", "../zone.tab")],
        *[(name, "Unknown time_zone") for name in ("America", "localtime", "/UTC", "x" * 9000)],
    ],
    ids=lambda text: repr(text[:20]),
)
def test_an_unknown_zone(name, advice):
    with pytest.raises(Invalid) as caught:
        load_zone(name)
    assert advice in str(caught.value)
    assert caught.value.field == "time_zone"


def test_a_zone_in_any_case():
    assert load_zone(" asia/kolkata").key == "Asia/Kolkata"


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("2027-01-01", "2027-01-01T05:00:00Z"),
        (" 2027-01-01 2:00 ", "2027-01-01T07:00:00Z"),
        ("2027-01-01T02:00:30.999", "2027-01-01T07:00:30Z"),
        ("2012-07-01T02:00Z", "2012-07-01T02:00:00Z"),
        ("2027-01-01 02:00 utc", "2027-01-01T02:00:00Z"),
        ("2027-01-01 02:00:00 +0530", "2026-12-31T20:30:00Z"),
        ("2027-03-14 02:30", "2027-03-14T07:00:00Z"),
        ("2027-11-07 01:30", "2027-11-07T05:30:00Z"),
        ("2027-11-07 01:30-05:00", "2027-11-07T06:30:00Z"),
    ],
)
def test_instants(text, instant):
    assert format_utc(parse_instant(text, "America/New_York", field="starting")) == instant


@pytest.mark.parametrize(
    "text",
    [
        *["", "tomorrow", "01/02/2027", "2027-02-30", "1969-12-31", "2200-01-01"],
        *["2027-01-01 24:30", "2027-01-01 02:00+25:00", "2027-01-01 02:00 PM"],
    ],
)
def test_a_bad_instant_names_its_field(text):
    with pytest.raises(Invalid, match="as a time for ending") as caught:
        parse_instant(text, "UTC", field="ending")
    assert caught.value.field == "ending"


def test_format_local():
    instant = parse_instant("2027-01-01", "UTC", field="starting")
    assert format_local(instant, "Asia/Kolkata") == "2027-01-01 05:30:00"


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("90 seconds", "1 minute 30 seconds"),
        ("1 Hour, 30 minutes", "1 hour 30 minutes"),
        ("1.5h", "1 hour 30 minutes"),
        ("1 day 12 hours", "36 hours"),
        ("1 week", "7 days"),
        ("0.25 seconds", "0.25 seconds"),
        ("0 minutes", "0 seconds"),
    ],
)
def test_durations(text, written):
    assert format_duration(parse_duration(text, field="timeout")) == written


@pytest.mark.parametrize("text", ["", "90", "-1 hour", "1 month", "1 ms", "9" * 12 + " weeks"])
def test_a_bad_duration_names_its_field(text):
    with pytest.raises(Invalid, match="timeout") as caught:
        parse_duration(text, field="timeout")
    assert caught.value.field == "timeout"


@settings(derandomize=True, deadline=None)
@given(st.timedeltas(timedelta(0), timedelta(days=400)))
def test_durations_round_trip(duration):
    assert parse_duration(format_duration(duration), field="timeout") == duration
