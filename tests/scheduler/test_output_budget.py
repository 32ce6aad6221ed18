"""The budget of stored results and logs."""

import pytest

from querybeat.errors import NotFound
from querybeat.metastore import output_budget, retention
from querybeat.scheduler.output_keeper import fair_share
from querybeat.service.admin import channels
from querybeat.service.runs import outputs
from tests.support.console import Visitor
from tests.support.network import free_port
from tests.support.rig import START, at

BIG = "SELECT repeat('x', 300000)"


def keep(rig):
    rig.jump(seconds=1)
    return rig.node.scheduler.output_keeper.step()


def run_times(rig, name, count, user="admin", command=BIG, options=""):
    rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY 1 DAY {options} AS {command}", user)
    for _ in range(count):
        rig.sql(f"ALTER SCHEDULED QUERY {name} EXECUTE", user)
        rig.settle()
        keep(rig)


def stored(rig, runs):
    return [not outputs.result_or_note(rig.caller(), run.id).removed for run in runs]


@pytest.mark.parametrize(
    ("sizes", "share"), [([], 100), ([40, 60], 100), ([10, 500], 90), ([10, 50, 500], 45)]
)
def test_what_the_modest_leave_goes_to_the_others(sizes, share):
    assert fair_share(sizes, 100) == share


@pytest.mark.slow
def test_a_flood_loses_its_own_oldest_and_each_door_says_so(make_rig, metastore):
    rig = make_rig(max_output_mb=1, metastore=metastore)
    rig.add_user("ann")
    run_times(rig, "modest", 1, "ann")
    run_times(rig, "flood", 4)

    assert stored(rig, rig.runs("modest")) == [True]
    assert stored(rig, rig.runs("flood")) == [False, False, True, True]
    first, *_, last = rig.runs("flood")
    assert outputs.result(rig.caller(), last.id).rows == (("x" * 300000,),)
    with pytest.raises(NotFound, match="max_output_mb = 1"):
        outputs.result(rig.caller(), first.id)
    for path, status in (
        (f"runs/{first.id}/result", 404),
        (f"commands/{first.id}/results", 404),
        (f"runs/{first.id}/log", 200),
        (f"commands/{first.id}/logs", 200),
    ):
        reply = rig.api.get(path)
        assert (reply.status_code, "was removed at" in reply.text) == (status, True), path
    assert rig.api.get(f"commands/{first.id}").json()["status"] == "done"
    assert "Its result was removed at" in Visitor(rig).get(f"/runs/{first.id}").text
    assert keep(rig) == 60


@pytest.mark.slow
def test_dropping_frees_the_outputs_and_shrinks_the_file(rig):
    run_times(rig, "kept", 1, command="SELECT 1")
    run_times(rig, "flood", 2, command="SELECT repeat('x', 3000000)")
    runs = rig.runs("flood")
    assert rig.home.metastore.stat().st_size > 6_000_000
    rig.sql("DROP SCHEDULED QUERY flood")
    keep(rig)

    assert stored(rig, [*rig.runs("kept"), *runs]) == [True, False, False]
    assert "schedule was dropped" in outputs.log(rig.caller(), runs[0].id)
    assert rig.home.metastore.stat().st_size < 1_000_000


def test_a_result_of_many_rows_comes_back_whole(rig):
    run_times(rig, "many", 1, command="SELECT posexplode(split(space(2500), ' '))")
    result = outputs.result(rig.caller(), rig.runs()[0].id)
    assert result.rows == tuple((number, "") for number in range(2501))


def test_retention_takes_large_outputs_a_few_at_a_time(make_rig, monkeypatch):
    monkeypatch.setattr(output_budget, "BYTES_AT_A_TIME", 500_000)
    rig = make_rig(retention_days=0)
    run_times(rig, "flood", 4)
    with rig.node.context.store.write() as tx:
        retention.prune_runs(tx, "hive", at(START), rig.clock.now())
    assert len(rig.runs()) == 2
    rig.node.scheduler.housekeeper.step()
    assert len(rig.runs()) == 1


@pytest.mark.slow
def test_a_result_that_a_message_needs_goes_last(make_rig, monkeypatch):
    rig = make_rig(max_output_mb=1)
    monkeypatch.setattr(rig.node.scheduler.courier, "step", lambda: 1)
    channels.add(rig.caller(), "team", f"json://127.0.0.1:{free_port()}/")
    run_times(rig, "report", 1, options="WITH (notify = ('team'), attach = 'csv')")
    run_times(rig, "flood", 3)

    assert stored(rig, rig.runs()) == [True, False, True, True]
