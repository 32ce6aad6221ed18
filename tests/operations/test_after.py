import pytest

from querybeat.errors import QuerybeatError
from querybeat.scheduler.slots.looking import Round
from tests.support.network import eventually
from tests.support.operations import TABLES, create, post, recording, spoil, why

NEW_YORK = "WITH (time_zone = 'America/New_York')"
TELL = "WITH (notify = 'ops')"


@pytest.fixture
def chain(any_rig):
    any_rig.sql(TABLES)
    create(any_rig, "raw", "EVERY DAY AT '02:00:00'")
    create(any_rig, "clean", "EVERY DAY AT '03:00:00' AFTER raw WITH (wait_timeout = '2 hours')")
    create(any_rig, "report", "EVERY DAY AT '03:00:00' AFTER clean")
    return any_rig


def order(rig):
    return [name for (name,) in rig.rows("SELECT name FROM done")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "end", "hours"),
    [
        ("2027-03-14 05:00:00", "2027-03-15 04:00:00", 23),
        ("2027-11-07 04:00:00", "2027-11-08 05:00:00", 25),
    ],
)
def test_a_day_awaits_as_many_hours_as_it_has_and_names_the_missing(make_rig, start, end, hours):
    rig = make_rig(start=start)
    rig.sql(TABLES)
    create(rig, "hourly", f"EVERY HOUR {NEW_YORK}")
    create(rig, "daily", f"EVERY DAY AFTER hourly {NEW_YORK}")
    spoil(rig, f"hourly {start[:10]} 12:00:00")
    rig.advance(end)
    [waiting] = rig.runs("daily")
    assert (waiting.state, len(rig.runs("hourly"))) == ("waiting", hours)
    [missing] = waiting.inputs.missing
    assert f"{start[:10]}T12:00:00Z" in missing

    spoil(rig)
    post(rig, "reruns", schedule="hourly")
    rig.settle()
    assert order(rig) == ["hourly"] * hours + ["daily"]


@pytest.mark.slow
def test_a_rerun_upstream_revives_an_expired_dependant(chain):
    spoil(chain, "raw 2027-01-04 02:00:00")
    chain.advance("2027-01-04 03:00:00")
    assert why(chain, "raw")["blocks"] == ["clean"]
    assert "querybeat backfill raw --from" in why(chain, "clean")["upstream_owed"]["fix"]
    chain.advance(hours=3)
    assert chain.states() == ["failed", "expired", "waiting"]

    spoil(chain)
    post(chain, f"runs/{chain.runs('raw')[0].id}/rerun")
    chain.settle()
    assert order(chain) == ["raw", "clean", "report"]


@pytest.mark.slow
def test_downstream_reruns_the_dependants_in_order(chain):
    chain.advance("2027-01-04 03:00:00")
    post(chain, "reruns", run_id=chain.runs("raw")[0].id, downstream=True)
    chain.settle()
    assert order(chain) == ["raw", "clean", "report"] * 2


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("ALTER SCHEDULED QUERY raw AFTER report", "cycle"),
        ("ALTER SCHEDULED QUERY raw AFTER raw", "cycle|itself"),
        ("ALTER SCHEDULED QUERY raw AFTER nobody", "nobody"),
        ("DROP SCHEDULED QUERY clean", "report"),
    ],
)
def test_what_would_break_the_chain_is_refused(chain, statement, message):
    with pytest.raises(QuerybeatError, match=message):
        chain.sql(statement)
    assert [chain.schedule(name).version for name in ("raw", "clean", "report")] == [1, 1, 1]


@pytest.mark.slow
def test_waiting_holds_no_worker(make_rig):
    rig = make_rig(workers=2)
    rig.sql("CREATE SCHEDULED QUERY source EVERY DAY AT '02:00:00' AS SELECT 1")
    for number in range(50):
        rig.sql(
            f"CREATE SCHEDULED QUERY s{number} EVERY DAY AT '02:00:00' AFTER source AS SELECT 1"
        )
    rig.jump("2027-01-04 02:00:00")
    rig.step()
    assert rig.states("source") == ["started"]
    assert rig.states().count("waiting") == 50
    rig.settle()
    assert rig.states() == ["succeeded"] * 51


@pytest.mark.slow
def test_a_later_success_covers_the_skipped_slots_of_an_upstream_that_reads_none(rig, alerts):
    rig.sql("""CREATE SCHEDULED QUERY up EVERY 2 SECONDS AS SELECT 1""")
    saved = rig.sql(f"CREATE SCHEDULED QUERY down EVERY 10 SECONDS AFTER up {TELL} AS SELECT 1")
    rig.tick(4, seconds=2)
    rig.advance(seconds=5)  # Slot 10 is skipped, and only slot 12 can cover it.
    assert (saved.notices, rig.states("down"), alerts()) == ((), ["succeeded"], [])


@pytest.mark.slow
def test_skipped_slots_of_an_upstream_that_reads_them_block_with_one_alert(rig, alerts, webhook):
    rig.sql("CREATE SCHEDULED QUERY up EVERY 2 SECONDS AS SELECT '$nominal_time$'")
    saved = rig.sql(f"CREATE SCHEDULED QUERY down EVERY 10 SECONDS AFTER up {TELL} AS SELECT 1")
    assert "'up' skips slots" in saved.notices[0]
    rig.advance(seconds=6)
    rig.tick(2, seconds=2)
    assert alerts() == ["Schedule down is blocked"]
    rig.tick(3, seconds=60)
    [message] = webhook.bodies("ops")
    assert "backfill up --from 2027-01-04T00:00:02Z --to 2027-01-04T00:00:05Z" in message

    post(rig, "backfills", schedule="up", from_="2027-01-04 00:00:02", to="2027-01-04 00:00:05")
    rig.settle()
    assert rig.states("down")[0] == "succeeded"


@pytest.mark.slow
def test_a_failed_upstream_slot_is_not_covered_and_blocks_with_an_alert(rig, alerts):
    rig.sql("CREATE TABLE t (n INT); CREATE SCHEDULED QUERY up EVERY HOUR AS SELECT * FROM t")
    rig.sql(f"CREATE SCHEDULED QUERY down EVERY 2 HOURS AFTER up {TELL} AS SELECT 1; DROP TABLE t")
    rig.advance(hours=1)
    rig.sql("CREATE TABLE t (n INT)")
    rig.advance(hours=1)
    assert (rig.states("down"), alerts()) == (["waiting"], ["Schedule down is blocked"])


def test_a_plan_warns_of_an_upstream_that_is_declared_beside_it(rig):
    sql = """CREATE SCHEDULED QUERY down EVERY DAY AFTER up AS SELECT 1;
        CREATE SCHEDULED QUERY up EVERY HOUR AS SELECT '$nominal_time$'"""
    down, _ = post(rig, "definitions/plan", files=[{"sql": sql}])["changes"]
    assert "'up' skips slots" in down["notices"][0]


@pytest.mark.slow
def test_slots_skipped_on_request_count_as_done(rig, alerts):
    rig.sql(TABLES)
    rig.jump("2027-01-04 10:30")
    late = "WITH (deadline = '2 hours', notify = 'ops')"
    sql = f"""
        CREATE SCHEDULED QUERY up EVERY HOUR STARTING '2027-01-01' {late} AS {recording("up")};
        CREATE SCHEDULED QUERY down EVERY 12 HOURS STARTING '2027-01-01' AFTER up {late}
        AS {recording("down")}"""
    post(rig, "definitions/apply", files=[{"sql": sql}], skip_missed=True)
    rig.tick(2, hours=1)
    assert (order(rig), alerts()) == (["up", "up", "down"], [])


def test_a_run_does_not_expire_on_a_look_from_before_its_upstream_succeeded(any_rig, monkeypatch):
    rig = any_rig
    rig.sql("""CREATE SCHEDULED QUERY up EVERY DAY DISABLED AS SELECT 1;
        CREATE SCHEDULED QUERY down EVERY DAY AFTER up
        WITH (wait_timeout = '1 hour') AS SELECT 1""")
    rig.advance(days=1)
    rig.sql("ALTER SCHEDULED QUERY up ENABLE")
    rig.jump(hours=1)
    rig.step()
    rig.wait_for_workers()
    look, pending = Round.data, [rig.node.scheduler.dispatcher.step]

    def overtaken(*arguments):
        seen = look(*arguments)
        while pending:
            pending.pop()()
        return seen

    monkeypatch.setattr(Round, "data", overtaken)
    watcher = rig.node.scheduler.watcher
    watcher.step()
    eventually(lambda: not watcher.busy)
    rig.settle()
    assert (pending, rig.states("up"), rig.states("down")) == ([], ["succeeded"], ["succeeded"])
