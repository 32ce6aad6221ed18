"""Three years of one daily schedule, beside another that fires each second."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import psycopg

from bench.figures import TURNS, Figure, Spread, at_most, cpu_seconds, seconds_of
from bench.lateness import lateness
from bench.site import STORES, Site, Target, as_text, create_jobs, end_of_runs
from tests.support.network import eventually

_DAYS = 1096
_THREE_YEARS = """CREATE SCHEDULED QUERY past EVERY DAY STARTING '2017-01-01' ENDING '2020-01-01'
    WITH (cluster = 'target', catch_up = 'all') AS SELECT 1"""


def _bare_seconds(store_url: str, target: Target) -> float:
    """The query, between two durable commits on that kind of store."""
    if store_url.startswith("sqlite"):
        store = sqlite3.connect(store_url.removeprefix("sqlite:///"), isolation_level=None)
        store.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    else:
        store = psycopg.connect(store_url, autocommit=True)
    with closing(store), psycopg.connect(target.url, autocommit=True) as engine:
        store.execute("CREATE TABLE events (kind text)")

        def run_each_day() -> None:
            for _ in range(_DAYS):
                store.execute("INSERT INTO events VALUES ('started')")
                engine.execute("SELECT 1").fetchall()
                store.execute("INSERT INTO events VALUES ('ended')")

        return seconds_of(run_each_day) / _DAYS


@dataclass(frozen=True)
class _CatchUp:
    seconds: float  # These two are for each run.
    cpu: float
    worst_lateness: float  # Of the other schedule.


def _on_node(site: Site, store: str) -> _CatchUp:
    target, metastore = site.target(), site.store_url(store)
    with site.node(metastore, target) as node:
        create_jobs(node, range(1), f"EVERY SECOND STARTING '{as_text(math.ceil(time.time()))}'")
        eventually(target.times)
        began, cpu_before = time.time(), cpu_seconds(node.process.pid)
        node.sql(_THREE_YEARS)
        seconds = end_of_runs(metastore, "past", _DAYS) - began
        cpu = cpu_seconds(node.process.pid) - cpu_before
    return _CatchUp(seconds / _DAYS, cpu / _DAYS, max(lateness(target.times(), math.ceil(began))))


def measure(site: Site) -> Iterator[Figure]:
    for store in STORES:
        ours, bare = [], []
        for _ in range(TURNS):
            ours.append(_on_node(site, store))
            bare.append(_bare_seconds(site.store_url(store), site.target()))
        seconds = Spread.of(each.seconds for each in ours)
        yield at_most(4, f"A run of catch-up on {store}", seconds, Spread.of(bare), "the floor")
        yield Figure("The node's CPU time for it", Spread.of(each.cpu for each in ours).in_ms)
        worst = Spread.of(each.worst_lateness for each in ours)
        yield Figure("The other schedule's worst lateness", worst.in_ms, worst.high < 0.1)
