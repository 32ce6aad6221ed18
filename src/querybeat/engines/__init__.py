"""Adapters that execute commands on clusters, behind `engines.protocol`."""
