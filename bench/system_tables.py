"""Queries on the system tables over a long history, against the same over a tenth of it."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import httpx

from bench import history
from bench.figures import Cost, Figure, at_most, cost_of, elapsed, in_turns, mean_cpu
from bench.site import STORES, Site
from tests.access.people import allow, deny, ok
from tests.support.server import Server

_SCHEDULES, _SHORT, _LONG = 2000, 20_000, 200_000
_SHOWN = 100  # The ordinary user may read so many of the schedules.
_TURNS = 5
_EXECUTIONS, _RUNS = "information_schema.scheduled_executions", "information_schema.scheduled_runs"
_NEWEST = {
    "executions by id": f"SELECT * FROM {_EXECUTIONS} ORDER BY scheduled_execution_id DESC",
    "executions by start": "SELECT * FROM sys.scheduled_executions e ORDER BY e.start_time DESC",
    "failures": f"SELECT * FROM {_EXECUTIONS} WHERE state = 'FAILED' ORDER BY start_time DESC",
    "runs of one schedule": f"SELECT * FROM {_RUNS} WHERE schedule_name = 'old7' ORDER BY 1 DESC",
    "runs by start": f"SELECT * FROM {_RUNS} ORDER BY started_at DESC",
}
_COUNT = f"SELECT count(*) FROM {_EXECUTIONS}"


class Reader(NamedTuple):
    node: Server
    api: httpx.Client


def _rows(reader: Reader, query: str) -> list[list[object]]:
    return reader.api.post("sql", json={"sql": query}).raise_for_status().json()["rows"]


def _costs(query: str, *readers: Reader) -> list[list[Cost]]:
    trials = (
        partial(cost_of, partial(_rows, reader, query), reader.node.process.pid)
        for reader in readers
    )
    return in_turns(*trials, turns=_TURNS)


def _cpu(costs: list[Cost]) -> str:
    return f"node CPU {mean_cpu(costs) * 1000:.0f} ms"


def _ordinary_user(node: Server) -> httpx.Client:
    """Her role hides every schedule, and the policies of some let her in."""
    token = node.add_user("ana")
    ok(node.api.post("roles", json={"name": "outsiders", "policies": [deny(["read"])]}))
    ok(node.api.post("groups", json={"name": "outsiders", "members": "ana", "roles": "outsiders"}))
    for number in range(1, _SHOWN + 1):
        entry = {"source_id": f"old{number}", "entry": allow(["read"], qbol_users=["ana"])}
        ok(node.api.put("object_policy/add", json=entry))
    return node.client(token)


def _figures(who: str, readers: list[Reader], visible: int) -> Iterator[Figure]:
    for name, query in _NEWEST.items():
        newest = f"{query} LIMIT 10"
        assert [len(_rows(reader, newest)) for reader in readers] == [10, 10]
        short, long = _costs(newest, *readers)
        work = f"Newest 10 {name}, {who}"
        figure = at_most(1.5, work, elapsed(long), elapsed(short), f"of {_SHORT:,}")
        yield replace(figure, measured=f"{figure.measured}; {_cpu(long)}")
    assert _rows(readers[1], _COUNT) == [[visible]]
    [costs] = _costs(_COUNT, readers[1])
    yield Figure(f"A count of {visible:,}, {who}", f"{elapsed(costs).in_ms}; {_cpu(costs)}")


def measure(site: Site) -> Iterator[Figure]:
    for store in STORES:
        with ExitStack() as running:
            nodes = []
            for runs in (_SHORT, _LONG):
                url = site.store_url(store)
                nodes.append(running.enter_context(site.node(url, site.target())))
                history.fill(nodes[-1], url, schedules=_SCHEDULES, runs=runs)
            admins = [Reader(node, node.api) for node in nodes]
            yield from _figures(f"{store}, admin", admins, _LONG + 1)
            users = [Reader(node, _ordinary_user(node)) for node in nodes]
            yield from _figures(f"{store}, user", users, _LONG * _SHOWN // _SCHEDULES)
