"""The embedded warehouse gives the answers that Apache Hive gave."""

import pytest

from tests.hiveql.judge import areas, recording, servers
from tests.hiveql.judge.probes import Probe
from tests.hiveql.judge.search import described
from tests.hiveql.judge.servers import Answer
from tests.hiveql.judge.verdicts import Trial, Verdict


@pytest.fixture(scope="module")
def ours():
    with servers.embedded() as server:
        yield server


@pytest.mark.parametrize("area", areas.NAMES)
def test_we_answer_as_hive_did(ours, area):
    hive = recording.recorded(area)
    assert set(areas.named(area).PINNED) <= set(hive), "Record this area again."
    answers = ours.ask_together([probe for probe in hive if not hive[probe].error])
    trials = [Trial(probe, hive[probe], answers.get(probe) or ours.ask(probe)) for probe in hive]
    known = areas.known_differences()
    verdicts = [(trial, trial.verdict(known)) for trial in trials]
    accepted = (*recording.AGREEING, Verdict.KNOWN)
    faults = [described(trial, verdict) for trial, verdict in verdicts if verdict not in accepted]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        (Answer(["int"], [[1]]), Verdict.SAME),
        (Answer(["int"], [[2]]), Verdict.SILENT),
        (Answer(["int"], [[None]]), Verdict.SILENT),
        (Answer(["int"], [[1], [1]]), Verdict.SILENT),
        (Answer(["bigint"], [[1]]), Verdict.SILENT),
        (Answer(error="The embedded engine does not support this."), Verdict.REFUSED),
        (Answer(error="Binder Error: No function matches"), Verdict.OBSCURE),
    ],
)
def test_the_judge_tells_answers_apart(ours, verdict):
    assert Trial(Probe("1"), Answer(["int"], [[1]]), ours).verdict() is verdict
