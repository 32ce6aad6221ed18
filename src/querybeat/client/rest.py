"""Requests to any route, sent again under the same key when their answer is lost."""

import os
import ssl
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx

from querybeat import limits
from querybeat.client import finding, logins
from querybeat.client.errors import BrokenOff, Refused, Unanswered
from querybeat.config.home import Home
from querybeat.errors import QuerybeatError, Unavailable

RETRY_PAUSES = (0.1, 0.5, 1, 2, 4)  # Seconds. Together they outlast a restart.
NO_KEY = "\0"  # For a POST that changes nothing, so that the node need not keep its answer.

_IDLE_SECONDS = 2  # Well before the node closes an idle connection.
_GATEWAY_STATUSES = (502, 503, 504)

Time = date | str  # A datetime is a date too.


class Rest:
    """Paths are under /api/v1.2. A parameter that is None is left out."""

    user_agent = "querybeat-python"

    def __init__(
        self, url: str | None = None, token: str | None = None, *, home: Path | None = None
    ) -> None:
        self.url = url or os.environ.get("QUERYBEAT_URL")
        self.token = token or os.environ.get("QUERYBEAT_TOKEN")
        self.home = Home.find(home)
        self._login: logins.Login | None = None  # Once it is known that the token is from one.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if http := self.__dict__.pop("_http", None):
            http.close()

    def get(self, path: str, **parameters: Any) -> Any:
        return self.request("GET", path, parameters=parameters).json()

    def post(self, path: str, body: Any = None, *, key: str | None = None) -> Any:
        return self.request("POST", path, body=body, key=key).json()

    def put(self, path: str, body: Any = None, *, key: str | None = None) -> Any:
        return self.request("PUT", path, body=body, key=key).json()

    def delete(self, path: str, **parameters: Any) -> Any:
        return self.request("DELETE", path, parameters=parameters).json()

    def every(self, path: str, items: str, **parameters: Any) -> Iterator[Any]:
        """What each page has under the name `items`."""
        page = 1
        while page:
            reply = self.get(path, page=page, per_page=limits.PAGE_SIZE, **parameters)
            yield from reply[items]
            page = reply["paging_info"]["next_page"]

    def newest_first(
        self, path: str, items: str, limit: int | None, size_name: str, **parameters: Any
    ) -> Iterator[Any]:
        """Pages by id, so that new items shift none. `size_name` names a page's size there."""
        parameters[size_name] = min(limit or limits.PAGE_SIZE, limits.PAGE_SIZE)

        def every_item() -> Iterator[Any]:
            before_id = None
            while page := self.get(path, before_id=before_id, **parameters)[items]:
                yield from page
                before_id = page[-1]["id"]

        return islice(every_item(), limit)

    def request(
        self,
        method: str,
        path: str,
        *,
        parameters: dict[str, Any] | None = None,
        body: Any = None,
        key: str | None = None,
        stream: bool = False,
    ) -> httpx.Response:
        given = {name: value for name, value in (parameters or {}).items() if value is not None}
        try:
            request = self._http.build_request(
                method, path, params=given, json=body, headers=self._headers(method, key)
            )
            response = self._exchange(request, stream)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unavailable(
                f"No node answers at {self.node_url}: {error}. "
                "Start one with `querybeat serve`, or name one with --url."
            ) from None
        except (httpx.UnsupportedProtocol, httpx.InvalidURL, UnicodeError) as error:
            raise QuerybeatError(f"Nothing was sent to {self.node_url}: {error}") from None
        except httpx.HTTPError as error:
            response = self._send_again(request, stream, error)
        if response.is_success:
            return response
        if response.status_code == 401 and self._login:
            raise finding.ended(self._login, response)
        raise _refusal(response) or QuerybeatError(
            f"{self.node_url} answered {response.status_code}, and not as Querybeat does. "
            "Check the URL."
        )

    @contextmanager
    def streamed(self, path: str, body: Any = None) -> Iterator[httpx.Response]:
        """POST, for an answer that may be too big for memory."""
        with closing(self.request("POST", path, body=body, stream=True)) as response:
            try:
                yield response
            except httpx.HTTPError as error:
                raise BrokenOff(str(error)) from None

    @cached_property
    def node_url(self) -> str:
        return finding.node_url(self.home, self.url)

    def _headers(self, method: str, key: str | None) -> dict[str, str]:
        headers = {"X-AUTH-TOKEN": self._token}
        if method != "GET" and key != NO_KEY:
            headers["Idempotency-Key"] = str(uuid.uuid4()) if key is None else key
        return headers

    @cached_property
    def _token(self) -> str:
        if self.token:
            return self.token.strip()
        # A login that has ended is refused, and never gives way to the admin's token.
        self._login = logins.find(self.home, self.node_url)
        return self._login.token if self._login else finding.admin_token(self.home, self.node_url)

    def _exchange(self, request: httpx.Request, stream: bool) -> httpx.Response:
        response = self._http.send(request, stream=stream)
        if not response.is_success:
            response.read()
        if response.status_code in _GATEWAY_STATUSES and not _refusal(response):
            raise httpx.ReadError(f"A proxy answered {response.status_code} in its place.")
        return response

    def _send_again(self, request: httpx.Request, stream: bool, cause: Exception) -> httpx.Response:
        """After a lost connection. The request keeps its key, so the node acts on it only once."""
        for pause in RETRY_PAUSES:
            time.sleep(pause)
            with suppress(httpx.HTTPError):
                response = self._exchange(request, stream)
                # An outage says that this try had no effect, and nothing about the first.
                if response.status_code != 503:
                    return response
        raise Unanswered(
            f"The node went away before it answered: {cause} "
            "Check what took effect before you repeat this."
        )

    @cached_property
    def _http(self) -> httpx.Client:
        url = self.node_url
        return httpx.Client(
            base_url=f"{url}/api/v1.2/",
            headers={"User-Agent": f"{self.user_agent}/{version('querybeat')}"},
            timeout=httpx.Timeout(None, connect=10),
            limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS),
            # The system's authorities, or SSL_CERT_FILE. Loading them is too slow to do in vain.
            verify=ssl.create_default_context() if url.startswith("https:") else False,
            trust_env=self.url is not None or not self.home.node_url.exists(),
        )


class Anonymous(Rest):
    """For the routes that give a token. A key belongs to a user, so it sends none."""

    def _headers(self, method: str, key: str | None) -> dict[str, str]:
        return {}


def _refusal(response: httpx.Response) -> Refused | None:
    try:
        return Refused(response.status_code, response.json())
    except (ValueError, KeyError, TypeError):
        return None


def segment(name: str | int) -> str:
    """A user's text as one part of a path."""
    if name == "":  # As from an unset variable. The path would be that of another route.
        raise QuerybeatError("The name is empty. Give a name or an id.")
    return quote(str(name), safe="").replace(".", "%2E")


def time_text(time: Time | None) -> str | None:
    return time.isoformat() if isinstance(time, date) else time
