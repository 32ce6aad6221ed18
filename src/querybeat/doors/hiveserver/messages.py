"""Reads one Thrift message, has the call carried out, and writes the reply."""

from io import BufferedReader
from typing import Any

from TCLIService import ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TApplicationException, TException, TMessageType
from thrift.transport.TTransport import TMemoryBuffer

from querybeat import limits
from querybeat.doors.hiveserver import statuses, structs
from querybeat.doors.hiveserver.call import Call
from querybeat.doors.hiveserver.clients import Client, Clients
from querybeat.doors.hiveserver.login import Login
from querybeat.doors.hiveserver.service import CALLS
from querybeat.doors.hiveserver.sessions import Sessions
from querybeat.errors import Unauthenticated
from querybeat.service.node import Node

_GARBLED = (TException, EOFError, ValueError, TypeError, RecursionError)
_CHUNK_BYTES = 64 * 1024


class Switchboard:
    """What both transports hand their logins and messages to."""

    def __init__(self, node: Node, clients: Clients, sessions: Sessions) -> None:
        self._node = node
        self._clients = clients
        self._sessions = sessions

    def admit(self, client: Client, login: Login) -> None:
        try:
            self._clients.admit(client, login)
        except Unauthenticated:
            self._shut_out(login)
            raise

    def answer(self, client: Client, login: Login, message: bytes) -> bytes:
        reader = _reader(message)
        try:
            name, _, sequence = reader.readMessageBegin()
            if name not in CALLS:  # Clients try newer calls first, and fall back on this answer.
                return refusal(message, "Unknown call.", TApplicationException.UNKNOWN_METHOD)
            request = _read_request(reader, name)
        except _GARBLED as error:
            return refusal(
                message,
                f"The request cannot be read: {error}. Text must be UTF-8, and a list or map "
                f"may have {limits.HIVE_CONTAINER_ITEMS:,} items.",
            )
        with self._clients.calling(client):
            response = self._respond(client, login, name, request)
        if isinstance(response, TApplicationException):
            return _write(name, TMessageType.EXCEPTION, sequence, response)
        return _write(name, TMessageType.REPLY, sequence, structs.result(name, response))

    def _respond(self, client: Client, login: Login, name: str, request: Any) -> Any:
        try:
            call = Call(login.caller(self._node), login, client, self._sessions)
            return CALLS[name](call, request)
        except Exception as error:
            if isinstance(error, Unauthenticated):
                self._shut_out(login)
            status = statuses.failure(statuses.for_the_user(error))
        if name == "GetInfo":  # Its value is required even so.
            return ttypes.TGetInfoResp(status, ttypes.TGetInfoValue(stringValue=""))
        if name == "GetQueryId":  # Its response has no status.
            return TApplicationException(TApplicationException.INTERNAL_ERROR, status.errorMessage)
        return structs.response(name, status)

    def _shut_out(self, login: Login) -> None:
        """What a revoked token started does not run on."""
        self._sessions.close_those(lambda session: session.login == login)


def refusal(message: bytes, reason: str, kind: int = TApplicationException.PROTOCOL_ERROR) -> bytes:
    """Answers a message that is not carried out. Its first bytes are enough."""
    try:
        name, _, sequence = _reader(message).readMessageBegin()
    except _GARBLED:
        name, sequence = "", 0
    return _write(name, TMessageType.EXCEPTION, sequence, TApplicationException(kind, reason))


def refuse_oversized(stream: BufferedReader, size: int) -> bytes:
    """Reads past the message without keeping it, as a client listens only once it has sent all."""
    opening = stream.read(_CHUNK_BYTES)
    unread = size - len(opening)
    while unread:
        if not (chunk := stream.read(min(unread, _CHUNK_BYTES))):
            raise EOFError
        unread -= len(chunk)
    return refusal(
        opening, f"Too many bytes in a request: {size:,}. The limit is {limits.BODY_BYTES:,}."
    )


def _reader(message: bytes) -> Any:
    return TBinaryProtocol(
        TMemoryBuffer(message),
        string_length_limit=limits.BODY_BYTES,
        container_length_limit=limits.HIVE_CONTAINER_ITEMS,
    )


def _read_request(reader: Any, name: str) -> Any:
    arguments = structs.arguments(name)
    arguments.read(reader)
    if arguments.req is None:
        raise ValueError("it is empty")
    arguments.req.validate()
    return arguments.req


def _write(name: str, kind: int, sequence: int, body: Any) -> bytes:
    buffer = TMemoryBuffer()
    writer = TBinaryProtocol(buffer)
    writer.writeMessageBegin(name, kind, sequence)
    body.write(writer)
    writer.writeMessageEnd()
    return bytes(buffer.getvalue())
