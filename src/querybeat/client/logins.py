"""The tokens that `querybeat login` got, in a file that only its user can read."""

import json
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from querybeat.config.home import Home
from querybeat.errors import Invalid


@dataclass(frozen=True, slots=True)
class Login:
    url: str  # The one node that gets the token.
    user: str
    token: str
    expires_at: str


def stored(home: Home) -> list[Login]:
    """The latest comes last."""
    try:
        return [Login(**each) for each in json.loads(home.logins.read_bytes())]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
    except (OSError, ValueError, TypeError):
        raise Invalid(f"{home.logins} is damaged. Remove it, and log in again.") from None


def find(home: Home, url: str) -> Login | None:
    return next((each for each in stored(home) if each.url == url), None)


def keep(home: Home, login: Login) -> None:
    _write(home, [*_others(home, login), login])


def forget(home: Home, login: Login) -> None:
    _write(home, _others(home, login))


def _others(home: Home, login: Login) -> list[Login]:
    return [each for each in stored(home) if each.url != login.url]


def _write(home: Home, logins: list[Login]) -> None:
    try:
        home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=home.path, delete=False) as draft:  # Mode 0600.
            json.dump([asdict(each) for each in logins], draft)
        Path(draft.name).replace(home.logins)
    except OSError as error:
        raise Invalid(f"{home.logins} cannot be written: {error.strerror}.") from None
