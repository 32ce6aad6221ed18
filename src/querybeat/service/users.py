"""Looking users up."""

from querybeat.model.user import User
from querybeat.service.caller import Caller


def find(caller: Caller, reference: str | int) -> User:
    """By name, id or email."""
    return caller.node.access.directory().users.get(reference)


def by_name(caller: Caller) -> dict[str, User]:
    """Everyone, for a door that shows an owner's id or email."""
    return {user.name: user for user in caller.node.access.directory().users.all()}
