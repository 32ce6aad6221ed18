"""A new process reads SQL rightly when all its threads begin at once."""

import json
import subprocess
import sys

import pytest

RACE = """
import json, sys, threading
from concurrent.futures import ThreadPoolExecutor

from querybeat.engines.protocol import SessionOptions
from querybeat.engines.registry import open_engine
from querybeat.model.command import Dialect
from querybeat.model.identity import Identity
from tests.support.clusters import engine_setup, run

engine = open_engine(engine_setup(f"duckdb:///{sys.argv[1]}/warehouse.duckdb"))
queries = json.loads(sys.argv[2]) * 8
start = threading.Barrier(len(queries))

def answer(query):
    dialect, sql = query
    options = SessionOptions(identity=Identity(user="a", is_admin=True), dialect=Dialect(dialect))
    start.wait()
    return run(engine, sql, options=options).rows[0]

loaded = set(sys.modules)
sys.setswitchinterval(1e-5)
with ThreadPoolExecutor(len(queries)) as pool:
    rows = list(pool.map(answer, queries))
print(json.dumps([rows, [name for name in set(sys.modules) - loaded if "sqlglot" in name]]))
"""
TABLE = "FROM (SELECT 'the column' AS name, 0 AS n) t"
ANSWERS = {
    ("hive", f"""SELECT "name", 'a\\'b', array(7)[n] {TABLE}"""): ["name", "a'b", 7],
    ("spark", f"""SELECT "name", 'a\\'b', array(7)[n] {TABLE}"""): ["name", "a'b", 7],
    ("presto", f"""SELECT "name", 'a\\', ARRAY[7][n + 1] {TABLE}"""): ["the column", "a\\", 7],
    ("duckdb", f"""SELECT "name", 'a\\', [7][n + 1] {TABLE}"""): ["the column", "a\\", 7],
}


@pytest.mark.services
def test_no_thread_meets_a_dialect_half_built(tmp_path, pytestconfig):
    command = [sys.executable, "-c", RACE, tmp_path, json.dumps(list(ANSWERS))]
    output = subprocess.check_output(command, cwd=pytestconfig.rootpath)
    rows, loaded_late = json.loads(output)
    assert rows == list(ANSWERS.values()) * 8
    assert loaded_late == []  # The race itself is lost only now and then.
