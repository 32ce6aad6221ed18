"""The servers of one cluster, in the order in which to try them."""

import logging
import random
import threading
import time

from querybeat.engines.hiveserver2 import address, discovery, kerberos
from querybeat.engines.hiveserver2.address import Address
from querybeat.engines.hiveserver2.cluster_url import ClusterUrl
from querybeat.errors import Invalid

log = logging.getLogger(__name__)

_FRESH_SECONDS = 2
_FRESH_SECONDS_WITHOUT_ZOOKEEPER = 60
_SHUNNED_SECONDS = 60


class NoServers(Exception):
    """Discovery gave none."""


class Servers:
    """Safe across threads."""

    def __init__(self, url: ClusterUrl) -> None:
        self._url = url
        options = address.options_of(url.common)
        self._discovers = options.choice("discovery", "none", "zookeeper") == "zookeeper"
        self._namespace = options.text("namespace") or discovery.NAMESPACE
        if options.text("namespace") and not self._discovers:
            raise Invalid("`namespace` in its url needs `discovery=zookeeper` beside it.")
        self._tickets = kerberos.Tickets(options, url.common.username)
        self._failed_at: dict[Address, float] = {}
        self._lock = threading.Lock()
        self._discovered: dict[str, Address] = {}  # By its entry in ZooKeeper.
        self._fresh_until = 0.0
        self._trouble = ""
        common = discovery.stand_in(url.common) if self._discovers else url.common
        try:
            self._listed = [address.read(host, common, self._tickets) for host in url.hosts]
        except Invalid:
            self.close()
            raise

    @property
    def may_be_several(self) -> bool:
        return self._discovers or len(self._listed) > 1

    def in_order(self) -> list[Address]:
        """One that failed lately comes last, since a dead host costs a whole timeout."""
        long_ago = time.monotonic() - _SHUNNED_SECONDS
        addresses = self._from_zookeeper() if self._discovers else self._listed
        return sorted(
            addresses, key=lambda each: max(self._failed_at.get(each, long_ago), long_ago)
        )

    def note_failure(self, failed: Address) -> None:
        self._failed_at[failed] = time.monotonic()

    def _from_zookeeper(self) -> list[Address]:
        with self._lock:
            if time.monotonic() >= self._fresh_until:
                self._refresh()
            if not self._discovered:
                raise NoServers(self._trouble)
            return random.sample(list(self._discovered.values()), len(self._discovered))

    def _refresh(self) -> None:
        fresh_seconds = _FRESH_SECONDS
        try:
            self._adopt(discovery.entries(self._url.hosts, self._namespace))
        except discovery.NoAnswer as error:
            self._trouble = str(error)
            if self._discovered:
                log.warning("%s. The servers that it named last are used.", error)
                fresh_seconds = _FRESH_SECONDS_WITHOUT_ZOOKEEPER
        self._fresh_until = time.monotonic() + fresh_seconds

    def _adopt(self, entries: list[str]) -> None:
        known, self._discovered = self._discovered, {}
        self._trouble = f"no server is registered in ZooKeeper's namespace '{self._namespace}'"
        for entry in entries:
            try:
                self._discovered[entry] = known.get(entry) or self._address_of(entry)
            except Invalid as error:
                self._trouble = f"no server in ZooKeeper suits the url: {error}"

    def _address_of(self, entry: str) -> Address:
        return address.read(*discovery.server_of(entry, self._url.common), self._tickets)

    def close(self) -> None:
        self._tickets.close()
