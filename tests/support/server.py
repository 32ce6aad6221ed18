"""A node as users run it: a real `querybeat serve` process on loopback."""

import os
import signal
import subprocess
import sys

import httpx
import pytest

from tests.support.network import eventually, free_port
from tests.support.rig import write_configuration

COMMAND = (sys.executable, "-m", "querybeat")


class Server:
    """`with Server(home) as server` also suits a fixture that many tests share."""

    def __init__(
        self, home, toml="", *, arguments=(), token=None, command=COMMAND, verify=None, **settings
    ):
        write_configuration(home, toml, **settings)
        self.home = home
        self.port = free_port()
        self.url = f"{'https' if verify else 'http'}://127.0.0.1:{self.port}"
        self.token = token
        self.environment = {}
        self._arguments = [str(argument) for argument in arguments]
        self._command = command
        self._verify = verify or False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def launch(self):
        arguments = ["serve", "--home", self.home, "--port", str(self.port), *self._arguments]
        with (self.home / "node.log").open("a") as log:
            self.process = subprocess.Popen(
                [*self._command, *arguments],
                stdout=log,
                stderr=log,
                env=os.environ | self.environment,
            )

    def start(self):
        self.launch()
        self.wait_until_ready()

    def wait_until_ready(self):
        eventually(self._is_ready, timeout=120)
        self.token = self.token or (self.home / "admin.token").read_text().strip()
        self.api = self.client(self.token)

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return httpx.get(f"{self.url}/healthz", verify=self._verify, trust_env=False).is_success
        except httpx.TransportError:
            return False

    @property
    def log(self):
        return (self.home / "node.log").read_text()

    def stop(self):
        """Cleanly. Answers the exit code."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(120)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client(self, token):
        return httpx.Client(
            base_url=f"{self.url}/api/v1.2/",
            headers={"X-AUTH-TOKEN": token},
            timeout=300,
            # The node closes a connection that has idled for 5 s, which is httpx's default too.
            limits=httpx.Limits(keepalive_expiry=1),
            verify=self._verify,
            trust_env=False,
        )

    def add_user(self, name, *groups):
        """Answers their token."""
        user = {"name": name, "groups": groups}
        return self.api.post("users/invite_new", json=user).json()["auth_token"]

    def sql(self, script, cluster=None):
        response = self.api.post("sql", json={"sql": script, "cluster": cluster})
        assert response.is_success, response.text
        return response.json()

    def rows(self, script, cluster=None):
        return self.sql(script, cluster)["rows"]

    def runs(self, schedule=None, **filters):
        """The newest hundred, oldest first."""
        filters |= {"schedule": schedule} if schedule else {}
        return self.api.get("runs", params={"per_page": 100, **filters}).json()["runs"][::-1]

    def cli(self, *arguments, token=None, input=None):
        """Runs `querybeat ...` against this node, and answers the finished process."""
        environment = os.environ | {"QUERYBEAT_HOME": str(self.home)} | self.environment
        if token:
            environment["QUERYBEAT_TOKEN"] = token
        command = [*self._command, *map(str, arguments)]
        return subprocess.run(
            command, env=environment, input=input or "", capture_output=True, text=True, timeout=120
        )


@pytest.fixture
def make_server(tmp_path):
    """`make_server(toml, **settings)`, started. It takes what `Server` takes."""
    servers = []

    def make(toml="", **settings):
        servers.append(Server(tmp_path / f"server{len(servers)}", toml, **settings))
        servers[-1].start()
        return servers[-1]

    yield make
    for server in servers:
        server.kill()


@pytest.fixture
def server(make_server):
    return make_server()
