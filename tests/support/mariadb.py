"""A private MariaDB server on loopback."""

import getpass
import shutil
import subprocess
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import pymysql

from tests.support.install import apt, locked
from tests.support.network import eventually, free_port, port_is_open


def install():
    """The `-core` packages hold the programs alone, and no system service."""
    with locked("mariadb"):
        if not _server_program():
            apt("mariadb-server-core", "mariadb-client-core")


def _server_program():
    return shutil.which("mariadbd") or shutil.which("/usr/sbin/mariadbd")


class MariaDB:
    """Its account `app` has rights on the test databases, and none on the server."""

    def __init__(self):
        install()
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="querybeat-mariadb-"))
        (self._folder / "data").mkdir()
        options = [
            "--no-defaults",
            f"--datadir={self._folder}/data",
            "--skip-name-resolve",
            "--innodb-log-file-size=8M",
        ]
        subprocess.run(
            ["mariadb-install-db", *options, "--auth-root-authentication-method=normal"],
            check=True,
            capture_output=True,
        )
        listening = ["--bind-address=127.0.0.1", f"--port={self.port}", "--socket=server.sock"]
        self._process = subprocess.Popen(
            [_server_program(), *options, *listening, f"--user={getpass.getuser()}"],
            stderr=subprocess.DEVNULL,
        )
        eventually(lambda: port_is_open(self.port))
        self.query("CREATE USER app@127.0.0.1")

    def query(self, sql, database=None):
        address = {"host": "127.0.0.1", "port": self.port, "database": database}
        with closing(pymysql.connect(**address, user="root", autocommit=True)) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            return list(cursor.fetchall())

    def url(self, database, user="app"):
        return f"mariadb+pymysql://{user}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"db_{uuid.uuid4().hex[:12]}"
        self.query(f"CREATE DATABASE {name}")
        self.query(f"GRANT ALL ON {name}.* TO app@127.0.0.1")
        return name

    def remove(self):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)
