"""Any definition can be written as SQL, and reads back the same."""

from dataclasses import fields, replace
from datetime import UTC, datetime, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querybeat.model.command import Dialect, LoadMode, Step, StepType, Watermark
from querybeat.model.definition import CatchUp, Check, Definition, Draft, Macro, Notification
from querybeat.model.inputs import FileInput, PartitionColumn, TableInput
from querybeat.model.result import FileFormat
from querybeat.sql.grammar import parse, render_create
from querybeat.sql.quoting import Quoting
from querybeat.timing.alignment import Alignment
from querybeat.timing.trigger import Cron, Interval, Unit
from tests.support.grammar import definition

AWKWARD = [*"'\"`\\;\n\r (é\ufeff", "--", "/*", "*/", "$$", "$d$", "$window_end$", "none", "script"]
texts = st.lists(st.sampled_from(["x", "SELECT ", *AWKWARD]), max_size=5).map("".join)
names = texts.filter(bool)
numbers = st.integers(-3, 3)
durations = st.timedeltas(timedelta(0), timedelta(days=9))
zones = st.sampled_from(["UTC", "America/New_York", "Asia/Kolkata"])
clocks = st.builds(time, st.integers(0, 23), st.integers(0, 59), st.sampled_from([0, 7]))
instants = st.integers(0, 8).map(  # Around an hour that New York has twice.
    lambda halves: datetime(2027, 11, 7, 4, tzinfo=UTC) + timedelta(minutes=30 * halves)
)
intervals = st.builds(Interval, st.integers(1, 90), st.sampled_from(Unit), st.none())


def maybe(values):
    return st.none() | values


def some(values):
    return st.lists(values, max_size=2).map(tuple)


def every_field(kind, **values):
    """Fails when the model gains a field that this test does not know."""
    assert set(values) == {each.name for each in fields(kind)} - {
        "echo",
        "catch_up_source",
        "scripts_use",
        "script_digests",
    }
    return st.fixed_dictionaries(values).map(lambda chosen: kind(**chosen))


window = {"window_start": numbers, "window_end": numbers, "interval": maybe(intervals)}
dialects = st.sampled_from(Dialect)
lookbacks = maybe(st.integers(0, 9) | durations)
load = {
    **dict.fromkeys(["source", "into"], maybe(texts)),
    "mode": st.sampled_from(LoadMode),
    "key": some(texts),
    "partition": some(st.tuples(texts, texts)),
    "watermark": maybe(every_field(Watermark, column=texts, lookback=lookbacks)),
}
steps = every_field(
    Step,
    **load,
    type=st.sampled_from(StepType),
    text=texts,
    dialect=dialects,
    parameters=some(st.tuples(texts, texts)),
    **dict.fromkeys(["script_location", "cluster", "variant"], maybe(texts)),
    **dict.fromkeys(["arguments", "launcher_arguments", "files", "archives"], some(texts)),
)
sql_steps = st.builds(Step, text=texts, dialect=dialects) | st.builds(Step, script_location=texts)
sql_steps |= st.builds(Step, text=texts, **load)
definitions = every_field(
    Definition,
    steps=st.lists(sql_steps | steps, min_size=1, max_size=2).map(tuple),
    trigger=st.just(Cron(" 0 0 9 ? * mon"))
    | st.builds(Interval, st.integers(1, 90), st.sampled_from(Unit), maybe(clocks)),
    start=instants,
    end=maybe(instants),
    cluster=st.just("default") | texts,
    database=maybe(texts),
    time_zone=zones,
    macros=some(st.builds(Macro, st.just("d") | texts, texts)),
    idempotent=st.booleans(),
    align_window=maybe(st.sampled_from(Alignment)),
    in_order=st.booleans(),
    catch_up=st.sampled_from(CatchUp),
    after=some(names),
    run_if=maybe(texts),
    when_changed=some(texts),
    **dict.fromkeys(["checks", "warn_checks"], some(st.builds(Check, texts, texts))),
    deadline=maybe(durations),
    notification=every_field(
        Notification,
        channels=some(texts),
        on_failure=st.booleans(),
        on_success=st.booleans(),
        digest_at=maybe(clocks),
        on_rows=st.booleans(),
        attach=maybe(st.sampled_from(FileFormat)),
    ),
    wait_for_files=some(
        every_field(FileInput, path=texts, done_flag=maybe(texts), id=maybe(texts), **window)
    ),
    wait_for_tables=some(
        every_field(
            TableInput,
            schema=texts,
            name=texts,
            columns=some(st.builds(PartitionColumn, texts, some(texts))),
            initial_instance=maybe(instants),
            time_zone=maybe(zones),
            **window,
        )
    ),
    **dict.fromkeys(["retry", "concurrency"], numbers),
    **dict.fromkeys(["retry_delay", "timeout", "wait_timeout"], durations),
    **dict.fromkeys(["disable_after_failures", "skip_after_failures"], maybe(numbers)),
)


def assert_round_trip(draft):
    text = render_create(draft.name, draft.definition, owner=draft.owner, enabled=draft.enabled)
    for quoting in Quoting:
        script, offset = f"{text};{text}\n;{text}", 0
        for _ in range(3):
            parsed, offset = parse(script, offset, lambda cluster, quoting=quoting: quoting)
            assert parsed.draft(cluster="default", database=None) == draft
        assert offset == len(script)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=100)
@given(names, definitions, maybe(texts), maybe(st.booleans()))
def test_any_definition_round_trips(name, made, owner, enabled):
    assert_round_trip(Draft(name=name, definition=made, owner=owner, enabled=enabled))


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(texts)
def test_any_text_round_trips(text):
    assert_round_trip(Draft(name="job", definition=replace(definition(), steps=(Step(text=text),))))


def test_defaults_are_left_out():
    made = definition("EVERY HOUR WITH (retry = 0, catch_up = 'all')", "SELECT '$window_end$'")
    assert render_create("job", made, owner=None, enabled=None) == (
        "CREATE SCHEDULED QUERY job\nCRON '0 0 * * * ? *'\nAS\nSELECT '$window_end$'"
    )


def test_the_layout():
    text = """CREATE SCHEDULED QUERY `daily sales`
EVERY DAY
STARTING '2027-11-07 01:30:00-05:00'
ENDING '2028-01-01 00:00:00'
EXECUTED AS 'etl'
DISABLED
AFTER load
WITH (
  cluster = 'reports',
  time_zone = 'America/New_York',
  wait_for_files = (
    (path = 's3://lake/sales/%Y-%m-%d', done_flag = '_SUCCESS', window_start = -1),
    (path = 's3://lake/rates')
  )
)
AS SCRIPT 'SELECT 1;
SELECT 2'"""
    draft = parse(text, 0, lambda cluster: Quoting.HIVE)[0].draft(cluster="default", database=None)
    assert render_create(draft.name, draft.definition, owner="etl", enabled=False) == text


@pytest.mark.parametrize("text", ["SELECT 1 -- why", r"SELECT 'a\'", "SELECT $tag$", " SELECT 1"])
def test_text_that_would_not_survive_is_quoted(text):
    made = replace(definition(), steps=(Step(text=text),))
    assert "\nAS SCRIPT " in render_create("job", made, owner=None, enabled=None)


def test_a_schedule_whose_zone_is_gone_can_still_be_shown():
    broken = replace(definition("EVERY DAY STARTING '2027-01-01'"), time_zone="Gone/Away")
    text = render_create("job", broken, owner=None, enabled=None)
    assert "STARTING '2027-01-01T00:00:00Z'\nWITH (time_zone = 'Gone/Away')" in text
