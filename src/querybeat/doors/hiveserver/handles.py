"""The identifiers that a client holds for its sessions and operations."""

import secrets
from typing import Any, NamedTuple

from TCLIService import ttypes


class Handle(NamedTuple):
    guid: bytes
    secret: bytes

    @classmethod
    def new(cls) -> "Handle":
        return cls(secrets.token_bytes(16), secrets.token_bytes(16))

    @classmethod
    def read(cls, identifier: Any) -> "Handle":
        return cls(identifier.guid, identifier.secret) if identifier else cls(b"", b"")

    def thrift(self) -> Any:
        return ttypes.THandleIdentifier(self.guid, self.secret)
