"""The tables that the other areas read hold the same values in both engines."""

from tests.hiveql.judge.probes import COLUMNS, Probe, Shape

PER_SEED = 2
RECORDED = 0
PINNED = [Probe(column) for columns in COLUMNS.values() for column in columns]
KNOWN = []


def probe(draw):
    return Probe(f"SELECT * FROM {draw.choice(['staff', 'teams', 'sales'])}", Shape.QUERY)
