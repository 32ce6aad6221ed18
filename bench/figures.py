"""What a measurement gives, and the usual ways to take one."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    met: bool | None = None  # None where there is no target.

    def __str__(self) -> str:
        verdict = {True: "ok", False: "SHORT", None: ""}[self.met]
        return f"  {verdict:5}  {self.work:58}  {self.measured}"


def within(times: float, work: str, seconds: float, base: float, base_name: str) -> Figure:
    measured = f"{ms(seconds)}, {seconds / base:.2f} x {base_name} ({ms(base)})"
    return Figure(work, measured, seconds <= times * base)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.2f} ms"


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def median_seconds(work: Callable[[], object], repeats: int = 15) -> float:
    work()  # To warm caches.
    return statistics.median(seconds_of(work) for _ in range(repeats))


def medians_in_turn(*works: Callable[[], object], repeats: int = 25) -> list[float]:
    """They take turns, so that a change in the machine's speed falls on all alike."""
    rounds = [[seconds_of(work) for work in works] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def percentile(values: list[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]
