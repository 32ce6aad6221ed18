"""A typed client for a node's REST routes. It imports none of the server."""

from querybeat.client.client import Client
from querybeat.client.errors import Refused, ResultCut, StillGoing, Unanswered, Unsuccessful
from querybeat.errors import QuerybeatError, Unavailable

__all__ = [
    "Client",
    "QuerybeatError",
    "Refused",
    "ResultCut",
    "StillGoing",
    "Unanswered",
    "Unavailable",
    "Unsuccessful",
]
