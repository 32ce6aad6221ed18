"""Thrift's HTTP transport: one message for each POST, with Basic authentication."""

import base64
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from io import BufferedReader

from querybeat import limits
from querybeat.doors.hiveserver import messages
from querybeat.doors.hiveserver.clients import Client
from querybeat.doors.hiveserver.login import Login
from querybeat.errors import QuerybeatError, Unauthenticated

PATH = "/cliservice"
_THRIFT = "application/x-thrift"
_USE_BASIC = "Log in with HTTP Basic: your user name, and your token as the password."
_WRONG_DOOR = f"This is Querybeat's port for Hive clients, which POST to {PATH}."


def serve(client: Client, stream: BufferedReader, switchboard: messages.Switchboard) -> None:
    _Handler(client, stream, switchboard)


class _Handler(BaseHTTPRequestHandler):
    """Making one serves the connection to its end."""

    protocol_version = "HTTP/1.1"

    def __init__(
        self, client: Client, stream: BufferedReader, switchboard: messages.Switchboard
    ) -> None:
        self._client = client
        self._stream = stream
        self._switchboard = switchboard
        super().__init__(client.channel, ("", 0), None)  # type: ignore[arg-type]

    def setup(self) -> None:
        super().setup()
        self.rfile.close()
        self.rfile = self._stream  # It holds the bytes that were looked at already.

    def version_string(self) -> str:
        return "Querybeat"

    def log_message(self, format: str, *args: object) -> None:
        """There is no access log."""

    def do_GET(self) -> None:
        self._reply(HTTPStatus.METHOD_NOT_ALLOWED, _WRONG_DOOR.encode(), "text/plain")

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdigit() and len(length) < 12):
            self._reply(HTTPStatus.LENGTH_REQUIRED, b"Send a Content-Length.", "text/plain")
        elif int(length) > limits.BODY_BYTES:
            refusal = messages.refuse_oversized(self._stream, int(length))
            self._reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, refusal)
        else:
            self._reply(*self._answer(self._stream.read(int(length))))

    def _answer(self, message: bytes) -> tuple[HTTPStatus, bytes]:
        """A refusal is in Thrift too, as PyHive reads the body whatever the status."""
        if self.path.partition("?")[0].strip("/") != PATH.strip("/"):
            return HTTPStatus.NOT_FOUND, messages.refusal(message, _WRONG_DOOR)
        try:
            login = self._login()
            self._switchboard.admit(self._client, login)
        except Unauthenticated as error:
            return HTTPStatus.UNAUTHORIZED, messages.refusal(message, str(error))
        except QuerybeatError as error:
            return HTTPStatus.SERVICE_UNAVAILABLE, messages.refusal(message, str(error))
        return HTTPStatus.OK, self._switchboard.answer(self._client, login, message)

    def _login(self) -> Login:
        scheme, _, encoded = self.headers.get("Authorization", "").partition(" ")
        try:
            user, _, token = base64.b64decode(encoded).decode().rpartition(":")
        except ValueError:
            raise Unauthenticated(_USE_BASIC) from None
        if scheme.lower() != "basic":
            raise Unauthenticated(_USE_BASIC)
        return Login.of(user, token)

    def _reply(self, status: HTTPStatus, body: bytes, content_type: str = _THRIFT) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        if status is HTTPStatus.UNAUTHORIZED:
            self.send_header("WWW-Authenticate", 'Basic realm="Querybeat"')
        if status is HTTPStatus.METHOD_NOT_ALLOWED:
            self.send_header("Allow", "POST")
        if status is not HTTPStatus.OK:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)
