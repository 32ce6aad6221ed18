"""Trino and Presto clusters."""

from querybeat.engines.protocol import Engine, EngineSetup
from querybeat.engines.trino.engine import TrinoEngine


def open_engine(setup: EngineSetup) -> Engine:
    return TrinoEngine(setup)
