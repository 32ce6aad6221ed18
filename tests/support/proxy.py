"""A loopback TCP proxy that breaks connections when told to."""

import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field


@dataclass
class Trap:
    pattern: bytes
    forward: bool
    sprung: threading.Event = field(default_factory=threading.Event)


class Proxy:
    """Listens on `port` and forwards to `target_port`. Use it in a `with` block."""

    def __init__(self, target_port):
        self.refusing = False  # While true, new connections are closed at once.
        self.requests = 0  # How often a client sent something.
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self._listener.getsockname()[1]
        self._lock = threading.Lock()
        self._sockets = set()
        self._traps = []
        _spawn(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def reroute(self, url):
        """The target's URL, through this proxy."""
        return url.replace(f":{self._target[1]}", f":{self.port}", 1)

    def point_at(self, port):
        """As a change in DNS would: open connections stay where they are."""
        self._target = ("127.0.0.1", port)

    def drop_before(self, pattern):
        """Break the next connection whose client sends these bytes. The server never gets them."""
        return self._set(Trap(pattern, forward=False))

    def drop_after(self, pattern):
        """Likewise, but the server gets the bytes, and only its answer is lost."""
        return self._set(Trap(pattern, forward=True))

    def drop_all(self):
        with self._lock:
            sockets = list(self._sockets)
        _shut(*sockets)

    def stop_listening(self):
        """For good. Open connections go on."""
        _shut(self._listener)

    def close(self):
        self.stop_listening()
        self._listener.close()
        self.drop_all()

    def _set(self, trap):
        """Answers an event that is set once the trap has sprung."""
        with self._lock:
            self._traps.append(trap)
        return trap.sprung

    def _accept(self):
        with suppress(OSError):
            while True:
                _spawn(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        with client, socket.socket() as server:
            if self.refusing or server.connect_ex(self._target):
                return
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                self._sockets |= {client, server}
            answers = _spawn(self._pass_answers, server, client)
            self._pass_requests(client, server)
            answers.join()
            with self._lock:
                self._sockets -= {client, server}

    def _pass_requests(self, client, server):
        with suppress(OSError):
            while data := client.recv(65536):
                if trap := self._spring(data):
                    _shut(client)
                    if trap.forward:
                        server.sendall(data)
                    trap.sprung.set()
                    break
                server.sendall(data)
        with suppress(OSError):
            server.shutdown(socket.SHUT_WR)  # The server still reads what it was sent.

    def _pass_answers(self, server, client):
        with suppress(OSError):
            while data := server.recv(65536):
                client.sendall(data)
        _shut(client)

    def _spring(self, data):
        with self._lock:
            self.requests += 1
            for trap in self._traps:
                if trap.pattern in data:
                    self._traps.remove(trap)
                    return trap
        return None


def _spawn(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _shut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
