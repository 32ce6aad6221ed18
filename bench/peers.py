"""The same job on APScheduler, on pg_cron, and with no scheduler at all."""

import pickle
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import psycopg
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler

from bench.site import INSERT, Target
from tests.support.postgres import Postgres, query

_own = threading.local()


def insert(url: str, job: int) -> None:
    """On a connection that the thread keeps."""
    if not hasattr(_own, "connection"):
        _own.connection = psycopg.connect(url, autocommit=True)
    _own.connection.execute(INSERT.format(job=job))


@contextmanager
def apscheduler(store_url: str) -> Iterator[BackgroundScheduler]:
    """With its default ten threads, and no run dropped for being late."""
    store = SQLAlchemyJobStore(store_url.replace("postgresql:", "postgresql+psycopg:"))
    scheduler = BackgroundScheduler(
        jobstores={"default": store}, job_defaults={"misfire_grace_time": None}, timezone="UTC"
    )
    scheduler.start()
    try:
        yield scheduler
    finally:
        scheduler.shutdown()


def add_due_jobs(scheduler: BackgroundScheduler, target: Target, count: int, due: float) -> None:
    """One through `add_job`, and the rest as copies of its row."""
    start = datetime.fromtimestamp(due, UTC)
    first = scheduler.add_job(insert, "interval", (target.url, 0), days=2, start_date=start)
    store = scheduler._lookup_jobstore("default")
    states = (
        first.__getstate__() | {"id": f"{job:032}", "args": (target.url, job)}
        for job in range(1, count)
    )
    rows = [
        {"id": state["id"], "next_run_time": due, "job_state": pickle.dumps(state)}
        for state in states
    ]
    with store.engine.begin() as tx:
        tx.execute(store.jobs_t.insert(), rows)


def bare_rate(target: Target, count: int, threads: int = 16) -> float:
    def insert_share(first: int) -> None:
        for job in range(first, count, threads):
            insert(target.url, job)

    began = time.time()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(insert_share, range(threads)))
    return target.rate(count, began)


def has_pg_cron() -> bool:
    """To install it: `python -m tests.support.install pg_cron`."""
    return any(Path("/usr/lib/postgresql").glob("*/lib/pg_cron.so"))


def pg_cron_rate(count: int) -> float:
    postgres = Postgres(shared_preload_libraries="pg_cron", **{"cron.host": "127.0.0.1"})
    try:
        target = Target(postgres.url())
        due = (time.time() + 70) // 60 * 60  # It fires on whole minutes.
        when = time.strftime("%M %H * * *", time.gmtime(due))
        query(target.url, "CREATE EXTENSION pg_cron")
        schedule = (
            "SELECT cron.schedule(%s, format(%s::text, job)) FROM generate_series(1, %s::int) job"
        )
        query(target.url, schedule, (when, INSERT.format(job="%s"), count))
        query(target.url, "UPDATE cron.job SET nodename = '127.0.0.1'")
        return target.rate(count, due)
    finally:
        postgres.remove()
