"""Plays histories and judges them, with faults at random or at every point in turn."""

from collections import Counter
from dataclasses import dataclass

from tests.simulation.history import History, generate
from tests.simulation.judge import Judge
from tests.simulation.pipeline_judge import PipelineJudge
from tests.simulation.world import FAULTS, Record, World


@dataclass(frozen=True)
class Verdict:
    history: History
    faults: dict[int, str] | None
    record: Record
    states: Counter
    events: Counter  # What the history reached.
    problems: list[tuple[str, str]]

    @property
    def command(self):
        faults = "".join(f" --fault '{at}:{kind}'" for at, kind in (self.faults or {}).items())
        calm = " --calm" if self.faults == {} else ""
        return f"python -m tests.simulation --seed {self.history.seed}{faults}{calm}"

    def __str__(self):
        history = self.history
        lines = [
            self.command,
            f"{history.workers} workers on each of {history.nodes}",
            *map(str, history.clusters),
        ]
        lines += self.record.trace
        lines += [f"BROKEN ({rule}): {words}" for rule, words in dict.fromkeys(self.problems)]
        return "\n".join(lines)


def play(bench, history, faults=None):
    """`faults` maps numbers of fault points to kinds. Without it, the seed chooses."""
    with World(bench, history, faults).played() as world:
        judge = Judge(history, world.record, bench.query)
        problems = world.record.problems + judge.problems() + PipelineJudge(judge).problems()
        if not (problems or world.record.restores):
            problems = judge.problems_of_views(world.views())
    states = Counter(run.state for run in judge.runs.values())
    return Verdict(history, faults, world.record, states, _events(judge), problems)


def _events(judge):
    record = judge.record
    told = judge.query("SELECT 1 FROM outbox WHERE kind IN ('report', 'rows', 'cleared')")
    return Counter(
        {
            "takeovers": record.takeovers,
            "loads committed": len(record.landings),
            "loads that met a writer": sum(each.reading.met_a_writer for each in record.landings),
            "runs unchanged": sum(run.unchanged for run in judge.runs.values()),
            "results told": len(told),
        }
    )


def at_random(bench, seeds):
    for seed in seeds:
        try:
            yield play(bench, generate(seed))
        except Exception as error:
            error.add_note(f"The seed was {seed}.")
            raise


def sweep(bench, history, kinds=None):
    """With no fault, and then with each kind of fault at each point that it reached."""
    calm = play(bench, history, {})
    yield calm
    for number, site in enumerate(calm.record.points):
        for kind in FAULTS[site]:
            if kinds is None or kind in kinds:
                yield play(bench, history, {number: kind})
