"""Schedules on real Spark and MapReduce."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import spark
from tests.support.network import eventually, port_is_open
from tests.support.qubole import results, run

pytestmark = pytest.mark.services

TABLES = """
    CREATE TABLE clicks (page STRING) USING parquet PARTITIONED BY (dt STRING);
    CREATE TABLE totals (clicks BIGINT) USING parquet PARTITIONED BY (dt STRING)"""
DAILY_TOTAL = """
    CREATE SCHEDULED QUERY total EVERY 2 DAYS STARTING '2020-05-17' ENDING '2020-05-18'
    WITH (cluster = 'spark', macros = (day = 'Qubole_nominal_time.format("YYYY-MM-DD")'),
          wait_for_tables = ((schema = 'default', name = 'clicks', columns = (dt = '%Y-%m-%d'))))
    AS INSERT OVERWRITE TABLE totals PARTITION (dt = '$day$')
       SELECT count(*) FROM clicks WHERE dt = '$day$'"""


def section(name, **keys):
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
    return f"[clusters.{name}]\n" + "".join(lines)


@pytest.fixture
def stopped_spark():
    thrift = spark.SparkThrift()
    yield thrift
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int((thrift.folder / "pid").read_text()), signal.SIGKILL)
    thrift.remove()


def ended(node, name):
    [run] = eventually(lambda: [run for run in node.runs(name) if run["finished_at"]], timeout=200)
    return run


def on_spark(node, script):
    """Its rows. Spark may fall asleep between two requests, and a 503 then wakes it."""

    def ask():
        reply = node.api.post("sql", json={"sql": script, "cluster": "spark"})
        return reply.status_code != 503 and reply

    return eventually(ask, timeout=200, every=0.5).raise_for_status().json()["rows"]


def test_spark_is_woken_for_a_run_does_its_work_and_is_stopped(stopped_spark, make_server):
    thrift, pid = stopped_spark, stopped_spark.folder / "pid"
    toml = section(
        "spark",
        url=thrift.url,
        resume=["sh", "-c", f'setsid "$@" >/dev/null 2>&1 & echo $! > {pid}', "-", *thrift.command],
        suspend=["sh", "-c", f"kill $(cat {pid})"],
        idle_seconds=6,
    )
    node = make_server(toml, probe_seconds=0.5)
    eventually(lambda: node.api.get("clusters/spark").json()["state"] == "suspended")
    assert not pid.exists()
    node.sql("CREATE SCHEDULED QUERY first EVERY 2 DAYS WITH (cluster = 'spark') AS SELECT 1")
    first = ended(node, "first")
    assert (first["state"], first["attempts"]) == ("succeeded", 1)

    on_spark(node, TABLES)
    node.sql(DAILY_TOTAL)
    [waiting] = eventually(lambda: [run for run in node.runs("total") if run["inputs"]])
    assert waiting["state"] == "waiting"
    on_spark(node, "INSERT INTO clicks PARTITION (dt = '2020-05-17') VALUES ('a'), ('b')")
    total = ended(node, "total")
    assert total["state"] == "succeeded", total
    assert on_spark(node, "SELECT * FROM totals") == [[2, "2020-05-17"]]
    assert total["query_id"] in thrift.log.read_text()

    node.sql(f"""CREATE SCHEDULED QUERY slow EVERY 2 DAYS
        WITH (cluster = 'spark', timeout = '5 seconds') AS {spark.ENDLESS}""")
    eventually(thrift.active_stages)
    slow = ended(node, "slow")
    assert (slow["state"], "timeout" in slow["error"]) == ("failed", True)
    eventually(lambda: not thrift.active_stages())

    eventually(lambda: not port_is_open(thrift.port))
    eventually(lambda: node.api.get("clusters/spark").json()["state"] == "suspended")


@pytest.fixture
def launching_rig(make_rig):
    submit = [str(spark.spark_submit()), "--master=local[1]", "--conf=spark.ui.enabled=false"]
    toml = section(
        "default", url="duckdb:///warehouse.duckdb", spark_submit=submit, hadoop=spark.hadoop()
    )
    variables = [f'{name} = "{value}"' for name, value in spark.spark_environment().items()]
    return make_rig(toml + "[clusters.default.environment]\n" + "\n".join(variables))


SUM_IN_SPARK = {
    "python": """import sys
from pyspark import SparkContext
print(SparkContext().range(101).sum(), sys.argv[1])""",
    "scala": """object Main {
  def main(arguments: Array[String]): Unit = {
    val spark = new org.apache.spark.SparkContext()
    println(s"${spark.range(0, 101).sum().toInt} ${arguments(0)}")
    spark.stop()
  }
}""",
}


@pytest.mark.parametrize(("language", "options"), [("python", None), ("scala", "--class Main")])
def test_a_spark_program(launching_rig, language, options):
    command = run(
        launching_rig,
        "SparkCommand",
        language=language,
        program=SUM_IN_SPARK[language],
        arguments=options,
        user_program_arguments="'$(id); two words'",
    )
    assert command["status"] == "done", command
    assert results(launching_rig, command).splitlines()[-1] == "5050 $(id); two words"


def test_a_mapreduce_jar(launching_rig, tmp_path):
    source = Path(__file__).with_name("CountWords.java")
    jars, jar = f"{spark.spark_home()}/jars/*", tmp_path / "count.jar"
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", tmp_path / "out", source], check=True)
    subprocess.run(["jar", "cf", jar, "-C", tmp_path / "out", "."], check=True)
    (tmp_path / "the words").write_text("to be or not to be")

    arguments = f"{jar} CountWords '{tmp_path}/the words' {tmp_path}/counts"
    command = run(launching_rig, "HadoopCommand", sub_command="jar", sub_command_args=arguments)
    assert command["status"] == "done", command
    assert (tmp_path / "counts/part-r-00000").read_text() == "be\t2\nnot\t1\nor\t1\nto\t2\n"
