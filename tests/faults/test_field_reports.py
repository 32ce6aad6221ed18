"""Faults at chosen moments, with real nodes."""

import signal
import sys
from collections import Counter

import psycopg
import pytest

from tests.faults.trial import every_run
from tests.support.network import eventually
from tests.support.postgres import query

pytestmark = pytest.mark.services

HELD = "INSERT INTO hits (name) SELECT 'held' FROM pg_advisory_xact_lock_shared(1)"


@pytest.fixture
def latch(site):
    """The statement HELD waits until this is closed."""
    with psycopg.connect(site.target, autocommit=True) as connection:
        connection.execute("SELECT pg_advisory_lock(1)")
        yield connection


def start(node, statement, options=""):
    """Returns once the metastore knows the statement's query id."""
    node.sql(f"""CREATE SCHEDULED QUERY job EVERY 2 DAYS
        WITH (cluster = 'target', retry = 1{options}) AS {statement}""")
    eventually(lambda: any(run["query_id"] for run in node.runs()))


def ended(node):
    [run] = eventually(lambda: [run for run in node.runs() if run["finished_at"]])
    return run


def test_three_nodes_fire_each_of_2000_schedules_once(site):
    nodes = [site.add_node(exactly_once=False, max_running=1000) for _ in range(3)]
    nodes[0].sql(
        "CREATE SCHEDULED QUERY opening EVERY 2 DAYS WITH (cluster = 'target') AS SELECT 1"
    )
    ended(nodes[0])
    declared = "".join(
        f"""CREATE SCHEDULED QUERY s{number} EVERY 7300 DAYS STARTING '2026-01-01'
        WITH (cluster = 'target') AS INSERT INTO hits (name) VALUES ('s{number}');"""
        for number in range(2000)
    )
    # One transaction, so that all fall due for all nodes at one moment.
    nodes[0].api.post("definitions/apply", json={"files": [{"sql": declared}]}).raise_for_status()
    eventually(lambda: site.states() == {"succeeded": 2001}, every=0.5)
    assert Counter(hit[0] for hit in site.hits()) == {f"s{number}": 1 for number in range(2000)}
    assert len({run["node"] for run in every_run(nodes[0])}) > 1


def test_a_query_that_outlasts_many_leases_has_one_attempt(site):
    node, _ = (site.add_node(exactly_once=True) for _ in range(2))
    start(node, "INSERT INTO hits (name) SELECT 'long' FROM pg_sleep(9)")
    run = ended(node)
    assert (run["state"], run["attempts"], len(site.hits())) == ("succeeded", 1, 1)


@pytest.mark.parametrize(("sabotage", "outcome"), [(None, "lost"), ("attempt_check", "succeeded")])
def test_only_the_attempt_check_keeps_a_thawed_node_from_overwriting(
    site, latch, sabotage, outcome
):
    command = {"command": (sys.executable, "-m", "tests.faults.sabotage", sabotage)}
    frozen = site.add_node(exactly_once=False, **(command if sabotage else {}))
    start(frozen, HELD)
    frozen.process.send_signal(signal.SIGSTOP)
    latch.close()
    rescuer = site.add_node(exactly_once=False)
    assert ended(rescuer)["state"] == "lost"
    frozen.process.send_signal(signal.SIGCONT)
    assert frozen.stop() == 0
    assert (ended(rescuer)["state"], len(site.hits())) == (outcome, 1)


def test_a_node_frozen_inside_a_transaction_neither_blocks_nor_doubles(site, latch):
    frozen = site.add_node(exactly_once=True)
    start(frozen, f"{HELD} RETURNING name")  # With rows to read, the COMMIT is sent apart.
    frozen.process.send_signal(signal.SIGSTOP)
    latch.close()
    rescuer = site.add_node(exactly_once=True)
    run = ended(rescuer)
    frozen.process.send_signal(signal.SIGCONT)
    assert frozen.stop() == 0
    assert (run["state"], run["attempts"], len(site.hits())) == ("succeeded", 2, 1)
    assert ended(rescuer) == run


@pytest.mark.parametrize("exactly_once", [True, False], ids=["exactly_once", "plain"])
@pytest.mark.parametrize("committed", [False, True], ids=["before", "after"])
def test_a_kill_around_the_commit(site, latch, webhook, exactly_once, committed):
    killed = site.add_node(exactly_once=exactly_once)
    killed.api.post("notification_channels", json={"name": "ops", "url": webhook.url("ops")})
    start(killed, HELD, ", notify = ('ops')")
    backend = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory' AND query LIKE 'INS%'"
    orphan = eventually(lambda: query(site.target, backend))
    if committed:
        killed.process.send_signal(signal.SIGSTOP)
        latch.close()
        eventually(site.hits)
    killed.kill()

    rescuer = site.add_node(exactly_once=exactly_once)
    eventually(lambda: orphan[0] not in query(site.target, backend))
    latch.close()
    run = ended(rescuer)
    if exactly_once:
        assert (run["state"], len(site.hits())) == ("succeeded", 1)
    else:
        assert (run["state"], run["attempts"], len(site.hits())) == ("lost", 1, committed)
        assert "lost" in eventually(lambda: webhook.titles("ops"))[0]
