"""A short fault search, and proof that the search repeats itself and can find a fault."""

from dataclasses import replace

import pytest

from querybeat.scheduler.runs.attempt import Attempt
from tests.simulation import sabotage, search
from tests.simulation.history import AT_ONCE, Action, Cluster, History, Schedule, Step, generate


def one_slot(statements, takeover=None, **options):
    """On one node, and a cluster without markers."""
    schedule = Schedule(name="one", steps=(Step("default", statements),), **options)
    return History(
        seed=0,
        nodes=("b",),
        clusters=(Cluster("default", markers=False, takeover=takeover),),
        schedules=(schedule,),
    )


def rules_broken(bench, history, fault):
    return {
        rule for verdict in search.sweep(bench, history, [fault]) for rule, _ in verdict.problems
    }


def test_no_history_breaks_a_rule(bench):
    for verdict in search.at_random(bench, range(12)):
        assert not verdict.problems, str(verdict)


def test_it_judges_a_resumed_manual_run(bench):
    verdict = search.play(bench, generate(50905))
    assert not verdict.problems, str(verdict)


@pytest.mark.slow
def test_a_seed_gives_the_same_history_whatever_came_before(bench):
    first, other, again = (search.play(bench, generate(seed)) for seed in (3, 4, 3))
    assert first.record.faults
    assert again.record == first.record != other.record


@pytest.mark.slow
def test_it_finds_a_script_that_is_repeated_after_a_lapsed_lease(bench):
    history = one_slot(statements=3)
    assert rules_broken(bench, history, "slow in a stall") == set()
    with sabotage.lapsed_lease():
        assert rules_broken(bench, history, "slow in a stall") == {"doubled"}


@pytest.mark.slow
def test_it_finds_a_statement_that_a_takeover_sends_twice(bench):
    history = one_slot(statements=2, takeover=AT_ONCE)
    assert rules_broken(bench, history, "kill after") == set()
    with sabotage.old_bookmark():
        assert rules_broken(bench, history, "kill after") == {"doubled"}


@pytest.mark.slow
def test_it_finds_a_retry_that_a_commit_in_doubt_leaves_started(bench):
    history = one_slot(statements=1, flaw=(0, 0), retry=1)
    assert rules_broken(bench, history, "answer lost") == set()
    with sabotage.commit_in_doubt():
        assert rules_broken(bench, history, "answer lost") == {"stuck"}


def test_it_finds_a_run_that_succeeds_without_its_check(bench, monkeypatch):
    history = replace(one_slot(statements=1, bad_every=1), fault_rate=0)
    assert search.play(bench, history).problems == []
    monkeypatch.setattr(Attempt, "_finish_checks", lambda *_: None)
    assert {rule for rule, _ in search.play(bench, history).problems} == {"unchecked"}


@pytest.mark.slow
def test_an_idempotent_run_starts_over_if_its_stopping_node_killed_its_query(bench):
    """The stop comes while the metastore holds up the query's first bookmark."""
    history = one_slot(statements=1, takeover=AT_ONCE, idempotent=True)
    history = replace(history, actions=(Action(10, "stop", "b", history.schedules[0], 0),))
    sending = search.play(bench, history, {}).record.points.index("engine")
    for seed in range(4):
        verdict = search.play(bench, replace(history, seed=seed), {sending: "slow in a stall"})
        assert verdict.states == {"succeeded": 1}, str(verdict)
