"""No function goes untested, and the manual lists every difference that the judge lets pass."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from querybeat.doors.sql.connection import Connection
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.functions import LIBRARIES
from querybeat.warehouse.hiveql.generators import GENERATORS
from tests.hiveql import borrowed
from tests.hiveql.judge import areas, recording
from tests.support.rig import START, HandClock, Rig, at, write_configuration

MANUAL = Path(__file__).parents[2] / "docs" / "hiveql.md"
CALLS = {
    Dialect.HIVE: borrowed.FROM_SPARK,
    Dialect.SPARK: borrowed.FROM_SPARK | borrowed.SPARK_ONLY,
    Dialect.PRESTO: borrowed.PRESTO_ONLY,
}
REFUSED = ("create_union(0, 'a')", "extract_union(1)")


def test_every_function_is_called_in_a_statement_whose_answer_is_known():
    statements = [probe.sql for area in areas.NAMES for probe in recording.recorded(area)]
    statements += [call for calls in (*CALLS.values(), REFUSED) for call in calls]
    called = re.findall(r"(\w+|`[^`]+`)\(", " ".join(statements).lower())
    offered = {name for library in LIBRARIES.values() for name in library.functions}
    assert {*offered, *GENERATORS} - {name.strip("`") for name in called} == set()


@pytest.mark.parametrize("dialect", CALLS)
def test_functions_that_hive_lacks_give_their_own_engines_values(shared_rig, dialect):
    with closing(Connection(shared_rig.caller(), dialect=dialect)) as ours:
        assert borrowed.values(ours, CALLS[dialect]) == CALLS[dialect]


@pytest.mark.parametrize("call", REFUSED)
def test_unions_are_refused_by_name(shared_rig, call):
    with pytest.raises(StatementFailed, match="does not support UNIONTYPE"):
        shared_rig.sql(f"SELECT {call}")


@pytest.mark.services
@pytest.mark.parametrize(
    ("dialect", "server"), [(Dialect.SPARK, "spark_thrift"), (Dialect.PRESTO, "trino_server")]
)
def test_those_are_the_real_engines_values(request, tmp_path, dialect, server):
    write_configuration(tmp_path, f'[clusters.real]\nurl = "{request.getfixturevalue(server).url}"')
    with (
        closing(Rig(tmp_path, HandClock(at(START)))) as rig,
        closing(Connection(rig.caller(), "real")) as real,
    ):
        assert borrowed.values(real, CALLS[dialect]) == CALLS[dialect]


def test_the_manual_has_a_row_for_each_known_difference():
    section = MANUAL.read_text().split("## Known differences")[1].split("\n## ")[0]
    subjects = re.findall(r"^\| (.+?) \|", section, re.MULTILINE)[1:]
    assert {known.subject for known in areas.known_differences()} <= set(subjects)
