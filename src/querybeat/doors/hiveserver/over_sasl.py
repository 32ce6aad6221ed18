"""Thrift's binary transport: a SASL PLAIN exchange, then one frame for each message."""

import struct
from io import BufferedReader

from querybeat import limits
from querybeat.doors.hiveserver import messages
from querybeat.doors.hiveserver.clients import Client
from querybeat.doors.hiveserver.login import Login
from querybeat.errors import QuerybeatError, Unauthenticated

_START, _OK, _BAD, _COMPLETE = 1, 2, 3, 5
_STEP = struct.Struct(">BI")  # A status, and the length of what follows.
_FRAME = struct.Struct(">I")
_STEP_BYTES = 4096
_BARE_THRIFT = b"\x80"
_USE_PLAIN = "Log in with SASL PLAIN: your user name, and your token as the password."


def serve(client: Client, stream: BufferedReader, switchboard: messages.Switchboard) -> None:
    send = client.channel.sendall
    if stream.peek(1).startswith(_BARE_THRIFT):
        send(messages.refusal(stream.read1(), f"NOSASL is not offered. {_USE_PLAIN}"))
        return
    try:
        login = _read_login(stream)
        switchboard.admit(client, login)
    except QuerybeatError as error:
        reason = str(error).encode()
        send(_STEP.pack(_BAD, len(reason)) + reason)
        return
    send(_STEP.pack(_COMPLETE, 0))

    client.holds_sessions = True
    while stream.peek(1):
        (size,) = _FRAME.unpack(_read(stream, _FRAME.size))
        if size > limits.BODY_BYTES:
            reply = messages.refuse_oversized(stream, size)
        else:
            reply = switchboard.answer(client, login, _read(stream, size))
        send(_FRAME.pack(len(reply)) + reply)


def _read_login(stream: BufferedReader) -> Login:
    mechanism = _read_step(stream, _START)
    parts = _read_step(stream, _OK, _COMPLETE).decode(errors="replace").split("\0")
    if mechanism != b"PLAIN" or len(parts) != 3:
        raise Unauthenticated(_USE_PLAIN)
    acting_as, user, token = parts
    if acting_as not in ("", user):
        raise Unauthenticated("A connection cannot act as another user. Use that user's token.")
    return Login.of(user, token)


def _read_step(stream: BufferedReader, *expected: int) -> bytes:
    status, size = _STEP.unpack(_read(stream, _STEP.size))
    if status not in expected or size > _STEP_BYTES:
        raise Unauthenticated(_USE_PLAIN)
    return _read(stream, size)


def _read(stream: BufferedReader, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data
