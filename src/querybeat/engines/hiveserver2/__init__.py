"""Clusters that speak HiveServer2's protocol: Hive, Spark Thrift Server and Kyuubi."""

from querybeat.engines.hiveserver2.engine import HiveServerEngine
from querybeat.engines.protocol import Engine, EngineSetup


def open_engine(setup: EngineSetup) -> Engine:
    return HiveServerEngine(setup)
