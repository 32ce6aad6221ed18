"""A node in this process, whose clock and loops a test turns by hand."""

import json
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from pathlib import Path

import pytest

from querybeat.config.home import Home
from querybeat.doors.sql.connection import Connection
from querybeat.metastore import Metastore, migrations
from querybeat.model.filters import RunFilter
from querybeat.service.admin import users
from querybeat.service.caller import Caller
from querybeat.service.node import Node
from querybeat.service.runs import runs
from querybeat.service.schedules import schedules
from tests.support.network import eventually

START = "2027-01-04 00:00:00"  # A Monday.
_SPARE_APPS = []  # Building the routes takes longer than most tests, so rigs pass theirs on.


def at(text):
    """An instant in UTC."""
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


class HandClock:
    def __init__(self, time):
        self.time = time

    def now(self):
        return self.time


def write_configuration(home, toml="", **settings):
    """`settings` are top-level keys, and `toml` holds any sections."""
    home.mkdir(parents=True, exist_ok=True)
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items() if value is not None]
    (home / "querybeat.toml").write_text("\n".join([*lines, toml]))


@cache
def _empty_metastore():
    """Migrating takes longer than most tests, so each process does it once."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "empty.sqlite")
        with closing(Metastore(f"sqlite:///{file}")) as store:
            migrations.upgrade(store)
        return file.read_bytes()


class Rig:
    def __init__(self, home, clock, token=None):
        self.home = Home(home)
        if home.exists() and not self.home.metastore.exists():
            self.home.metastore.write_bytes(_empty_metastore())
        self.clock = clock
        self.node = Node(self.home, clock=clock)
        self.token = token or self.home.admin_token.read_text().strip()

    def restart(self):
        self.close()
        self.node = Node(self.home, clock=self.clock)

    def close(self):
        self.__dict__.pop("api", None)
        if app := self.__dict__.pop("app", None):
            _SPARE_APPS.append(app)
        self.node.close()

    def caller(self, user="admin"):
        return Caller(self.node, self.node.access.principal(user), "sql")

    def add_user(self, name, *groups):
        """Answers their token."""
        return users.add(self.caller(), name, groups=groups).token

    def sql(self, script, user="admin", cluster=None):
        with closing(Connection(self.caller(user), cluster)) as connection:
            return connection.execute(script)

    def rows(self, script, user="admin", cluster=None):
        return list(self.sql(script, user, cluster).rows)

    @cached_property
    def app(self):
        from querybeat.doors.web import Web

        app = _SPARE_APPS.pop() if _SPARE_APPS else Web(self.node)
        app.rest.state.node = app.console.state.node = self.node
        return app

    def client(self, token, base="/api/v1.2/"):
        from fastapi.testclient import TestClient

        headers = {"X-AUTH-TOKEN": token} if token else {}
        return TestClient(self.app, base_url=f"http://testserver{base}", headers=headers)

    @cached_property
    def api(self):
        """The admin's client, with paths under /api/v1.2/."""
        return self.client(self.token)

    def schedule(self, name):
        return schedules.get(self.caller(), name)

    def runs(self, name=None):
        """Oldest first."""
        wanted = RunFilter(
            namespace=self.node.config.namespace, schedule_id=name and self.schedule(name).id
        )
        return runs.search(self.caller(), wanted, limit=None)[::-1]

    def states(self, name=None):
        return [run.state.value for run in self.runs(name)]

    def step(self):
        """One turn of the loops. It starts what is ready, and does not wait for it."""
        scheduler = self.node.scheduler
        scheduler.workers.watch()
        scheduler.renewer.step()
        return min(scheduler.dispatcher.step(), scheduler.patrol.step())

    def settle(self):
        """Turn every loop until nothing more can happen at this time, and all runs have ended."""
        scheduler = self.node.scheduler
        quiet_turns = 0
        while quiet_turns < 2:
            more_is_due = self.step() <= 0
            held_runs = scheduler.holds_runs
            self.wait_for_workers()
            probed = scheduler.watcher.step() == 0
            eventually(lambda: not scheduler.watcher.busy, every=0.001)
            quiet_turns = 0 if more_is_due or held_runs or probed else quiet_turns + 1
        scheduler.courier.step()
        scheduler.courier.wait_idle()

    def wait_for_workers(self):
        workers = self.node.scheduler.workers
        eventually(lambda: workers.watch() or not workers.working, timeout=200, every=0.001)

    def jump(self, to=None, **amount):
        """Move the clock, as in an outage: nothing runs meanwhile."""
        self.clock.time = at(to) if to else self.clock.time + timedelta(**amount)

    def advance(self, to=None, **amount):
        """Move the clock in one jump, and settle."""
        self.jump(to, **amount)
        self.settle()

    def tick(self, count, **amount):
        for _ in range(count):
            self.advance(**amount)


@pytest.fixture
def make_rig(tmp_path):
    """`make_rig(toml, **settings)`. With `beside=rig`, it shares that one's metastore and clock."""
    rigs = []

    def make(toml="", *, start=START, beside=None, **settings):
        home = tmp_path / f"home{len(rigs)}"
        if beside:
            settings["metastore"] = beside.node.config.metastore
        elif settings.get("metastore") and "[clusters.default]" not in toml:
            toml += '\n[clusters.default]\nurl = "duckdb:///warehouse.duckdb"\n'
        write_configuration(home, toml, **settings)
        clock = beside.clock if beside else HandClock(at(start))
        rigs.append(Rig(home, clock, beside and beside.token))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.close()


@pytest.fixture
def rig(make_rig):
    """On SQLite and DuckDB."""
    return make_rig()


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    """For tests that leave nothing behind that would matter to one another."""
    with closing(Rig(tmp_path_factory.mktemp("shared"), HandClock(at(START)))) as rig:
        yield rig


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def metastore(request):
    """The `metastore` setting, for a test that must hold on both."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


@pytest.fixture
def any_rig(make_rig, metastore):
    """On each metastore in turn."""
    return make_rig(metastore=metastore)
