"""Kerberos and discovery, against a real KDC, a real ZooKeeper and Apache Hive."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from kazoo.client import KazooClient

from querybeat.engines.execution import Execution
from querybeat.engines.hiveserver2 import servers
from querybeat.engines.protocol import Unreachable
from querybeat.errors import Denied, Invalid
from tests.support.clusters import AS_ALICE, run
from tests.support.hive_cluster import TRANSPORTS, TwoPortHive, ZooKeeper
from tests.support.kerberos import REALM, Kdc
from tests.support.network import eventually, free_port
from tests.support.recording import RecordingHive

pytestmark = pytest.mark.services

SERVICE = f"hive/localhost@{REALM}"
WHO = "SELECT logged_in_user()"


@pytest.fixture(scope="module")
def kdc():
    yield from Kdc().serving()


@pytest.fixture(scope="module")
def zookeeper():
    yield from ZooKeeper().serving()


@pytest.fixture(scope="module")
def hive(kdc, zookeeper):
    keytab = kdc.add("hive/localhost")
    hive_site = {
        "hive.server2.thrift.bind.host": "localhost",
        "hive.server2.authentication": "KERBEROS",
        "hive.server2.authentication.kerberos.principal": SERVICE,
        "hive.server2.authentication.kerberos.keytab": keytab,
        "hive.server2.thrift.sasl.qop": "auth-conf",
        "hive.server2.thrift.http.cookie.is.secure": "false",
        "hive.server2.support.dynamic.service.discovery": "true",
        "hive.zookeeper.quorum": zookeeper.address,
        "hive.zookeeper.kerberos.enabled": "false",
    }
    core_site = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.proxyuser.trusted.hosts": "*",
        "hadoop.proxyuser.trusted.users": "alice",
    }
    java_options = [f"-Djava.security.krb5.conf={kdc.configuration}"]
    yield from TwoPortHive(hive_site, core_site=core_site, java_options=java_options).serving()


@pytest.fixture
def user():
    return f"user{uuid.uuid4().hex[:8]}"


def url(hive, transport, options, user=""):
    return hive.url_for(transport, f"principal={SERVICE}&{options}", user)


def who(engine):
    return run(engine, WHO).rows[0][0]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_clusters_do_not_mix_their_tickets(cluster, kdc, hive, tmp_path, transport):
    names = [f"{name}-{transport}" for name in ("ana", "bo", "cached", "default")]
    keytabs = [kdc.add(name) for name in names]
    kdc.kinit(names[2], keytabs[2], tmp_path / "cache")
    kdc.kinit(names[3], keytabs[3], kdc.default_cache)
    sources = [f"keytab={keytabs[0]}", f"keytab={keytabs[1]}", f"ticket_cache={tmp_path}/cache", ""]
    engines = [cluster(url(hive, transport, source)) for source in sources]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(who, engines * 2)) == names * 2

    for source in (sources[0], sources[2]):  # Nor does one borrow from the default cache.
        with pytest.raises(Unreachable, match="Kerberos: "):
            who(cluster(url(hive, transport, source, user=names[3])))


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_keytab_outlasts_its_tickets_and_its_keys(cluster, kdc, hive, user, transport):
    engine = cluster(url(hive, transport, f"keytab={kdc.add(user, life='3s')}"))
    with closing(engine.connect(AS_ALICE)) as session:
        kdc.new_key(user)
        time.sleep(4)  # The KDC's clock cannot be passed in.
        assert who(engine) == user  # On a new connection, since the first is in use.
        assert session.execute(WHO, Execution()).rows == ((user,),)


def test_a_ticket_cache_is_renewed_while_nothing_runs(cluster, kdc, hive, user, tmp_path):
    keytab = kdc.add(user)
    kdc.kinit(user, keytab, tmp_path / "renewable", "-l", "6s", "-r", "1h")
    renewed = cluster(url(hive, "binary", f"ticket_cache={tmp_path}/renewable"))
    kdc.kinit(user, keytab, tmp_path / "plain", "-l", "6s", "-r", "6s")
    lapsed = cluster(url(hive, "binary", f"ticket_cache={tmp_path}/plain"))
    time.sleep(8)
    assert who(renewed) == user
    with pytest.raises(Unreachable, match="expired.*`kinit`"):
        who(lapsed)
    kdc.kinit(user, keytab, tmp_path / "plain")
    assert who(lapsed) == user


def test_large_messages_are_encrypted_whole(cluster, kdc, hive, user):
    engine = cluster(url(hive, "binary", f"keytab={kdc.add(user)}&qop=auth-conf"))
    text = "é" * 100_000
    assert run(engine, f"SELECT '{text}'").rows == ((text,),)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_failed_sign_in_names_its_cause(cluster, kdc, hive, user, transport):
    keytab = f"keytab={kdc.add(user)}"
    stranger = url(hive, transport, keytab).replace("hive/localhost", "hive/elsewhere")
    with pytest.raises(Unreachable, match="hive/elsewhere@QB.TEST not found in Kerberos database"):
        cluster(stranger).ping()
    with pytest.raises(Unreachable, match="Unsupported mechanism type PLAIN|HTTP 401"):
        cluster(hive.url_for(transport)).ping()
    with pytest.raises(Denied, match="will not act as 'alice'.*proxy privilege"):
        who(cluster(url(hive, transport, keytab), run_as_owner=True))


@pytest.mark.parametrize(
    ("options", "advice"),
    [("transport=http&qop=auth-int", "tls=true"), ("discovery=zookeeper&tls=maybe", "maybe")],
)
def test_kerberos_options_that_cannot_work(cluster, kdc, options, advice):
    with pytest.raises(Invalid, match=advice):
        cluster(f"hive://127.0.0.1?principal={SERVICE}&{options}")


def test_a_node_runs_a_schedule_by_a_clusters_jdbc_url(
    make_server, kdc, hive, zookeeper, monkeypatch
):
    """ZooKeeper tells the host, the port and the principal."""
    monkeypatch.setenv("PYTHONPATH", str(kdc.packages), prepend=":")
    found = (
        f"jdbc:hive2://127.0.0.1:{free_port()},{zookeeper.address}/;serviceDiscoveryMode=zooKeeper;"
        f"zooKeeperNamespace=hiveserver2;keytab={kdc.add('trusted')}"
    )
    node = make_server(
        f'[clusters.binary]\nurl = "{found}"\n'
        f'[clusters.http]\nurl = "{found};transportMode=http;hive.server2.proxy.user=alice"'
    )
    eventually(lambda: node.cli("cluster", "test", "binary").returncode == 0)
    assert node.rows(WHO, "http") == [["alice"]]
    node.sql(f"CREATE SCHEDULED QUERY me EVERY DAY DISABLED WITH (cluster = 'binary') AS {WHO}")
    node.sql("ALTER SCHEDULED QUERY me EXECUTE")
    eventually(lambda: node.runs()[0]["state"] == "succeeded")
    assert node.api.get(f"runs/{node.runs()[0]['id']}/result").json()["rows"] == [["trusted"]]


def test_the_host_fills_in_the_principal(cluster, kdc, hive, user):
    jdbc = f"jdbc:hive2://{{}}:{hive.port}/;principal=hive/_HOST@{REALM};keytab={kdc.add(user)}"
    as_named = jdbc + ";kerberosEnableCanonicalHostnameCheck=false"
    assert who(cluster(as_named.format("LocalHost"))) == user
    with pytest.raises(Unreachable, match="hive/127.0.0.1@QB.TEST not found"):
        who(cluster(as_named.format("127.0.0.1")))
    assert who(cluster(jdbc.format("127.0.0.1"))) == user


def test_servers_come_and_go_and_zookeeper_may_be_down(cluster, monkeypatch):
    monkeypatch.setattr(servers, "_FRESH_SECONDS", 0)
    for zookeeper in ZooKeeper().serving():
        engine = cluster(f"hive://{zookeeper.address}?discovery=zookeeper&namespace=a/b")
        with pytest.raises(Unreachable, match="no server is registered in .* 'a/b'"):
            engine.ping()
        registry = KazooClient(zookeeper.address)
        registry.start()
        with RecordingHive() as old, RecordingHive() as new:
            registry.create("/a/b/dead", f"127.0.0.1:{free_port()}".encode(), makepath=True)
            registry.create("/a/b/old", f"127.0.0.1:{old.port}".encode())
            run(engine, "SELECT 1")
            registry.delete("/a/b/old")
            registry.create("/a/b/new", f"127.0.0.1:{new.port}".encode())
            run(engine, "SELECT 2")
            registry.stop()
            registry.close()
            zookeeper.stop()
            run(engine, "SELECT 3")
        assert (old.statements, new.statements) == ([b"SELECT 1"], [b"SELECT 2", b"SELECT 3"])
