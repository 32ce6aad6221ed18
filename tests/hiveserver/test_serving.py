"""`querybeat serve --hive-port` as a real process, with TLS on both ports."""

import socket
import ssl
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
import trustme
from thrift.transport.TTransport import TTransportException

from querybeat.config import Config
from querybeat.config.home import Home
from querybeat.doors import server as serving
from querybeat.errors import Invalid
from tests.support.hive import ENDLESS, HOST, HiveClients, rows
from tests.support.network import eventually, free_port
from tests.support.server import COMMAND, Server

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    authority = trustme.CA()
    issued = authority.issue_cert(HOST, "localhost")
    authority.cert_pem.write_to_path(folder / "authority.pem")
    issued.cert_chain_pems[0].write_to_path(folder / "certificate.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    trustme.CA().private_key_pem.write_to_path(folder / "other-key.pem")
    return folder


@pytest.fixture(scope="module")
def secure(tmp_path_factory, keys):
    hive_port = free_port()
    with Server(
        tmp_path_factory.mktemp("secure"),
        arguments=["--hive-port", hive_port],
        verify=ssl.create_default_context(cafile=keys / "authority.pem"),
        tls_certificate=str(keys / "certificate.pem"),
        tls_key=str(keys / "key.pem"),
    ) as server:
        server.hive = HiveClients(hive_port, server.token)
        server.tls = {"use_ssl": True, "ca_cert": str(keys / "authority.pem")}
        yield server
        stop_under_a_running_statement(server)


def stop_under_a_running_statement(server):
    """Checked at the end of the shared node's life, which saves starting another."""
    cursor = server.hive.impyla(**server.tls).cursor()
    cursor.execute_async(ENDLESS)
    eventually(lambda: cursor.status() == "RUNNING_STATE")
    assert server.stop() == 0
    assert "Traceback" not in server.log
    assert server.token not in server.log


def test_rest_speaks_tls_only(secure):
    assert secure.rows("SELECT 1") == [[1]]
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://{HOST}:{secure.port}/healthz", trust_env=False)


def test_the_command_line_checks_the_certificate(secure, keys, monkeypatch):
    refused = secure.cli("sql", "-e", "SELECT 41 + 1")
    assert refused.returncode == 1
    assert "certificate" in refused.stderr

    monkeypatch.setenv("SSL_CERT_FILE", str(keys / "authority.pem"))
    trusted = secure.cli("sql", "-e", "SELECT 41 + 1")
    assert trusted.returncode == 0, trusted.stderr
    assert "42" in trusted.stdout


@pytest.mark.parametrize("http", [False, True])
def test_the_hive_port_speaks_tls_only(secure, http):
    with pytest.raises((TTransportException, ConnectionError)):
        secure.hive.impyla(http).cursor()
    with closing(secure.hive.impyla(http, **secure.tls).cursor()) as cursor:
        assert rows(cursor, "SELECT 'hidden'") == [("hidden",)]


def test_pyhive_over_https_is_not_held_up_by_a_silent_client(secure, keys, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(keys / "authority.pem"))
    checked = {"scheme": "https", "check_hostname": "true", "ssl_cert": "required"}
    with secure.hive.socket(), secure.hive.pyhive(http=True, **checked) as connection:
        assert rows(connection.cursor(), "SELECT 1") == [(1,)]


def test_a_taken_port_is_one_clear_line(tmp_path):
    with socket.create_server((HOST, 0)) as holder:
        port = holder.getsockname()[1]
        arguments = ["serve", "--home", tmp_path, "--port", "0", "--hive-port", str(port)]
        ended = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    [line] = ended.stderr.splitlines()
    assert f"Port {port} is in use. Stop what holds it, or change --hive-port." in line


def test_a_missing_extra_yields_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "TCLIService", None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(Invalid, match=r"pip install 'querybeat\[hive\]'"):
        serving.serve(Home(tmp_path), host=HOST, port=0, hive_port=free_port())


@pytest.mark.parametrize("key", ["other-key.pem", "missing.pem", "certificate.pem"])
def test_a_wrong_key_names_the_settings(keys, key):
    config = Config(tls_certificate=keys / "certificate.pem", tls_key=keys / key)
    with pytest.raises(Invalid, match="tls_certificate and tls_key must name"):
        serving.tls_context(config)
