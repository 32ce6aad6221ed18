"""Values made by moment 2.6.0 and moment-tokens on Node.js."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from querybeat.model.definition import Job, Macro
from querybeat.model.rendering import check_macros, macro_values
from querybeat.model.slot import Slot

CASES = (Path(__file__).parents[1] / "cases/macros.jsonl").read_text().splitlines()


@pytest.mark.parametrize("line", CASES, ids=range(1, len(CASES) + 1))
def test_macros_give_what_moment_gives(line):
    case = json.loads(line)
    macros = tuple(Macro(*pair) for entry in case["macros"] for pair in entry.items())
    nominal = datetime.fromisoformat(case["nominal"])
    check_macros(macros)
    job = Job(steps=(), macros=macros, time_zone=case["zone"])
    values = macro_values(job, Slot(nominal, nominal, nominal), 1, nominal)
    assert {name: values[name] for name in case["values"]} == case["values"]
