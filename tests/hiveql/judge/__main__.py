"""Compares the embedded warehouse with Apache Hive. docs/hiveql.md says how to use it."""

import argparse
import shelve
import sys
from collections import Counter
from contextlib import ExitStack

from tests.hiveql.judge import areas, recording, servers
from tests.hiveql.judge.probes import Probe, Shape
from tests.hiveql.judge.search import Search, described
from tests.hiveql.judge.verdicts import FAULTS, Verdict
from tests.support.apache_hive import ApacheHive


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--areas", nargs="+", choices=areas.NAMES, default=areas.NAMES, metavar="AREA")
    add("--seeds", default="1:2", metavar="FROM:UNTIL")
    add("--port", type=int, help="of a running `python -m tests.support.apache_hive`")
    add("--cache", metavar="FILE", help="keeps Hive's answers from one search to the next")
    add("--show", nargs="*", type=Verdict, default=FAULTS, metavar="VERDICT")
    add("--record", action="store_true", help="rewrite the answers that `make test` replays")
    add("--ask", type=Shape, metavar="SHAPE", help="judge the probes on stdin, one a line")
    return parser.parse_args()


def start(options, stack):
    port = options.port
    if not port:
        server = ApacheHive()
        stack.callback(server.remove)
        server.start()
        port = server.port
    hive = stack.enter_context(servers.apache_hive_on(port))
    cache = stack.enter_context(shelve.open(options.cache)) if options.cache else None  # noqa: SIM115
    return Search(hive, stack.enter_context(servers.embedded()), cache)


def judge(search, probes, shown):
    counts = Counter()
    for trial in search.trials(probes):
        verdict = trial.verdict(search.known)
        counts[verdict] += 1
        if verdict in shown:
            print(described(trial, verdict))
    return counts


def tally(counts):
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict])


def main():
    options = read_options()
    total = Counter()
    with ExitStack() as stack:
        search = start(options, stack)
        if options.ask:
            probes = [Probe(line.strip(), options.ask) for line in sys.stdin if line.strip()]
            total = judge(search, probes, list(Verdict) if options.show is FAULTS else options.show)
        elif options.record:
            for name in options.areas:
                recording.record(name, search)
            return 0
        else:
            seeds = range(*map(int, options.seeds.split(":")))
            for name in options.areas:
                probes = [probe for seed in seeds for probe in areas.drawn(name, seed)]
                counts = judge(search, list(dict.fromkeys(probes)), options.show)
                print(f"{name}: {tally(counts)}", flush=True)
                total += counts
    print(f"In all: {tally(total)}")
    return any(total[verdict] for verdict in FAULTS)


if __name__ == "__main__":
    sys.exit(main())
