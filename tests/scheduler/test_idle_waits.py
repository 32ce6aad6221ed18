"""Waiting costs little, and news reaches a waiting run without a poll."""

import threading
from unittest.mock import Mock

import pytest

from querybeat.metastore import runs, waiting
from querybeat.scheduler.slots.looking import Round
from tests.support.by_hand import look_at_inputs
from tests.support.counting import metastore_statements
from tests.support.network import free_port
from tests.support.operations import post

PAIR = """CREATE SCHEDULED QUERY up EVERY DAY WITH (catch_up = 'all') AS SELECT 1;
    ALTER SCHEDULED QUERY up DISABLE;
    CREATE SCHEDULED QUERY down EVERY DAY AFTER up AS SELECT 1"""


def wait_for_files(rig, names):
    for name in names:
        options = f"wait_for_files = (path = '{name}/in'), wait_timeout = '3 days'"
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY DAY WITH ({options}) AS SELECT 1")


def statements_in(rig, beats):
    with metastore_statements() as sent:
        for _ in range(beats):
            rig.jump(seconds=5)
            look_at_inputs(rig)
    return len(sent)


@pytest.mark.slow
def test_an_ending_wakes_the_nodes_only_if_a_run_waits_for_it(any_rig):
    rig = any_rig
    rig.sql(f"{PAIR}; CREATE SCHEDULED QUERY alone EVERY DAY DISABLED AS SELECT 1")
    rig.advance(days=1)
    woken = threading.Event()
    rig.node.context.store.on_change(woken.set)
    for name, wakes in [("alone", False), ("up", True)]:
        rig.sql(f"ALTER SCHEDULED QUERY {name} ENABLE; ALTER SCHEDULED QUERY alone EXECUTE")
        rig.step()
        rig.wait_for_workers()
        woken.clear()
        rig.step()
        assert woken.is_set() is wakes


@pytest.mark.slow
@pytest.mark.parametrize(
    "release",
    [
        lambda rig: post(rig, "schedules/up/resume", skip_missed=True),
        lambda rig: rig.sql("ALTER SCHEDULED QUERY up ENABLE"),
        lambda rig: rig.sql("ALTER SCHEDULED QUERY up EVERY DAY STARTING '2027-02-01 00:00:00'"),
    ],
    ids=["skipped", "run", "edited"],
)
def test_a_dependant_goes_on_while_the_clock_stands_still(any_rig, release):
    any_rig.sql(PAIR)
    any_rig.advance(days=1)
    assert any_rig.states("down") == ["waiting"]
    release(any_rig)
    any_rig.settle()
    assert any_rig.states("down") == ["succeeded"]


def test_a_report_shows_at_once_that_the_upstream_has_begun(rig):
    rig.sql(f"{PAIR}; ALTER SCHEDULED QUERY up SET (wait_for_files = (path = 'never'))")
    rig.advance(days=1)
    assert "(not run yet)" in rig.runs("down")[0].inputs.missing[0]
    rig.sql("ALTER SCHEDULED QUERY up ENABLE")
    rig.settle()
    assert "(not finished)" in rig.runs("down")[0].inputs.missing[0]


def test_a_dependant_rests_until_the_safety_look_which_finds_a_missed_wake_up(rig, monkeypatch):
    rig.sql(PAIR)
    rig.advance(days=1, seconds=1)
    assert statements_in(rig, beats=10) == 10  # For the time of the next look.

    monkeypatch.setattr(waiting, "probe_now", Mock())
    monkeypatch.setattr(waiting, "refresh_dependants", Mock())
    rig.sql("ALTER SCHEDULED QUERY up ENABLE")
    rig.settle()
    assert (rig.states("up"), rig.states("down")) == (["succeeded"], ["waiting"])
    rig.advance(minutes=5)
    assert rig.states("down") == ["succeeded"]


@pytest.mark.slow
def test_a_wake_up_during_a_look_is_not_put_off(any_rig, monkeypatch):
    rig = any_rig
    rig.sql(PAIR)
    rig.advance(days=1)
    rig.jump(minutes=5)
    look, pending = Round.upstreams, [lambda: post(rig, "schedules/up/resume", skip_missed=True)]

    def overtaken(*arguments):
        seen = look(*arguments)
        while pending:
            pending.pop()()
        return seen

    monkeypatch.setattr(Round, "upstreams", overtaken)
    look_at_inputs(rig)
    rig.settle()
    assert (pending, rig.states("down")) == ([], ["succeeded"])


def test_a_resting_dependant_expires_on_time(rig):
    rig.sql(f"{PAIR}; ALTER SCHEDULED QUERY down SET (wait_timeout = '62 seconds')")
    rig.advance(days=1)
    rig.advance(seconds=61)
    assert rig.states("down") == ["waiting"]
    rig.advance(seconds=1)
    assert rig.states("down") == ["expired"]


@pytest.mark.slow
def test_a_round_of_looks_costs_the_same_statements_for_one_run_and_for_many(any_rig):
    counts = []
    for names in (["a"], [f"b{number}" for number in range(10)]):
        wait_for_files(any_rig, names)
        any_rig.advance(days=1)
        any_rig.advance(seconds=5)
        counts.append(statements_in(any_rig, beats=3))
    assert any_rig.states().count("waiting") == 11
    assert counts[0] == counts[1]


def test_a_local_file_is_noticed_within_probe_seconds_however_long_the_wait(rig):
    wait_for_files(rig, ["a", "b"])
    rig.advance(days=1)
    rig.advance(hours=5)
    rig.node.data.write("b/in", b"")
    rig.advance(seconds=5)
    assert rig.states() == ["waiting", "succeeded"]


def test_a_found_file_that_is_gone_again_releases_no_run(rig):
    files = "wait_for_files = ((path = 'a'), (path = 'b'))"
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY DAY WITH ({files}) AS SELECT 1")
    rig.node.data.write("a", b"")
    rig.advance(days=1)
    rig.advance(seconds=5)
    rig.node.data.delete("a")
    rig.node.data.write("b", b"")
    rig.advance(seconds=5)
    assert rig.runs("q")[0].inputs.missing == ("a",)
    rig.advance(seconds=5)
    rig.node.data.delete("b")
    rig.advance(minutes=1)
    assert rig.runs("q")[0].inputs.missing == ("a", "b")


def test_an_outage_reads_each_held_up_run_once(make_rig, monkeypatch):
    rig = make_rig(f'[clusters.gone]\nurl = "postgresql://nobody@127.0.0.1:{free_port()}/db"')
    for name in "abc":
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY DAY WITH (cluster = 'gone') AS SELECT 1")
    rig.advance(days=1)
    read = Mock(wraps=runs.from_row)
    monkeypatch.setattr(runs, "from_row", read)
    for _ in range(5):
        rig.jump(seconds=1)
        rig.node.scheduler.keepers["gone"].step()
    assert read.call_count == 3
    assert rig.states() == ["queued"] * 3
