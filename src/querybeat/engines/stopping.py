"""Engines on which a timeout or a cancel may not reach a running statement."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class MayNotStop(Protocol):
    """An engine without this method is taken to stop whatever it is told to."""

    def can_stop(self) -> bool:
        """Raises Unreachable."""


def cannot_stop(cluster: str) -> str:
    return (
        f"Querybeat cannot stop a running statement on cluster '{cluster}'. After a timeout or a "
        "cancel it runs on and may commit. Set a time limit in the database itself."
    )
