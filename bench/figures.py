"""What a measurement gives, and the usual ways to take one."""

import os
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

TURNS = 3

Result = TypeVar("Result")


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    met: bool | None = None  # None where there is no target.

    def __str__(self) -> str:
        verdict = {True: "ok", False: "SHORT", None: ""}[self.met]
        return f"  {verdict:5}  {self.work:58}  {self.measured}"


@dataclass(frozen=True)
class Spread:
    """A figure that varies, as its median and range."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Spread":
        ordered = sorted(values)
        return cls(statistics.median(ordered), ordered[0], ordered[-1])

    def shown(self, unit: str, form: str = ",.2f", scale: float = 1) -> str:
        median, low, high = (each * scale for each in (self.median, self.low, self.high))
        return f"{median:{form}} {unit} ({low:{form}} to {high:{form}})"

    @property
    def in_ms(self) -> str:
        return self.shown("ms", scale=1000)


@dataclass(frozen=True)
class Cost:
    """Of one piece of work: by the clock, and in a process's CPU time, which comes in ticks."""

    seconds: float
    cpu: float


def in_turns(*trials: Callable[[], Result], turns: int = TURNS) -> list[list[Result]]:
    """Each trial's results. They take turns, so a change in the machine's speed falls on all."""
    rounds = [[trial() for trial in trials] for _ in range(turns)]
    return [list(results) for results in zip(*rounds, strict=True)]


def seconds_in_turns(*works: Callable[[], object], turns: int = 15) -> list[Spread]:
    """For quick work. Each is first done once untimed, to warm caches."""
    for work in works:
        work()
    times = in_turns(*(partial(seconds_of, work) for work in works), turns=turns)
    return [Spread.of(each) for each in times]


def at_most(times: float, work: str, seconds: Spread, base: Spread, base_name: str) -> Figure:
    ratio = seconds.median / base.median
    return Figure(work, f"{seconds.in_ms}, {ratio:.2f} x {base_name}: {base.in_ms}", ratio <= times)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.2f} ms"


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def cost_of(work: Callable[[], object], pid: int) -> Cost:
    before = cpu_seconds(pid)
    seconds = seconds_of(work)
    return Cost(seconds, cpu_seconds(pid) - before)


def cpu_shares(work: Callable[[], object], *pids: int) -> list[float]:
    """The share of a core that each process uses during `work`."""
    before = [cpu_seconds(pid) for pid in pids]
    seconds = seconds_of(work)
    return [(cpu_seconds(pid) - used) / seconds for pid, used in zip(pids, before, strict=True)]


def elapsed(costs: Iterable[Cost]) -> Spread:
    return Spread.of(cost.seconds for cost in costs)


def mean_cpu(costs: Iterable[Cost]) -> float:
    """Not the median, which is 0 where a piece of work is shorter than a tick."""
    return statistics.mean(cost.cpu for cost in costs)


def memory_mb(pid: int, *, peak: bool = False) -> float:
    """What is resident now, or the most that ever was."""
    status = Path(f"/proc/{pid}/status").read_text()
    kibibytes = status.partition("VmHWM:" if peak else "VmRSS:")[2].split()[0]
    return int(kibibytes) * 1024 / 1e6


def percentile(values: list[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]
