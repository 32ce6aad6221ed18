"""The files in `deploy/`, with the real Prometheus and a real node."""

import re
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from tests.support import install
from tests.support.network import eventually, free_port

pytestmark = pytest.mark.services

DEPLOY = install.CHECKOUT / "deploy"
RULES = DEPLOY / "querybeat-alerts.yml"


def promtool(*arguments, given=None):
    command = [install.prometheus() / "promtool", *arguments]
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_rule_is_valid_and_fires_when_it_should():
    cases = Path(__file__).with_name("alert-cases.yml")
    promtool("check", "rules", RULES)
    promtool("test", "rules", cases)
    assert all(name in cases.read_text() for name in re.findall(r"alert: (\w+)", RULES.read_text()))


def test_prometheus_scrapes_a_node_and_sees_a_failing_schedule(server, tmp_path):
    server.sql("""CREATE SCHEDULED QUERY `say "hi" \\` EVERY DAY AS SELECT assert_true(false);
        ALTER SCHEDULED QUERY `say "hi" \\` EXECUTE""")
    rights = ("--allow", "read_metrics", "--allow", "read")
    assert server.cli("role", "add", "watching", *rights).returncode == 0
    server.cli("group", "add", "watchers", "--role", "watching")
    body = {"name": "prometheus", "groups": "watchers"}
    token = server.api.post("users/invite_new", json=body).json()["auth_token"]

    metrics = server.client(token).get(f"{server.url}/metrics").text
    promtool("check", "metrics", given=metrics)
    assert all(f"\n{name}" in metrics for name in re.findall(r"querybeat_\w+", RULES.read_text()))

    shutil.copy(RULES, tmp_path)
    (tmp_path / "querybeat.token").write_text(token + "\n")
    settings = (DEPLOY / "prometheus.yml").read_text().replace(":8080", f":{server.port}")
    quickly = "global: {scrape_interval: 1s, evaluation_interval: 1s}\n"
    (tmp_path / "prometheus.yml").write_text(quickly + settings)
    address = f"127.0.0.1:{free_port()}"

    def alerts():
        with suppress(httpx.HTTPError, ValueError):
            found = httpx.get(f"http://{address}/api/v1/alerts", trust_env=False).json()
            return [each["labels"] for each in found["data"]["alerts"]]
        return []

    with ExitStack() as stack:
        command = [install.prometheus() / "prometheus", f"--web.listen-address={address}"]
        command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        stack.callback(stack.enter_context(subprocess.Popen(command, cwd=tmp_path)).kill)
        failing = {
            "alertname": "QuerybeatScheduleFailing",
            "job": "querybeat",
            "schedule": 'say "hi" \\',
            "owner": "admin",
            "severity": "critical",
        }
        eventually(lambda: alerts() == [failing], timeout=120)
