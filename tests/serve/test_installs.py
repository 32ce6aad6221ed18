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
from tests.support.server import Server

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
def test_what_the_demo_prints_works_when_pasted_and_its_home_is_thrown_away(tmp_path):
    output = tmp_path / "output"
    # As under `make demo`, the program is on the demo's PATH and not on the user's.
    demos = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    users = os.environ | {"PATH": os.defpath, "QUERYBEAT_URL": "http://127.0.0.1:9"}
    with output.open("w") as file:
        command = ["querybeat", "demo", "--port", "0"]
        demo = subprocess.Popen(command, stdout=file, stderr=file, env=demos)
    try:
        shown = eventually(lambda: re.search(r"terminal:(.*_SUCCESS)", output.read_text(), re.S))[1]
        pasted = "\n".join(line for line in shown.splitlines() if line.startswith("  "))
        done = subprocess.run(["sh", "-ec", pasted], env=users, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "take_orders" in done.stdout
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    finally:
        demo.kill()
    assert not Path(re.search(r"QUERYBEAT_HOME=(\S+)", shown)[1]).exists()
