"""How late Ana's runs are while Bo floods a node that has default settings and capped memory."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import httpx

from bench.figures import Figure, Spread, cpu_shares, in_turns, seconds_of
from bench.site import Site
from tests.support.network import eventually
from tests.support.server import COMMAND, Server

_CAPPED = ("prlimit", f"--data={3 * 2**30}", *COMMAND)
_SLOTS = 2  # In each turn.
_SECONDS_TO_RISE = 0.4  # At least, from a flood's start to the first slot that counts.
_NUMBERS = "CREATE TABLE n AS SELECT pos AS i FROM (SELECT posexplode(split(space(999), ' '))) t"
_SPIN = "SELECT max(a.i * b.i + c.i * d.i) FROM n a, n b, n c, n d"  # Hours of one core.
_SLEEP = "SELECT pg_sleep(30)"
_PREVIEW = {"command_type": "HiveCommand", "command": {"query": "SELECT 1"}, "count": 1000}
_LATENESS = """
    SELECT (started_at - nominal_time) / 1e6, (finished_at - nominal_time) / 1e6 FROM runs
    WHERE owner = 'ana' AND state = 'succeeded' AND nominal_time / 1000000 BETWEEN ? AND ?"""
_ENDED = "SELECT id FROM runs WHERE owner = 'ana' AND nominal_time / 1e6 >= ? AND finished_at"
_RUNNING = "SELECT id FROM runs WHERE owner = ? AND state IN ('started', 'running')"
_UNFINISHED = "SELECT id FROM runs WHERE owner = ? AND finished_at IS NULL"
_ERRORS = "SELECT error FROM runs WHERE owner = ? AND state = 'failed'"
_SCHEDULES = "SELECT name FROM schedules WHERE owner = ?"

Send = Callable[[str, dict[str, Any]], object]  # Posts as Bo, and does not wait.
Flood = Callable[[Send, str], None]


def _commands(send: Send, long: str) -> None:
    for _ in range(30):
        send("commands", {"command_type": "HiveCommand", "query": long})


def _backfill(send: Send, long: str) -> None:
    script = f"""CREATE SCHEDULED QUERY past EVERY DAY WITH (concurrency = 20) AS {long};
        ALTER SCHEDULED QUERY past BACKFILL FROM '2020-01-01' TO '2020-06-01'"""
    send("sql", {"sql": script})


def _catch_up(send: Send, long: str) -> None:
    clauses = "EVERY DAY STARTING '2020-01-01' WITH (concurrency = 20, catch_up = 'all')"
    send("sql", {"sql": f"CREATE SCHEDULED QUERY past {clauses} AS {long}"})


def _schedules(send: Send, long: str) -> None:
    each = (f"CREATE SCHEDULED QUERY s{number} EVERY SECOND AS {long};" for number in range(30))
    send("sql", {"sql": "".join(each)})


def _statements(send: Send, long: str) -> None:
    for _ in range(200):
        send("sql", {"sql": long})


def _previews(send: Send, long: str) -> None:
    for _ in range(200):
        send("scheduler/preview", _PREVIEW | {"frequency": 1, "time_unit": "hours"})


_FLOODS: dict[str, Flood] = {
    "Bo is idle": lambda _send, _long: None,
    "30 long commands": _commands,
    "A backfill with concurrency 20": _backfill,
    "A catch-up with concurrency 20": _catch_up,
    "30 long on-time schedules": _schedules,
    "200 slow POST sql": _statements,
    "200 previews of 1,000 slots": _previews,
}


def _user(node: Server, name: str) -> httpx.Client:
    added = node.api.post("users/invite_new", json={"name": name}).raise_for_status().json()
    return httpx.Client(
        base_url=node.api.base_url,
        headers={"X-AUTH-TOKEN": added["auth_token"]},
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        timeout=60,
        trust_env=False,
    )


def _post(client: httpx.Client, route: str, body: dict[str, Any]) -> None:
    client.post(route, json=body).raise_for_status()


@dataclass(frozen=True)
class _Turn:
    """What Ana met during one flood, in seconds."""

    started: list[float]  # After its slot, for each of her runs that succeeded.
    ended: list[float]
    answers: list[float]
    runs_of_bo: int
    cpu_share: float


class _Shared:
    """One node, on which the floods take turns. Each has a Bo of its own, who is then removed."""

    def __init__(self, node: Server, *, embedded: bool) -> None:
        self._node = node
        self._embedded = embedded
        self._names = (f"bo{number}" for number in count())
        self._ana = _user(node, "ana")
        tick = "CREATE SCHEDULED QUERY tick EVERY SECOND AS INSERT INTO hits VALUES (1)"
        _post(self._ana, "sql", {"sql": f"CREATE TABLE hits (n INT); {tick}"})
        eventually(lambda: node.runs("tick", state="succeeded"))

    def turn(self, flood: Flood) -> _Turn:
        name = next(self._names)
        sent: list[Future[httpx.Response]] = []
        with _user(self._node, name) as bo, ThreadPoolExecutor(200) as threads:

            def send(route: str, body: dict[str, Any]) -> None:
                sent.append(threads.submit(bo.post, route, json=body))

            if self._embedded:
                _post(bo, "sql", {"sql": _NUMBERS})
            try:
                first_slot = math.ceil(time.time() + _SECONDS_TO_RISE)
                flood(send, _SPIN if self._embedded else _SLEEP)
                turn = self._watch(name, first_slot)
                self._check_flood(name, [each.result() for each in sent if each.done()])
            finally:
                self._remove(name)
        return turn

    def _watch(self, name: str, first_slot: int) -> _Turn:
        last_slot, answers = first_slot + _SLOTS - 1, []
        time.sleep(max(first_slot - time.time(), 0))
        ask = partial(self._ask_until, last_slot, answers)
        [cpu_share] = cpu_shares(ask, self._node.process.pid)
        slots = self._read(_LATENESS, first_slot, last_slot)
        started, ended = ([slot[column] for slot in slots] for column in (0, 1))
        return _Turn(started, ended, answers, len(self._read(_RUNNING, name)), cpu_share)

    def _check_flood(self, name: str, answers: list[httpx.Response]) -> None:
        """One that failed would leave the node idle, and flatter it."""
        for answer in answers:
            assert answer.is_success or answer.status_code == 429, answer.text
        assert not (errors := self._read(_ERRORS, name)), errors[0]

    def _ask_until(self, last_slot: int, answers: list[float]) -> None:
        while not (answers and self._read(_ENDED, last_slot)):
            assert time.time() < last_slot + 60, "Ana's schedule has stopped"
            answers.append(seconds_of(lambda: _post(self._ana, "sql", {"sql": "SELECT 1"})))
            time.sleep(0.15)

    def _remove(self, name: str) -> None:
        admin = self._node.api
        _post(admin, "accounts/disable_qbol_user", {"qbol_user_id": name})
        for (schedule,) in self._read(_SCHEDULES, name):
            self._node.sql(f"DROP SCHEDULED QUERY {schedule}")

        def all_ended() -> bool:
            running = self._read(_RUNNING, name)
            for (run,) in running:
                admin.post(f"runs/{run}/cancel")  # It may have ended since.
            return not self._read(_UNFINISHED, name)

        eventually(all_ended)
        if self._embedded:
            self._node.sql("DROP TABLE n")

    def _read(self, query: str, *parameters: object) -> list[Any]:
        with closing(sqlite3.connect(self._node.home / "metastore.sqlite")) as store:
            return store.execute(query, parameters).fetchall()


def _figure(work: str, turns: list[_Turn]) -> Figure:
    started = [seconds for turn in turns for seconds in turn.started]
    ended = Spread.of(seconds for turn in turns for seconds in turn.ended)
    answers = Spread.of(seconds for turn in turns for seconds in turn.answers)
    runs_of_bo = Spread.of(turn.runs_of_bo for turn in turns).shown("runs", ".0f")
    cpu = Spread.of(turn.cpu_share for turn in turns).shown("cores")
    slots = _SLOTS * len(turns)
    measured = (
        f"{len(started)} of {slots} slots started {Spread.of(started).in_ms} late, ended "
        f"{ended.in_ms}; SELECT 1 took {answers.in_ms}; Bo had {runs_of_bo}; CPU {cpu}"
    )
    return Figure(work, measured, len(started) == slots and max(started) <= 1)


def measure(site: Site) -> Iterator[Figure]:
    on_postgres = f'[clusters.default]\nurl = "{site.postgres.new_database()}"'
    for engine, toml in (("on PostgreSQL", on_postgres), ("embedded", "")):
        with Server(site.folder(), toml, command=_CAPPED) as node:
            shared = _Shared(node, embedded=not toml)
            results = in_turns(*(partial(shared.turn, flood) for flood in _FLOODS.values()))
        for work, turns in zip(_FLOODS, results, strict=True):
            yield _figure(f"{work}, {engine}", turns)
