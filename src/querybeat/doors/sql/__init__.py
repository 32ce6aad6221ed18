"""The SQL door: scheduled queries, the system tables, and all else passed on to the cluster."""
