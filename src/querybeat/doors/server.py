"""Serves a node until it is told to stop, and then stops it cleanly."""

import errno
import gc
import logging
import resource
import signal
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib.util import find_spec

import uvicorn

from querybeat.config import Config
from querybeat.config.home import Home
from querybeat.doors.logs import set_up_logging
from querybeat.doors.reloader import Reloader
from querybeat.doors.tls import Tls, tls_context
from querybeat.doors.web import Web
from querybeat.errors import Invalid, QuerybeatError
from querybeat.service.admin import moving
from querybeat.service.node import Node

log = logging.getLogger(__name__)

_OPEN_REQUESTS_SECONDS = 5
_FILES_PER_WORKER = 8  # A program holds 3, and 8 while it starts.
_FILES_BESIDE_WORKERS = 512  # The stores, and clients' connections.
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(
    home: Home,
    *,
    host: str,
    port: int,
    hive_port: int | None = None,
    on_ready: Callable[[Node], None] | None = None,
    reloads: bool = True,
) -> None:
    """Unless it `reloads`, SIGHUP stops it, as a terminal that closes means it to."""
    signals = _Signals(reloads)
    with ExitStack() as opened:
        listener = opened.enter_context(listen(host, port, "--port"))
        hive_listener = None
        if hive_port is not None:
            _require_hive_extra()
            hive_listener = opened.enter_context(listen(host, hive_port, "--hive-port"))
        warning = moving.pause_if_moved(home)
        node = opened.enter_context(closing(Node(home)))
        set_up_logging(node.config)
        if warning:
            log.warning("%s", warning)
        raise_open_file_limit(node.config)
        tls = tls_context(node.config)
        reloader = Reloader(node, Tls(tls) if tls else None)
        node.url = _url(host, listener.getsockname()[1], secure=tls is not None)

        web = _WebServer(node, listener, tls, on_exit=signals.stop)
        opened.callback(web.stop)
        if hive_listener:
            opened.callback(_open_hive_port(node, hive_listener, tls))
        node.start()
        opened.callback(node.scheduler.drain)
        # The command line connects to this, and a certificate is for the public name.
        home.node_url.write_text((node.public_url if tls else node.url) + "\n")
        web.start()
        _spare_the_collector()
        log.info("Querybeat is ready at %s, with its home in %s.", node.url, home.path)
        if on_ready:
            on_ready(node)
        signals.wait(reloader)
        log.info("Stopping.")
    if web.failed:
        raise QuerybeatError("The web server ended by itself. The lines above say why.")


def raise_open_file_limit(config: Config) -> None:
    """To what the workers need. Each may also keep a connection to each cluster."""
    per_worker = _FILES_PER_WORKER + len(config.clusters)
    needed = _FILES_BESIDE_WORKERS + (config.workers + config.spare_worker_count) * per_worker
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return
    allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    except (OSError, ValueError):  # macOS has a ceiling below its hard limit.
        allowed = soft
    if allowed < needed:
        log.warning(
            "workers = %d may need %d open files, and this node cannot raise its limit above %d. "
            "Runs may fail when it is busy. Raise the limit (`ulimit -n`, or LimitNOFILE under "
            "systemd), or keep workers and spare_workers to %d in all.",
            config.workers,
            needed,
            allowed,
            max((allowed - _FILES_BESIDE_WORKERS) // per_worker, 1),
        )


def _require_hive_extra() -> None:
    if not all(map(find_spec, ("thrift", "TCLIService"))):
        raise Invalid("--hive-port needs Thrift and PyHive. Run: pip install 'querybeat[hive]'")


def _open_hive_port(
    node: Node, listener: socket.socket, tls: ssl.SSLContext | None
) -> Callable[[], None]:
    """Answers the way to close it."""
    from querybeat.doors.hiveserver import HivePort

    port = HivePort(node, listener, tls)
    port.start()
    log.info("Hive clients may connect to port %d.", listener.getsockname()[1])
    return port.stop


class _Signals:
    """A second one to stop ends the process at once: leases and markers make that safe."""

    def __init__(self, reloads: bool) -> None:
        self._must_stop = self._must_reload = False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_stop)
        signal.signal(signal.SIGHUP, self._on_reload if reloads else self._on_stop)

    def _on_stop(self, number: int, _frame: object) -> None:
        self.stop()
        signal.signal(number, signal.SIG_DFL)

    def _on_reload(self, _number: int, _frame: object) -> None:
        self._must_reload = True

    def stop(self) -> None:
        self._must_stop = True

    def wait(self, reloader: Reloader) -> None:
        # A signal may land on any thread, and is handled only once the main one wakes.
        while not self._must_stop:
            if self._must_reload:
                self._must_reload = False
                reloader.reload()
                raise_open_file_limit(reloader.config)
            reloader.tidy()
            time.sleep(0.25)


def listen(host: str, port: int, flag: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Invalid(f"Port {port} is in use. Stop what holds it, or change {flag}.") from None
        raise Invalid(
            f"Cannot listen on {host}:{port}: {error}. Check --host and {flag}."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int, *, secure: bool) -> str:
    host = _EVERY_ADDRESS.get(host, host)
    return f"{'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def _spare_the_collector() -> None:
    """What is loaded by now stays, and walking it in mid-burst would make runs late."""
    gc.collect()
    gc.freeze()


class _WebServer:
    """On a thread, so that it answers while the main thread drains the runs."""

    def __init__(
        self,
        node: Node,
        listener: socket.socket,
        tls: ssl.SSLContext | None,
        on_exit: Callable[[], None],
    ) -> None:
        config = uvicorn.Config(
            Web(node),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_OPEN_REQUESTS_SECONDS,
        )
        config.load()
        config.ssl = tls
        self._server = uvicorn.Server(config)
        self._listener = listener
        self._on_exit = on_exit
        self._thread = threading.Thread(target=self._run, name="web server", daemon=True)
        self.failed = False

    def _run(self) -> None:
        try:
            self._server.run(sockets=[self._listener])
        finally:
            self.failed = not self._server.should_exit
            self._on_exit()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        if self._thread.is_alive():
            self._thread.join(_OPEN_REQUESTS_SECONDS * 2)
