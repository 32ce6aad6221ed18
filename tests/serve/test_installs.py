"""The package as users get it, outside the checkout."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.network import eventually
from tests.support.server import COMMAND, Server

CHECKOUT = Path(__file__).parents[2]
UV = shutil.which("uv") or CHECKOUT / ".tools/uv/bin/uv"


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)


def wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.services
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_package_runs_a_job_every_second(source, tmp_path):
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(UV, "pip", "install", "--python", "venv", source(tmp_path), cwd=tmp_path)

    with Server(tmp_path / "home", command=[tmp_path / "venv/bin/querybeat"]) as server:
        script = (
            "CREATE TABLE t (n INT); "
            "CREATE SCHEDULED QUERY q EVERY SECOND AS INSERT INTO t VALUES (1)"
        )
        assert server.cli("sql", "-e", script).returncode == 0
        eventually(lambda: server.rows("SELECT count(*) >= 2 FROM t") == [[True]], every=0.2)
        assert httpx.get(server.url, follow_redirects=True).status_code == 200
        assert server.stop() == 0


@pytest.mark.services
def test_the_demo_fills_a_home_that_it_throws_away(tmp_path):
    output = tmp_path / "output"
    with output.open("w") as file:
        demo = subprocess.Popen([*COMMAND, "demo", "--port", "0"], stdout=file, stderr=file)
    try:
        found = eventually(lambda: re.search(r"QUERYBEAT_HOME=(\S+)", output.read_text()))
        environment = os.environ | {"QUERYBEAT_HOME": found[1]}
        command = [*COMMAND, "sql", "--format", "csv", "-e", "SELECT count(*) > 0 FROM revenue"]
        eventually(lambda: b"true" in subprocess.check_output(command, env=environment), every=1)
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    finally:
        demo.kill()
    assert not Path(found[1]).exists()
