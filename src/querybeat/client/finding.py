"""Which node to talk to, and with which token, when the caller has not said."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx

from querybeat.client import logins
from querybeat.client.logins import Login
from querybeat.config.home import Home
from querybeat.errors import Unauthenticated, Unavailable


def node_url(home: Home, given: str | None) -> str:
    url = given or _first_line(home.node_url)
    if not url and (stored := logins.stored(home)):
        url = stored[-1].url
    if not url:
        raise Unavailable(
            f"No node has served from {home.path}. "
            "Start one with `querybeat serve`, or name one with --url or QUERYBEAT_URL."
        )
    url = url.strip().rstrip("/").removesuffix("/v1.2").removesuffix("/api")
    return url if "://" in url else f"http://{url}"


def admin_token(home: Home, url: str) -> str:
    """It goes to no other node than the one that it belongs to."""
    is_own = _first_line(home.node_url) == url.replace("localhost", "127.0.0.1")
    if is_own and (token := _first_line(home.admin_token)):
        return token
    raise Unauthenticated(
        "A token is needed. Set QUERYBEAT_TOKEN, give --token, or run `querybeat login`."
    )


def ended(login: Login, response: httpx.Response) -> Unauthenticated:
    whose = f"Your login to {login.url} as {login.user}"
    if datetime.fromisoformat(login.expires_at) <= datetime.now(UTC):
        return Unauthenticated(f"{whose} expired at {login.expires_at}. Run `querybeat login`.")
    cause = "Run `querybeat login`."
    with suppress(ValueError, KeyError, TypeError):
        cause = response.json()["error"]["error_message"]
    return Unauthenticated(f"{whose} has ended. {cause}")


def _first_line(path: Path) -> str | None:
    try:
        return path.read_text().strip()
    except OSError:
        return None
