"""A user's name and token, checked again for every call."""

from dataclasses import dataclass, field

from querybeat.access import token_digest
from querybeat.errors import Unauthenticated
from querybeat.service.caller import Caller
from querybeat.service.node import Node

DOOR = "hiveserver2"


@dataclass(frozen=True, slots=True)
class Login:
    user: str
    digest: str = field(repr=False)

    @classmethod
    def of(cls, user: str, token: str) -> "Login":
        return cls(user.strip().casefold(), token_digest(token))

    def caller(self, node: Node) -> Caller:
        principal = node.access.authenticate_digest(self.digest)
        if principal.name.casefold() != self.user:
            raise Unauthenticated("The token is another user's. Log in with its own user's name.")
        return Caller(node, principal, DOOR)
