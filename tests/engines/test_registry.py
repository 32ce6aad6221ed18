import sys

import pytest

from querybeat.engines.protocol import ExactlyOnce, Unreachable
from querybeat.errors import Invalid
from tests.support.clusters import run
from tests.support.network import free_port


@pytest.mark.parametrize(
    ("url", "settings", "advice"),
    [
        ("reports.example", {}, "must start with a scheme"),
        ("nosuch://u:hunter2@127.0.0.1/db", {}, "nothing serves nosuch://"),
        ("oracle+oracledb://u:hunter2@127.0.0.1/db", {}, "pip install oracledb"),
        ("sqlite+aiosqlite://", {}, "asyncio"),
        ("sqlite://", {"exactly_once": True}, "remove `exactly_once = true`"),
        ("hive://127.0.0.1", {"exactly_once": True}, "remove `exactly_once = true`"),
        ("sqlite://", {"run_as_owner": True}, "remove `run_as_owner`"),
        ("postgresql://u:my@hunter2@127.0.0.1/db", {}, "write @ as %40"),
        ("postgresql://u:hunter2@127.0.0.1:port/db", {}, "not of the form"),
        ("postgresql://u:hunter2@127.0.0.1/db?sslmod=require", {}, "sslmod"),
        ("hive://u:hunter2@127.0.0.1?transprot=http", {}, "Did you mean 'transport'"),
        ("hive://127.0.0.1?transport=grpc", {}, "binary or http"),
        ("hive://127.0.0.1?timeout=soon", {}, "whole number of seconds"),
        ("hive://127.0.0.1?ca_file=/ca.pem", {}, "needs `tls=true`"),
        ("hive://127.0.0.1?tls=true&ca_file=/no/such.pem", {}, "cannot read `ca_file`"),
        ("hive://127.0.0.1?http_path=x", {}, "needs `transport=http`"),
        ("hive:///db", {}, "needs a host"),
        ("trino://u:hunter2@127.0.0.1", {}, "tls=true"),
        ("trino://127.0.0.1?time_zone=Mars/Olympus", {}, "Mars/Olympus"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(cluster, url, settings, advice):
    with pytest.raises(Invalid, match="Cluster 'reports'") as refusal:
        cluster(url, **settings)
    assert advice in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url", ["postgresql://{}/db", "hive://{}", "hive://{}?transport=http", "trino://{}?tls=true"]
)
def test_a_dead_cluster_opens_and_is_unreachable(cluster, url):
    engine = cluster(url.format(f"u:hunter2@127.0.0.1:{free_port()}"))
    for attempt in (engine.ping, lambda: run(engine, "SELECT 1")):
        with pytest.raises(Unreachable, match="cluster 'reports'") as failure:
            attempt()
        assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", "postgresql+psycopg2"])
def test_every_spelling_of_postgresql_can_be_exactly_once(cluster, scheme):
    assert isinstance(cluster(f"{scheme}://127.0.0.1:9/db", exactly_once=True), ExactlyOnce)


def test_a_missing_driver_yields_its_install_command(cluster, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("querybeat.engines.hiveserver2")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "TCLIService", None)
    with pytest.raises(Invalid, match=r"pip install 'querybeat\[hive\]'"):
        cluster("hive://127.0.0.1")


def test_a_plug_in_serves_its_scheme(cluster, tmp_path, monkeypatch):
    (tmp_path / "pond_engine.py").write_text(
        "from dataclasses import replace\n"
        "from querybeat.engines import database\n"
        "def open_engine(setup):\n"
        "    cluster = setup.cluster.model_copy(update={'url': 'sqlite://'})\n"
        "    return database.open_engine(replace(setup, cluster=cluster))\n"
    )
    metadata = tmp_path / "pond-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: pond\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[querybeat.engines]\npond=pond_engine:open_engine")
    monkeypatch.syspath_prepend(tmp_path)
    assert run(cluster("pond://anywhere"), "SELECT 7").rows == ((7,),)
