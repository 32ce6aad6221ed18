"""Looking back, renaming and marking done, from the command line."""

import shlex

import pytest

from querybeat.client.runs import Run
from querybeat.doors.cli.outcomes import lateness_words, wait_lines
from tests.support.network import eventually


@pytest.mark.services
def test_from_a_late_failure_to_a_well_schedule(server):
    def querybeat(command):
        done = server.cli(*shlex.split(command))
        assert done.returncode == 0, done.stderr
        return done.stdout

    server.sql("""CREATE SCHEDULED QUERY a EVERY DAY STARTING '2020-01-01' ENDING '2020-01-10'
        AS SELECT assert_true(false)""")
    eventually(lambda: server.runs("a", state="failed"))
    assert querybeat("rename a b") == "Renamed 'a' to 'b'.\n"
    assert querybeat("skipped b --from 2020-01-03").splitlines()[-1].split()[:4] == [
        *("b", "2020-01-03T00:00:00Z", "2020-01-09T00:00:00Z", "7")
    ]
    assert "the failed slot 2020-01-10" in querybeat("mark-done 1 --note 'By hand'")
    assert "already" in querybeat("mark-done b --from 2020-01-01 --to 2020-02-01 --note Again")
    assert "marked done by admin: By hand" in querybeat("runs --from 2020-01-10 --to 2020-01-11")
    assert querybeat("runs --to 2020-01-10") == ""
    assert "until its slot was planned" in querybeat("run show 1")


def test_waits_in_words(rig):
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY AS SELECT 1")
    rig.api.post("clusters/default/pause")
    rig.advance(days=1, minutes=20)
    rig.jump(seconds=90)
    rig.api.post("runs/1/cancel")
    reply = rig.api.get("runs/1").json()

    run = Run.model_validate(reply)
    assert lateness_words(run) == "0:21:30 (cluster 0:01:30, other 0:20:00)"
    assert wait_lines(run).splitlines() == [
        "1 minute 30 seconds for its cluster",
        "20 minutes until its slot was planned",
    ]
    older = Run.model_validate(reply | {"waited": None})
    assert lateness_words(older) == "0:21:30 (cause unknown)"
    assert wait_lines(older).startswith("unknown")
