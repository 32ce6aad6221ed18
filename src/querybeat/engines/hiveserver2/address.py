"""How to reach one server and sign in to it, by the options of a URL."""

import ssl
from dataclasses import dataclass

from sqlalchemy import URL

from querybeat.engines import urls
from querybeat.engines.hiveserver2 import kerberos
from querybeat.engines.hiveserver2.cluster_url import Host
from querybeat.errors import Invalid

_OPTIONS = (
    *("transport", "http_path", "auth", "tls", "ca_file", "timeout"),
    *("discovery", "namespace", "proxy_user", *kerberos.OPTIONS),
)
_BINARY_PORT = 10000
_HTTP_PORT = 10001


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Address:
    url: URL
    host: Host
    user: str
    http_path: str | None  # None for the binary transport.
    sasl: bool
    kerberos: kerberos.Login | None
    tls: ssl.SSLContext | None
    timeout: int  # Seconds for one request, not for a query.

    @property
    def password(self) -> str:
        """Even a server that checks no password refuses an empty one."""
        return self.url.password or "none"


def options_of(url: URL) -> urls.Options:
    return urls.Options(url, _OPTIONS, prefix=("conf.", "var."))


def read(host: Host, url: URL, tickets: kerberos.Tickets) -> Address:
    options = options_of(url)
    over_http = options.choice("transport", "binary", "http") == "http"
    if options.text("http_path") and not over_http:
        raise Invalid("`http_path` in its url needs `transport=http` beside it.")
    auth = _auth(options, over_http=over_http, has_password=bool(url.password))
    login = kerberos.login(options, host.name, tickets) if auth == "kerberos" else None
    if login and over_http and login.qop != "auth":
        raise Invalid("`qop` in its url cannot protect `transport=http`. Use `tls=true` instead.")
    return Address(
        url=url,
        host=Host(host.name, host.port or (_HTTP_PORT if over_http else _BINARY_PORT)),
        user=url.username or urls.DEFAULT_USER,
        http_path="/" + options.text("http_path", "cliservice").lstrip("/") if over_http else None,
        sasl=auth != "nosasl",
        kerberos=login,
        tls=options.tls(),
        timeout=options.seconds("timeout", urls.REQUEST_SECONDS),
    )


def _auth(options: urls.Options, *, over_http: bool, has_password: bool) -> str:
    auth = options.choice("auth", "plain", "nosasl", "kerberos")
    if options.text("principal"):
        if options.text("auth") and auth != "kerberos":
            raise Invalid(f"`principal` in its url means Kerberos, so remove `auth={auth}`.")
        if has_password:
            raise Invalid("Kerberos takes a `keytab` or a `ticket_cache`, so remove the password.")
        return "kerberos"
    needless = [name for name in kerberos.OPTIONS if options.text(name)]
    if needless or auth == "kerberos":
        raise Invalid(
            f"`{needless[0] if needless else 'auth=kerberos'}` in its url needs the server's "
            "`principal` beside it, as in principal=hive/_HOST@EXAMPLE.COM."
        )
    if auth == "nosasl" and (over_http or has_password):
        raise Invalid("`auth=nosasl` in its url goes with neither a password nor `transport=http`.")
    return auth
