"""FAULT_SLOTS sets the size of a trial, and FAULT_SEED the order and moments of its faults."""

import sys

import pytest

from tests.faults.trial import INSERT, Havoc, Stream, a_minute_ahead, judge_limits, judge_rows

pytestmark = [pytest.mark.services, pytest.mark.timeout(1800)]


@pytest.mark.parametrize("exactly_once", [True, False], ids=["exactly_once", "plain"])
def test_every_slot_is_accounted_for_and_none_is_doubled(site, exactly_once):
    first = site.add_node(exactly_once=exactly_once)
    site.add_node(exactly_once=exactly_once)
    site.add_node(exactly_once=exactly_once, **a_minute_ahead())
    stream, havoc = Stream(50), Havoc(site)
    stream.create(first, INSERT, "target")
    havoc.wreak_until(lambda: stream.is_over)

    outcomes, hits = stream.outcomes(first), site.hits()
    interrupted = [run for run in outcomes.values() if run["attempts"] > 1 or run["error"]]
    print(dict(havoc.done), dict(site.states()), len(hits), "rows", len(interrupted), "interrupted")
    lost = {slot for slot, run in outcomes.items() if run["state"] == "lost"}
    print(len(lost), "lost, of which", len(lost & {hit[:2] for hit in hits}), "have their row")
    assert interrupted, "the faults must reach some runs"
    judge_rows(outcomes, [hit[:2] for hit in hits], exactly_once=exactly_once)
    judge_limits(stream, hits)
    early = [hit for hit in hits if hit[2].timestamp() < stream.timestamp(hit[1])]
    assert not early, "a node's wrong clock starts nothing early"


def test_the_judge_sees_doubled_rows_once_the_marker_is_taken_out(site):
    command = (sys.executable, "-m", "tests.faults.sabotage", "marker")
    node = site.add_node(exactly_once=True, command=command)
    site.proxy.drop_after(b"COMMIT")
    stream = Stream(2, slots=4)
    # With rows to read, the COMMIT is sent apart, so it is over before anything can cancel it.
    stream.create(node, f"{INSERT} RETURNING name", "target")
    outcomes = stream.outcomes(node)
    site.wait_for_orphans()
    with pytest.raises(AssertionError, match="rows were doubled"):
        judge_rows(outcomes, [hit[:2] for hit in site.hits()], exactly_once=True)
