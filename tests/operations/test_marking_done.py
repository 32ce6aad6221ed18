"""Marking a slot as done."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from querybeat.scheduler.runs import reruns
from querybeat.service.runs import marking
from tests.support.by_hand import take_runs
from tests.support.operations import TABLES, create, post, spoil, why

HOURLY = "EVERY HOUR STARTING '2027-01-04 01:00'"
WITHOUT_MARKERS = '[clusters.outside]\nurl = "sqlite:///outside.db"'
NOTE = "Loaded by hand; it's all there"


def to_mend(rig, name="q"):
    return rig.api.get(f"schedules/{name}").json()["health"]["to_mend"]


def audited(rig):
    entries = rig.api.get("audit", params={"action": "slot.mark_done"}).json()["entries"]
    return [(entry["target"], entry["detail"]) for entry in entries]


def fail(rig, hours, options="retry = 0"):
    """The first so many slots of `q`."""
    rig.sql(TABLES)
    create(rig, "q", f"{HOURLY} WITH ({options})")
    spoil(rig, *(f"q 2027-01-04 {hour:02}:00:00" for hour in range(1, hours + 1)))


@pytest.mark.slow
def test_a_lost_slot_counts_as_done_and_its_run_stays_lost(make_rig, metastore):
    rig = make_rig(WITHOUT_MARKERS, metastore=metastore)
    rig.sql(f"""CREATE SCHEDULED QUERY q {HOURLY} WITH (cluster = 'outside') AS SELECT 1;
        CREATE SCHEDULED QUERY follows {HOURLY} AFTER q AS SELECT 1;
        CREATE SCHEDULED QUERY gave_up {HOURLY} AFTER q WITH (wait_timeout = '1 minute')
        AS SELECT 1""")
    rig.jump(hours=1)
    take_runs(rig, 1)
    rig.restart()
    rig.tick(2, minutes=5)
    assert rig.states() == ["lost", "waiting", "expired"]
    assert why(rig, "follows")["upstream_mark_done"]["fix"] == why(rig, "q")["mark_done"]["fix"]
    *words, start, _, end, last = shlex.split(why(rig, "q")["mark_done"]["fix"])
    assert [*words, last] == ["querybeat", "mark-done", "q", "--from", "--note"]

    assert post(rig, "schedules/q/mark_done", from_=start, to=end, note=NOTE)["slots"] == 1
    assert post(rig, "schedules/q/mark_done", from_=start, to=end, note=NOTE)["slots"] == 0
    assert post(rig, "runs/1/mark_done", note="Another")["slots"] == 0
    rig.settle()

    assert rig.states() == ["lost", "succeeded", "expired", "succeeded"]
    assert audited(rig) == [("q", f"the lost slot 2027-01-04T01:00:00Z: {NOTE}")]
    mark = {"by": "admin", "at": "2027-01-04T01:10:00Z", "note": NOTE}
    assert rig.api.get("runs/1").json()["marked_done"] == mark
    assert rig.api.get("schedules/q").json()["health"]["well"]
    rig.node.scheduler.presence.step()
    found = why(rig, "q")
    assert found.keys() == {"marked_done", "next", "blocks"}
    assert f"ended as lost. admin marked its slot done: {NOTE}" in found["marked_done"]["text"]
    query = "SELECT state, marked_done_note FROM information_schema.scheduled_runs WHERE run_id = 1"
    assert rig.rows(query) == [("lost", NOTE)]


@pytest.mark.slow
def test_backfills_leave_it_alone_unless_told_and_then_say_so(rig):
    fail(rig, 1)
    rig.advance(hours=1)
    post(rig, "runs/1/mark_done", note=NOTE)
    slot = {"schedule": "q", "from_": "2027-01-04 01:00", "to": "2027-01-04 02:00", "dry_run": True}
    [plan] = post(rig, "backfills", **slot)["schedules"]
    assert (plan["done"], plan["owed"], plan["states"]) == (1, 0, {"marked_done": 1})
    assert post(rig, "reruns", **slot)["owed"] == 0
    assert "although marked done" in post(rig, "backfills", **slot, all=True)["notices"][0]

    assert "counts as done" in post(rig, "runs/1/rerun")["notices"][0]
    rig.settle()
    assert to_mend(rig) == {"failed": 1}
    assert post(rig, "runs/1/mark_done", note="Again")["slots"] == 1
    assert to_mend(rig) == {}
    assert [run.marked_done.note for run in rig.runs()] == [NOTE, "Again"]


@pytest.mark.slow
@pytest.mark.parametrize("is_marked", [True, False])
def test_it_meets_its_deadline(rig, alerts, is_marked):
    fail(rig, 1, "deadline = '30 minutes', notify = ('ops')")
    rig.advance(hours=1)
    if is_marked:
        post(rig, "runs/1/mark_done", note=NOTE)
    rig.advance(minutes=40)
    assert alerts() == ["Schedule q failed", *([] if is_marked else ["Schedule q is late"])]


@pytest.mark.slow
def test_a_range_takes_its_own_slots_also_without_their_runs(make_rig, metastore):
    rig = make_rig(metastore=metastore, retention_days=1)
    fail(rig, 4, "disable_after_failures = 0")
    rig.tick(5, hours=1)
    post(rig, "schedules/q/pause")
    rig.advance(days=2)
    rig.node.scheduler.housekeeper.step()
    assert (rig.states(), to_mend(rig)) == (["succeeded"], {"failed": 4})

    middle = {"from_": "2027-01-04 01:30", "to": "2027-01-04 04:00", "note": NOTE}
    assert post(rig, "schedules/q/mark_done", **middle)["slots"] == 2
    assert "from 2027-01-04T01:00:00Z to 2027-01-04T04:00:00Z" in why(rig, "q")["failed"]["text"]
    everything = {"from_": "2027-01-01", "to": "2027-02-01", "note": NOTE}
    assert post(rig, "schedules/q/mark_done", **everything)["slots"] == 2
    assert to_mend(rig) == {}


@pytest.mark.slow
def test_sent_several_times_at_once_it_acts_once(any_rig):
    fail(any_rig, 1)
    any_rig.advance(hours=1)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: marking.mark_run_done(any_rig.caller(), 1, NOTE), range(4))
    assert sorted(each.slots for each in answers) == [0, 0, 0, 1]
    assert len(audited(any_rig)) == 1


@pytest.mark.slow
def test_it_ends_a_back_off(rig):
    fail(rig, 2, "skip_after_failures = 5")
    rig.tick(2, hours=1)
    post(rig, "runs/1/mark_done", note=NOTE)
    assert "backing_off" in why(rig, "q")
    post(rig, "runs/2/mark_done", note=NOTE)
    rig.advance(hours=1)
    assert rig.states() == ["failed", "failed", "succeeded"]


@pytest.mark.slow
def test_an_expired_slot_that_is_marked_is_not_revived(rig):
    fail(rig, 1)
    create(rig, "follows", f"{HOURLY} AFTER q WITH (wait_timeout = '1 minute')")
    rig.advance(hours=1)
    rig.advance(minutes=5)
    post(rig, "runs/2/mark_done", note=NOTE)
    spoil(rig)
    post(rig, "runs/1/rerun")
    rig.settle()
    assert (rig.states("follows"), to_mend(rig, "follows")) == (["expired"], {})


@pytest.mark.slow
def test_a_slot_that_a_backfill_has_yet_to_queue_is_refused(rig, monkeypatch):
    fail(rig, 1)
    rig.advance(hours=1)
    monkeypatch.setattr(reruns, "queue_next_part", lambda *_: False)  # As if its node had died.
    assert post(rig, "reruns", schedule="q")["owed"] == 1
    assert "is being run again" in rig.api.post("runs/1/mark_done", json={"note": NOTE}).text


@pytest.mark.slow
def test_what_is_refused_changes_nothing(rig):
    def refusal(run_id, **body):
        answer = rig.api.post(f"runs/{run_id}/mark_done", json=body)
        assert answer.status_code == 422
        return answer.text

    fail(rig, 1)
    rig.tick(2, hours=1)
    assert "note" in refusal(1)
    assert "The note is empty" in refusal(1, note=" \n")
    assert "Too many characters" in refusal(1, note="x" * 2001)
    assert "Run 2 is succeeded" in refusal(2, note=NOTE)
    assert "no slot's" in refusal(post(rig, "schedules/q/execute")["id"], note=NOTE)
    post(rig, "runs/1/rerun")
    assert "is being run again" in refusal(1, note=NOTE)
    spoil(rig)
    rig.settle()
    assert "on record there: succeeded" in refusal(1, note=NOTE)
    assert (audited(rig), rig.runs()[0].marked_done) == ([], None)
