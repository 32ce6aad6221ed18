"""Ten years of one daily schedule, beside another that fires each second."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime

import psycopg

from bench.figures import Figure, ms, seconds_of, within
from bench.lateness import lateness
from bench.site import STORES, Site, Target, as_text, create_jobs
from tests.support.network import eventually

_DAYS = 3653
_TEN_YEARS = """CREATE SCHEDULED QUERY past EVERY DAY STARTING '2010-01-01' ENDING '2020-01-01'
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


def measure(site: Site) -> Iterator[Figure]:
    for store in STORES:
        target = site.target()
        with site.node(site.store_url(store), target) as node:
            create_jobs(
                node, range(1), f"EVERY SECOND STARTING '{as_text(math.ceil(time.time()))}'"
            )
            eventually(target.times)
            began = time.time()
            node.sql(_TEN_YEARS)
            [last] = eventually(
                lambda: [
                    run
                    for run in node.runs("past", state="succeeded", per_page=1)
                    if run["nominal_time"].startswith("2020")
                ],
                timeout=600,
                every=1,
            )
        per_run = (datetime.fromisoformat(last["finished_at"]).timestamp() - began) / _DAYS
        bare = _bare_seconds(site.store_url(store), target)
        yield within(5, f"A run of catch-up on {store}", per_run, bare, "query and commits")
        worst = max(lateness(target.times(), math.ceil(began)))
        yield Figure("The other schedule meanwhile", f"at most {ms(worst)} late", worst < 0.1)
