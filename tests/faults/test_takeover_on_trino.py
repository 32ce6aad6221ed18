"""Real nodes are stopped, killed and frozen under real Trino queries. The tables are the judge."""

import signal
import uuid

import pytest

from querybeat.sql.quoting import quote_string
from tests.support.network import eventually

pytestmark = pytest.mark.services

SETTINGS = {"lease_seconds": 4, "drain_seconds": 0}
SECONDS = 12  # That a scan of `slow` takes, at a row a second.
STATEMENTS = 12
PATIENCE = 300


class Scene:
    """Runs that are each at another moment of their work when their node goes."""

    def __init__(self, trino):
        self.trino = trino
        self.schema = schema = f"n_{uuid.uuid4().hex[:8]}"
        self.toml = f'[clusters.default]\nurl = "{trino.url}/tpch/tiny"\nrun_as_owner = true\n'
        self.memory, self.hive = f"memory.{schema}.t", f"hive.{schema}.t"
        self.brief, self.slow, self.endless = (
            f"blackhole.default.{schema}_{name}" for name in ("brief", "slow", "endless")
        )
        for table in (self.memory, self.hive):
            trino.query(f"CREATE SCHEMA {table.removesuffix('.t')}")
            trino.query(f"CREATE TABLE {table} (name varchar)")
        for table, pages in ((self.brief, 2), (self.slow, SECONDS), (self.endless, 3600)):
            trino.query(f"""CREATE TABLE {table} (n bigint) WITH (split_count = 1,
                pages_per_split = {pages}, rows_per_page = 1, page_processing_delay = '1s')""")

    def insert(self, name, source=None, into=None):
        """One row, once the source has been read."""
        scan = f" FROM {source} HAVING sum(n) = 0" if source else ""
        return f"INSERT INTO {into or self.memory} SELECT '{name}'{scan}"

    def submit(self, node, commands):
        """Answers each one's run. They all begin together."""
        for name, steps in commands.items():
            texts = ", ".join(f"(text = {quote_string(step)})" for step in steps)
            node.sql(f"CREATE SCHEDULED QUERY `{name}` CRON '0 0 0 1 1 ? 2099' AS STEPS ({texts})")
        node.sql("; ".join(f"ALTER SCHEDULED QUERY `{name}` EXECUTE" for name in commands))
        return {run["schedule"]: run["id"] for run in node.runs()}

    def await_statement(self, node, name, number):
        log = f"runs/{self.runs[name]}/log"
        eventually(lambda: node.api.get(log).text.count("Query ") >= number, PATIENCE, every=0.2)

    def start(self, node):
        # Each script begins with a statement that ends its check, which keeps this quick.
        use = f"USE memory.{self.schema}"
        session = f"""{use}; SET SESSION query_max_run_time = '7h';
            PREPARE later FROM INSERT INTO t SELECT 'prepared by ' || current_user;
            {self.insert("script", self.slow)}; EXECUTE later;
            SHOW SESSION LIKE 'query_max_run_time'"""
        in_transaction = self.insert("transaction", self.slow, self.hive)
        rows = "SELECT orderkey FROM tpch.tiny.orders UNION ALL SELECT n"
        commands = {
            "script": [session],
            "steps": [f"{use}; {self.insert('step 1', self.slow)}", self.insert("step 2")],
            "transaction": [f"START TRANSACTION; {in_transaction}; COMMIT"],
            "rows": [f"{use}; {rows} FROM {self.slow}"],
            "failing": [f"{use}; INSERT INTO t SELECT format('%s', 1 / sum(n)) FROM {self.slow}"],
            "endless": [f"{use}; {self.insert('endless', self.endless)}"],
            "brief": [f"{use}; {self.insert('brief', self.brief)}"],
            "many": ["; ".join([use, *(self.insert(f"many {n}") for n in range(STATEMENTS))])],
        }
        self.runs = self.submit(node, commands)
        self.await_statement(node, "endless", 2)
        self.await_statement(node, "script", 4)

    def judge(self, node):
        def get(name, part=""):
            return node.api.get(f"runs/{self.runs[name]}{part}")

        node.api.post(f"runs/{self.runs['endless']}/cancel").raise_for_status()
        eventually(lambda: all(run["finished_at"] for run in node.runs()), PATIENCE, every=0.5)
        expected = dict.fromkeys(self.runs, "succeeded") | {
            "failing": "failed",
            "endless": "cancelled",
        }
        assert {name: get(name).json()["state"] for name in self.runs} == expected, node.runs()

        once = ["script", "prepared by admin", "step 1", "step 2", "brief", "transaction"]
        once += [f"many {n}" for n in range(STATEMENTS)]
        written = self.trino.query(f"TABLE {self.memory} UNION ALL TABLE {self.hive}")
        assert sorted(name for (name,) in written) == sorted(once)
        assert get("script", "/result").json()["rows"][0][1] == "7h"
        orders = self.trino.query("SELECT orderkey FROM tpch.tiny.orders")
        assert sorted(get("rows", "/result").json()["rows"]) == sorted(orders + [[0]] * SECONDS)
        assert "Division by zero" in get("failing").json()["error"]
        assert self.trino.ending_of(get("endless").json()["query_id"]) == "USER_CANCELED"
        assert "took the run over" in get("endless", "/log").text
        assert "1 rows written" in get("steps", "/log").text


@pytest.fixture
def scene(trino_server):
    return Scene(trino_server)


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_node_that_comes_back_takes_its_queries_over(make_server, scene, how):
    node = make_server(scene.toml, **SETTINGS)
    scene.start(node)
    getattr(node, how)()
    node.start()
    scene.judge(node)


def test_a_peer_takes_over_from_a_frozen_node_and_is_killed_in_turn(
    make_server, postgres_url, scene
):
    first = make_server(scene.toml, metastore=postgres_url, **SETTINGS)
    peer = make_server(scene.toml, metastore=postgres_url, token=first.token, **SETTINGS)
    peer.api.post("drain").raise_for_status()
    scene.start(first)
    first.process.send_signal(signal.SIGSTOP)
    peer.api.delete("drain").raise_for_status()
    log = f"runs/{scene.runs['endless']}/log"
    eventually(lambda: "took the run over" in peer.api.get(log).text, PATIENCE)
    first.process.send_signal(signal.SIGCONT)
    eventually(lambda: not first.api.get("drain").json()["live"], PATIENCE)
    peer.kill()
    scene.judge(first)
    assert first.api.get(log).text.count("took the run over") == 2
