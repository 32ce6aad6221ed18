"""What a large metastore costs, against one with a tenth of its schedules and runs."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx

from bench import burst, history
from bench.figures import Figure, cpu_seconds, median_seconds, within
from bench.site import STORES, Site, Target
from tests.support.server import Server

_IDLE_SECONDS = 30
_ROUTES = ("schedules", "scheduler", "runs", "runs?schedule=old7", "actions", "commands")
_SYSTEM_TABLES = ("scheduled_queries", "scheduled_executions")
_PAGES = (
    *("/", "/load", "/schedules", "/schedules?q=old77", "/schedules/old7", "/schedules/old7/edit"),
    *("/schedules/new", "/runs", "/runs?state=failed", "/runs/1", "/worksheet"),
)


@contextmanager
def _filled(site: Site, store: str, schedules: int, runs: int) -> Iterator[tuple[Server, Target]]:
    target, metastore = site.target(), site.store_url(store)
    with site.node(metastore, target) as node:
        history.fill(node, metastore, schedules=schedules, runs=runs)
        yield node, target


def _get(client: httpx.Client, path: str) -> None:
    client.get(path).raise_for_status()


def _read_times(node: Server) -> dict[str, float]:
    times = {f"GET {route}": median_seconds(partial(_get, node.api, route)) for route in _ROUTES}
    for table in _SYSTEM_TABLES:
        select = f"SELECT * FROM information_schema.{table} WHERE schedule_name = 'old7'"
        assert node.rows(select)
        times[f"{table} by name"] = median_seconds(partial(node.sql, select))
    return times


def _idle(node: Server, store: str) -> Figure:
    process = Path(f"/proc/{node.process.pid}")
    time.sleep(3)
    before = cpu_seconds(node.process.pid)
    time.sleep(_IDLE_SECONDS)
    share = (cpu_seconds(node.process.pid) - before) / _IDLE_SECONDS
    megabytes = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    measured = f"{share:.2%} of a core, {megabytes:.0f} MB"
    return Figure(f"Idle on {store}", measured, share < 0.01 and megabytes < 200)


def measure(site: Site) -> Iterator[Figure]:
    for store in STORES:
        with _filled(site, store, 10_000, 100_000) as (node, target):
            small_times, small_rate = _read_times(node), burst.on_node(node, target).rate
        with _filled(site, store, 100_000, 1_000_000) as (node, target):
            yield _idle(node, store)
            times, rate = _read_times(node), burst.on_node(node, target).rate
        measured = f"{rate:,.0f} runs/s, {rate / small_rate:.2f} x a tenth ({small_rate:,.0f})"
        yield Figure(f"Burst on {store}", measured, rate >= 0.8 * small_rate)
        for name, seconds in times.items():
            yield within(2, f"{name} on {store}", seconds, small_times[name], "a tenth")


def _page_times(site: Site, store: str, schedules: int, runs: int) -> dict[str, float]:
    with (
        _filled(site, store, schedules, runs) as (node, _),
        httpx.Client(base_url=node.url, trust_env=False, timeout=60) as browser,
    ):
        [csrf] = re.findall(r'name="csrf" value="([^"]+)"', browser.get("/sign-in").text)
        browser.post("/sign-in", data={"csrf": csrf, "token": node.token})
        return {page: median_seconds(partial(_get, browser, page)) for page in _PAGES}


def measure_console(site: Site) -> Iterator[Figure]:
    for store in STORES:
        small = _page_times(site, store, 1_000, 100_000)
        for page, seconds in _page_times(site, store, 10_000, 1_000_000).items():
            yield within(2, f"{page} on {store}", seconds, small[page], "a tenth")
