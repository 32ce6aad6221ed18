"""Spark's Thrift Server, and the programs that come with Spark."""

import re

import pytest

from tests.support import install
from tests.support.jvm import JavaServer
from tests.support.network import port_is_open

QUICK_START = "-XX:TieredStopAtLevel=1"
ENDLESS = "SELECT sum(hash(id)) FROM range(1000000000000)"
_STAGE_EVENTS = (r"Adding task set (\S+)", r"Removed TaskSet ([\d.]+)")


def spark_home():
    return next(install.spark().glob("lib/python*/site-packages/pyspark"))


def spark_submit():
    return spark_home() / "bin" / "spark-submit"


def beeline():
    return spark_home() / "bin" / "beeline"


def hadoop():
    """As `hadoop jar JAR ...` does it, with the MapReduce client that comes with Spark."""
    run_jar = 'shift; exec java "$QUICK" -cp "$JARS" org.apache.hadoop.util.RunJar "$@"'
    settings = [f"QUICK={QUICK_START}", f"JARS={spark_home()}/jars/*"]
    return ["env", *settings, "sh", "-c", run_jar, "hadoop"]


def spark_environment():
    """What `spark_submit()` and `beeline()` need beside a PATH."""
    return {
        "SPARK_HOME": str(spark_home()),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": str(install.SPARK / "bin" / "python"),
    }


class SparkThrift(JavaServer):
    def __init__(self):
        super().__init__()
        spark = {
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.sql.shuffle.partitions": 2,
            "spark.sql.warehouse.dir": self.folder / "warehouse",
            "spark.local.dir": self.folder / "local",
        }
        hive = {
            "hive.server2.thrift.bind.host": "127.0.0.1",
            "hive.server2.thrift.port": self.port,
            "hive.exec.scratchdir": self.folder / "scratch",
            "hive.server2.logging.operation.level": "VERBOSE",  # Else a query's log is empty.
            "hive.server2.logging.operation.log.location": self.folder / "query-logs",
        }
        arguments = [
            spark_submit(),
            "--class=org.apache.spark.sql.hive.thriftserver.HiveThriftServer2",
            "--master=local[2]",
            "--driver-memory=1g",
            f"--driver-java-options={QUICK_START}",
            *_options("--conf", spark),
            "spark-internal",
            *_options("--hiveconf", hive),
        ]
        self.write_launcher(arguments, spark_environment())
        self.url = f"hive://tester@127.0.0.1:{self.port}/default"

    def is_ready(self):
        return port_is_open(self.port)

    def active_stages(self):
        """The stages that have tasks in the scheduler, by Spark's own log."""
        log = self.log.read_text()
        added, removed = (set(re.findall(event, log)) for event in _STAGE_EVENTS)
        return added - removed


def _options(flag, settings):
    return [word for name, value in settings.items() for word in (flag, f"{name}={value}")]


@pytest.fixture(scope="session")
def spark_thrift():
    yield from SparkThrift().serving()
