"""The typed routes, against the node's own answers."""

import subprocess
import sys
from datetime import date

import pytest

from querybeat import limits
from querybeat.client import QuerybeatError, Refused, ResultCut, Unsuccessful
from tests.support.rig import at


def test_a_schedule_is_followed_from_a_failure_to_its_backfill(rig, client):
    client.sql("""CREATE TABLE days (day STRING);
        CREATE SCHEDULED QUERY `a/b?` EVERY DAY AS INSERT INTO days VALUES ('$window_date$');
        DROP TABLE days""")
    rig.advance(days=1)

    [listed] = client.schedules.search(failing=True)
    assert (listed.name, listed.next_slot) == ("a/b?", at("2027-01-06 00:00:00"))
    assert client.schedules.why("a/b?").health.to_mend == {"failed": 1}
    with pytest.raises(Unsuccessful, match="ended as failed.*days"):
        client.runs.wait(listed.last_run)

    client.sql("CREATE TABLE days (day STRING)")
    asked = client.backfills.start("a/b?", date(2027, 1, 4), at("2027-01-05 00:00:01"))
    rig.settle()
    assert client.backfills.wait(asked.backfill.id).runs == {"succeeded": 2}
    assert client.sql("SELECT day FROM days ORDER BY day").rows == [["2027-01-03"], ["2027-01-04"]]
    assert client.schedules.get("a/b?").health.well


def test_an_empty_name_is_not_sent_to_the_route_of_the_list(client):
    with pytest.raises(QuerybeatError, match="The name is empty"):
        client.schedules.get("")


def test_a_search_goes_through_every_page(rig, client, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_SIZE", 2)
    for name in "abcde":
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY DAY AS SELECT 1")
    rig.advance(days=1)
    assert sorted(each.name for each in client.schedules.search()) == list("abcde")
    assert [run.id for run in client.runs.search()] == [5, 4, 3, 2, 1]
    assert [run.id for run in client.runs.search(limit=3)] == [5, 4, 3]


@pytest.mark.slow
def test_a_cut_result_is_never_taken_for_a_whole_one(client):
    query = "SELECT * FROM range(100001)"
    with pytest.raises(ResultCut, match="cut after 100,000 rows"):
        client.sql(query, dialect="duckdb")
    batches = client.session(dialect="duckdb").batches(query)
    assert [n for batch in batches for [n] in batch.rows] == list(range(100_001))


def test_a_refusal_has_the_node_s_words_and_status(client):
    with pytest.raises(Refused, match="no scheduled query for: nightly") as refusal:
        client.schedules.pause("nightly")
    assert refusal.value.status == 404


@pytest.mark.slow
def test_it_imports_no_server_code():
    script = "import sys; from querybeat import Client; Client('x', 'y'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "httpx" in loaded
    server_side = ("fastapi", "sqlalchemy", "duckdb", "sqlglot", "psycopg", "querybeat.service")
    assert not [name for name in loaded if name.startswith(server_side)]
