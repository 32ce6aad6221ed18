"""The embedded warehouse: Hive's SQL and catalog on one DuckDB file."""

from querybeat.engines.embedded.engine import open_engine

__all__ = ["open_engine"]
