"""Clusters' outages, sleep and size."""
