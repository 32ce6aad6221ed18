"""How long the command line takes, and what it imports."""

import re
import resource
from collections.abc import Iterator
from functools import partial

from bench.figures import Figure, Spread, at_most, in_turns, seconds_in_turns
from bench.site import Site
from tests.support.server import Server

_HEAVY = re.compile(r"\| +(fastapi|uvicorn|sqlalchemy|duckdb|sqlglot|psycopg|pyhive|trino)$", re.M)
_ROWS = 100_000
_QUERY = f"""SELECT n, 'customer ' || n AS name, n / 7 AS amount, n % 2 = 0 AS is_even,
    CASE WHEN n % 10 = 0 THEN '東京' END AS city FROM range({_ROWS}) numbers(n)"""


def _cpu_to_print(node: Server, form: str) -> float:
    """Of the command alone. The node is no child that has ended."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = node.cli("sql", "--dialect", "duckdb", "--format", form, "-e", _QUERY)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.stdout.count("customer") == _ROWS, done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(site: Site) -> Iterator[Figure]:
    with Server(site.folder()) as node:
        for argument in ("--help", "list"):
            node.environment = {}
            [seconds] = seconds_in_turns(partial(node.cli, argument), turns=5)
            node.environment = {"PYTHONPROFILEIMPORTTIME": "1"}
            done = node.cli(argument)
            assert done.returncode == 0, done.stderr
            assert "| querybeat" in done.stderr
            heavy = _HEAVY.findall(done.stderr)
            imports = ", ".join(heavy) or "neither the server nor an engine"
            yield Figure(f"querybeat {argument}", f"{seconds.in_ms}, imports {imports}", not heavy)

        node.environment = {}
        trials = (partial(_cpu_to_print, node, form) for form in ("table", "csv"))
        table, csv = map(Spread.of, in_turns(*trials))
        yield at_most(3, f"CPU time to print {_ROWS:,} rows as a table", table, csv, "as CSV")
