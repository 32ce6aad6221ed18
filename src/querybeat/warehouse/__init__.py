"""Hive's SQL and catalog on one DuckDB file. It knows nothing of schedules."""
