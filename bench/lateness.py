"""How late a row is under light load. The two schedulers take turns, half a second apart."""

import math
import os
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from bench import peers
from bench.figures import Figure, Spread, cpu_shares, ms, percentile
from bench.site import STORES, Site, as_text, create_jobs

_JOBS = range(3)
_SECONDS = 34  # A hundred rows, the least that has a 99th percentile.
_WARM_UP = 2


def lateness(times: list[float], first_due: float) -> list[float]:
    """Of jobs that fire each second."""
    return [(at - first_due) % 1 for at in times if at >= first_due]


def _summary(late: list[float], cpu_share: float) -> str:
    cpu = f"CPU for each run {ms(cpu_share / len(_JOBS))}, idling included"
    return f"{Spread.of(late).in_ms}, p99 {ms(percentile(late, 99))}; {cpu}"


def measure(site: Site) -> Iterator[Figure]:
    for store in STORES:
        our_target, their_target = site.target(), site.target()
        with (
            site.node(site.store_url(store), our_target) as node,
            peers.apscheduler(site.store_url(store)) as peer,
        ):
            start = math.ceil(time.time() + 1)
            create_jobs(node, _JOBS, f"EVERY SECOND STARTING '{as_text(start)}'")
            their_start = datetime.fromtimestamp(start + 0.5, UTC)
            for job in _JOBS:
                arguments = (their_target.url, job)
                peer.add_job(peers.insert, "interval", arguments, seconds=1, start_date=their_start)
            time.sleep(start + _WARM_UP - 0.1 - time.time())
            window = partial(time.sleep, _SECONDS)
            our_cpu, their_cpu = cpu_shares(window, node.process.pid, os.getpid())
        ours = lateness(our_target.times(), start + _WARM_UP)
        theirs = lateness(their_target.times(), start + _WARM_UP + 0.5)
        assert len(ours) >= len(_JOBS) * _SECONDS, "a slot was skipped"
        yield Figure(f"APScheduler on {store}", _summary(theirs, their_cpu))
        met = percentile(ours, 99) <= percentile(theirs, 99)
        yield Figure(f"Querybeat on {store}", _summary(ours, our_cpu), met)
