"""What a `hive://` URL says."""

import ssl
from dataclasses import dataclass

from sqlalchemy import URL

from querybeat.engines import urls
from querybeat.errors import Invalid

_OPTIONS = ("transport", "http_path", "auth", "tls", "ca_file", "timeout")
_BINARY_PORT = 10000
_HTTP_PORT = 10001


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
