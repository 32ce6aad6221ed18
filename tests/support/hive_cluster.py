"""Apache Hive as a cluster has it: on both transports, and registered in ZooKeeper."""

import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from querybeat.engines.execution import Execution
from tests.support import install
from tests.support.apache_hive import ApacheHive, class_path
from tests.support.jvm import JavaServer
from tests.support.network import eventually, free_port, port_is_open

TRANSPORTS = ["binary", "http"]


class TwoPortHive(ApacheHive):
    def __init__(self, hive_site=None, **options):
        self.http_port = free_port()
        settings = {"hive.server2.thrift.http.port": self.http_port}
        super().__init__(settings | (hive_site or {}), transport="all", **options)

    def is_ready(self):
        return port_is_open(self.port) and port_is_open(self.http_port)

    def url_for(self, transport, options="", user="tester"):
        port = self.http_port if transport == "http" else self.port
        return f"hive://{user}@127.0.0.1:{port}?transport={transport}&{options}"


class ZooKeeper(JavaServer):
    def __init__(self):
        super().__init__()
        self.address = f"127.0.0.1:{self.port}"
        (self.folder / "zoo.cfg").write_text(
            f"dataDir={self.folder}/data\nclientPort={self.port}\nclientPortAddress=127.0.0.1\n"
            "admin.enableServer=false\nforceSync=no\n"
        )
        arguments = [
            *("java", "-Xmx64m", *install.LIGHT_JVM, "-Djava.net.preferIPv4Stack=true"),
            f"--class-path={class_path()}",
            *("org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"),
        ]
        self.write_launcher(arguments, {})

    def is_ready(self):
        """Its port opens before it serves."""
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 5) as client:
            client.sendall(b"srvr")
            return client.recv(100).startswith(b"Zookeeper version")
        return False


class Gate:
    """A query that stands still inside its Tez task until the test opens the gate."""

    def __init__(self, parent):
        self._folder = folder = Path(tempfile.mkdtemp(dir=parent))
        script = folder / "gate.sh"
        script.write_text(
            f"touch {folder}/reached\nwhile [ ! -e {folder}/open ]; do sleep 0.1; done\nexec cat\n"
        )
        self.query = f"SELECT TRANSFORM(7) USING '/bin/sh {script}' AS (n int) FROM (SELECT 1) one"

    def wait_until_reached(self):
        eventually((self._folder / "reached").exists, timeout=120)

    def open(self):
        (self._folder / "open").touch()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.open()


class Bookmarked(Execution):
    """A run's execution, with the last bookmark in memory. With `after`, it takes that one over."""

    def __init__(self, after=None):
        super().__init__()
        self.bookmarks = SimpleNamespace(before_sending=lambda: None, save=self._save)
        self.taken_over_at = after and after.position
        self.handle = None

    def _save(self, position, handle, page, meanwhile):
        self.handle = handle
