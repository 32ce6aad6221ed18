"""The work that plans and creates take, and what an apply finds has happened since its checks."""

import sys
from contextlib import contextmanager
from unittest.mock import Mock

import pytest
from sqlalchemy import event

from querybeat.doors.sql import declarations
from querybeat.errors import Invalid
from querybeat.metastore import planning
from querybeat.model.audit import AuditFilter
from querybeat.service import audit
from querybeat.service.schedules import schedules
from querybeat.sql import scanning
from querybeat.sql.quoting import Quoting
from tests.support.operations import post
from tests.support.rig import START, at


def chain(count, number=1):
    """Each waits on the one before."""
    return "".join(
        f"CREATE SCHEDULED QUERY job{n} EVERY HOUR STARTING '2027-01-04 01:00' "
        f"{f'AFTER job{n - 1}' * bool(n)} AS SELECT {number};"
        for n in range(count)
    )


def body(sql, **options):
    return {"files": [{"name": "all.sql", "sql": sql}], **options}


def apply(rig, sql, **options):
    return post(rig, "definitions/apply", **body(sql, **options))


@contextmanager
def statements(rig):
    sent = []

    def note(connection, cursor, statement, *_):
        sent.append(statement)

    event.listen(rig.node.store.engine, "before_cursor_execute", note)
    yield sent
    event.remove(rig.node.store.engine, "before_cursor_execute", note)


@pytest.mark.slow
def test_an_apply_takes_as_many_statements_for_eight_schedules_as_for_three(any_rig):
    def in_the_transaction(sql):
        with statements(any_rig) as sent:
            apply(any_rig, sql, prune=True)
        began = next(n for n, statement in enumerate(sent) if statement.startswith("BEGIN"))
        return len(sent) - began

    def creating_altering_and_dropping(count):
        other = "CREATE SCHEDULED QUERY other CRON '0 0 2 * * ?' AS SELECT 0;"
        apply(any_rig, other)
        return [in_the_transaction(other + sql) for sql in (chain(count), chain(count, 2), "")]

    assert creating_altering_and_dropping(8) == creating_altering_and_dropping(3)


def test_a_plan_of_an_unchanged_export_asks_nothing_for_each_schedule(rig):
    def for_a_plan_of(count):
        apply(rig, chain(count))
        exported = rig.api.get("definitions").json()["sql"]
        with statements(rig) as sent:
            assert len(post(rig, "definitions/plan", **body(exported))["unchanged"]) == count
        return len(sent)

    assert for_a_plan_of(1) == for_a_plan_of(3)


def test_a_file_with_variables_is_not_scanned_anew_for_each_schedule(monkeypatch):
    scan = Mock(wraps=scanning._last_tags)
    monkeypatch.setattr(scanning, "_last_tags", scan)
    caller = Mock()
    caller.node.engines = {"default": Mock(quoting=Quoting.POSTGRES)}
    sql = "CREATE SCHEDULED QUERY q EVERY ${var:n} DAYS AS SELECT $$;$$;" * 3
    declared = declarations.read(caller, [("all.sql", sql)], {"n": "2"})
    assert [each.draft.definition.steps[0].text for each in declared] == ["SELECT $$;$$"] * 3
    assert not scan.called


@pytest.mark.services
def test_a_create_is_one_statement_on_postgresql(make_rig, postgres_url):
    rig = make_rig(metastore=postgres_url)
    with statements(rig) as sent:
        rig.sql(chain(1))
    assert len(sent[sent.index("BEGIN") + 1 :]) == 1
    assert [version.author for version in schedules.versions(rig.caller(), "job0")] == ["admin"]
    (entry,) = audit.search(rig.caller(), AuditFilter(action="schedule"))
    assert (entry.action, entry.target, entry.at) == ("schedule.create", "job0", at(START))
    with pytest.raises(Invalid, match="already exists"):
        rig.sql(chain(1))
    assert audit.search(rig.caller(), AuditFilter(action="schedule")) == [entry]


def test_other_threads_get_their_turn_sooner_only_while_a_plan_is_worked_out(rig, monkeypatch):
    usual, seen = sys.getswitchinterval(), []
    monkeypatch.setattr(declarations, "refuse", lambda _: seen.append(sys.getswitchinterval()))
    apply(rig, chain(1))
    rig.api.post("definitions/plan", json=body("", prune=True))  # It is refused.
    assert [interval < usual / 10 for interval in seen] == [True, True]
    assert sys.getswitchinterval() == usual


def test_edits_give_the_planner_nothing_to_do_before_their_next_slots(any_rig):
    apply(any_rig, chain(2))
    apply(any_rig, chain(2, 2).replace("AFTER", "DISABLED AFTER"))
    with any_rig.node.store.read() as tx:
        assert planning.next_due(tx, any_rig.node.config.namespace) == at("2027-01-04 01:00")
    any_rig.advance(hours=1)
    assert (any_rig.states("job0"), any_rig.states("job1")) == (["succeeded"], [])


def test_an_edit_keeps_the_planners_look_at_a_run_that_has_no_place_yet(rig):
    apply(rig, chain(1))
    rig.sql("ALTER SCHEDULED QUERY job0 EXECUTE; ALTER SCHEDULED QUERY job0 EXECUTE")
    apply(rig, chain(1, 2))
    rig.settle()
    assert rig.states("job0") == ["succeeded"] * 2


@pytest.fixture
def just_before_the_transaction(monkeypatch):
    def arrange(rig, happening):
        write = rig.node.store.write

        def write_after_it(**options):
            monkeypatch.undo()
            happening()
            return write(**options)

        monkeypatch.setattr(rig.node.store, "write", write_after_it)

    return arrange


def test_a_slot_that_runs_during_an_apply_stays_run(any_rig, just_before_the_transaction):
    rig = any_rig
    apply(rig, chain(1))
    just_before_the_transaction(rig, lambda: rig.advance(hours=1))
    apply(rig, chain(1, 2))
    job = rig.schedule("job0")
    assert (job.version, job.sequence, job.next_slot) == (2, 1, at("2027-01-04 02:00"))


def test_a_pause_during_an_apply_stays(rig, just_before_the_transaction):
    apply(rig, chain(1))
    just_before_the_transaction(rig, lambda: rig.sql("ALTER SCHEDULED QUERY job0 DISABLE"))
    apply(rig, chain(1, 2))
    assert (rig.schedule("job0").version, rig.schedule("job0").enabled) == (2, False)


@pytest.mark.parametrize(
    ("meanwhile", "message"),
    [
        ("ALTER SCHEDULED QUERY job1 AS SELECT 9", "has just changed 'job1'"),
        ("DROP SCHEDULED QUERY job1", "'job1' was dropped"),
        ("CREATE SCHEDULED QUERY JOB3 EVERY DAY AS SELECT 9", "job3@hive already exists"),
        ("CREATE SCHEDULED QUERY late EVERY DAY AFTER old AS SELECT 9", "wait on it: late"),
    ],
)
def test_a_conflict_during_an_apply_undoes_all_of_it(
    any_rig, just_before_the_transaction, meanwhile, message
):
    rig = any_rig
    apply(rig, chain(2) + "CREATE SCHEDULED QUERY old CRON '0 0 2 * * ?' AS SELECT 0")
    just_before_the_transaction(rig, lambda: rig.sql(meanwhile))
    refused = rig.api.post("definitions/apply", json=body(chain(4, 2), prune=True))
    assert message in refused.text
    names = [row[0] for row in rig.rows("SHOW SCHEDULED QUERIES")]
    assert (rig.schedule("job0").version, "old" in names, "job2" in names) == (1, True, False)
