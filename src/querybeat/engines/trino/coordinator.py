"""Where a cluster's coordinator is, by its URL, and the connections to it."""

import re
from typing import Any
from zoneinfo import available_timezones

import requests
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from trino.client import ClientSession, TrinoRequest

from querybeat.engines import urls
from querybeat.engines.protocol import EngineSetup, Unreachable
from querybeat.errors import Invalid

_OPTIONS = ("tls", "ca_file", "time_zone", "timeout")
_PAGE_PATH = re.compile(r"(?<=v1/statement/)\S+")


class Coordinator:
    def __init__(self, setup: EngineSetup) -> None:
        self.name = setup.name
        self._url = url = urls.parse(setup.cluster.url)
        self._options = options = urls.Options(url, _OPTIONS, prefix="session.")
        self._tls = options.tls() is not None
        if url.password and not self._tls:
            raise Invalid("a password travels only over TLS, so add `?tls=true` to its url.")
        self._time_zone = options.text("time_zone", "UTC")
        if self._time_zone != "UTC" and self._time_zone not in available_timezones():
            raise Invalid(
                f"`time_zone` in its url must be a name such as Europe/Paris, "
                f"not '{self._time_zone}'."
            )
        self.timeout = options.seconds("timeout", urls.REQUEST_SECONDS)
        self.is_presto = url.drivername.lower() == "presto"
        # Trino starts a query only when it is first asked about it. Presto may start at once.
        self.starts_on_demand = not self.is_presto
        self.patience = min(urls.RECONNECT_SECONDS, self.timeout)  # With a break in the network.
        self.user = url.username or urls.DEFAULT_USER
        # Sessions share connections. All of a session's state travels in its own headers.
        self._connections = HTTPAdapter(pool_maxsize=setup.workers)

    def client(self, user: str, database: str | None) -> tuple[TrinoRequest, ClientSession]:
        """`database` is a schema, or a catalog and a schema with a dot between them."""
        catalog, _, schema = (self._url.database or "").partition("/")
        if database:
            named_catalog, _, schema = database.rpartition(".")
            catalog = named_catalog or catalog
        state = ClientSession(
            user=user,
            catalog=catalog or None,
            schema=(schema or None) if catalog else None,
            source="querybeat",
            properties=self._options.settings,
            timezone=self._time_zone,
            transaction_id="NONE",  # Tells the server that we can follow a transaction.
        )
        request = TrinoRequest(
            host=f"[{self._url.host}]" if ":" in str(self._url.host) else str(self._url.host),
            port=self._url.port or (443 if self._tls else 8080),
            client_session=state,
            http_session=self._http(),
            http_scheme="https" if self._tls else "http",
            max_attempts=1,  # The driver would send a statement again, blindly.
            request_timeout=(urls.CONNECT_SECONDS, self.timeout),
        )
        return request, state

    def _http(self) -> requests.Session:
        http = _Http("x-presto-" if self.is_presto else "x-trino-")
        http.trust_env = False
        http.verify = self._options.text("ca_file") or True
        if self._url.password:
            http.auth = _login(self.user, self._url.password)
        http.mount("http://", self._connections)
        http.mount("https://", self._connections)
        return http

    def cause(self, error: BaseException) -> str:
        """The innermost error says it best."""
        while deeper := error.__cause__ or error.__context__:
            error = deeper
        return without_secret_paths(urls.without_secrets(error, self._url)).rstrip(".")

    def unreachable(self, cause: str) -> Unreachable:
        return Unreachable(f"Cannot connect to cluster '{self.name}': {cause}")

    def close(self) -> None:
        self._connections.close()


def without_secret_paths(text: str) -> str:
    """The address of a page is all that it takes to read the page, or to kill its query."""
    return _PAGE_PATH.sub("***", text)


def _login(user: str, password: str) -> requests.auth.HTTPBasicAuth:
    """As bytes, since requests would take text for Latin-1."""
    return requests.auth.HTTPBasicAuth(user.encode(), password.encode())


class _Http(requests.Session):
    """Presto's protocol is Trino's, with its own name in the headers."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def send(self, request: requests.PreparedRequest, **settings: Any) -> requests.Response:
        # Without it the rows come in the answer itself, and not from an object store.
        request.headers.pop("X-Trino-Query-Data-Encoding", None)
        request.headers = _renamed(request.headers, "x-trino-", self._prefix)
        response = super().send(request, **settings)
        response.headers = _renamed(response.headers, self._prefix, "x-trino-")
        return response


def _renamed(headers: CaseInsensitiveDict[Any], old: str, new: str) -> CaseInsensitiveDict[Any]:
    return CaseInsensitiveDict(
        {name.replace(old, new, 1): value for name, value in headers.lower_items()}
    )
