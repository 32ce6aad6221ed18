"""Materialized views: what has changed under them, rebuilding them, and answering from them."""
