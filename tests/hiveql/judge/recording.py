"""Hive's answers to a sample of each area's probes, kept for the tests that run without Hive."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from tests.hiveql.judge import areas
from tests.hiveql.judge.probes import Probe, Shape
from tests.hiveql.judge.search import described
from tests.hiveql.judge.servers import Answer
from tests.hiveql.judge.verdicts import Verdict

FOLDER = Path(__file__).with_name("recorded")
AGREEING = (Verdict.SAME, Verdict.BOTH_REFUSE)


def record(name, search):
    area = areas.named(name)
    pinned = search.trials(area.PINNED)
    for trial in pinned:
        verdict = trial.verdict(search.known)
        assert verdict in (*AGREEING, Verdict.KNOWN), described(trial, verdict)
    sample = search.trials(areas.drawn(name, "recorded", area.RECORDED)) if area.RECORDED else []
    kept = pinned + [trial for trial in sample if trial.verdict() is Verdict.SAME]
    lines = {trial.probe: _line(trial) for trial in kept}
    today = datetime.now(UTC).date().isoformat()
    dated = [probe.sql for probe, line in lines.items() if today in line and today not in probe.sql]
    assert not dated, f"These answers would be stale tomorrow: {dated}"
    (FOLDER / f"{name}.jsonl").write_text("".join(lines.values()))


def recorded(name):
    """Hive's answers, by probe."""
    answers = {}
    with (FOLDER / f"{name}.jsonl").open() as lines:
        for fields in map(json.loads, lines):
            probe = Probe(fields.pop("sql"), Shape(fields.pop("shape")))
            answers[probe] = Answer(**fields)
    return answers


def _line(trial):
    answer = {name: part for name, part in asdict(trial.hive).items() if part}
    return json.dumps(asdict(trial.probe) | answer, ensure_ascii=False, separators=",:") + "\n"
