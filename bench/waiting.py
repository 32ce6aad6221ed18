"""How soon a dependant follows its upstream, and what waiting costs while nothing happens."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime
from functools import partial
from itertools import count, product

from sqlalchemy import select

from bench.figures import TURNS, Cost, Figure, Spread, cpu_seconds, elapsed, in_turns, mean_cpu
from bench.site import STORES, Site, as_text
from querybeat import Client
from querybeat.config.home import Home
from querybeat.metastore import Metastore
from querybeat.metastore.tables import runs
from tests.support.network import eventually
from tests.support.object_stores import moto_server, requests_to_moto
from tests.support.server import Server

_LINKS = 10
_FILE_WAITS = 2000
_DEPENDANTS = 1000
_S3_WAITS = 200
_PROBE_SECONDS = 5  # The default.
_OWNERS = {"admin": "an admin", "ann": "an ordinary owner"}
_FOLDERS = {"all": "one folder", "t{}": "their own"}
_chains = count()


def measure(site: Site) -> Iterator[Figure]:
    yield from chains(site)
    yield from idling(site)
    yield requests_to_s3(site)


def _due_now() -> str:
    return f"EVERY DAY STARTING '{as_text(time.time() - 60)}'"


def chains(site: Site) -> Iterator[Figure]:
    """On PostgreSQL each node has a cluster of its own, so every hop is to the other node."""
    target, sqlite, postgres = site.target(), *map(site.store_url, STORES)

    def node(metastore: str, cluster: str, token: str | None = None) -> Server:
        toml = f'[clusters.{cluster}]\nurl = "{target.url}"'
        return Server(site.folder(), toml, metastore=metastore, token=token)

    with (
        node(sqlite, "c0") as alone,
        node(postgres, "c0") as first,
        node(postgres, "c1", first.token) as second,
    ):
        trials = in_turns(
            partial(_chain, sqlite, [alone]), partial(_chain, postgres, [first, second])
        )
    for where, costs in zip(("one node, SQLite", "two nodes, PostgreSQL"), trials, strict=True):
        seconds = elapsed(costs)
        measured = f"{seconds.shown('s')}; CPU {mean_cpu(costs):.2f} s"
        yield Figure(f"A chain of {_LINKS} by AFTER: {where}", measured, seconds.median <= 1)


def _chain(metastore: str, nodes: Sequence[Server]) -> Cost:
    """From the due time of all its links to the end of the last."""
    name, due = f"chain{next(_chains)}_", round(time.time()) + 2
    for link in range(_LINKS):
        turn, after = link % len(nodes), f"AFTER {name}{link - 1}" if link else ""
        nodes[turn].sql(f"""CREATE SCHEDULED QUERY {name}{link} EVERY DAY STARTING '{as_text(due)}'
            {after} WITH (cluster = 'c{turn}') AS SELECT 1""")
    assert time.time() < due, "the chain was made too late"
    before = sum(cpu_seconds(node.process.pid) for node in nodes)
    last = partial(nodes[0].runs, f"{name}{_LINKS - 1}", state="succeeded")
    time.sleep(due + 0.5 - time.time())
    eventually(last, timeout=120, every=0.25)
    cpu = sum(cpu_seconds(node.process.pid) for node in nodes) - before
    return Cost(_time_of(metastore, "finished_at", last()[0]["id"]) - due, cpu)


def _time_of(metastore: str, column: str, run_id: int) -> float:
    """The API gives whole seconds."""
    with closing(Metastore(metastore)) as store, store.read() as tx:
        instant: datetime = tx.execute(
            select(runs.c[column]).where(runs.c.id == run_id)
        ).scalar_one()
    return instant.timestamp()


def _make_wait(node: Server, clauses: Iterable[str], owner: str = "admin") -> None:
    """A schedule for each clause. It returns once the last has had its first look."""
    script = [
        f"CREATE SCHEDULED QUERY w{number} {_due_now()} {clause} AS SELECT 1;"
        for number, clause in enumerate(clauses)
    ]
    token = node.token if owner == "admin" else node.add_user(owner)
    Client(node.url, token).definitions.apply({"waits.sql": "\n".join(script)})

    def seen() -> dict[str, list[str]] | None:
        return next((run["inputs"] for run in node.runs(f"w{len(script) - 1}")), None)

    inputs = eventually(seen, timeout=300, every=0.25)
    assert inputs["missing"], inputs


def _for_file(folder: str) -> str:
    return f"WITH (wait_for_files = (path = '{folder}/%Y-%m-%d', done_flag = '_SUCCESS'))"


def _add_dependants(node: Server) -> None:
    node.sql(f"CREATE SCHEDULED QUERY up {_due_now()} {_for_file('never')} AS SELECT 1")
    _make_wait(node, ["AFTER up"] * _DEPENDANTS)


def _add_file_waits(node: Server, mask: str, owner: str) -> None:
    folders = [mask.format(number) for number in range(_FILE_WAITS)]
    for folder in folders:
        (node.home.parent / "data" / folder).mkdir(parents=True, exist_ok=True)
    _make_wait(node, map(_for_file, folders), owner)


def idling(site: Site) -> Iterator[Figure]:
    """All the nodes idle side by side, and each turn holds one round of looks."""
    fillings: dict[str, Callable[[Server], None]] = {
        "Nothing waits": lambda _: None,
        f"{_DEPENDANTS:,} dependants wait": _add_dependants,
    }
    for (owner, who), (mask, where) in product(_OWNERS.items(), _FOLDERS.items()):
        work = f"{_FILE_WAITS:,} runs wait for files in {where}, {who}"
        fillings[work] = partial(_add_file_waits, mask=mask, owner=owner)

    with ExitStack() as stack, ThreadPoolExecutor(os.cpu_count()) as pool:

        def filled_node(fill: Callable[[Server], None]) -> Server:
            folder = site.folder()
            node = stack.enter_context(Server(folder / "home", data_roots=[str(folder / "data")]))
            fill(node)
            return node

        nodes = list(pool.map(filled_node, fillings.values()))
        time.sleep(_PROBE_SECONDS + 1)  # A run is read anew in the round after its first look.
        turns = [_shares_of_a_core(nodes) for _ in range(TURNS)]
        shares = [Spread.of(each) for each in zip(*turns, strict=True)]
        idle, dependants, *file_waits = (share.median for share in shares)
        verdicts = [None, dependants < idle + 0.005, *(share < 0.05 for share in file_waits)]
        for work, share, met in zip(fillings, shares, verdicts, strict=True):
            yield Figure(work, share.shown("% of a core", ".1f", 100), met)
        yield _noticing(nodes[-1])


def _shares_of_a_core(nodes: Sequence[Server]) -> list[float]:
    before = [cpu_seconds(node.process.pid) for node in nodes]
    time.sleep(_PROBE_SECONDS)
    after = [cpu_seconds(node.process.pid) for node in nodes]
    return [(end - start) / _PROBE_SECONDS for start, end in zip(before, after, strict=True)]


def _noticing(node: Server) -> Figure:
    """Files come a second apart, so one of them just misses a look."""
    put_at = {}
    for number in range(_PROBE_SECONDS):
        (run,) = node.runs(f"w{number}")
        flag = node.home.parent / "data" / run["inputs"]["missing"][0]
        flag.parent.mkdir()
        flag.touch()
        put_at[run["id"]] = time.time()
        time.sleep(1)
    eventually(lambda: len(node.runs(state="succeeded")) == len(put_at), every=0.5)
    metastore = f"sqlite:///{Home(node.home).metastore}"
    delays = Spread.of(
        _time_of(metastore, "started_at", run_id) - at for run_id, at in put_at.items()
    )
    work = f"From a file to its run, among {_FILE_WAITS:,} that wait"
    return Figure(work, delays.shown("s"), delays.high <= _PROBE_SECONDS)


def requests_to_s3(site: Site) -> Figure:
    """Each run waits for a flag of its own. A round lasts a second here, to keep it short."""
    with moto_server() as s3:
        bucket = s3.new_bucket()
        for number in range(_S3_WAITS):
            s3.put(bucket, f"t{number}/2020-01-01/_SUCCESS")
        with Server(site.folder(), s3.toml, data_roots=[s3.url(bucket)], probe_seconds=1) as node:
            _make_wait(node, (_for_file(f"t{number}") for number in range(_S3_WAITS)))
            with requests_to_moto() as requests:
                time.sleep(TURNS)
    each_round = len(requests) / TURNS
    work = f"{_S3_WAITS} runs wait for files on S3"
    return Figure(work, f"{each_round:.1f} requests a round", each_round < _S3_WAITS / 10)
