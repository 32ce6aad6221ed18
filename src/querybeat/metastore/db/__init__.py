"""Connections, transactions, column types and batches."""
