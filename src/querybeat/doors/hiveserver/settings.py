"""What a client asks for when it opens a session, or beside one statement."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from querybeat.doors.hiveserver.statuses import Unsupported
from querybeat.errors import Denied, Invalid, suggest
from querybeat.model.command import Dialect
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting

# JDBC names this database when its URL names none, so it stands for the cluster's own.
DEFAULT_DATABASE = "default"
FETCH_SIZE = "hive.server2.thrift.resultset.default.fetch.size"

_CLUSTER = "querybeat.cluster"
_DIALECT = "querybeat.dialect"
_TIMEOUT = "hive.query.timeout.seconds"
_DURATION = re.compile(r"\s*([0-9]{1,9})\s*(s|m|min|h)?\s*", re.IGNORECASE)
_UNIT_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600}


@dataclass(slots=True)
class Settings:
    cluster: str | None = None
    dialect: Dialect = Dialect.HIVE
    database: str = DEFAULT_DATABASE
    timeout: int = 0  # In seconds. Zero is none.
    fetch_size: str = "1000"  # The client's own business: it reads the value back.
    for_the_cluster: list[str] = field(default_factory=list)  # SET statements.


def read_settings(configuration: Mapping[str, str], user: str) -> Settings:
    settings = Settings()
    for key, value in configuration.items():
        name = key.removeprefix("set:").removeprefix("hiveconf:")
        if name == "use:database":
            settings.database = value or DEFAULT_DATABASE
        elif name == _CLUSTER:
            settings.cluster = value
        elif name == _DIALECT:
            settings.dialect = _dialect(value)
        elif name == _TIMEOUT:
            settings.timeout = _seconds(value)
        elif name == FETCH_SIZE:
            settings.fetch_size = value
        elif name == "hive.server2.proxy.user":
            if value.casefold() != user.casefold():
                raise Denied("A session cannot act as another user. Use that user's token.")
        elif name.startswith("querybeat."):
            raise Invalid(f"Unknown setting '{name}'. {suggest(name, [_CLUSTER, _DIALECT])}")
        else:
            settings.for_the_cluster.append(_set_statement(name, value))
    return settings


def statement_timeout(overlay: Mapping[str, str]) -> int:
    """The timeout is the one setting that can be given for a single statement."""
    if others := sorted(set(overlay) - {_TIMEOUT}):
        raise Unsupported(
            f"'{others[0]}' cannot be set for one statement. Use SET, or give it when you connect."
        )
    return _seconds(overlay.get(_TIMEOUT, "0"))


def _dialect(name: str) -> Dialect:
    try:
        return Dialect(name.lower())
    except ValueError:
        raise Invalid(f"Unknown {_DIALECT} '{name}'. {suggest(name, Dialect)}") from None


def _seconds(text: str) -> int:
    duration = _DURATION.fullmatch(text)
    if not duration:
        raise Invalid(f"{_TIMEOUT} is '{text}'. Give it like 90, 90s, 5m or 2h.")
    return int(duration[1]) * _UNIT_SECONDS[(duration[2] or "s").lower()]


def _set_statement(name: str, value: str) -> str:
    statement = f"SET {name}={value}"
    if any(len(splitter.split(statement, quoting)) > 1 for quoting in Quoting):
        raise Invalid(f"The setting '{name}' has a ';' outside quotes. Quote the value.")
    return statement
