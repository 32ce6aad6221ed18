"""Real nodes, a stream of slots that each insert a row, and a judge of what became of them."""

import os
import random
import signal
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.network import eventually
from tests.support.postgres import Postgres, query
from tests.support.proxy import Proxy
from tests.support.server import Server

SLOTS = int(os.environ.get("FAULT_SLOTS", "1000"))
SEED = int(os.environ.get("FAULT_SEED", "1"))
LEASE = 2
MAX_RUNNING = 8

HITS = "CREATE TABLE hits (name text, slot timestamp, began timestamptz, ended timestamptz)"
# It lasts long enough for faults to land inside it, and for overlaps to show.
INSERT = """INSERT INTO hits SELECT '{name}', '$nominal_time_utc$', statement_timestamp(),
    clock_timestamp() FROM pg_sleep(0.05)"""


def a_minute_ahead():
    """The arguments of `add_node` for a node whose wall clock is wrong."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    environment = {
        "LD_PRELOAD": str(library),
        "FAKETIME": "+60s",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    return {"environment": environment, "command": (sys.executable, "-m", "tests.faults.skewed")}


class Site(ExitStack):
    """Nodes that share a PostgreSQL metastore, and reach the cluster `target` through a proxy."""

    def __init__(self, folder, postgres):
        super().__init__()
        self._folder = folder
        self.target = postgres.new_database()
        query(self.target, HITS)
        self.proxy = self.enter_context(Proxy(postgres.port))
        self.metastore = Postgres()
        self.callback(self.metastore.remove)
        self.nodes = []

    def add_node(self, *, exactly_once, max_running=MAX_RUNNING, environment=None, **settings):
        toml = f"""[clusters.target]
            url = "{self.proxy.reroute(self.target)}"
            exactly_once = {str(exactly_once).lower()}
            max_running = {max_running}"""
        node = Server(
            self._folder / f"node{len(self.nodes)}",
            toml,
            token=self.nodes[0].token if self.nodes else None,
            metastore=self.metastore.url(),
            lease_seconds=LEASE,
            **settings,
        )
        node.environment = environment or {}
        self.nodes.append(self.enter_context(node))
        return node

    def states(self):
        return Counter(state for (state,) in query(self.metastore.url(), "SELECT state FROM runs"))

    def statements(self):
        """Those that the target is executing now."""
        active = """SELECT query FROM pg_stat_activity WHERE state <> 'idle'
            AND datname = current_database() AND application_name = 'querybeat'"""
        return query(self.target, active)

    def wait_for_orphans(self):
        eventually(lambda: not self.statements())

    def hits(self):
        return query(self.target, "SELECT name, slot, began, ended FROM hits")


class Stream:
    """`count` schedules that fire each second, and have `SLOTS` slots between them."""

    def __init__(self, count, slots=SLOTS):
        self.concurrency = {f"s{number}": 1 + number % 2 for number in range(count)}
        self.start = datetime.now(UTC).replace(microsecond=0, tzinfo=None)
        self.times = [self.start + timedelta(seconds=n) for n in range(slots // count)]
        self.slots = {(name, slot) for name in self.concurrency for slot in self.times}

    def create(self, node, statement, cluster):
        for name, concurrency in self.concurrency.items():
            node.sql(f"""CREATE SCHEDULED QUERY {name} EVERY SECOND
                STARTING '{self.start}' ENDING '{self.times[-1]}'
                WITH (cluster = '{cluster}', catch_up = 'all', concurrency = {concurrency})
                AS {statement.format(name=name)}""")

    @staticmethod
    def timestamp(slot):
        return slot.replace(tzinfo=UTC).timestamp()

    @property
    def is_over(self):
        return datetime.now(UTC).replace(tzinfo=None) > self.times[-1]

    def outcomes(self, node):
        """Each slot's state and error, once all have ended. A stuck run fails this."""

        def all_ended():
            runs = every_run(node)
            ended = all(run["finished_at"] for run in runs)
            return len(runs) >= len(self.slots) and ended and runs

        runs = eventually(all_ended, timeout=120 + SLOTS / 20, every=1)
        slots = [(run["schedule"], _naive(run["nominal_time"])) for run in runs]
        assert sorted(slots) == sorted(self.slots), "each slot has one run"
        return dict(zip(slots, runs, strict=True))


def _naive(instant):
    return datetime.fromisoformat(instant).replace(tzinfo=None)


def every_run(node):
    runs, before = [], {}
    while page := node.runs(**before):
        runs += page
        before = {"before_id": page[0]["id"]}
    return runs


def judge_rows(outcomes, rows, *, exactly_once):
    """`rows` are the (name, slot) pairs in the target table."""
    copies = Counter(rows)
    assert not [slot for slot, count in copies.items() if count > 1], "rows were doubled"
    for slot, run in outcomes.items():
        if exactly_once or run["state"] != "lost":
            assert (run["state"], copies[slot]) == ("succeeded", 1), run
        else:
            assert run["error"]


def judge_limits(stream, hits):
    """By the target's own clock."""
    spells = defaultdict(list)
    for name, _, began, ended in hits:
        spells[name].append((began, ended))
    for name, own in spells.items():
        assert most_at_once(own) <= stream.concurrency[name], name
    assert 1 < most_at_once([spell for own in spells.values() for spell in own]) <= MAX_RUNNING


def most_at_once(spells):
    changes = sorted([(began, 1) for began, _ in spells] + [(ended, -1) for _, ended in spells])
    most = live = 0
    for _, change in changes:
        live += change
        most = max(most, live)
    return most


class Havoc:
    """Does every kind of harm in turn, in an order and at moments that the seed decides."""

    def __init__(self, site):
        self._site = site
        self._random = random.Random(SEED)
        self.done = Counter()

    def wreak_until(self, is_over):
        harms = [
            self.kill,
            self.freeze,
            self.restart_metastore,
            self.drop_connections,
            self.drop_commits,
        ]
        while not (self.done and is_over()):
            self._random.shuffle(harms)
            for harm in harms:
                time.sleep(self._random.uniform(0, 0.5))
                self._wait_for_work()
                harm()
                self.done[harm.__name__] += 1

    def _wait_for_work(self):
        """Harm to an idle site would prove little. Late in a trial there may be no work left."""
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline and not self._holders():
            time.sleep(0.005)

    def _holders(self):
        held = query(self._site.metastore.url(), "SELECT node FROM runs WHERE lease_until > 0")
        names = {name for (name,) in held}
        return [n for n in self._site.nodes if any(f":{n.process.pid}" in name for name in names)]

    def _victim(self):
        return self._random.choice(self._holders() or self._site.nodes)

    def kill(self):
        node = self._victim()
        node.kill()
        node.start()

    def freeze(self):
        process = self._victim().process
        process.send_signal(signal.SIGSTOP)
        time.sleep(LEASE * 1.5)
        process.send_signal(signal.SIGCONT)

    def restart_metastore(self):
        self._site.metastore.stop()
        self._site.metastore.start()

    def drop_connections(self):
        self._site.proxy.drop_all()

    def drop_commits(self):
        self._site.proxy.drop_before(b"INSERT INTO hits")
        self._site.proxy.drop_after(b"INSERT INTO hits")
