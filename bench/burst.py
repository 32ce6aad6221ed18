"""Ten thousand schedules that fall due in one second, and the time that it takes to create them."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from bench import peers
from bench.figures import Figure, seconds_of, within
from bench.site import STORES, Site, Target, as_text, create_jobs
from tests.support.server import Server

COUNT = 10_000
_SAMPLE = range(COUNT, COUNT + 500)  # Never due. They tell how long creating the rest will take.


@dataclass(frozen=True)
class Burst:
    rate: float
    seconds_per_create: float


def _due_after_creating(seconds_for_sample: float) -> int:
    return math.ceil(time.time() + 2 * seconds_for_sample * COUNT / len(_SAMPLE) + 3)


def on_node(node: Server, target: Target) -> Burst:
    never = "EVERY 2 DAYS STARTING '2199-01-01'"
    create_jobs(node, range(_SAMPLE.stop, _SAMPLE.stop + 1), never)
    due = _due_after_creating(seconds_of(lambda: create_jobs(node, _SAMPLE, never)))
    trigger = f"EVERY 2 DAYS STARTING '{as_text(due)}'"
    took = seconds_of(lambda: create_jobs(node, range(COUNT), trigger))
    assert time.time() < due, "creating took longer than foreseen; is the machine busy?"
    return Burst(target.rate(COUNT, due), took / COUNT)


def _on_apscheduler(store_url: str, target: Target) -> Burst:
    with peers.apscheduler(store_url) as scheduler:

        def add(jobs: range, due: float) -> None:
            start = datetime.fromtimestamp(due, UTC)
            for job in jobs:
                scheduler.add_job(
                    peers.insert, "interval", (target.url, job), days=2, start_date=start
                )

        due = _due_after_creating(seconds_of(lambda: add(_SAMPLE, time.time() + 86_400)))
        took = seconds_of(lambda: add(range(COUNT), due))
        assert time.time() < due, "creating took longer than foreseen; is the machine busy?"
        return Burst(target.rate(COUNT, due), took / COUNT)


def measure(site: Site) -> Iterator[Figure]:
    for store in STORES:
        peer = _on_apscheduler(site.store_url(store), site.target())
        yield Figure(f"APScheduler on {store}", f"{peer.rate:,.0f} runs/s")
        for exactly_once, wanted in ((False, 3), (True, 2)):
            target = site.target()
            with site.node(site.store_url(store), target, exactly_once=exactly_once) as node:
                ours = on_node(node, target)
            times = ours.rate / peer.rate
            work = f"Querybeat on {store}{', exactly_once' * exactly_once}"
            yield Figure(work, f"{ours.rate:,.0f} runs/s, {times:.1f} x", times >= wanted)
        work = f"Creating a schedule on {store}"
        yield within(1, work, ours.seconds_per_create, peer.seconds_per_create, "add_job")
    yield Figure("Bare INSERT, 16 threads", f"{peers.bare_rate(site.target(), COUNT):,.0f} runs/s")
    rate = peers.pg_cron_rate(COUNT)
    yield Figure("pg_cron", f"{rate:,.0f} runs/s" if rate else "not installed")
