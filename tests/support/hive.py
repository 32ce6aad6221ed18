"""Hive's own clients, aimed at our HiveServer2 port."""

import os
import socket
import subprocess
import threading

from impala import dbapi as impyla
from pyhive import hive as pyhive

from querybeat.doors.hiveserver import HivePort
from tests.support.network import eventually
from tests.support.spark import QUICK_START, beeline, spark_environment

HOST = "127.0.0.1"


class HiveClients:
    def __init__(self, port, token, user="admin"):
        self.port, self.token, self.user = port, token, user

    def as_user(self, user, token):
        return HiveClients(self.port, token, user)

    def pyhive(self, http=False, **options):
        how = {"scheme": "http", "auth": "BASIC"} if http else {"auth": "CUSTOM"}
        login = {"username": self.user, "password": self.token}
        return pyhive.connect(HOST, self.port, **(how | login | options))

    def impyla(self, http=False, **options):
        how = {"use_http_transport": True, "http_path": "cliservice"} if http else {}
        login = {"auth_mechanism": "PLAIN", "user": self.user, "password": self.token}
        return impyla.connect(HOST, self.port, retries=1, **(how | login | options))

    def socket(self):
        return socket.create_connection((HOST, self.port), timeout=60)

    def jdbc_url(self, rest=""):
        return f"jdbc:hive2://{HOST}:{self.port}/{rest}"

    def beeline(self, script, folder):
        """The finished process. It goes on after an error, so that one start does for many."""
        file = folder / "script.sql"
        file.write_text(script)
        command = [beeline(), "--outputformat=tsv2", "--force=true", "-f", file]
        options = {"SPARK_BEELINE_OPTS": f"{QUICK_START} -Duser.home={folder}"}
        return subprocess.run(
            command,
            env=os.environ | spark_environment() | options,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )


class HiveDoor(HiveClients):
    """The port of a rig, in this process and on the rig's clock."""

    def __init__(self, rig, tls=None):
        self.rig = rig
        self._listener = socket.create_server((HOST, 0), backlog=1024)
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.door = HivePort(rig.node, self._listener, tls)
        self.door.start()
        super().__init__(self._listener.getsockname()[1], rig.token)

    def new_user(self, name):
        return self.as_user(name, self.rig.add_user(name))

    def let_pass(self, **amount):
        self.rig.jump(**amount)
        self.door.sweep()

    def close(self):
        self.door.stop()
        self._listener.close()


def rows(cursor, sql):
    cursor.execute(sql)
    return cursor.fetchall()


def status_of(refusal):
    """The Thrift status in what `pytest.raises` caught from PyHive."""
    return refusal.value.args[0].status


def counting(digits):
    """A query with a column `n`, and 10 ** digits rows in no order. It needs no table."""
    ten = " UNION ALL ".join(f"SELECT CAST({digit} AS BIGINT) AS d" for digit in range(10))
    total = " + ".join(f"t{place}.d * {10**place}" for place in range(digits))
    tables = " CROSS JOIN ".join(f"({ten}) t{place}" for place in range(digits))
    return f"SELECT {total} AS n FROM {tables}"


ENDLESS = f"SELECT max(n % 7) FROM ({counting(13)}) numbers"


def live_sessions():
    """A session's thread ends only once its statement has stopped."""
    return sum(thread.name == "hive session" for thread in threading.enumerate())


def start(cursor, sql=ENDLESS):
    """Returns once PyHive's cursor has it running."""
    cursor.execute(sql, async_=True)
    eventually(lambda: cursor.poll().operationStarted)
