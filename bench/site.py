"""A PostgreSQL server with durability on, and real nodes in front of it."""

import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy

from tests.support.network import eventually
from tests.support.postgres import Postgres, query
from tests.support.server import Server

STORES = ("SQLite", "PostgreSQL")
INSERT = "INSERT INTO hits (job) VALUES ({job})"


class Target:
    """A database with the table that jobs insert into."""

    def __init__(self, url: str) -> None:
        self.url = url
        query(url, "CREATE TABLE hits (job int, at timestamptz DEFAULT clock_timestamp())")

    def times(self) -> list[float]:
        return [at.timestamp() for (at,) in query(self.url, "SELECT at FROM hits")]

    def rate(self, count: int, due: float) -> float:
        """Runs a second, from the due time to the last row. Each job must have one row."""
        time.sleep(max(due - time.time(), 0))
        counts = "SELECT count(*), count(DISTINCT job) FROM hits"
        eventually(lambda: query(self.url, counts)[0][1] >= count, timeout=600, every=1)
        assert query(self.url, counts) == [(count, count)], "a row was doubled"
        return count / (max(self.times()) - due)


class Site(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._root = self.enter_context(tempfile.TemporaryDirectory(prefix="querybeat-bench-"))
        self.postgres = Postgres()
        self.callback(self.postgres.remove)

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._root))

    def target(self) -> Target:
        return Target(self.postgres.new_database())

    def store_url(self, store: str) -> str:
        if store == "SQLite":
            return f"sqlite:///{self.folder()}/store.sqlite"
        return self.postgres.new_database()

    def node(self, metastore: str, target: Target, *, exactly_once: bool = False) -> Server:
        """With default settings, and the cluster `target`. Start it in a `with`."""
        toml = f"""[clusters.target]
            url = "{target.url}"
            exactly_once = {str(exactly_once).lower()}"""
        return Server(self.folder(), toml, metastore=metastore)


def engine_of(metastore: str) -> sqlalchemy.Engine:
    url = metastore.replace("postgresql:", "postgresql+psycopg:")
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)


def end_of_runs(metastore: str, schedule: str, count: int) -> float:
    """Waits for so many successes. It reads the metastore, since REST gives whole seconds."""
    last_end = f"""SELECT max(finished_at) FROM runs JOIN schedules ON schedules.id = schedule_id
        WHERE name = '{schedule}' AND runs.state = 'succeeded'
        GROUP BY name HAVING count(*) = {count}"""
    with engine_of(metastore).connect().execution_options(isolation_level="AUTOCOMMIT") as store:
        return eventually(lambda: store.exec_driver_sql(last_end).scalar(), 600, every=0.5) / 1e6


def as_text(instant: float) -> str:
    return f"{datetime.fromtimestamp(instant, UTC):%Y-%m-%d %H:%M:%S}"


def create_jobs(node: Server, jobs: range, trigger: str) -> None:
    """A statement for each, sent in scripts of a thousand."""
    for first in range(0, len(jobs), 1000):
        node.sql(
            "".join(
                f"CREATE SCHEDULED QUERY job{job} {trigger} WITH (cluster = 'target') "
                f"AS {INSERT.format(job=job)};\n"
                for job in jobs[first : first + 1000]
            )
        )
