"""A self-hosted scheduler for SQL and data jobs."""
