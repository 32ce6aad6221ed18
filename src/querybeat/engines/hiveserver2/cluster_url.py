"""Reads a `hive://` URL, which may name several hosts."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import URL

from querybeat.engines import urls
from querybeat.errors import Invalid

_HOST = r"(?P<name>\[[\w:.%]+\]|[\w.-]+)(?::(?P<port>[0-9]{1,5}))?"
_ANY_HOST = r"(?:\[[\w:.%]+\]|[\w.-]+)(?::[0-9]+)?"
_URL = re.compile(
    rf"""(?P<login> \w+:// (?: [^:/]*? (?: :[^@]* )? @ )?? )
    (?P<hosts> {_ANY_HOST} (?: \s*,\s* {_ANY_HOST} )* )
    (?P<database> /[^?@]* )?
    (?P<query> \?.* )?""",
    re.VERBOSE,
)
_HIGHEST_PORT = 65535


class Host(NamedTuple):
    name: str
    port: int | None

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name


@dataclass(frozen=True, slots=True)
class ClusterUrl:
    hosts: tuple[Host, ...]
    common: URL  # The login, database and options, which hold for each host.


def read(text: str) -> ClusterUrl:
    parts = _URL.fullmatch(text)
    if not parts:
        if urls.parse(text).host:
            raise Invalid(urls.MALFORMED)
        raise Invalid("its url needs a host, as in hive://user@host:port.")
    # The @ of a Kerberos principal would otherwise be taken for the end of a password.
    query = (parts["query"] or "").replace("@", "%40")
    common = urls.parse(f"{parts['login']}host{parts['database'] or ''}{query}")
    return ClusterUrl(read_hosts(parts["hosts"]), common)


def read_hosts(text: str) -> tuple[Host, ...]:
    hosts = []
    for each in text.split(","):
        found = re.fullmatch(_HOST, each.strip())
        if not found or int(found["port"] or 0) > _HIGHEST_PORT:
            raise Invalid("write the hosts of its url as host:port, with commas between them.")
        hosts.append(Host(found["name"].strip("[]"), int(found["port"] or 0) or None))
    return tuple(hosts)
