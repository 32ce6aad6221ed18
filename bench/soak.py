"""A node's memory while it runs a long statement whose text is new in each run."""

import time
from collections.abc import Iterator

from bench.figures import Figure, cpu_seconds, memory_mb
from bench.site import Site, as_text
from tests.support.server import Server

_SUMS = ", ".join(f"sum(CASE WHEN job = {n} THEN job ELSE 0 END) AS c{n}" for n in range(69))
_STATEMENT = f"SELECT {_SUMS} FROM hits WHERE '$nominal_time$' > ''"
# By cluster. The caches fill in the first third, so the other two can be compared.
_RUNS = {"default": 2700, "target": 9000}
_FLAT = 1.02


def peaks(node: Server, cluster: str, runs: int, parts: int = 3) -> list[float]:
    """The most that was resident in each part of a catch-up of one slot a second."""
    end = time.time() - 60
    node.sql(f"""CREATE SCHEDULED QUERY soak EVERY SECOND
        STARTING '{as_text(end - runs + 1)}' ENDING '{as_text(end)}'
        WITH (cluster = '{cluster}', catch_up = 'all') AS {_STATEMENT}""")
    highest = [0.0] * parts
    done = 0
    while done < runs:
        part = done * parts // runs
        highest[part] = max(highest[part], memory_mb(node.process.pid))
        time.sleep(0.1)
        assert not node.runs(state="failed", per_page=1)
        done = max((run["id"] for run in node.runs(state="succeeded", per_page=1)), default=0)
    return highest


def measure(site: Site) -> Iterator[Figure]:
    for engine, cluster in (("the embedded engine", "default"), ("PostgreSQL", "target")):
        runs = _RUNS[cluster]
        with site.node(site.store_url("SQLite"), site.target()) as node:
            node.sql("CREATE TABLE hits (job INT)")
            cpu_before = cpu_seconds(node.process.pid)
            first, second, last = peaks(node, cluster, runs)
            cpu = (cpu_seconds(node.process.pid) - cpu_before) / runs
        yield Figure(
            f"{runs:,} runs of {len(_STATEMENT):,} characters on {engine}",
            f"peaks by thirds {first:.0f}, {second:.0f} and {last:.0f} MB; "
            f"{cpu * 1000:.1f} ms of CPU a run",
            last <= _FLAT * second,
        )
