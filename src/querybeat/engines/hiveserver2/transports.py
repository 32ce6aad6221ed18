"""What a `hive://` URL says, and the socket or HTTP transport that it asks for."""

import io
import socket
import ssl
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import httpx
from pyhive.sasl_compat import PureSASLClient
from sqlalchemy import URL
from thrift.transport import TSocket, TTransport
from thrift_sasl import TSaslClientTransport

from querybeat.engines import urls
from querybeat.errors import Invalid

_OPTIONS = ("transport", "http_path", "auth", "tls", "ca_file", "timeout")
_BINARY_PORT = 10000
_HTTP_PORT = 10001
# Hive's filters against forged requests ask for the last two.
_HEADERS = {"Content-Type": "application/x-thrift", "X-XSRF-HEADER": "true", "X-CSRF-TOKEN": "true"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Address:
    url: URL
    host: str
    port: int
    user: str
    http_path: str | None  # None for the binary transport.
    sasl: bool
    tls: ssl.SSLContext | None
    timeout: int  # Seconds for one request, not for a query.
    settings: dict[str, str]

    @property
    def password(self) -> str:
        """Even a server that checks no password refuses an empty one."""
        return self.url.password or "none"


def read(text: str) -> Address:
    url = urls.parse(text)
    options = urls.Options(url, _OPTIONS, prefix="conf.")
    over_http = options.choice("transport", "binary", "http") == "http"
    sasl = options.choice("auth", "plain", "nosasl") == "plain"
    if options.text("http_path") and not over_http:
        raise Invalid("`http_path` in its url needs `transport=http` beside it.")
    if not sasl and (over_http or url.password):
        raise Invalid("`auth=nosasl` in its url goes with neither a password nor `transport=http`.")
    return Address(
        url=url,
        host=url.host or "",
        port=url.port or (_HTTP_PORT if over_http else _BINARY_PORT),
        user=url.username or urls.DEFAULT_USER,
        http_path="/" + options.text("http_path", "cliservice").lstrip("/") if over_http else None,
        sasl=sasl,
        tls=options.tls(),
        timeout=options.seconds("timeout", urls.REQUEST_SECONDS),
        settings=options.settings,
    )


def open_transport(address: Address) -> Any:
    return _open_socket(address) if address.http_path is None else _Http(address)


def _open_socket(address: Address) -> Any:
    def login() -> Any:
        return PureSASLClient(address.host, username=address.user, password=address.password)

    with ExitStack() as on_failure:
        raw = socket.create_connection((address.host, address.port), urls.CONNECT_SECONDS)
        on_failure.enter_context(raw)
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if address.tls:
            raw = address.tls.wrap_socket(raw, server_hostname=address.host)
            on_failure.enter_context(raw)
        wire = _Connected()
        wire.setHandle(raw)
        if address.sasl:
            transport = TSaslClientTransport(login, "PLAIN", wire)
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


class _Http(TTransport.TTransportBase):  # type: ignore[misc]
    """Thrift's own HTTP client ignores the status, and connects anew for every message."""

    def __init__(self, address: Address) -> None:
        scheme = "https" if address.tls else "http"
        self._url = httpx.URL(
            scheme=scheme, host=address.host, port=address.port, path=address.http_path
        )
        self._client = httpx.Client(
            auth=(address.user, address.password),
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
        response = self._client.post(self._url, content=message)
        if not response.is_success:
            raise ConnectionError(f"HTTP {response.status_code} {response.reason_phrase}")
        self._answer = io.BytesIO(response.content)

    def read(self, size: int) -> bytes:
        return self._answer.read(size)

    def close(self) -> None:
        self._client.close()
