"""Apache Hive's own HiveServer2, with Derby and Tez inside its JVM.

`python -m tests.support.apache_hive` serves one in the foreground and prints its port.
"""

import argparse
import shutil
import signal
import socket
import sys
from xml.etree import ElementTree

import pytest

from tests.support import install
from tests.support.jvm import JavaServer
from tests.support.network import port_is_open

HTTP_PATH = "cliservice"

# Hive 4.0 was written for Java 8, and reaches into these.
_OPENED_PACKAGES = [
    *("io", "lang", "net", "nio", "time", "util"),
    *("util.concurrent", "util.concurrent.atomic", "util.regex"),
]
_LOCAL_TEZ = {
    "hive.execution.engine": "tez",
    "tez.local.mode": "true",
    "tez.local.mode.without.network": "true",  # Else Tez listens on every interface.
    "tez.runtime.optimize.local.fetch": "true",
    "tez.ignore.lib.uris": "true",
    "tez.am.tez-ui.webservice.enable": "false",
    "tez.am.inline.task.execution.max-tasks": 2,
    "tez.runtime.io.sort.mb": 8,
    "tez.runtime.unordered.output.buffer.size-mb": 8,
    "hive.tez.container.size": 128,
    "hive.server2.tez.initialize.default.sessions": "false",
}
_TRANSACTIONS = {
    "hive.support.concurrency": "true",
    "hive.txn.manager": "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
}
_CHEAP = {
    "hive.fetch.task.conversion": "more",
    "hive.stats.autogather": "false",
    "hive.stats.column.autogather": "false",
    "hive.query.results.cache.enabled": "false",
    "hive.notification.event.poll.interval": "0s",
    "hive.metastore.event.db.notification.api.auth": "false",
    "hive.materializedview.rewriting": "false",
}
_LOG4J = """\
appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d{ISO8601} %p [%t] %c{2}: %m%n
rootLogger.level = INFO
rootLogger.appenderRef.out.ref = out
"""


def class_path():
    """Hive's jars. Some hold the same classes, so their order is fixed, which `*` does not do."""
    home = install.hive()
    return ":".join(map(str, [home / "classes", *sorted(home.glob("jars/*.jar"))]))


class ApacheHive(JavaServer):
    """`hive_site` and `core_site` add to the settings here, or replace them."""

    def __init__(self, hive_site=None, core_site=None, transport="binary", java_options=()):
        super().__init__()
        self.transport = transport
        self.warehouse = self.folder / "warehouse"
        self.metastore_url = f"jdbc:derby:{self.folder / 'metastore'}"
        self.url = f"hive://tester@127.0.0.1:{self.port}/default"
        shutil.copytree(install.hive() / "metastore", self.folder / "metastore")
        # KILL QUERY also asks YARN, by default on port 8032. This port of ours refuses at once.
        self._no_yarn = socket.socket()
        self._no_yarn.bind(("127.0.0.1", 0))

        conf = self.folder / "conf"
        conf.mkdir()
        (conf / "hive-log4j2.properties").write_text(_LOG4J)
        _write_site(conf / "hive-site.xml", self._hive_site() | (hive_site or {}))
        _write_site(conf / "core-site.xml", self._core_site() | (core_site or {}))
        (self.folder / "tmp").mkdir()
        arguments = [
            "java",
            "-Xmx1500m",
            *install.LIGHT_JVM,
            *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in _OPENED_PACKAGES),
            f"-Djava.io.tmpdir={self.folder / 'tmp'}",
            "-Djava.net.preferIPv4Stack=true",
            "-Duser.timezone=UTC",
            "-Dderby.system.durability=test",
            *java_options,
            f"--class-path={conf}:{class_path()}",
            "org.apache.hive.service.server.HiveServer2",
        ]
        self.write_launcher(arguments, {"LC_ALL": "C.UTF-8", "HADOOP_HOME": self.folder})

    def _hive_site(self):
        server = {
            "hive.server2.transport.mode": self.transport,
            "hive.server2.thrift.bind.host": "127.0.0.1",
            "hive.server2.thrift.port": self.port,
            "hive.server2.thrift.http.port": self.port,
            "hive.server2.thrift.http.path": HTTP_PATH,
            "hive.server2.webui.port": -1,
            "hive.server2.enable.doAs": "false",
            "hive.server2.max.start.attempts": 1,
            "yarn.resourcemanager.address": f"127.0.0.1:{self._no_yarn.getsockname()[1]}",
            "yarn.resourcemanager.connect.max-wait.ms": 0,
            "ipc.client.connect.max.retries": 0,
        }
        folders = {
            "javax.jdo.option.ConnectionURL": self.metastore_url,
            "hive.metastore.warehouse.dir": self.warehouse,
            "hive.metastore.warehouse.external.dir": self.folder / "external",
            "hive.exec.scratchdir": self.folder / "scratch",
            "hive.user.install.directory": self.folder / "users",
            "hive.repl.rootdir": self.folder / "repl",
            "hive.repl.cmrootdir": self.folder / "changes",
        }
        return server | folders | _LOCAL_TEZ | _TRANSACTIONS | _CHEAP

    def _core_site(self):
        return {"fs.defaultFS": "file:///", "hadoop.tmp.dir": self.folder / "tmp"}

    def is_ready(self):
        return port_is_open(self.port)

    def remove(self):
        super().remove()
        self._no_yarn.close()


def _write_site(path, settings):
    site = ElementTree.Element("configuration")
    for name, value in settings.items():
        setting = ElementTree.SubElement(site, "property")
        ElementTree.SubElement(setting, "name").text = name
        ElementTree.SubElement(setting, "value").text = str(value)
    ElementTree.ElementTree(site).write(path)


@pytest.fixture(scope="session")
def apache_hive():
    yield from ApacheHive().serving()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transport", choices=["binary", "http"], default="binary")
    parser.add_argument("settings", nargs="*", metavar="NAME=VALUE", help="for hive-site.xml")
    options = parser.parse_args()
    hive_site = dict(setting.split("=", 1) for setting in options.settings)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server = ApacheHive(hive_site, transport=options.transport)
    try:
        server.start()
        print(f"Its log is {server.log}", file=sys.stderr)
        print(server.port, flush=True)
        signal.pause()
    finally:
        server.remove()


if __name__ == "__main__":
    main()
