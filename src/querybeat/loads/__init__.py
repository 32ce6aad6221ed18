"""Loads: a query on one cluster fills a table on another, or on the same one."""
