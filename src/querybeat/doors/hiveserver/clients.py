"""The open sockets: who is on each, and which ones to hang up on."""

import selectors
import socket
import ssl
import threading
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from querybeat import limits
from querybeat.doors.hiveserver.login import Login
from querybeat.doors.hiveserver.statuses import PastLimit
from querybeat.service.node import Node


class Client:
    """One socket, served by one thread. Any thread may hang up on it."""

    def __init__(self, channel: socket.socket, now: datetime) -> None:
        self.channel = channel
        self.user: str | None = None
        self.quiet_since: datetime | None = now  # None during a call.
        self.holds_sessions = False  # Whether the sessions that it opens end with it.
        self._hung_up = False

    def start_tls(self) -> None:
        if isinstance(self.channel, ssl.SSLSocket):
            self.channel.do_handshake()

    def hang_up(self) -> None:
        self._hung_up = True
        with suppress(OSError):
            # Beneath TLS, whose state belongs to the thread that reads.
            socket.socket.shutdown(self.channel, socket.SHUT_RDWR)

    def has_left(self) -> bool:
        """For the thread that serves it, while it waits for a statement."""
        with selectors.DefaultSelector() as selector:
            selector.register(self.channel, selectors.EVENT_READ)
            if not selector.select(0):
                return self._hung_up
        try:
            return not socket.socket.recv(self.channel, 1, socket.MSG_PEEK)
        except OSError:
            return True


class Clients:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._lock = threading.Lock()
        self._open: list[Client] = []  # Oldest first.

    def add(self, channel: socket.socket) -> Client:
        """Those who never log in make way for newcomers, and so cannot fill the port."""
        client = Client(channel, self._node.store.now())
        with self._lock:
            strangers = [each for each in self._open if each.user is None]
            if len(strangers) >= limits.HIVE_STRANGERS:
                strangers[0].hang_up()
                self._open.remove(strangers[0])
            self._open.append(client)
        return client

    def admit(self, client: Client, login: Login) -> None:
        """Raises unless the login is good, and its user has room for the connection."""
        login.caller(self._node)
        with self._lock:
            others = sum(each.user == login.user for each in self._open if each is not client)
            if others >= limits.HIVE_CONNECTIONS:
                raise PastLimit(
                    f"You have {others} connections open, which is the limit. Close some."
                )
            client.user = login.user

    @contextmanager
    def calling(self, client: Client) -> Iterator[None]:
        client.quiet_since = None
        try:
            yield
        finally:
            client.quiet_since = self._node.store.now()

    def remove(self, client: Client) -> None:
        with self._lock:
            if client in self._open:
                self._open.remove(client)
            client.channel.close()

    def hang_up_on_idle(self, now: datetime, spared: Container[Client | None]) -> None:
        with self._lock:
            for client in self._open:
                since = client.quiet_since
                allowed = self._node.config.hive_idle_seconds
                if client.user is None:
                    allowed = min(allowed, limits.HIVE_LOGIN_SECONDS)
                if since and (now - since).total_seconds() > allowed and client not in spared:
                    client.hang_up()

    def hang_up_on_all(self) -> None:
        with self._lock:
            for client in self._open:
                client.hang_up()
