from datetime import UTC, datetime

import pytest

from querybeat.errors import Invalid
from querybeat.inputs.resolve import awaited, check_inputs
from querybeat.model.definition import Definition
from querybeat.model.inputs import FileInput, PartitionColumn, TableInput
from querybeat.model.slot import Slot
from querybeat.timing.trigger import Cron, Interval, Unit

DAY = Interval(1, Unit.DAY)
PREVIOUS = {"window_start": -1, "window_end": -1}


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def defined(*inputs, trigger=DAY, **options):
    return Definition(
        steps=(),
        trigger=trigger,
        wait_for_files=tuple(each for each in inputs if isinstance(each, FileInput)),
        wait_for_tables=tuple(each for each in inputs if isinstance(each, TableInput)),
        **options,
    )


def table(columns, **options):
    listed = tuple(PartitionColumn(name, tuple(values)) for name, values in columns.items())
    return TableInput(**{"schema": "db", "name": "t", **options}, columns=listed)


def labels(nominal, *inputs, values=None, **options):
    definition = defined(*inputs, **options)
    check_inputs(definition)
    slot = Slot(utc(nominal), utc(nominal), utc(nominal))
    return [item.label for item in awaited(definition, slot, values or {})]


@pytest.mark.parametrize(
    ("nominal", "day"),
    [("2015-01-01", "2014-12-31"), ("2015-01-02", "2015-01-01"), ("2015-01-03", "2015-01-02")],
)
def test_the_previous_days_file(nominal, day):
    file = FileInput(path="schedule-%Y-%m-%d-%H-%M-%S", **PREVIOUS)
    assert labels(nominal, file) == [f"schedule-{day}-00-00-00"]


def test_a_window_counts_intervals_with_both_ends():
    file = FileInput(path="%Y-%m-%d", window_start=-2, interval=Interval(2, Unit.DAY))
    assert labels("2015-03-05", file) == ["2015-03-01", "2015-03-03", "2015-03-05"]


def test_the_default_interval_is_the_schedules_or_a_day_for_a_cron():
    file = FileInput(path="%d/%H%M", window_start=-2, window_end=-2)
    assert labels("2015-03-05 12:00", file, trigger=Interval(30, Unit.MINUTE)) == ["05/1100"]
    assert labels("2015-03-05 12:00", file, trigger=Cron("0 0/30 * * * ?")) == ["03/1200"]


def test_the_done_flag_follows_the_path_and_nothing_is_awaited_twice():
    file = FileInput(path="s3://lake/%m/", done_flag="_SUCCESS", window_start=-3)
    assert labels("2015-03-02", file) == ["s3://lake/02/_SUCCESS", "s3://lake/03/_SUCCESS"]


def test_days_keep_their_local_time_across_a_clock_change():
    file = FileInput(path="%d-%H", window_start=-1)
    assert labels("2015-03-09 04:00", file, time_zone="America/New_York") == ["08-00", "09-00"]


def test_a_percent_sign_from_a_macro_stays_text():
    inputs = FileInput(path="%Y/$m$/100%$d$"), table({"c": ["$m$-%Y"]})
    assert labels("2015-03-05", *inputs, values={"m": "%d", "d": "d"}) == [
        "2015/%d/100%d",
        "db.t/c=%d-2015",
    ]


def test_every_combination_of_partition_values():
    columns = {
        "stock_exchange": ["nasdaq", "nyse"],
        "stock_symbol": ["ibm", "orcl"],
        "year": ["%Y"],
        "date1": ["%Y-%m-%d"],
    }
    ticks = table(columns, initial_instance=utc("2012-07-01"), **PREVIOUS)
    assert labels("2013-01-02 02:00", ticks) == [
        f"db.t/stock_exchange={exchange}/stock_symbol={symbol}/year=2013/date1=2013-01-01"
        for exchange in ("nasdaq", "nyse")
        for symbol in ("ibm", "orcl")
    ]


def test_an_empty_value_matches_any():
    assert labels("2015-03-05", table({"dt": ["%Y-%d"], "source": [""]})) == ["db.t/dt=2015-05"]
    assert labels("2015-03-05", table({})) == ["db.t"]


def test_instances_count_from_the_first_without_drift_and_none_precedes_it():
    monthly = table(
        {"dt": ["%m-%d"]},
        initial_instance=utc("2015-01-31"),
        interval=Interval(1, Unit.MONTH),
        window_start=-5,
    )
    assert labels("2015-04-29", monthly) == ["db.t/dt=01-31", "db.t/dt=02-28", "db.t/dt=03-31"]
    assert labels("2015-01-31", monthly) == ["db.t/dt=01-31"]
    assert labels("2015-01-30", monthly) == []


def test_a_table_can_have_its_own_zone():
    tokyo = table({"dt": ["%d"]}, time_zone="Asia/Tokyo")
    assert labels("2015-03-05 20:00", tokyo) == ["db.t/dt=06"]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([FileInput(path="a"), FileInput(path=" ")], "File input 2: The path is empty"),
        ([FileInput(path="a", window_end=-1)], r"window_start \(0\) is after window_end \(-1\)"),
        ([FileInput(path="a", window_start=-10_000)], "limit is 10,000"),
        ([FileInput(path="a", window_start=-6000)] * 2, "limit is 10,000"),
        ([FileInput(path="a", window_start=10**30, window_end=10**30)], "too far"),
        ([FileInput(path="a", interval=Interval(0, Unit.DAY))], "never advances"),
        ([FileInput(path="a")] * 101, "limit is 100"),
        ([table({}, name="")], "name is empty"),
        ([table({}, time_zone="Mars/Base")], "Mars/Base"),
        ([table({}, window_start=1)], "is after window_end"),
        ([table({"dt": ["a"], "DT": ["b"]})], "each partition column once"),
        ([table(dict.fromkeys("abcde", "0123456789"))], "limit is 10,000"),
    ],
)
def test_bad_inputs_are_refused(inputs, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        check_inputs(defined(*inputs))
    is_file = isinstance(inputs[0], FileInput)
    assert refusal.value.field == ("wait_for_files" if is_file else "wait_for_tables")
