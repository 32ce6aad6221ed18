"""CREATE, ALTER, DROP and SHOW, through a node."""

import pytest

from querybeat.errors import Denied, Invalid
from querybeat.service.schedules import schedules
from tests.support.rig import at


def refusal(rig, script, user="admin"):
    with pytest.raises(Invalid) as error:
        rig.sql(script, user)
    return str(error.value)


def test_create_answers_in_words_with_the_next_three_times(rig):
    reply = rig.sql("CREATE SCHEDULED QUERY q CRON '0 0 9 ? * 1' AS SELECT 1")
    ((name, state, fires, times),) = reply.rows
    assert (name, state, reply.notices) == ("q", "enabled", ())
    assert "Sunday" in fires
    assert times == "2027-01-10 09:00:00 UTC, 2027-01-17 09:00:00 UTC, 2027-01-24 09:00:00 UTC"


def test_cron_slips_are_refused_with_a_fix_and_uneven_gaps_are_noted(rig):
    create = "CREATE SCHEDULED QUERY q {} AS SELECT 1"
    assert "0 0 9 ? * MON" in refusal(rig, create.format("CRON '0 9 * * 1'"))
    assert "EVERY 90 MINUTES" in refusal(rig, create.format("CRON '0 */90 * * * ?'"))
    assert "4 minutes" in rig.sql(create.format("EVERY 7 MINUTES")).notices[0]


def test_a_cron_whose_only_year_is_past_is_accepted_and_can_be_altered_and_dropped(any_rig):
    rig = any_rig
    reply = rig.sql("CREATE SCHEDULED QUERY q CRON '0 0 0 1 1 ? 2020' AS SELECT 1")
    assert "no time left" in reply.notices[0]
    assert rig.rows("SELECT next_execution FROM sys.scheduled_queries") == [(None,)]
    rig.sql("ALTER SCHEDULED QUERY q CRON '0 0 0 1 1 ? 2099'")
    assert rig.rows("SELECT next_execution FROM sys.scheduled_queries") == [(4070908800,)]
    rig.sql("DROP SCHEDULED QUERY q")


def test_a_missing_table_fails_the_create_unless_a_macro_forms_its_name(rig):
    rig.sql("CREATE DATABASE other; CREATE TABLE other.t (n INT)")
    assert "t" in refusal(rig, "CREATE SCHEDULED QUERY q EVERY DAY AS SELECT * FROM t")
    in_a_string = "CREATE SCHEDULED QUERY q EVERY DAY AS SELECT '$run_id$' FROM t"
    assert "t" in refusal(rig, in_a_string)
    assert rig.rows("SHOW SCHEDULED QUERIES") == []

    reply = rig.sql("CREATE SCHEDULED QUERY q EVERY DAY AS SELECT * FROM t_$run_id$")
    assert reply.notices[0].startswith("The command would fail if it ran now")


def test_the_check_at_creation_runs_nothing(rig):
    rig.sql(
        "CREATE TABLE t (n INT); CREATE SCHEDULED QUERY q EVERY DAY AS INSERT INTO t VALUES (1)"
    )
    assert rig.rows("SELECT count(*) FROM t") == [(0,)]


def test_a_schedule_keeps_its_creators_database(rig):
    rig.sql("""
        CREATE DATABASE asd; USE asd; CREATE TABLE tt (n INT);
        CREATE SCHEDULED QUERY q EVERY DAY AS INSERT INTO tt VALUES (1), (2), (3), (4), (5)""")
    rig.advance(days=1)
    assert rig.rows("SELECT count(*) FROM asd.tt") == [(5,)]


def test_altering_the_user_and_then_the_query_keeps_the_new_user(any_rig):
    rig = any_rig
    rig.add_user("user3")
    rig.sql("""
        CREATE SCHEDULED QUERY q EVERY DAY AS SELECT 1;
        ALTER SCHEDULED QUERY q EXECUTED AS 'user3';
        ALTER SCHEDULED QUERY q DEFINED AS SELECT 22""")
    assert rig.rows(
        "SELECT `user`, query, next_execution FROM information_schema.scheduled_queries"
    ) == [("user3", "SELECT 22", "2027-01-05 00:00:00")]


def test_a_table_that_a_schedule_creates_belongs_to_its_owner(rig):
    for user in ("user1", "user2"):
        rig.add_user(user)
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY AS CREATE TABLE made AS SELECT 1 AS n", "user1")
    rig.advance(days=1)

    assert rig.rows("SELECT n FROM made", "user1") == [(1,)]
    with pytest.raises(Denied):
        rig.sql("DROP TABLE made", "user2")
    rig.sql("DROP TABLE made", "user1")


def test_every_option_is_read_back_and_show_create_makes_the_same_schedule(any_rig):
    rig = any_rig
    rig.sql("""
        CREATE SCHEDULED QUERY `Ünïcode; 'name'` EVERY 2 WEEKS STARTING '2027-02-01 06:00'
        ENDING '2028-01-01' DISABLED
        WITH (time_zone = 'Asia/Kolkata', catch_up = 'none', concurrency = 3, retry = 2,
              retry_delay = '90 seconds', timeout = '2 hours', wait_timeout = '1 hour',
              idempotent = true, deadline = '3 hours', disable_after_failures = 4,
              macros = (d = "Qubole_nominal_time.format('YYYY')"),
              wait_for_files = ((path = 'in/$d$', done_flag = '_SUCCESS')))
        AS SELECT '$d$;' -- it's a comment
        """)
    before = rig.schedule("ünïcode; 'NAME'")
    assert before.definition.start == at("2027-02-01 00:30")
    ((statement,),) = rig.rows("SHOW CREATE SCHEDULED QUERY `Ünïcode; 'name'`")
    rig.sql("DROP SCHEDULED QUERY `Ünïcode; 'name'`")
    rig.sql(statement)

    after = rig.schedule(before.name)
    assert (after.name, after.definition, after.state) == (
        before.name,
        before.definition,
        before.state,
    )


def test_names_ignore_case_and_a_dropped_one_is_free_again(any_rig):
    rig = any_rig
    rig.sql("CREATE SCHEDULED QUERY Nightly EVERY DAY AS SELECT 1")
    again = "CREATE SCHEDULED QUERY NIGHTLY EVERY DAY AS SELECT 2"
    assert "NIGHTLY@hive already exists" in refusal(rig, again)
    rig.sql("DROP SCHEDULED QUERY nightly")
    rig.sql(again)
    assert rig.rows("SELECT schedule_name FROM sys.scheduled_queries") == [("NIGHTLY",)]


def test_if_not_exists_leaves_a_schedule_and_or_replace_keeps_its_id_and_pause(rig):
    rig.sql("CREATE SCHEDULED QUERY q EVERY DAY DISABLED AS SELECT 1")
    assert (
        "left as it is"
        in rig.sql("CREATE SCHEDULED QUERY IF NOT EXISTS q EVERY HOUR AS SELECT 2").notices[0]
    )
    for _ in range(2):
        rig.sql("CREATE OR REPLACE SCHEDULED QUERY q EVERY 90 MINUTES AS SELECT 3")
        rig.jump(minutes=1)

    schedule = rig.schedule("q")
    assert (schedule.id, schedule.enabled) == (1, False)
    texts = [each.definition.steps[0].text for each in schedules.versions(rig.caller(), "q")]
    assert texts == ["SELECT 3", "SELECT 1"]


@pytest.mark.parametrize(
    "change", ["ALTER SCHEDULED QUERY nighly EXECUTE", "DROP SCHEDULED QUERY nighly"]
)
def test_an_unknown_name_points_to_the_nearest(rig, change):
    rig.sql("CREATE SCHEDULED QUERY nightly EVERY DAY AS SELECT 1")
    assert (
        refusal(rig, change)
        == "There is no scheduled query for: nighly@hive. Did you mean 'nightly'?"
    )
    assert "nothing was dropped" in rig.sql("DROP SCHEDULED QUERY IF EXISTS nighly").notices[0]


def test_a_bad_option_names_its_field_and_stores_nothing(rig):
    bad = {
        "retry = 4": "retry",
        "concurrency = 0": "concurrency",
        "timeout = '37 hours'": "timeout",
        "cluster = 'defualt'": "cluster",
        "time_zone = 'Mars/Olympus'": "time_zone",
        "notify = 'nobody'": "notify",
        "macros = (d = '1 +')": "macros",
        "wait_for_files = ((path = '/etc/passwd'))": "wait_for_files",
    }
    for option, field in bad.items():
        with pytest.raises(Invalid) as error:
            rig.sql(f"CREATE SCHEDULED QUERY q EVERY DAY WITH ({option}) AS SELECT 1")
        assert error.value.field == field, error.value
    assert "kept for ids" in refusal(rig, "CREATE SCHEDULED QUERY `12` EVERY DAY AS SELECT 1")
    assert "no user 'bob'" in refusal(
        rig, "CREATE SCHEDULED QUERY q EVERY DAY EXECUTED AS 'bob' AS SELECT 1"
    )
    assert rig.rows("SHOW SCHEDULED QUERIES") == []


def test_show_takes_a_pattern(rig):
    for name in ("load_a", "Load_b", "report"):
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY DAY AS SELECT 1")
    assert [row[0] for row in rig.rows("SHOW SCHEDULED QUERIES LIKE 'load*'")] == [
        "load_a",
        "Load_b",
    ]
