"""The socket or HTTP transport to one server, signed in."""

import base64
import io
import socket
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import httpx
from pyhive.sasl_compat import PureSASLClient
from thrift.transport import TSocket, TTransport
from thrift_sasl import TSaslClientTransport

from querybeat.engines import urls
from querybeat.engines.hiveserver2 import kerberos
from querybeat.engines.hiveserver2.address import Address
from querybeat.engines.hiveserver2.gssapi_sasl import GssapiClient

# Hive's filters against forged requests ask for the last two.
_HEADERS = {"Content-Type": "application/x-thrift", "X-XSRF-HEADER": "true", "X-CSRF-TOKEN": "true"}


class NotDelivered(ConnectionError):
    """The request provably never reached the service."""


def open_transport(address: Address) -> Any:
    return _open_socket(address) if address.http_path is None else _Http(address)


def _open_socket(address: Address) -> Any:
    def login() -> Any:
        if address.kerberos:
            return GssapiClient(address.kerberos)
        return PureSASLClient(address.host.name, username=address.user, password=address.password)

    with ExitStack() as on_failure:
        raw = socket.create_connection(
            (address.host.name, address.host.port or 0), urls.CONNECT_SECONDS
        )
        on_failure.enter_context(raw)
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if address.tls:
            raw = address.tls.wrap_socket(raw, server_hostname=address.host.name)
            on_failure.enter_context(raw)
        wire = _Connected()
        wire.setHandle(raw)
        if address.sasl:
            transport = TSaslClientTransport(login, "GSSAPI" if address.kerberos else "PLAIN", wire)
            transport.open()
        else:
            transport = TTransport.TBufferedTransport(wire)
        raw.settimeout(address.timeout)
        on_failure.pop_all()
    return transport


class _Connected(TSocket.TSocket):  # type: ignore[misc]
    def isOpen(self) -> bool:
        """If the server hangs up early, the SASL client would dial Thrift's default address."""
        return True


class _Negotiate(httpx.Auth):
    """Kerberos over HTTP. The server's cookie stands in for a ticket until it is turned down."""

    def __init__(self, login: kerberos.Login) -> None:
        self._login = login

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if "Cookie" in request.headers:
            response = yield request
            if response.status_code != httpx.codes.UNAUTHORIZED:
                return
        _, token = self._login.begin()
        request.headers["Authorization"] = f"Negotiate {base64.b64encode(token).decode()}"
        yield request


class _Http(TTransport.TTransportBase):  # type: ignore[misc]
    """Thrift's own HTTP client ignores the status, and connects anew for every message."""

    def __init__(self, address: Address) -> None:
        scheme = "https" if address.tls else "http"
        self._url = httpx.URL(
            scheme=scheme, host=address.host.name, port=address.host.port, path=address.http_path
        )
        password = (address.user, address.password)
        self._client = httpx.Client(
            auth=_Negotiate(address.kerberos) if address.kerberos else password,
            headers=_HEADERS,
            verify=address.tls or False,  # Loading certificates is slow, and plain HTTP uses none.
            timeout=httpx.Timeout(address.timeout, connect=urls.CONNECT_SECONDS),
            trust_env=False,
        )
        self._request = io.BytesIO()
        self._answer = io.BytesIO()

    def write(self, data: bytes) -> None:
        self._request.write(data)

    def flush(self) -> None:
        message, self._request = self._request.getvalue(), io.BytesIO()
        try:
            response = self._client.post(self._url, content=message)
        except (httpx.ConnectError, httpx.ConnectTimeout, kerberos.KerberosFailed) as error:
            raise NotDelivered(str(error)) from None
        if not response.is_success:
            refused = response.status_code == httpx.codes.UNAUTHORIZED
            kind = NotDelivered if refused else ConnectionError
            raise kind(f"HTTP {response.status_code} {response.reason_phrase}")
        self._answer = io.BytesIO(response.content)

    def read(self, size: int) -> bytes:
        return self._answer.read(size)

    def close(self) -> None:
        self._client.close()
