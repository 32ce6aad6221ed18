"""What a large metastore costs, against one with a tenth of its schedules and runs."""

import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain

import httpx

from bench import burst, history
from bench.burst import Burst
from bench.figures import (
    Figure,
    Spread,
    at_most,
    cpu_shares,
    in_turns,
    memory_mb,
    seconds_in_turns,
)
from bench.site import STORES, Site, Target
from tests.support.server import Server

_SCHEDULES = 100_000
_IN_CONSOLE = 10_000  # Schedules.
_RUNS = 1_000_000
_IDLE_SECONDS = 5
_TURNS_TO_READ = 9
_ROUTES = ("schedules", "scheduler", "runs", "runs?schedule=old7", "actions", "commands")
_SYSTEM_TABLES = ("scheduled_queries", "scheduled_executions")
# The search fills a page at both sizes, so that the same number of rows is shown.
_PAGES = (
    *("/", "/load", "/schedules", "/schedules?q=old7", "/schedules/old7", "/schedules/old7/edit"),
    *("/schedules/new", "/runs", "/runs?state=failed", "/runs/1", "/worksheet"),
)

_Reads = dict[str, Callable[[], None]]


@dataclass(frozen=True)
class _Filled:
    node: Server
    metastore: str
    target: Target
    divisor: int  # Of the sizes above.


def _filled(site: Site, divisor: int, store: str) -> _Filled:
    target, metastore = site.target(), site.store_url(store)
    node = site.enter_context(site.node(metastore, target))
    history.fill(node, metastore, schedules=_IN_CONSOLE // divisor, runs=_RUNS // divisor)
    return _Filled(node, metastore, target, divisor)


def _grow(filled: _Filled) -> None:
    present, wanted = _IN_CONSOLE // filled.divisor, _SCHEDULES // filled.divisor
    history.add_schedules(filled.node, filled.metastore, present=present, wanted=wanted)


def _idle(nodes: dict[str, Server]) -> Iterator[Figure]:
    pids = [node.process.pid for node in nodes.values()]
    time.sleep(2)  # For the first round of each loop.
    [windows] = in_turns(lambda: cpu_shares(partial(time.sleep, _IDLE_SECONDS), *pids))
    for store, pid, shares in zip(nodes, pids, zip(*windows, strict=True), strict=True):
        share, megabytes = Spread.of(shares), memory_mb(pid)
        measured = f"{share.shown('% of a core', '.1f', scale=100)}, {megabytes:.0f} MB"
        yield Figure(f"Idle on {store}", measured, share.median < 0.01 and megabytes < 200)


def _signed_in(site: Site, node: Server) -> httpx.Client:
    limits = httpx.Limits(keepalive_expiry=1)  # Less than the node's.
    browser = httpx.Client(base_url=node.url, limits=limits, trust_env=False, timeout=300)
    site.enter_context(browser)
    [csrf] = re.findall(r'name="csrf" value="([^"]+)"', browser.get("/sign-in").text)
    browser.post("/sign-in", data={"csrf": csrf, "token": node.token})
    return browser


def _get(client: httpx.Client, path: str) -> None:
    client.get(path).raise_for_status()


def _select(node: Server, table: str) -> None:
    assert node.rows(f"SELECT * FROM information_schema.{table} WHERE schedule_name = 'old7'")


def _pages(site: Site, node: Server) -> _Reads:
    browser = _signed_in(site, node)
    return {f"Console {page}": partial(_get, browser, page) for page in _PAGES}


def _routes(node: Server) -> _Reads:
    routes: _Reads = {f"GET {route}": partial(_get, node.api, route) for route in _ROUTES}
    return routes | {f"{table} by name": partial(_select, node, table) for table in _SYSTEM_TABLES}


def _compared(store: str, large: _Reads, small: _Reads) -> Iterator[Figure]:
    for name in large:
        seconds, base = seconds_in_turns(large[name], small[name], turns=_TURNS_TO_READ)
        yield at_most(2, f"{name} on {store}", seconds, base, "a tenth")


def _burst(filled: _Filled) -> Burst:
    """It leaves no schedule or run behind, so each turn meets a metastore of the same size."""
    result = burst.on_node(filled.node, filled.metastore, filled.target)
    history.remove_later(filled.node, filled.metastore, schedules=_SCHEDULES // filled.divisor)
    return result


def _bursts(store: str, large: _Filled, small: _Filled) -> Figure:
    turns = in_turns(partial(_burst, large), partial(_burst, small))
    rate, base = (Spread.of(each.rate for each in bursts) for bursts in turns)
    cpu, base_cpu = (Spread.of(each.own_cpu for each in bursts) for bursts in turns)
    ratio = rate.median / base.median
    measured = (
        f"{rate.shown('runs/s', ',.0f')}, {ratio:.2f} x a tenth: {base.shown('runs/s', ',.0f')}; "
        f"CPU for each run {cpu.in_ms} against {base_cpu.in_ms}"
    )
    return Figure(f"Burst on {store}", measured, ratio >= 0.8)


def measure(site: Site) -> Iterator[Figure]:
    """The console is measured first. Then the same metastores get the rest of their schedules."""
    with ThreadPoolExecutor() as threads:
        large = threads.map(partial(_filled, site, 1), STORES)
        small = threads.map(partial(_filled, site, 10), STORES)
        pairs = dict(zip(STORES, zip(large, small, strict=True), strict=True))
    for store, pair in pairs.items():
        yield from _compared(store, *(_pages(site, filled.node) for filled in pair))

    with ThreadPoolExecutor() as threads:
        list(threads.map(_grow, chain(*pairs.values())))
    yield from _idle({store: large.node for store, (large, _) in pairs.items()})
    for store, pair in pairs.items():
        yield from _compared(store, *(_routes(filled.node) for filled in pair))
        yield _bursts(store, *pair)
