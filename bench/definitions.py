"""Creating schedules one by one, and `plan` and `apply` of five thousand."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

from bench import peers
from bench.figures import Cost, Figure, Spread, at_most, cost_of, elapsed, in_turns, mean_cpu, ms
from bench.site import INSERT, STORES, Site, Target, as_text, create_jobs
from tests.support.network import eventually
from tests.support.postgres import query
from tests.support.server import Server

DECLARED = 5_000
_CREATED_IN_A_TURN = 150
_FAR_OFF = datetime(2199, 1, 1, tzinfo=UTC)
_IN_A_FILE = 10
_PLAN_TO_EXPORT = 2
_LONGEST_DELAY = 0.5
_BETWEEN_REQUESTS = 0.15
_TICKER, _BY_HAND = -1, -2  # Their jobs, in the table.


def _with_cpu(figure: Figure, *costs: list[Cost], count: int = 1) -> Figure:
    cpu = " and ".join(ms(mean_cpu(each) / count) for each in costs)
    return replace(figure, measured=f"{figure.measured}; CPU {cpu}")


def _creating(site: Site, store: str) -> Figure:
    target = site.target()
    firsts = count(0, _CREATED_IN_A_TURN)
    trigger = f"EVERY 2 DAYS STARTING '{as_text(_FAR_OFF.timestamp())}'"
    with (
        site.node(site.store_url(store), target) as node,
        peers.apscheduler(site.store_url(store)) as peer,
    ):

        def create() -> None:
            first = next(firsts)
            create_jobs(node, range(first, first + _CREATED_IN_A_TURN), trigger)

        def add_jobs() -> None:
            for job in range(_CREATED_IN_A_TURN):
                arguments = (target.url, job)
                peer.add_job(peers.insert, "interval", arguments, days=2, start_date=_FAR_OFF)

        ours, theirs = in_turns(
            partial(cost_of, create, node.process.pid),
            partial(cost_of, add_jobs, os.getpid()),
            turns=9,
        )

    def for_one(costs: list[Cost]) -> Spread:
        return Spread.of(cost.seconds / _CREATED_IN_A_TURN for cost in costs)

    work = f"Creating a schedule on {store}"
    figure = at_most(1, work, for_one(ours), for_one(theirs), "add_job")
    return _with_cpu(figure, ours, theirs, count=_CREATED_IN_A_TURN)


def _declaration(job: int, edition: int) -> str:
    """Crons and intervals, with a zone, options and a macro. One in five has an upstream."""
    if job % 2:
        trigger = f"EVERY {1 + job % 7} DAYS"
    else:
        trigger = f"CRON '0 {job % 60} {job // 60 % 24} * * ?'"
    after = f"AFTER job{job - 1}" if job % 5 == 4 else ""
    return f"""
        CREATE SCHEDULED QUERY job{job} {trigger} STARTING '2199-01-01' {after}
        WITH (cluster = 'target', time_zone = 'Europe/Berlin', retry = 2)
        AS INSERT INTO hits (job) SELECT {job + edition} WHERE now() > '$window_end_iso$';
    """


def _files(folder: Path, edition: int) -> Path:
    for first in range(0, DECLARED, _IN_A_FILE):
        declarations = (_declaration(job, edition) for job in range(first, first + _IN_A_FILE))
        (folder / f"jobs{first:04}.sql").write_text("".join(declarations))
    return folder


def _command(node: Server, *arguments: object, says: str) -> Cost:
    def run() -> None:
        done = node.cli(*arguments)
        assert says in done.stdout, done.stderr or done.stdout[-1000:]

    return cost_of(run, node.process.pid)


class Bystanders:
    """Two schedules whose runs an apply must not delay.

    One is due each second. A stall could fall between two of its slots, so the other is started
    by hand several times a second.
    """

    def __init__(self, node: Server, target: Target) -> None:
        self._node = node
        self._target = target
        self._start = math.ceil(time.time() + 1)
        self._asked: list[float] = []
        node.sql(f"""
            CREATE SCHEDULED QUERY ticker EVERY SECOND STARTING '{as_text(self._start)}'
            WITH (cluster = 'target', catch_up = 'all') AS {INSERT.format(job=_TICKER)};
            CREATE SCHEDULED QUERY by_hand EVERY DAY DISABLED
            WITH (cluster = 'target') AS {INSERT.format(job=_BY_HAND)}""")

    def during(self, work: Callable[[], Cost]) -> tuple[Cost, float]:
        """Its cost, and the longest that a row came after its slot or its request."""
        began = time.time()
        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(work)
            while not wait([working], timeout=_BETWEEN_REQUESTS).done:
                self._asked.append(time.time())
                self._node.sql("ALTER SCHEDULED QUERY by_hand EXECUTE")
        slots = range(self._start, math.ceil(time.time()) + 1)
        delays = [*self._delays(_TICKER, slots), *self._delays(_BY_HAND, self._asked)]
        return working.result(), max(delay for due, delay in delays if due >= began)

    def _delays(self, job: int, due_times: Sequence[float]) -> list[tuple[float, float]]:
        rows = partial(query, self._target.url, f"SELECT at FROM hits WHERE job = {job} ORDER BY 1")
        eventually(lambda: len(rows()) >= len(due_times), every=0.2)
        pairs = zip(due_times, rows(), strict=False)
        return [(due, at.timestamp() - due) for due, (at,) in pairs]


def _applying(site: Site, store: str) -> Iterator[Figure]:
    target = site.target()
    first, second = _files(site.folder(), 0), _files(site.folder(), 1)
    with site.node(site.store_url(store), target) as node:
        bystanders = Bystanders(node, target)
        for what, files, says in (
            ("new", first, f"{DECLARED} created"),
            ("changed", second, f"{DECLARED} altered"),
            ("unchanged", second, f"{DECLARED} unchanged"),
        ):
            cost, delay = bystanders.during(partial(_command, node, "apply", files, says=says))
            yield Figure(
                f"Delay by an apply of {DECLARED:,} {what}, {store}",
                f"{ms(delay)}; it took {cost.seconds:.1f} s, node's CPU {cost.cpu:.1f} s",
                delay <= _LONGEST_DELAY,
            )
        plans, exports = in_turns(
            lambda: _command(node, "plan", second, says=f"{DECLARED} unchanged"),
            lambda: _command(node, "export", says=f"job{DECLARED - 1}"),
        )
    work = f"A plan of {DECLARED:,} unchanged, {store}"
    figure = at_most(_PLAN_TO_EXPORT, work, elapsed(plans), elapsed(exports), "their export")
    yield _with_cpu(figure, plans, exports)


def measure(site: Site) -> Iterator[Figure]:
    for store in STORES:
        yield _creating(site, store)
        yield from _applying(site, store)
