"""How long the command line takes, and what it imports."""

import re
from collections.abc import Iterator
from functools import partial

from bench.figures import Figure, median_seconds, ms
from bench.site import Site
from tests.support.server import Server

_HEAVY = re.compile(r"\| +(fastapi|uvicorn|sqlalchemy|duckdb|sqlglot|psycopg|pyhive|trino)$", re.M)


def measure(site: Site) -> Iterator[Figure]:
    with Server(site.folder()) as node:
        for argument in ("--help", "list"):
            node.environment = {}
            seconds = median_seconds(partial(node.cli, argument), repeats=5)
            node.environment = {"PYTHONPROFILEIMPORTTIME": "1"}
            done = node.cli(argument)
            assert done.returncode == 0, done.stderr
            assert "| querybeat" in done.stderr
            heavy = _HEAVY.findall(done.stderr)
            imports = ", ".join(heavy) or "neither the server nor an engine"
            yield Figure(f"querybeat {argument}", f"{ms(seconds)}, imports {imports}", not heavy)
