"""A job that reads its window gets every window, or says which it missed."""

import shlex

import pytest
from sqlalchemy import text

from querybeat.metastore import spans
from querybeat.model.ledger import Skip
from tests.support.operations import TABLES, create, post, spoil
from tests.support.rig import at

WINDOWED = "INSERT INTO seen VALUES ('$window_start$')"
FROM_SCRIPT = "AS SCRIPT FROM 'job.sql'"
BY_MACRO = (
    """WITH (macros = (a = 'window_start', b = "a + ''")) AS INSERT INTO seen VALUES ('$b$')"""
)


@pytest.fixture
def node(rig, webhook):
    rig.sql("CREATE TABLE seen (opens STRING)")
    post(rig, "notification_channels", name="ops", url=webhook.url("ops"), fallback=True)
    return rig


def write_script(rig, sql):
    rig.node.scripts.write("job.sql", sql.encode())


def hours_seen(rig):
    return sorted(int(opens[11:13]) for (opens,) in rig.rows("SELECT opens FROM seen"))


def skips(rig):
    with rig.node.store.read() as tx:
        found = spans.between(tx, rig.schedule("q").id, at("2027-01-01"), at("2028-01-01"))
    skipped = [span for span in found if span.outcome == "skipped"]
    return [(span.after.hour, span.last.hour, span.reason) for span in skipped]


def follow_advice(rig, message):
    line = next(line for line in message.splitlines() if "querybeat backfill" in line)
    *_, name, _, start, _, end = shlex.split(line[line.index("querybeat") :])
    post(rig, "backfills", schedule=name, from_=start, to=end)
    rig.settle()


def store_as_released(rig):
    """Commit 460a260 stored nothing about `catch_up` when it was 'latest'."""
    keys = "'$.catch_up', '$.catch_up_source', '$.scripts_use'"
    with rig.node.store.write() as tx:
        tx.execute(
            text(f"UPDATE schedule_versions SET definition = json_remove(definition, {keys})")
        )


@pytest.mark.parametrize("rest", [FROM_SCRIPT, BY_MACRO])
def test_an_outage_loses_no_window(node, rest):
    write_script(node, WINDOWED)
    node.sql(f"CREATE SCHEDULED QUERY q EVERY HOUR {rest}")
    node.advance(hours=4)
    assert hours_seen(node) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("rest", "catch_up", "notice"),
    [
        (FROM_SCRIPT, "latest", None),
        ("AS SCRIPT FROM 'absent.sql'", "all", "could not be read"),
        ("AS STEPS ((type = 'shell', text = 'echo $QUERYBEAT_WINDOW_START'))", "all", None),
        ("AS STEPS ((text = 'SELECT 1'), (text = 'SELECT \"$window_end$\"'))", "all", None),
        ("WITH (wait_for_files = ((path = 'in/$window_start$'))) AS SELECT 1", "all", None),
        ("WITH (macros = (unused = 'window_start')) AS SELECT 1", "latest", None),
        ("WITH (macros = (window_start = '1')) AS SELECT $window_start$", "latest", None),
        ("AS SELECT '$nominal_time$'", "latest", "reads its slot's time"),
        ("WITH (macros = (d = 'Qubole_nominal_time.year()')) AS SELECT $d$", "latest", "slot's"),
        ("WITH (catch_up = 'latest') AS SELECT '$nominal_time$'", "latest", None),
        ("WITH (catch_up = 'latest') AS SCRIPT FROM 'absent.sql'", "latest", None),
    ],
)
def test_the_default_and_its_notice_survive_show_create(shared_rig, rest, catch_up, notice):
    rig = shared_rig
    write_script(rig, "SELECT 1")
    statement = f"CREATE SCHEDULED QUERY q EVERY HOUR {rest}"
    notices = rig.sql(statement).notices
    shown = rig.rows("SHOW CREATE SCHEDULED QUERY q")[0][0]
    plans = [post(rig, "definitions/plan", files=[{"sql": sql}]) for sql in (statement, shown)]
    first = rig.schedule("q").definition
    rig.sql(f"DROP SCHEDULED QUERY q; {shown}")
    second = rig.schedule("q").definition
    rig.sql("DROP SCHEDULED QUERY q")

    assert (first.catch_up, second.catch_up) == (catch_up, catch_up)
    assert [notice in each for each in notices] == [True] * bool(notice)
    assert [plan["unchanged"] for plan in plans] == [["q"], ["q"]]


@pytest.mark.slow
def test_an_alter_keeps_catch_up_so_a_gap_is_an_alert_whose_command_fills_it(node, webhook):
    node.sql("CREATE SCHEDULED QUERY q EVERY HOUR AS SELECT 1")
    store_as_released(node)
    notices = node.sql(f"ALTER SCHEDULED QUERY q AS {WINDOWED}").notices
    assert any("leaves a gap" in notice for notice in notices)
    node.advance(hours=4)
    node.advance(hours=1)

    assert (hours_seen(node), skips(node)) == ([3, 4], [(0, 3, Skip.GAP)])
    assert webhook.titles("ops") == ["Schedule q skipped windows"]
    follow_advice(node, webhook.bodies("ops")[0])
    assert (hours_seen(node), skips(node)) == ([0, 1, 2, 3, 4], [])


def test_a_script_that_comes_to_read_its_window_is_noticed_once_it_has_run(node, webhook):
    write_script(node, "SELECT 1")
    node.sql(f"CREATE SCHEDULED QUERY q EVERY HOUR {FROM_SCRIPT}")
    node.advance(hours=2)
    write_script(node, WINDOWED)
    node.advance(hours=1)
    node.advance(hours=2)
    assert skips(node) == [(0, 1, Skip.CATCH_UP_LATEST), (3, 4, Skip.GAP)]
    assert len(webhook.titles("ops")) == 1

    node.sql("ALTER SCHEDULED QUERY q SET (catch_up = DEFAULT)")
    assert node.schedule("q").definition.catch_up == "all"


@pytest.mark.parametrize("rest", [FROM_SCRIPT, BY_MACRO])
def test_a_schedule_of_the_release_runs_as_before_and_tells_of_gaps_until_a_choice(node, rest):
    write_script(node, WINDOWED)
    statement = f"CREATE SCHEDULED QUERY q EVERY HOUR {rest}"
    node.sql(statement)
    store_as_released(node)
    for sql in (statement, node.api.get("definitions").json()["sql"]):
        assert post(node, "definitions/plan", files=[{"sql": sql}])["unchanged"] == ["q"]
    node.advance(hours=2)
    node.sql("ALTER SCHEDULED QUERY q SET (catch_up = 'latest')")
    node.advance(hours=2)
    assert hours_seen(node) == [1, 3]
    assert skips(node) == [(0, 1, Skip.GAP), (2, 3, Skip.CATCH_UP_LATEST)]


@pytest.mark.parametrize("door", ["sql", "released", "rest"])
def test_a_chosen_catch_up_skips_quietly(node, webhook, door):
    if door == "rest":
        body = {"command_type": "HiveCommand", "command": {"query": WINDOWED}, "no_catch_up": True}
        post(node, "scheduler", name="q", cron_expression="0 0 * * * ?", **body)
    else:
        node.sql(f"CREATE SCHEDULED QUERY q EVERY HOUR WITH (catch_up = 'latest') AS {WINDOWED}")
    if door == "released":
        store_as_released(node)
    node.sql("ALTER SCHEDULED QUERY q SET (retry = 1)")
    node.advance(hours=3)
    assert (skips(node), webhook.titles("ops")) == ([(0, 2, Skip.CATCH_UP_LATEST)], [])


@pytest.mark.slow
def test_backing_off_is_one_alert_for_each_stretch(node, webhook):
    node.sql(TABLES)
    create(node, "q", "EVERY HOUR WITH (skip_after_failures = 3)")
    spoil(node, *(f"q 2027-01-04 0{hour}:00:00" for hour in (1, 2, 4)))
    node.tick(7, hours=1)
    assert skips(node) == [(2, 3, Skip.GAP), (4, 6, Skip.GAP)]
    _, second = webhook.bodies("ops")
    follow_advice(node, second)
    assert skips(node) == [(2, 3, Skip.GAP)]
