"""Puts text aside for a day, for one user to fetch by its ticket from any node."""

import secrets
import zlib

from querybeat.metastore import parcels
from querybeat.service.caller import Caller
from querybeat.service.node import Node


def put(node: Node, user_name: str, text: str) -> str:
    """Returns the ticket."""
    ticket, content = secrets.token_hex(16), zlib.compress(text.encode())
    with node.store.write() as tx:
        parcels.add(tx, user_name, ticket, content, node.store.now())
    return ticket


def fetch(caller: Caller, ticket: str) -> str | None:
    """None if it is gone, or is another user's."""
    with caller.store.read() as tx:
        content = parcels.content_of(tx, caller.principal.name, ticket, caller.now())
    return None if content is None else zlib.decompress(content).decode()
