"""A one-node Trino with the catalogs `memory`, `tpch`, `hive`, `iceberg` and `blackhole`.

The user `narrow` may run one query and queue none. The user `blind` may not read `system`.
"""

import json
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import install
from tests.support.jvm import JavaServer
from tests.support.network import port_is_open

ENDLESS = "SELECT sum(quantity) FROM tpch.sf10000.lineitem"


class Trino(JavaServer):
    def __init__(self):
        super().__init__()
        home = install.trino()
        self._write("jvm.config", "-Xmx2G", "-XX:TieredStopAtLevel=1")
        self._write(
            "config.properties",
            "coordinator=true",
            "node-scheduler.include-coordinator=true",
            f"http-server.http.port={self.port}",
            f"discovery.uri=http://127.0.0.1:{self.port}",
            f"plugin.dir={self.folder}/plugin",
            "protocol.v1.alternate-header-name=Presto",
        )
        self._write(
            "node.properties",
            "node.environment=test",
            "node.bind-ip=127.0.0.1",
            "node.internal-address=127.0.0.1",
        )
        lake = f"hive.metastore.catalog.dir=file://{self.folder}/lake"
        catalogs = {
            "memory": [],
            "tpch": [],
            "blackhole": [],
            "hive": ["hive.metastore=file", f"{lake}/hive", "hive.security=allow-all"],
            "iceberg": ["iceberg.catalog.type=TESTING_FILE_METASTORE", f"{lake}/iceberg"],
        }
        (self.folder / "plugin").mkdir()
        (self.folder / "lake").mkdir()
        for name, settings in catalogs.items():
            (self.folder / "plugin" / name).symlink_to(home / "opt/trino-server/plugin" / name)
            self._write(f"catalog/{name}.properties", f"connector.name={name}", *settings)
        self._limit_users(home)
        folders = ["--etc-dir", self.folder / "etc", "--data-dir", self.folder / "data"]
        self.write_launcher(
            [home / "bin" / "trino-server", "run", *folders],
            # Its launcher is a Python script.
            {"PATH": f"{home}/bin:{Path(sys.executable).parent}:/usr/bin:/bin"},
        )
        self.url = f"trino://tester@127.0.0.1:{self.port}"

    def _limit_users(self, home):
        plugin = "resource-group-managers"
        (self.folder / "plugin" / plugin).symlink_to(home / "opt/trino-server/plugin" / plugin)
        groups = {
            "rootGroups": [
                {
                    "name": name,
                    "softMemoryLimit": "100%",
                    "hardConcurrencyLimit": running,
                    "maxQueued": queued,
                }
                for name, running, queued in (("narrow", 1, 0), ("all", 100, 100))
            ],
            "selectors": [{"user": "narrow", "group": "narrow"}, {"group": "all"}],
        }
        self._write("groups.json", json.dumps(groups))
        self._write(
            "resource-groups.properties",
            "resource-groups.configuration-manager=file",
            f"resource-groups.config-file={self.folder}/etc/groups.json",
        )
        rules = [{"user": "blind", "catalog": "system", "allow": "none"}, {"allow": "all"}]
        self._write("rules.json", json.dumps({"catalogs": rules}))
        self._write(
            "access-control.properties",
            "access-control.name=file",
            f"security.config-file={self.folder}/etc/rules.json",
        )

    def _write(self, name, *lines):
        path = self.folder / "etc" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n")

    def query(self, sql):
        import trino

        with closing(trino.dbapi.connect("127.0.0.1", self.port, user="observer")) as connection:
            return connection.cursor().execute(sql).fetchall()

    def ending_of(self, query_id):
        """Its error's name, else its state. None if Trino does not know it."""
        known = f"FROM system.runtime.queries WHERE query_id = '{query_id}'"
        rows = self.query(f"SELECT coalesce(error_code, state) {known}")
        return rows[0][0] if rows else None

    def is_ready(self):
        """It calls itself started before it has a worker, so ask for real work."""
        from trino.exceptions import Error, HttpError

        try:
            return port_is_open(self.port) and self.query("SELECT count(*) FROM tpch.tiny.nation")
        except (Error, HttpError):
            return False


@pytest.fixture(scope="session")
def trino_server():
    yield from Trino().serving()
