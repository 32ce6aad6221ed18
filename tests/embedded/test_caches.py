"""What a node keeps of the statements that it has seen."""

import gc
import tracemalloc

import pytest
from sqlglot import exp

from querybeat.caching import Cache, bytes_held, cached
from querybeat.metastore import codecs
from querybeat.model.command import Dialect
from querybeat.warehouse import hiveql

SUMS = ", ".join(f"sum(CASE WHEN n = {n} THEN n ELSE 0 END) AS c{n}" for n in range(20))


def allocated_by(make):
    """What it makes, and the bytes that Python's own accounts give for that."""
    make()
    tracemalloc.start()
    try:
        made = make()
        return made, tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_a_tree_weighs_what_python_allocated_for_it():
    tree, allocated = allocated_by(lambda: hiveql.parse(f"SELECT {SUMS} FROM t", Dialect.HIVE))
    assert 0.6 < bytes_held(tree) / allocated < 1.4


@pytest.mark.parametrize(
    "rest",
    [
        "AS SELECT 1",
        f"AS SELECT '{'é😀' * 5000}'",
        f"WITH (macros = ({', '.join(f'm{n} = {str(n)!r}' for n in range(100))})) AS SELECT 1",
    ],
    ids=["short", "long", "many parts"],
)
def test_a_definitions_estimate_is_near_its_weight(shared_rig, rest):
    shared_rig.sql(f"CREATE OR REPLACE SCHEDULED QUERY s EVERY DAY {rest}")
    stored = codecs.DEFINITION.dump(shared_rig.schedule("s").definition)
    loaded = codecs.DEFINITION.load(stored)
    assert 0.6 < codecs.weight_of_job((stored,), loaded) / bytes_held(stored, loaded) < 3


def test_the_least_used_go_first_and_a_giant_stays_until_the_next():
    made = []

    @cached(Cache(25_000))
    def text(letter, size=10_000):
        made.append(letter)
        return letter * size

    for letter in "abacab":
        text(letter)
    assert made == list("abcb")

    made.clear()
    for arguments in [("g", 99_000), ("g", 99_000), ("a",), ("g", 99_000)]:
        text(*arguments)
    assert made == list("gag")


@pytest.fixture
def small_budgets(monkeypatch):
    for cache in [each for each in gc.get_objects() if type(each) is Cache]:
        monkeypatch.setattr(cache, "__dict__", vars(Cache(100_000)))


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT n, '{}' FROM t",
        "INSERT INTO t SELECT length('{}')",
        "DELETE FROM t WHERE n = length('{}')",
    ],
)
def test_statements_that_differ_in_each_run_are_let_go(engine, small_budgets, statement):
    engine.run("CREATE TABLE t (n INT)")
    for run in range(25):
        engine.run(statement.format(f"soak {run} {'.' * 3000}"))
    gc.collect()
    literals = (each for each in gc.get_objects() if isinstance(each, exp.Literal))
    kept = {each.name.split()[1] for each in literals if each.name.startswith("soak ")}
    assert "24" in kept
    assert "0" not in kept
