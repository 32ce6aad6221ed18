from dataclasses import replace
from datetime import UTC, datetime

import pytest

from querybeat.errors import Invalid
from querybeat.model.command import Step
from querybeat.model.definition import Definition, Job, Macro
from querybeat.model.inputs import FileInput
from querybeat.model.rendering import (
    check_macros,
    macro_values,
    render_step,
    substitute,
    undeclared,
    uses_macros,
)
from querybeat.model.slot import Slot
from querybeat.timing.trigger import Cron

# New York's clocks go back between these, so both are 01:30 there.
FIRST, SECOND = (datetime(2026, 11, 1, hour, 30, tzinfo=UTC) for hour in (5, 6))


def values_of(**macros):
    declared = tuple(Macro(*pair) for pair in macros.items())
    job = Job(steps=(), time_zone="America/New_York", macros=declared)
    return macro_values(job, Slot(SECOND, FIRST, SECOND), 42, SECOND)


def test_built_in_values():
    assert values_of() == {
        "nominal_time": "2026-11-01 01:30:00",
        "nominal_time_utc": "2026-11-01 06:30:00",
        "window_start": "2026-11-01 01:30:00",
        "window_start_utc": "2026-11-01 05:30:00",
        "window_end": "2026-11-01 01:30:00",
        "window_end_utc": "2026-11-01 06:30:00",
        "nominal_time_iso": "2026-11-01T01:30:00-05:00",
        "window_start_iso": "2026-11-01T01:30:00-04:00",
        "window_end_iso": "2026-11-01T01:30:00-05:00",
        "window_date": "2026-11-01",
        "run_id": "42",
        "Qubole_nominal_time": "Sun Nov 01 2026 01:30:00 GMT-0500",
        "Qubole_nominal_time_iso": "2026-11-01T06:30:00.000Z",
    }


def test_a_macro_can_use_and_replace_a_built_in():
    values = values_of(window_start="moment.utc(window_start_utc).format('HH') + '/' + run_id")
    assert values["window_start"] == "05/42"


def test_a_failure_names_the_macro():
    with pytest.raises(Invalid, match="Macro 'early': 'late' is not defined") as refusal:
        values_of(early="late", late="1")
    assert refusal.value.field == "macros"


@pytest.mark.parametrize(
    ("macros", "cause"),
    [
        ([Macro("my-day", "1")], "'my-day': Name it with letters"),
        ([Macro("null", "1")], "word of JavaScript"),
        ([Macro("d", "T.format(")], "'d': The expression ends too soon"),
        ([Macro("d" * 256, "1")], "limit is 255"),
        ([Macro(f"m{n}", "1") for n in range(101)], "limit is 100"),
    ],
)
def test_bad_macros_are_refused(macros, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        check_macros(macros)
    assert refusal.value.field == "macros"


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("SELECT '$d$', '$.a' WHERE 'ab' LIKE 'a%'", "SELECT '5', '$.a' WHERE 'ab' LIKE 'a%'"),
        ("t_$d$_$d$$d$", "t_5_55"),
        ("'$.a'$d$ $x$d$ $$d$$", "'$.a'5 $x5 $5$"),
        ("$d$d$", "5d$"),
        ("$CONDITIONS ${d} $D$ $d", "$CONDITIONS ${d} $D$ $d"),
        ("$tricky$\r\n$empty$.", "$d$ \\1\r\n."),
    ],
)
def test_only_defined_names_change(text, filled):
    assert substitute(text, {"d": "5", "tricky": "$d$ \\1", "empty": ""}) == filled


def test_look_alikes_are_listed_once():
    assert undeclared("$d$_$d$ $day$ '$.a' $day$ $1$ $other$", {"d": "5"}) == ["day", "other"]


def test_output_is_bounded_over_a_whole_step():
    with pytest.raises(Invalid, match="characters from macros"):
        render_step(Step(arguments=("$big$",) * 100), {"big": "x" * 20_000})


def step_with(text):
    texts = dict.fromkeys(("arguments", "launcher_arguments", "files", "archives"), (text, "-v"))
    return Step(text=text, script_location=text, parameters=(("day", text),), **texts)


def test_every_field_is_filled_and_a_value_stays_one_argument():
    assert render_step(step_with("$d$"), {"d": "a 'b"}) == step_with("a 'b")


def test_uses_macros():
    plain = Definition(steps=(Step(text="SELECT 1"),), trigger=Cron("0 0 * * * ?"))
    assert not uses_macros(plain)
    for change in (
        {"macros": (Macro("d", "1"),)},
        {"steps": (Step(arguments=("$run_id$",)),)},
        {"steps": (Step(script_location="daily.sql"),)},
        {"wait_for_files": (FileInput(path="in/$window_end$"),)},
    ):
        assert uses_macros(replace(plain, **change))
