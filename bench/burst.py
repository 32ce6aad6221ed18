"""Thousands of schedules that fall due in one second, on a scheduler that was idle until then."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import copies, peers
from bench.figures import Figure, Spread, cpu_seconds, in_turns
from bench.site import Site, Target, as_text, create_jobs
from tests.support.server import Server

COUNT = 10_000
_FEW = 2_000
_SECONDS_TO_SET_UP = 4


@dataclass(frozen=True)
class Burst:
    rate: float
    own_cpu: float  # Seconds for each run, in the scheduler's process.
    machine_cpu: float  # The same on the whole machine, which adds PostgreSQL.


def _busy_seconds() -> float:
    user, nice, system, _, _, *interrupts = Path("/proc/stat").read_text().split()[1:8]
    return sum(map(int, (user, nice, system, *interrupts))) / os.sysconf("SC_CLK_TCK")


def _soon() -> int:
    return math.ceil(time.time() + _SECONDS_TO_SET_UP)


def _watch(pid: int, target: Target, count: int, due: int) -> Burst:
    assert time.time() < due - 1, "setting up took longer than foreseen; is the machine busy?"
    time.sleep(due - 0.2 - time.time())
    own, machine = cpu_seconds(pid), _busy_seconds()
    rate = target.rate(count, due)
    return Burst(rate, (cpu_seconds(pid) - own) / count, (_busy_seconds() - machine) / count)


def on_node(node: Server, metastore: str, target: Target, count: int = COUNT) -> Burst:
    due = _soon()
    create_jobs(node, range(1), f"EVERY 2 DAYS STARTING '{as_text(due)}'")
    copies.copy_newest_schedule(metastore, count - 1, numbered="VALUES (0)")
    return _watch(node.process.pid, target, count, due)


def _on_querybeat(site: Site, store: str, count: int, *, exactly_once: bool = False) -> Burst:
    target, metastore = site.target(), site.store_url(store)
    with site.node(metastore, target, exactly_once=exactly_once) as node:
        return on_node(node, metastore, target, count)


def _on_apscheduler(site: Site, store: str, count: int) -> Burst:
    target = site.target()
    with peers.apscheduler(site.store_url(store)) as scheduler:
        due = _soon()
        peers.add_due_jobs(scheduler, target, count, due)
        return _watch(os.getpid(), target, count, due)


def _rates(bursts: Sequence[Burst]) -> Spread:
    return Spread.of(burst.rate for burst in bursts)


def _summary(bursts: Sequence[Burst]) -> str:
    own = Spread.of(burst.own_cpu for burst in bursts)
    machine = Spread.of(burst.machine_cpu for burst in bursts)
    rates = _rates(bursts).shown("runs/s", ",.0f")
    return f"{rates}; CPU for each run {own.in_ms}, with PostgreSQL {machine.in_ms}"


def _beside_peer(site: Site, store: str, count: int, *targets: float) -> Iterator[Figure]:
    """`targets` are times APScheduler's rate: without markers, and perhaps with them."""
    variants = list(zip((False, True), targets, strict=False))
    theirs, *ours = in_turns(
        partial(_on_apscheduler, site, store, count),
        *(partial(_on_querybeat, site, store, count, exactly_once=once) for once, _ in variants),
    )
    yield Figure(f"{count:,} on APScheduler, {store}", _summary(theirs))
    for (exactly_once, wanted), bursts in zip(variants, ours, strict=True):
        times = _rates(bursts).median / _rates(theirs).median
        work = f"{count:,} on Querybeat, {store}{', exactly_once' * exactly_once}"
        yield Figure(work, f"{times:.1f} x; {_summary(bursts)}", times >= wanted)


def measure(site: Site) -> Iterator[Figure]:
    yield from _beside_peer(site, "PostgreSQL", COUNT, 4, 3)
    yield from _beside_peer(site, "SQLite", COUNT, 8, 5)
    yield from _beside_peer(site, "PostgreSQL", _FEW, 3)
    [bare] = in_turns(lambda: peers.bare_rate(site.target(), COUNT))
    yield Figure("Bare INSERT, 16 threads", Spread.of(bare).shown("runs/s", ",.0f"))
    if peers.has_pg_cron():
        [rates] = in_turns(partial(peers.pg_cron_rate, _FEW))
        yield Figure(f"{_FEW:,} on pg_cron", Spread.of(rates).shown("runs/s", ",.0f"))
