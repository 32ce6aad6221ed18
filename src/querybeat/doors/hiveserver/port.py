"""Accepts connections, tells SASL from HTTP, and sweeps up what is idle or overdue."""

import logging
import selectors
import socket
import ssl
import threading
from io import BufferedReader

from querybeat.doors.hiveserver import over_http, over_sasl
from querybeat.doors.hiveserver.clients import Client, Clients
from querybeat.doors.hiveserver.messages import Switchboard
from querybeat.doors.hiveserver.sessions import Sessions
from querybeat.service.node import Node

log = logging.getLogger(__name__)

_SWEEP_EVERY_SECONDS = 0.5
_STOP_SECONDS = 5


class HivePort:
    """Each client has a thread of its own. Times are by the node's clock."""

    def __init__(self, node: Node, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        self._node = node
        self._listener = listener
        self._tls = tls
        self._clients = Clients(node)
        self._sessions = Sessions(node)
        self._switchboard = Switchboard(node, self._clients, self._sessions)
        self._stopping = threading.Event()
        self._bell, self._bell_push = socket.socketpair()  # Wakes the acceptor to stop.
        self._threads = [
            threading.Thread(target=self._accept_clients, name="hive port", daemon=True),
            threading.Thread(target=self._keep_sweeping, name="hive sweeper", daemon=True),
        ]

    def start(self) -> None:
        self._listener.setblocking(False)
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Cancels the statements that are running, and waits a little for them to end."""
        self._stopping.set()
        self._bell_push.close()
        for thread in self._threads:
            thread.join()
        self._bell.close()
        self._clients.hang_up_on_all()
        self._sessions.close_all(_STOP_SECONDS)

    def sweep(self) -> None:
        now = self._node.store.now()
        self._sessions.sweep(now)
        self._clients.hang_up_on_idle(now, spared=self._sessions.holders())

    def _keep_sweeping(self) -> None:
        while not self._stopping.wait(_SWEEP_EVERY_SECONDS):
            try:
                self.sweep()
            except Exception:
                log.exception("Idle HiveServer2 sessions could not be closed.")

    def _accept_clients(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._bell, selectors.EVENT_READ)
            while selector.select() and not self._stopping.is_set():
                try:
                    self._accept()
                except (BlockingIOError, ConnectionError, ssl.SSLError):
                    continue  # It left before it was accepted.
                except (OSError, RuntimeError) as error:  # Out of files or threads.
                    log.warning("A HiveServer2 client could not be accepted: %s", error)
                    self._stopping.wait(_SWEEP_EVERY_SECONDS)

    def _accept(self) -> None:
        channel, _ = self._listener.accept()
        channel.setblocking(True)
        if self._tls:
            channel = self._tls.wrap_socket(
                channel, server_side=True, do_handshake_on_connect=False
            )
        client = self._clients.add(channel)
        threading.Thread(target=self._serve, args=[client], name="hive client", daemon=True).start()

    def _serve(self, client: Client) -> None:
        try:
            client.start_tls()
            with BufferedReader(client.channel.makefile("rb", buffering=0)) as stream:
                is_http = stream.peek(1)[:1].isalpha()
                transport = over_http if is_http else over_sasl
                transport.serve(client, stream, self._switchboard)
        except (OSError, EOFError) as error:
            log.debug("A HiveServer2 client went away: %r", error)
        except Exception:
            log.exception("A HiveServer2 connection failed.")
        finally:
            self._sessions.close_those(lambda session: session.holder is client)
            self._clients.remove(client)
