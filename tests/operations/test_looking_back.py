"""Runs by time, skipped slots, and the system tables that hold both."""

import random
from datetime import timedelta

import pytest
from sqlalchemy import insert

from querybeat.metastore import runs_by_time, skipped, tables
from querybeat.model.run import RunKind, RunState
from tests.support.by_hand import succeed, take_runs
from tests.support.operations import post
from tests.support.rig import at

RUNS, SKIPPED = "information_schema.scheduled_runs", "information_schema.skipped_slots"


def listed(rig, route, **query):
    answer = rig.api.get(route, params={key.rstrip("_"): value for key, value in query.items()})
    assert answer.is_success, answer.text
    return answer.json()[route]


def names(rig, **query):
    return sorted(run["schedule"] for run in listed(rig, "runs", **query))


def daily(rig, name, time, options="retry = 0"):
    rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY DAY AT '{time}' WITH ({options}) AS SELECT 1")


@pytest.mark.slow
def test_what_ran_at_three(rig):
    for name, time in {
        "over": "01:00",
        "long": "02:00",
        "endless": "02:30",
        "then": "04:00",
    }.items():
        daily(rig, name, f"{time}:00")
    daily(rig, "late", "12:00:00", "time_zone = 'Asia/Tokyo'")
    rig.advance(hours=1)
    rig.jump(hours=1)
    [long] = take_runs(rig, 1)
    rig.jump(minutes=30)
    take_runs(rig, 1)
    rig.jump("2027-01-04 03:20")
    [late] = take_runs(rig, 1)
    rig.jump(hours=1)
    for run in (long, late, *take_runs(rig, 1)):
        succeed(rig, run, None)

    three = {"from_": "2027-01-04 03:00", "to": "2027-01-04 03:01"}
    assert names(rig, **three) == ["endless", "late", "long"]
    assert names(rig, **three, state="succeeded") == ["late", "long"]
    assert names(rig, to="2027-01-04 02:00") == ["over"]
    assert names(rig, from_="2027-01-04T05:21+01:00") == ["endless"]
    # With a schedule, a time without an offset is in its zone.
    assert names(rig, **three, schedule="late") == []
    assert names(rig, from_="2027-01-04 12:00", to="2027-01-04 12:01", schedule="late") == ["late"]


@pytest.mark.parametrize("route", ["runs", "skipped_slots"])
def test_a_bad_range_is_refused(shared_rig, route):
    for query, words in [
        ({"from": "03:00"}, "Cannot read '03:00' as a time for from"),
        ({"from": "2027-01-04", "to": "2027-01-04"}, "Its end is excluded"),
    ]:
        answer = shared_rig.api.get(route, params=query)
        assert (answer.status_code, words in answer.text) == (422, True)


def random_history(rig, chance):
    """Rows for runs of any lateness and length, as (id, nominal time, start, end)."""
    daily(rig, "q", "00:00:00")
    flags = dict.fromkeys(["covered", "in_doubt", "cancel_requested"], False)
    counts = dict.fromkeys(["priority", "attempt", "retries_used", "step"], 0)
    same = {"namespace": rig.node.config.namespace, "owner": "admin", "cluster": "default"}

    def some_time():
        return timedelta(seconds=chance.choice([0, 0.5, 60, 299.5, 300, 360, 3600]))

    rows = []
    for number in range(1, 81):
        nominal = at("2027-01-01") + timedelta(minutes=chance.randrange(120))
        start = nominal + some_time() if chance.random() < 0.9 else None
        end = (start or nominal) + some_time() if chance.random() < 0.9 else None
        times = dict.fromkeys(["nominal_time", "window_start", "window_end", "created_at"], nominal)
        own = {"id": number, "schedule_id": 1, "version": 1, "kind": RunKind.MANUAL}
        state = {"state": RunState.FAILED if end else RunState.QUEUED, "placed": not end}
        rows.append(same | flags | counts | times | own | state)
        rows[-1] |= {"started_at": start, "finished_at": end}
    with rig.node.store.write() as tx:
        tx.execute(insert(tables.runs), rows)
    return [(row["id"], row["nominal_time"], row["started_at"], row["finished_at"]) for row in rows]


@pytest.mark.slow
def test_the_indexes_find_what_reading_every_run_would(any_rig, monkeypatch):
    chance = random.Random(18)
    history = random_history(any_rig, chance)
    monkeypatch.setattr(runs_by_time, "_FEW", 50)  # Some ranges then hold many.
    for _ in range(40):
        first = at("2027-01-01") + timedelta(minutes=chance.randrange(200))
        last = first + timedelta(minutes=chance.choice([1, 1, 5, 100]))
        expected = {
            number
            for number, nominal, start, end in history
            if first <= nominal < last or (start and start < last and (not end or end >= first))
        }
        found = listed(any_rig, "runs", from_=first.isoformat(), to=last.isoformat(), per_page=100)
        assert [run["id"] for run in found] == sorted(expected, reverse=True)


@pytest.mark.slow
def test_a_filter_that_goes_to_the_metastore_loses_no_row(rig):
    chance = random.Random(3)
    history = random_history(rig, chance)
    for form in ["{c} = {t}", "{c} <= {t}", "{t} > {c}", "{c} > {t}", "{c} BETWEEN {t} AND {t}"]:
        for place, column in enumerate(["nominal_time", "started_at", "finished_at"], 1):
            times = [run[place] for run in history if run[place]]
            time = chance.choice([each for each in times if each.microsecond] or times)
            literal = f"{chance.choice(['', 'TIMESTAMP '])}'{time:%Y-%m-%d %H:%M:%S}'"
            test = form.format(c=column, t=literal)
            unfiltered = f"SELECT run_id FROM (SELECT * FROM {RUNS}) every_run WHERE {test}"
            assert rig.rows(f"SELECT run_id FROM {RUNS} WHERE {test}") == rig.rows(unfiltered)


@pytest.mark.slow
def test_sql_reads_a_run_with_its_slot_waits_and_rows(any_rig):
    rig = any_rig
    rig.sql("""CREATE TABLE t (n INT);
        CREATE SCHEDULED QUERY q EVERY HOUR STARTING '2027-01-04 01:00'
        AS INSERT INTO t VALUES (1), (2)""")
    post(rig, "clusters/default/pause")
    rig.advance(hours=1)
    query = f"""SELECT schedule_name, state, nominal_time, window_start, started_at, late_seconds,
        waited_cluster, waited_inputs, rows_written FROM {RUNS} WHERE hour(nominal_time) = 1"""
    slot = ("2027-01-04 01:00:00", "2027-01-04 00:00:00")
    assert rig.rows(query) == [("q", "queued", *slot, *[None] * 5)]
    rig.jump(minutes=20)
    post(rig, "clusters/default/resume")
    rig.settle()
    assert rig.rows(f"{query} AND state = 'succeeded'") == [
        ("q", "succeeded", *slot, "2027-01-04 01:20:00", 1200, 1200, 0, 2)
    ]


def stretches(rig, **query):
    found = listed(rig, "skipped_slots", **query)
    return [
        (s["schedule"], s["first"][5:19], s["last"][5:19], s["slots"], s["reason"]) for s in found
    ]


@pytest.mark.slow
def test_millions_of_skipped_slots_are_one_line(any_rig, monkeypatch):
    monkeypatch.setattr(skipped, "_SPANS_AT_A_TIME", 1)
    rig = any_rig
    rig.sql("""CREATE SCHEDULED QUERY tick EVERY SECOND STARTING '2027-01-04 00:00:01' AS SELECT 1;
        CREATE SCHEDULED QUERY daily EVERY DAY STARTING '2027-01-05' DISABLED AS SELECT 1""")
    rig.advance(days=100, seconds=5)
    post(rig, "schedules/daily/resume", skip_missed=True)
    tick = ("tick", "01-04T00:00:01", "04-14T00:00:04", 100 * 86400 + 4, "catch_up_latest")
    assert stretches(rig) == [
        tick,
        ("daily", "01-05T00:00:00", "04-14T00:00:00", 100, "on_request"),
    ]
    assert stretches(rig, per_page=1, page=2) == stretches(rig, schedule="daily")
    assert stretches(rig, from_="2027-02-01 03:00", to="2027-02-01 04:00") == [
        ("tick", "02-01T03:00:00", "02-01T03:59:59", 3600, "catch_up_latest")
    ]

    post(rig, "backfills", schedule="daily", from_="2027-01-07", to="2027-01-08")
    post(rig, "schedules/tick/pause")
    rig.settle()
    query = f"SELECT first_nominal_time, slots, explanation FROM {SKIPPED}"
    assert rig.rows(f"{query} WHERE schedule_name = 'daily' ORDER BY 1") == [
        ("2027-01-05 00:00:00", 2, "missed, and skipped on request"),
        ("2027-01-08 00:00:00", 97, "missed, and skipped on request"),
    ]


@pytest.mark.slow
def test_a_hidden_schedule_is_left_out_everywhere(rig):
    token = rig.add_user("ana")
    for name in ("open", "secret"):
        daily(rig, name, "01:00:00")
    rig.advance(days=3)
    denial = {"access": "deny", "rights": ["read"]}
    policy = {"source_id": 2, "source_type": "scheduler", "entry": denial}
    assert rig.api.put("object_policy/add", json=policy).is_success

    ana = rig.client(token)
    for route, table in [("runs", RUNS), ("skipped_slots", SKIPPED)]:
        found = ana.get(route, params={"from": "2027-01-01"}).json()[route]
        assert [each["schedule"] for each in found] == ["open"]
        assert ana.get(route, params={"schedule": "secret"}).status_code == 403
        assert rig.rows(f"SELECT schedule_name FROM {table}", "ana") == [("open",)]
        assert len(rig.rows(f"SELECT * FROM {table}")) == 2
