"""Asks ZooKeeper which servers there are, and how each is to be reached."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress

from kazoo.client import KazooClient
from kazoo.exceptions import KazooException, NoNodeError
from kazoo.handlers.threading import KazooTimeoutError
from sqlalchemy import URL

from querybeat.engines.hiveserver2.cluster_url import Host, read_hosts
from querybeat.errors import Invalid

NAMESPACE = "hiveserver2"

_PORT = 2181
_SECONDS = 5
# Kazoo warns of each failed try, many times a second. We report the failure once.
_QUIET = logging.Logger("kazoo", logging.CRITICAL + 1)


class NoAnswer(Exception):
    """ZooKeeper did not tell."""


def entries(ensemble: Sequence[Host], namespace: str) -> list[str]:
    """What each registered server says of itself."""
    hosts = ",".join(str(Host(host.name, host.port or _PORT)) for host in ensemble)
    folder = "/" + namespace.strip("/")
    client = KazooClient(hosts, timeout=_SECONDS, read_only=True, logger=_QUIET)
    found = []
    try:
        client.start(_SECONDS)
        for child in client.get_children_async(folder).get(timeout=_SECONDS):
            with suppress(NoNodeError):  # It left just now.
                entry, _ = client.get_async(f"{folder}/{child}").get(timeout=_SECONDS)
                found.append((entry or b"").decode(errors="replace"))
    except NoNodeError:
        return []
    except KazooTimeoutError:
        raise NoAnswer(f"ZooKeeper at {hosts} gave no answer in {_SECONDS} seconds") from None
    except KazooException as error:
        raise NoAnswer(f"ZooKeeper at {hosts} answered {type(error).__name__}") from None
    finally:
        client.stop()
        client.close()
    return [entry for entry in found if entry]


def server_of(entry: str, common: URL) -> tuple[Host, URL]:
    """What the server publishes fills in what the cluster's URL leaves unsaid."""
    if "=" not in entry:  # Kyuubi and old Hives publish no more than host:port.
        return read_hosts(entry)[0], common
    published = {
        name.removeprefix("hive.server2."): value
        for name, _, value in (pair.partition("=") for pair in entry.split(";"))
    }
    url = common.set(query={**_options(published, common), **common.query})
    over_http = str(url.query["transport"]).lower() == "http"
    name = published.get("thrift.bind.host")
    port = published.get("thrift.http.port" if over_http else "thrift.port", "")
    if not name or not port.isdecimal():
        raise Invalid(f"a server in ZooKeeper has no port for transport={url.query['transport']}.")
    return Host(name, int(port)), url


def _options(published: Mapping[str, str], common: URL) -> dict[str, str]:
    given = common.query
    only_http = published.get("transport.mode", "").lower() == "http"
    transport = str(given.get("transport", "http" if only_http else "binary")).lower()
    options = {"transport": transport, "tls": published.get("use.SSL", "false")}
    if transport == "http" and "thrift.http.path" in published:
        options["http_path"] = published["thrift.http.path"]

    # A server may take both Kerberos and passwords.
    wants_kerberos = (
        not common.password and str(given.get("auth", "kerberos")).lower() == "kerberos"
    )
    if wants_kerberos and "authentication.kerberos.principal" in published:
        options["principal"] = published["authentication.kerberos.principal"]
    elif transport == "binary" and published.get("authentication", "").upper() == "NOSASL":
        options["auth"] = "nosasl"
    return options


def stand_in(common: URL) -> URL:
    """The URL as a server that suits it would complete it, so that it can be checked at once."""
    given = common.query
    options = {}
    if "http_path" in given:
        options["transport"] = "http"
    if "ca_file" in given:
        options["tls"] = "true"
    named = {"keytab", "ticket_cache", "qop", "canonical_host"} & given.keys()
    if named or str(given.get("auth")).lower() == "kerberos":
        options["principal"] = "hive/_HOST"
    return common.set(query={**options, **given})
