"""A self-hosted scheduler for SQL and data jobs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from querybeat.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> "type[Client]":
    """Imported on first use, since every other module of ours passes through this one."""
    if name != "Client":
        raise AttributeError(f"module 'querybeat' has no attribute '{name}'")
    from querybeat.client import Client

    return Client
