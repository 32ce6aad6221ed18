"""What the metastore does for a query on runs. DuckDB over the whole table is the judge."""

import json
import random
from collections import Counter
from datetime import timedelta
from typing import NamedTuple

import duckdb
import pytest
from sqlalchemy import insert

from querybeat.catalog import copies
from querybeat.metastore import catalog_runs, planning, runs_by_time, tables
from querybeat.model.run import LIVE, UNFINISHED, RunKind, RunState
from tests.support.rig import at

pytestmark = pytest.mark.slow

NAMES = ["a", "B", "secret", "dropped"]
SEEN = {"admin": {1, 2, 3}, "ana": {1, 2}}
RUNS = 300
FIRST = at("2027-01-01")


class Table(NamedTuple):
    name: str
    id: str
    schedule: str
    times: list[str]
    error: str
    states: list[str]


HIVE_STATES = ["FINISHED", "FAILED", "EXECUTING", "TIMED_OUT", "AUTO_DISABLED"]
EXECUTIONS = Table(
    "information_schema.scheduled_executions",
    "scheduled_execution_id",
    "schedule_name",
    ["start_time", "end_time", "start_time_since_epoch"],
    "error_message",
    HIVE_STATES,
)
SYS = EXECUTIONS._replace(
    name="sys.scheduled_executions", schedule="scheduled_query_id", times=["start_time", "end_time"]
)
OURS = Table(
    "information_schema.scheduled_runs",
    "run_id",
    "schedule_name",
    ["started_at", "finished_at", "nominal_time"],
    "error",
    [state.value for state in RunState],
)


def random_run(chance, namespace):
    """Its times are only roughly in the order of the ids, and many share their second."""

    def some_time():
        return timedelta(seconds=chance.choice([0, 0, 0.25, 0.5, 1, 60, 400]))

    def at_number(number):
        state = chance.choice([*RunState, *[RunState.SUCCEEDED] * 6])
        nominal = FIRST + timedelta(seconds=number // 8 * 30 - chance.choice([0] * 9 + [900]))
        has_started = state in LIVE or (state is not RunState.WAITING and chance.random() < 0.85)
        start = nominal + some_time() if has_started else None
        skew = timedelta(seconds=chance.choice([0] * 9 + [2]))
        return {
            **dict.fromkeys(["covered", "in_doubt", "cancel_requested"], False),
            **dict.fromkeys(["priority", "attempt", "retries_used", "step"], 0),
            **dict.fromkeys(["nominal_time", "window_start", "window_end", "created_at"], nominal),
            "namespace": namespace,
            "owner": "admin",
            "cluster": "default",
            "schedule_id": chance.choice([1, 1, 2, 3, 3, 4, None]),
            "version": 1,
            "kind": RunKind.MANUAL,
            "state": state,
            "placed": state in UNFINISHED,
            "lease_until": nominal if state in LIVE else None,
            "error": chance.choice([None, None, "disk", "quota"]),
            "started_at": start,
            "finished_at": None if state in UNFINISHED else (start or nominal) + some_time() - skew,
        }

    return at_number


@pytest.fixture
def history(any_rig):
    """The rig, and the schedule of each run and auto-disable by its id."""
    rig, chance = any_rig, random.Random(19)
    rig.add_user("ana")
    for name in NAMES:
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY DAY DISABLED AS SELECT 1")
    rig.sql("DROP SCHEDULED QUERY dropped")
    denial = {"source_id": "secret", "entry": {"access": "deny", "rights": ["read"]}}
    assert rig.api.put("object_policy/add", json=denial).is_success

    make, made = random_run(chance, rig.node.config.namespace), []
    with rig.node.store.write() as tx:
        for first in range(0, RUNS, 50):
            runs = [make(number) for number in range(first, first + 50)]
            tx.execute(insert(tables.runs), runs)
            disabled = {"schedule_id": chance.randint(1, 4), "is_notice": True}
            planning.add_auto_disable(tx, disabled["schedule_id"], "disk", runs[-1]["nominal_time"])
            made += [*runs, disabled]
    return rig, dict(enumerate(made, 1))


def whole(rig, made, table, user):
    """A DuckDB with all of the table that the user may see, as `t`."""

    def is_listed(run):
        if table is OURS:
            return "is_notice" not in run
        return "is_notice" in run or run["started_at"] or run["finished_at"]

    result = rig.sql(f"SELECT * FROM {table.name}", user)
    seen = [n for n, run in made.items() if run["schedule_id"] in SEEN[user] and is_listed(run)]
    assert [row[0] for row in result.rows] == seen
    # As text, timestamps sort alike and are printed as ours are.
    types = {c.name: c.type.replace("timestamp", "string") for c in result.columns}
    rows = json.dumps([dict(zip(types, row, strict=True)) for row in result.rows])
    judge = duckdb.connect(config={"default_null_order": "NULLS_FIRST_ON_ASC_LAST_ON_DESC"})
    unpacked = f"unnest(from_json(?, '{json.dumps([types])}'), recursive := true)"
    judge.execute(f"CREATE TABLE t AS SELECT {unpacked}", [rows])
    return judge


def random_condition(chance, table, judge):
    def value_of(column):
        values = judge.sql(f"SELECT {column} FROM t WHERE {column} IS NOT NULL").fetchall()
        return repr(chance.choice(values)[0])

    def comparison(column):
        return f"{column} {chance.choice(['<', '<=', '=', '>', '>=', '>='])} {value_of(column)}"

    def one():
        state, other = chance.sample(table.states, 2)
        some_schedules = (2, 3) if table is SYS else ("a", "b", "secret")
        return chance.choice([
            lambda: f"state = '{state}'",
            lambda: f"state IN ('{state}', '{other}')",
            lambda: f"state <> '{state}'",
            lambda: f"{table.schedule} = {value_of(table.schedule)}",
            lambda: f"{table.schedule} IN {some_schedules}",
            lambda: f"{table.error} LIKE 'd%'",
            lambda: f"{table.id} % 7 = 0",
            lambda: f"({table.times[1]} IS NULL OR state = '{state}')",
            lambda: comparison(chance.choice([table.id, *table.times])),
        ])()  # fmt: skip

    return " AND ".join(["true", *(one() for _ in range(chance.choice([0, 1, 1, 2])))])


def check_first_rows(ask, judge, chance, table, where):
    key, other = chance.sample([table.id, *table.times], 2)
    outputs, sorted_by = chance.choice([
        (f"{key}, {table.id} + 0 AS n, state", key),
        (f"e.{key} AS k, {table.id} + 0 AS n", chance.choice(["k", "1", f"e.{key}"])),
        (f"{key} AS {other}, {table.id} + 0 AS n", other),
        (f"e.{key} AS k, e.{table.id} + 0 AS n, e.{other} AS {key}", f"e.{key}"),
    ])  # fmt: skip
    direction = chance.choice(["DESC"] * 4 + ["", "DESC NULLS FIRST", "ASC NULLS LAST"])
    tie_break = chance.choice(["", ", n", ", n DESC"])
    limit, offset = chance.choice([1, 3, 10]), chance.choice([0, 0, 4])
    every = (
        f"SELECT {outputs} FROM {{}} e WHERE {where} ORDER BY {sorted_by} {direction}{tie_break}"
    )
    query = f"{every} LIMIT {limit}" + f" OFFSET {offset}" * bool(offset)

    found, expected = ask(query), judge.sql(query.format("t")).fetchall()
    if tie_break:
        assert found == expected, query
    else:  # Any of the tied rows will do.
        assert [row[0] for row in found] == [row[0] for row in expected], query
        assert Counter(found) <= Counter(judge.sql(every.format("t")).fetchall()), query


def check_count(ask, judge, chance, table, where):
    count = chance.choice(["*", "1", table.id, table.error, f"DISTINCT {table.id}", "e.state"])
    group = chance.choice(["", "", "state", table.schedule, f"state, {table.schedule}"])
    query = f"SELECT count({count}) AS n FROM {{}} e WHERE {where}"
    if group:
        query = f"{query.replace('SELECT', f'SELECT {group},')} GROUP BY {group} ORDER BY {group}"
    assert ask(query) == judge.sql(query.format("t")).fetchall(), query


def test_the_answer_is_that_of_all_rows(history, monkeypatch):
    rig, made = history
    chance = random.Random(1)
    monkeypatch.setattr(catalog_runs, "_IS_RECENT", tables.runs.c.id > RUNS - 60)
    monkeypatch.setattr(runs_by_time, "_FEW", 120)
    for table in (EXECUTIONS, SYS, OURS):
        for user in SEEN:
            judge = whole(rig, made, table, user)

            def ask(query, table=table, user=user):
                return rig.rows(query.format(table.name), user)

            for check in [check_first_rows, check_first_rows, check_count] * 5:
                check(ask, judge, chance, table, random_condition(chance, table, judge))


@pytest.mark.parametrize("metastore", [None], ids=["sqlite"])
def test_later_rows_are_read_where_they_count(history):
    rig, made = history
    judge = whole(rig, made, OURS, "admin")
    ended_earlier = judge.sql("SELECT started_at FROM t WHERE finished_at < started_at").fetchall()
    newest = "ORDER BY e.run_id DESC LIMIT 3"
    earlier = "{0} f ON f.run_id = e.run_id - 100"
    for query in [
        f"SELECT run_id, count(*) OVER () FROM {{0}} e {newest}",
        f"SELECT run_id, (SELECT min(run_id) FROM {{0}}) FROM {{0}} e {newest}",
        f"SELECT e.run_id, f.state FROM {{0}} e JOIN {earlier} {newest}",
        f"SELECT e.run_id, f.state FROM {{0}} e LEFT JOIN {earlier} {newest}",
        f"SELECT e.run_id, f.run_id FROM {{0}} e RIGHT JOIN {earlier} ORDER BY e.run_id, 2 LIMIT 3",
        f"SELECT f.run_id, e.run_id FROM {{0}} e LEFT JOIN {earlier} ORDER BY f.run_id, 2 LIMIT 3",
        "SELECT nominal_time, count(*) FROM {0} GROUP BY nominal_time ORDER BY 1 DESC LIMIT 1",
        "SELECT -run_id AS run_id FROM {0} ORDER BY run_id DESC LIMIT 3",
        "SELECT max(run_id) FROM {0} LIMIT 1",
        "SELECT count(*) FROM (SELECT DISTINCT * FROM {0}) every",
        "SELECT count(*) FROM {0} e JOIN {0} f USING (run_id)",
        "SELECT count(*) FROM {0} e JOIN {0} f USING (state)",
        "SELECT count(*), max(run_id) FROM {0}",
        *(f"SELECT run_id FROM {{0}} ORDER BY started_at DESC, 1 LIMIT {n}" for n in range(1, 25)),
        *(f"SELECT run_id FROM {{0}} WHERE started_at >= '{time}'" for (time,) in ended_earlier),
    ]:
        assert rig.rows(query.format(OURS.name)) == judge.sql(query.format("t")).fetchall(), query
    twice = f"SELECT count(*) / 2 FROM {OURS.name} LATERAL VIEW explode(array(1, 2)) pair AS n"
    assert rig.rows(twice) == judge.sql("SELECT count(*) FROM t").fetchall()


@pytest.mark.parametrize("metastore", [None], ids=["sqlite"])
def test_few_rows_leave_the_metastore(history, monkeypatch):
    rig, _ = history
    copied, load = [], copies._load

    def counted(cursor, name, columns, rows):
        rows = list(rows)
        copied.extend(rows)
        load(cursor, name, columns, rows)

    monkeypatch.setattr(copies, "_load", counted)
    queries = [
        """SELECT q.schedule_name, e.state FROM sys.scheduled_queries q
           JOIN sys.scheduled_executions e USING (scheduled_query_id)
           ORDER BY e.start_time DESC LIMIT 5""",
        f"SELECT * FROM {OURS.name} WHERE schedule_name = 'a' ORDER BY finished_at DESC LIMIT 5",
    ]
    for table in (EXECUTIONS, SYS, OURS):
        queries += [
            f"SELECT * FROM {table.name} LIMIT 5",
            f"SELECT * FROM {table.name} ORDER BY 1 DESC LIMIT 2, 5",
            f"SELECT {table.id} AS id FROM {table.name} ORDER BY id DESC LIMIT 5",
            f"SELECT * FROM {table.name} e ORDER BY e.{table.times[0]} DESC LIMIT 5",
            f"SELECT count(*) AS n FROM {table.name}",
            f"SELECT count(1) FROM {table.name} WHERE state <> 'FAILED'",
            f"SELECT {table.schedule}, count({table.id}) FROM {table.name} GROUP BY 1",
        ]
    for query in queries:
        for user in SEEN:
            copied.clear()
            assert rig.rows(query, user)
            assert 0 < len(copied) <= 20, query
