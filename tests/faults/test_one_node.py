"""One node on SQLite and DuckDB, as on a laptop."""

import os
import random
import resource
import signal
import time
from datetime import datetime
from pathlib import Path

import httpx
import pytest

from tests.faults.trial import LEASE, SEED, SLOTS, Stream, judge_rows
from tests.support.network import eventually

pytestmark = [pytest.mark.services, pytest.mark.timeout(1800)]

INSERT = "INSERT INTO hits VALUES ('{name}', '$nominal_time_utc$')"


@pytest.fixture
def node(make_server):
    node = make_server(lease_seconds=LEASE)
    node.sql("CREATE TABLE hits (name STRING, slot STRING)")
    return node


def judge(node, stream):
    outcomes = stream.outcomes(node)
    rows = [(name, datetime.fromisoformat(slot)) for name, slot in node.rows("SELECT * FROM hits")]
    judge_rows(outcomes, rows, exactly_once=True)
    return outcomes


def test_kills_lose_and_double_nothing(node):
    stream, chance, kills = Stream(50), random.Random(SEED), 0
    stream.create(node, INSERT, "default")
    while not stream.is_over:
        time.sleep(chance.uniform(0, 0.3))  # It starts behind, so it is busy now.
        node.kill()
        node.start()
        kills += 1
    interrupted = [run for run in judge(node, stream).values() if run["attempts"] > 1]
    print(kills, "kills", len(interrupted), "interrupted")
    assert interrupted


def allow_writes_up_to(node, size):
    """Writes past this offset of any file fail, as they would on a full disk."""
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_full_disk_is_ridden_out(node):
    stream, chance = Stream(50, slots=SLOTS // 2), random.Random(SEED)
    stream.create(node, INSERT, "default")
    while not stream.is_over:
        eventually(lambda: stream.is_over or node.runs(state="started"), every=0.001)
        allow_writes_up_to(node, 1)
        refused = node.api.post("schedules/s0/pause")
        assert refused.status_code == httpx.codes.SERVICE_UNAVAILABLE, refused.text
        time.sleep(chance.uniform(0, LEASE))
        allow_writes_up_to(node, resource.RLIM_INFINITY)
    judge(node, stream)
    node.kill()
    node.start()
    judge(node, stream)


def test_sigterm_stops_the_node_whichever_thread_it_lands_on(server):
    threads = [int(task.name) for task in Path(f"/proc/{server.process.pid}/task").iterdir()]
    os.kill(next(thread for thread in threads if thread != server.process.pid), signal.SIGTERM)
    assert server.process.wait(60) == 0
