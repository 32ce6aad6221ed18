"""Kerberos on the binary transport: SASL's GSSAPI mechanism, RFC 4752.

pure-sasl has one too, but it takes its tickets from the environment, which all clusters share.
"""

import struct
from typing import Any

from querybeat.engines.hiveserver2.kerberos import QOPS, KerberosFailed, Login, translating_errors

_LAYER_BITS = {"auth": 1, "auth-int": 2, "auth-conf": 4}
_LARGEST_FRAME = b"\xff\xff\xff"
_LENGTH = struct.Struct(">I")


class GssapiClient:
    """Its methods are those that `thrift_sasl` calls. They raise rather than answer False."""

    def __init__(self, login: Login) -> None:
        self._login = login
        self._context: Any = None
        self._qop: str | None = None

    def start(self, mechanism: str) -> tuple[bool, str, bytes]:
        self._context, token = self._login.begin()
        return True, mechanism, token

    def step(self, challenge: bytes) -> tuple[bool, bytes]:
        with translating_errors():
            if not self._context.complete:
                return True, self._context.step(challenge) or b""
            self._qop = self._choose_qop(self._context.unwrap(challenge).message[0])
            choice = bytes([_LAYER_BITS[self._qop]])
            size = bytes(3) if self._qop == "auth" else _LARGEST_FRAME
            return True, self._context.wrap(choice + size, False).message

    def _choose_qop(self, offered_bits: int) -> str:
        offered = [qop for qop in QOPS if offered_bits & _LAYER_BITS[qop]]
        if not offered or QOPS.index(offered[-1]) < QOPS.index(self._login.qop):
            raise KerberosFailed(
                f"The url asks for the protection {self._login.qop}, and the server offers only "
                f"{', '.join(offered)}. See its hive.server2.thrift.sasl.qop."
            )
        return offered[-1]

    def encode(self, message: bytes) -> tuple[bool, bytes]:
        if self._qop is None:
            raise KerberosFailed("The server let us in without proving who it is.")
        if self._qop == "auth":
            return True, message
        with translating_errors():
            wrapped = self._context.wrap(message, self._qop == "auth-conf").message
        return True, _LENGTH.pack(len(wrapped)) + wrapped

    def decode(self, frame: bytes) -> tuple[bool, bytes]:
        with translating_errors():
            return True, self._context.unwrap(frame[_LENGTH.size :]).message
