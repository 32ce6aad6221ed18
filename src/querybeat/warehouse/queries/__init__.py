"""From a query to DuckDB's SQL: what its names mean, what it reads, and from where."""
