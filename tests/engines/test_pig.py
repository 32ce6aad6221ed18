"""Pig commands, run by Apache Pig in its local mode."""

import json

import pytest

from tests.support import install

pytestmark = pytest.mark.services

TEXTS = {
    "spaced": "two words",
    "path": "dt=2027-01-04/part",
    "quoted": 'say "hi" #1',
    "empty": "",
    "accented": "naïve 🐝",
    "location": "s3://lake/dt=1 x",
}
# Pig's own notation, which it reads as it does on a command line.
NOTATION = {"in_quotes": "'a b'", "command": "`echo made`"}


@pytest.fixture
def pig_rig(make_rig):
    main = ["org.apache.pig.Main", "-x", "local"]
    program = ["java", *install.LIGHT_JVM, "-cp", f"{install.pig()}/*", *main]
    return make_rig(
        f"""
        [clusters.default]
        url = "duckdb:///warehouse.duckdb"
        pig = {json.dumps(program)}
        environment = {{ LC_ALL = "C.UTF-8" }}
        """
    )


def submit(rig, script, **parameters):
    """The ended command's status, results and log, by Qubole's API."""
    body = {"command_type": "PigCommand", "latin_statements": script, "parameters": parameters}
    route = f"commands/{rig.api.post('commands', json=body).json()['id']}"
    rig.settle()
    status = rig.api.get(route).json()["status"]
    results = rig.api.get(f"{route}/results").json().get("results")
    return status, results, rig.api.get(f"{route}/logs").text


def test_a_script_gets_its_parameters_whole(pig_rig, tmp_path):
    (tmp_path / "sales.tsv").write_text("east\t1\nwest\t2\neast\t4\n")
    echoed = ", ".join(f"'${name}'" for name in TEXTS | NOTATION)
    script = f"""
        sales = LOAD '$source' AS (region:chararray, amount:int);
        totals = FOREACH (GROUP sales BY region) GENERATE group, SUM(sales.amount), {echoed};
        DUMP totals;
    """
    source = str(tmp_path / "sales.tsv")
    status, results, log = submit(pig_rig, script, source=source, **TEXTS, **NOTATION)
    assert status == "done", log
    echo = ",".join([*TEXTS.values(), "a b", "made"])
    assert results.splitlines() == [f"(east,5,{echo})", f"(west,2,{echo})"]


def test_a_job_that_fails_is_an_error_with_pigs_reason_in_the_log(pig_rig, tmp_path):
    script = f"rows = LOAD '{tmp_path}/absent'; STORE rows INTO '{tmp_path}/out';"
    status, _, log = submit(pig_rig, script)
    assert status == "error"
    assert "Input path does not exist" in log
