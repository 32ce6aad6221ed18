"""The real beeline, the JDBC driver that comes with it, and that of Hive 4."""

import ssl
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import trustme

from tests.support import install
from tests.support.hive import ENDLESS, HOST, HiveClients, HiveDoor, counting
from tests.support.network import eventually, free_port
from tests.support.server import Server
from tests.support.spark import QUICK_START, spark_home

pytestmark = pytest.mark.services

HTTP = ";transportMode=http;httpPath=cliservice"
both_transports = pytest.mark.parametrize("transport", ["", HTTP], ids=["binary", "http"])


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A real node, whose scheduler and clock run by themselves."""
    port = free_port()
    with Server(tmp_path_factory.mktemp("live"), arguments=["--hive-port", port]) as server:
        server.hive = HiveClients(port, server.token)
        yield server


def connect(hive, rest="", token=None):
    return f"!connect {hive.jdbc_url(rest)} {hive.user} {token or hive.token}"


def printed(done):
    """The rows, without beeline's prompts."""
    return [line.rpartition("> ")[2].split("\t") for line in done.stdout.splitlines()]


@both_transports
def test_a_scheduled_query_from_creation_to_drop(live, tmp_path, transport):
    name = "by_http" if transport else "by_sasl"
    made = live.hive.beeline(
        f"""{connect(live.hive, transport, token="qb_wrong")}
{connect(live.hive, transport)}
CREATE TABLE {name} (n INT);
CREATE SCHEDULED QUERY {name} EVERY 7 MINUTES DISABLED AS
INSERT INTO {name} VALUES (42);
ALTER SCHEDULED QUERY {name} CRON '0 30 4 * * ? *';
ALTER SCHEDULED QUERY {name} EXECUTE;
SELECT * FROM nowhere;
""",
        tmp_path,
    )
    assert ("401" if transport else "The token is not known here") in made.stderr
    assert "Connected to: Querybeat" in made.stderr
    assert "NOTICE: The gaps are uneven" in made.stderr
    assert "(state=42S02,code=10001)" in made.stderr
    eventually(lambda: [run["state"] for run in live.runs(name)] == ["succeeded"])

    seen = live.hive.beeline(
        f"""{connect(live.hive, transport)}
SELECT q.schedule, q.enabled, e.state FROM information_schema.scheduled_queries q
JOIN information_schema.scheduled_executions e ON e.schedule_name = q.schedule_name;
SELECT n, CAST(NULL AS INT) AS nothing, CAST(n AS DECIMAL(5,2)) AS d FROM {name};
DROP SCHEDULED QUERY {name};
""",
        tmp_path,
    )
    assert "Error" not in seen.stderr
    assert ["0 30 4 * * ? *", "false", "FINISHED"] in printed(seen)
    assert ["42", "NULL", "42.00"] in printed(seen)
    assert live.rows("SHOW SCHEDULED QUERIES") == []


def test_tables_and_columns_of_the_chosen_cluster_and_a_cut_result(hive, tmp_path):
    hive.rig.sql("CREATE DATABASE mart; CREATE TABLE mart.visits (day DATE)", cluster="second")
    done = hive.beeline(
        f"""{connect(hive, "mart?querybeat.cluster=second")}
SELECT count(*) + 7 AS found FROM visits;
!tables
!columns visits
!primarykeys visits
!importedkeys visits
!typeinfo
!set outputformat table
!set truncateTable true
SELECT space(500000) AS wide FROM ({counting(2)}) numbers;
""",
        tmp_path,
    )
    [error] = [line for line in done.stderr.splitlines() if "Error" in line or "Exception" in line]
    assert "The result was cut" in error
    lines = printed(done)
    assert ["7"] in lines[:3]
    assert ["mart", "visits", "TABLE"] in [line[1:4] for line in lines]
    assert ["sys", "scheduled_queries", "VIEW"] in [line[1:4] for line in lines]
    assert ["mart", "visits", "day", "91", "DATE"] in [line[1:6] for line in lines]


def test_tls(hive_rig, tmp_path):
    authority = trustme.CA()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    keytool = "keytool -importcert -noprompt -file authority.pem -storepass changeit"
    subprocess.run([*keytool.split(), "-keystore", "trust.jks"], cwd=tmp_path, check=True)
    trust = f";ssl=true;sslTrustStore={tmp_path}/trust.jks;trustStorePassword=changeit"

    with closing(HiveDoor(hive_rig, tls)) as hive:
        done = hive.beeline(
            f"""{connect(hive, trust)}
SELECT 'binary' AS way;
{connect(hive, trust + HTTP)}
SELECT 'http' AS way;
""",
            tmp_path,
        )
    assert "Error" not in done.stderr
    assert ["binary"] in printed(done)
    assert ["http"] in printed(done)


@pytest.mark.parametrize(
    ("driver", "transport"), [(2, ""), (4, ""), (4, HTTP)], ids=["2", "4", "4-http"]
)
def test_jdbc_timeout_cancel_and_typed_values(live, driver, transport):
    jars = install.hive_jdbc() if driver == 4 else spark_home() / "jars"
    newer_calls = ["client tour", "SET has rows: false", "started: true", "has an id: true"]
    program = Path(__file__).with_name("JdbcTour.java")
    java = ["java", QUICK_START, "-cp", f"{jars}/*", program]
    done = subprocess.run(
        [*java, live.hive.jdbc_url(transport), live.token, ENDLESS],
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.stdout.splitlines() == [
        "SQLTimeoutException",
        "Query was cancelled" + (". The statement was cancelled." if driver == 4 else ""),
        "Boolean true",
        "Long 5",
        "BigDecimal 1.50",
        "Date 2027-01-04",
        "Timestamp 2027-01-04 05:06:07.25",
        "String [1,2]",
        "schema sys",
        "function upper",
        *(newer_calls if driver == 4 else []),
    ], done.stderr
