"""The systemd unit, and the restart that an upgrade takes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import install
from tests.support.network import eventually

pytestmark = pytest.mark.services

UNIT = install.CHECKOUT / "deploy/querybeat.service"


def verify(text, folder):
    """It exits 0 even on a key that it does not know, so all that it prints counts."""
    install.systemd()
    unit = folder / UNIT.name
    unit.write_text(text.replace("/opt/querybeat/bin", str(Path(sys.executable).parent)))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    return done.returncode, [line for line in done.stderr.splitlines() if UNIT.name in line]


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    assert verify(UNIT.read_text(), tmp_path) == (0, [])
    assert verify(UNIT.read_text().replace("KillMode", "KilMode"), tmp_path)[1]


def test_a_restart_as_the_manual_sets_it_up_loses_no_run_and_repeats_none(make_server):
    page = (install.CHECKOUT / "docs/deploying.md").read_text()
    drain_seconds = int(re.search(r"drain_seconds = (\d+)", page)[1])
    assert drain_seconds < 60 * int(re.search(r"TimeoutStopSec=(\d+)min", UNIT.read_text())[1])

    server = make_server(drain_seconds=drain_seconds)
    go, done = server.home / "go", server.home / "done"
    server.sql("""CREATE TABLE ticks (slot STRING);
        CREATE SCHEDULED QUERY tick EVERY SECOND WITH (catch_up = 'all')
        AS INSERT INTO ticks VALUES ('$nominal_time$')""")
    script = f"until [ -e {go} ]; do sleep 0.1; done; echo once >> {done}"
    run = server.api.post("commands", json={"command_type": "ShellCommand", "inline": script})
    path = f"runs/{run.json()['id']}"
    eventually(lambda: server.api.get(path).json()["state"] == "running" and server.runs("tick"))

    server.process.terminate()  # To the node alone, as KillMode=mixed has it.
    eventually(lambda: "Stopping." in server.log)
    go.touch()
    assert server.process.wait(120) == 0
    server.start()

    assert (server.api.get(path).json()["state"], done.read_text()) == ("succeeded", "once\n")
    ticks = """SELECT count(*), max(unix_timestamp(slot)) - min(unix_timestamp(slot)) + 1,
        count(DISTINCT slot) FROM ticks"""
    before = server.rows(ticks)[0][0]
    eventually(lambda: server.rows(ticks)[0][0] > before + 1)
    rows, seconds, slots = server.rows(ticks)[0]
    assert rows == seconds == slots
