"""The outbox and its courier on a real metastore of each kind."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, time, timedelta

import pytest
from sqlalchemy import event

from querybeat.alerts.courier import LEASE, Courier
from querybeat.alerts.outbox import post, post_recovery
from querybeat.metastore import channels, outbox
from querybeat.metastore.db.store import Metastore
from querybeat.metastore.migrations import upgrade
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.channel import Channel
from querybeat.model.definition import Notification
from querybeat.service.admin.channels import add as add_channel
from tests.support.network import eventually

START = datetime(2027, 3, 1, 12, tzinfo=UTC)


class Office:
    """A metastore, a courier and a clock that the test turns."""

    def __init__(self, url, webhook):
        self.time = START
        self.store = Metastore(url, clock=self)
        upgrade(self.store)
        self.courier = self.new_courier()
        self.webhook = webhook

    def now(self):
        return self.time

    def new_courier(self):
        return Courier(self.store, lambda: "http://beat.test/")

    def channel(self, name, url=None, **options):
        with self.store.write() as tx:
            channel = Channel(id=channels.next_id(tx), name=name, service="JSON", **options)
            channels.add(tx, channel, url or self.webhook.url(name))

    def post(self, *alerts):
        with self.store.write() as tx:
            post(tx, alerts, self.time)

    def recover(self, cluster):
        with self.store.write() as tx:
            post_recovery(tx, "", cluster, self.time)

    def deliver(self, **later):
        self.time += timedelta(**later)
        self.courier.step()
        self.courier.wait_idle()

    def backlog(self):
        with self.store.read() as tx:
            return outbox.backlog(tx, self.time)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def office(request, tmp_path, webhook):
    url = f"sqlite:///{tmp_path}/metastore.sqlite"
    if request.param == "postgres":
        url = request.getfixturevalue("postgres_url")
    office = Office(url, webhook)
    office.channel("ops")
    yield office
    office.store.close()


def alert(kind="failed", name="nightly", to=("ops",), options=None, **facts):
    return Alert(
        kind=AlertKind(kind),
        notification=Notification(channels=to, **(options or {})),
        **{"schedule_id": 7, "schedule_name": name, "owner": "ana", **facts},
    )


def test_a_message_names_the_schedule_the_slot_and_the_error(office, webhook):
    facts = {"run_id": 42, "nominal_time": START, "time_zone": "Asia/Kolkata"}
    office.post(alert(to=("OPS", "ops"), detail="No table sales\0\ud800", **facts))
    office.deliver()
    office.deliver(days=1)
    assert webhook.bodies("ops") == [
        "Schedule nightly failed.\n\n"
        "Slot: 2027-03-01 17:30:00 IST (Asia/Kolkata)\nRun: 42\nOwner: ana\n\n"
        "No table sales\ufffd?\n\n"
        "http://beat.test/runs/42"
    ]
    assert office.courier.step() is None


def test_each_kind_reaches_those_who_asked(office, webhook):
    office.channel("glad")
    office.channel("daily")
    for kind in ("succeeded", "failed", "lost", "late", "broken", "auto_disabled", "cluster_down"):
        office.post(
            alert(kind, cluster="c"),
            alert(kind, to=("glad",), options={"on_failure": False, "on_success": True}),
            alert(kind, to=("daily",), options={"digest_at": time(4)}, cluster="c"),
        )
    office.deliver()
    grave = [
        "Schedule nightly is late",
        "Schedule nightly is broken",
        "Schedule nightly was disabled after repeated failures",
    ]
    failures = ["Schedule nightly failed", "Schedule nightly lost a run"]
    assert webhook.titles("ops") == [*failures, *grave, "Cluster c is down"]
    assert webhook.titles("glad") == ["Schedule nightly succeeded", *grave]
    assert webhook.titles("daily") == [*grave, "Cluster c is down"]
    assert "The outcome is unknown" in webhook.bodies("ops")[1]


def test_ordinary_outcomes_without_a_channel_and_an_idle_courier_cost_little(office):
    statements = []
    event.listen(office.store.engine, "before_cursor_execute", lambda *a: statements.append(a))
    with office.store.read() as tx:
        post(tx, [alert("failed", to=()), alert("succeeded", to=()), alert("succeeded")], START)
    assert statements == []
    assert office.courier.step() is None
    assert len(statements) == 1


def test_fallbacks_hear_of_grave_trouble_where_no_channel_is_named(office, webhook):
    office.channel("all", fallback=True)
    office.channel("ana", fallback=True, fallback_user="ana")
    office.post(
        alert("broken", "hers", to=(), time_zone="Gone/Zone", nominal_time=START),
        alert("lost", "his", to=(), owner="bo", options={"digest_at": time(4)}),
        alert("failed", "ordinary", to=()),
        alert("broken", "covered"),
        alert("late", "orphan", to=("removed",), owner="bo"),
    )
    office.deliver()
    assert webhook.titles("ana") == ["Schedule hers is broken"]
    assert webhook.titles("all") == [
        "Schedule hers is broken",
        "Schedule his lost a run",
        "Schedule orphan is late",
    ]


def test_an_outcome_that_rolls_back_tells_nobody(office, webhook):
    def fail_halfway():
        with office.store.write() as tx:
            post(tx, [alert()], START)
            raise KeyError

    with pytest.raises(KeyError):
        fail_halfway()
    office.deliver()
    assert webhook.received == []


@pytest.mark.slow
def test_a_dead_mail_server_loses_nothing(office, mail):
    office.channel("mail", mail.url)
    mail.stop()
    office.post(*(alert(name=name, to=("mail",)) for name in "abc"))
    waits = []
    for _ in range(4):
        office.deliver()
        waits.append((office.courier.step() - office.time).total_seconds())
        office.time += timedelta(seconds=waits[-1])
    assert waits == [5, 10, 20, 40]
    assert office.backlog() == outbox.Backlog(3, timedelta(seconds=75), failing=1)
    with office.store.write() as tx:
        assert "refused" in channels.by_name(tx, "mail").last_error
        assert outbox.prune(tx, START + timedelta(days=999)) == 0

    mail.start()
    office.deliver()
    assert mail.subjects == [f"[Querybeat] Schedule {name} failed" for name in "abc"]
    assert office.backlog() == outbox.Backlog(0, timedelta(0), failing=0)
    with office.store.write() as tx:
        assert outbox.prune(tx, office.time) == 0
        assert outbox.prune(tx, START + timedelta(days=1)) == 3


def test_a_refused_message_stays_but_lets_others_pass(office, webhook):
    webhook.status = lambda path, payload: 400 if "bad" in payload["title"] else 200
    office.post(alert(name="bad"), alert(name="good"))
    for _ in range(14):
        office.deliver(minutes=5)
    assert webhook.titles("ops") == ["Schedule good failed"]
    assert office.courier.step() == office.time + timedelta(minutes=5)
    webhook.status = lambda path, payload: 200
    office.deliver(minutes=5)
    assert webhook.titles("ops") == ["Schedule good failed", "Schedule bad failed"]


class Gate:
    """Holds the webhook's answers on paths that start with `slow`."""

    def __init__(self, webhook):
        self.held = []
        self.opened = threading.Event()
        webhook.status = self.status

    def status(self, path, payload):
        if path.startswith("slow"):
            self.held.append(path)
            self.opened.wait(60)
        return 200


@pytest.mark.slow
def test_slow_channels_delay_no_other_and_hold_no_transaction(office, webhook):
    gate = Gate(webhook)
    slow = tuple(f"slow{number}" for number in range(12))
    for name in slow:
        office.channel(name, webhook.url(name) + "?rto=60")
    office.post(alert(to=slow))
    office.courier.step()
    eventually(lambda: len(gate.held) == len(slow), timeout=30)
    assert office.store.engine.pool.checkedout() == 0
    office.post(alert())
    office.courier.step()
    eventually(lambda: webhook.titles("ops"), timeout=30)
    assert len(webhook.received) == 1
    gate.opened.set()
    office.courier.wait_idle()
    assert len(webhook.received) == len(slow) + 1


def test_a_channel_passes_to_another_node_only_when_its_courier_falls_silent(office, webhook):
    gate = Gate(webhook)
    office.channel("slow", webhook.url("slow") + "?rto=60")
    office.post(alert(to=("slow",)))
    first = office.new_courier()
    first.step()
    eventually(lambda: gate.held)
    for _ in range(3):
        office.time += LEASE * 0.6
        first.step()
        office.deliver()
    assert len(gate.held) == 1

    webhook.status = lambda path, payload: 200
    office.deliver(seconds=LEASE.total_seconds())
    assert len(webhook.received) == 1
    gate.opened.set()
    first.wait_idle()
    assert office.courier.step() is None


@pytest.mark.slow
def test_racing_nodes_send_each_alert_once_and_in_order(office, webhook):
    office.post(*(alert(name=f"s{number}") for number in range(20)))
    couriers = [office.new_courier() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Courier.step, couriers))
    for courier in couriers:
        courier.wait_idle()
    assert webhook.titles("ops") == [f"Schedule s{number} failed" for number in range(20)]


def test_the_thread_delivers_when_woken_and_ends_when_stopped(office, webhook):
    stop = threading.Event()
    thread = threading.Thread(target=office.courier.run, args=(stop,))
    thread.start()
    office.post(alert())
    office.courier.wake()
    eventually(lambda: webhook.received)
    stop.set()
    office.courier.wake()
    thread.join()
    assert office.backlog().pending == 0


def test_only_an_ending_with_an_alert_wakes_the_courier(rig, webhook, monkeypatch):
    add_channel(rig.caller(), "hook", webhook.url("hook"))
    rig.sql("CREATE TABLE t (n INT NOT NULL)")
    wakes = []
    monkeypatch.setattr(rig.node.scheduler.courier, "wake", lambda: wakes.append(1))

    def wakes_after_a_run(name, value):
        rig.sql(f"""CREATE SCHEDULED QUERY {name} EVERY MINUTE WITH (notify = 'hook')
            AS INSERT INTO t VALUES ({value})""")
        wakes.clear()
        rig.advance(minutes=1)
        assert rig.runs(name)
        return len(wakes)

    assert wakes_after_a_run("fine", "1") == 0
    assert wakes_after_a_run("failing", "nullif(1, 1)") == 1


def test_one_outage_is_one_alert_and_one_recovery_notice(office, webhook):
    office.channel("team")
    office.channel("untold")

    def node_reports(to):
        office.post(*(alert("cluster_down", f"s{n}", to, cluster="hive") for n in range(50)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(node_reports, [("ops", "team"), ("team", "ops")] * 4))
    office.post(alert("late", cluster="hive"), alert("late", to=("ops", "untold"), cluster="hive"))
    office.post(alert("late", "elsewhere", cluster="trino"))
    office.deliver(hours=1)
    office.recover("hive")
    office.recover("hive")
    office.deliver()

    down, back = "Cluster hive is down", "Cluster hive is back"
    assert webhook.titles("ops") == [down, "Schedule elsewhere is late", back]
    assert webhook.titles("team") == [down, back]
    assert webhook.titles("untold") == ["Schedule nightly is late"]
    assert "12:00:00 UTC to 2027-03-01 13:00:00 UTC" in webhook.bodies("ops")[-1]
    assert "deadline meanwhile: 2" in webhook.bodies("ops")[-1]
    assert "deadline" not in webhook.bodies("team")[-1]

    node_reports(("team",))
    office.deliver()
    assert webhook.titles("team") == [down, back, down]


def for_digest(kind="failed", name="nightly", at=time(4, 30), **facts):
    return alert(kind, name, options={"digest_at": at, "on_success": True}, **facts)


def test_a_digest_goes_out_once_at_its_time_and_never_empty(office, webhook):
    office.post(for_digest(run_id=1, detail="Disk\nfull", nominal_time=START))
    office.post(for_digest("succeeded"), for_digest("succeeded", "hourly"))
    assert office.backlog().pending == 0
    office.deliver(hours=16, minutes=29, seconds=59)
    assert webhook.received == []
    office.time += timedelta(seconds=1)
    office.post(for_digest("lost", "next_day"))
    office.deliver()
    assert webhook.titles("ops") == ["Daily digest: 1 failed, 2 succeeded"]
    assert webhook.bodies("ops")[0].startswith(
        "nightly: 1 failed, 1 succeeded\nhourly: 1 succeeded\n\n"
        "nightly: failed, slot 2027-03-01 12:00:00 UTC\nDisk full\nhttp://beat.test/runs/1"
    )
    for _ in range(3):
        office.deliver(days=1)
    assert webhook.titles("ops")[1:] == ["Daily digest: 1 lost"]
    assert "The outcome is unknown" in webhook.bodies("ops")[1]


def test_a_digest_follows_the_clock_changes_of_its_zone(office):
    cases = [
        ("2027-03-14T00:00Z", time(2, 30), "2027-03-14T07:00Z"),  # 02:30 is skipped.
        ("2027-11-07T00:00Z", time(1, 30), "2027-11-07T05:30Z"),  # 01:30 comes twice.
        ("2027-11-07T06:10Z", time(1, 30), "2027-11-08T06:30Z"),  # Between the two.
    ]
    for now, at, expected in cases:
        office.time = datetime.fromisoformat(now)
        office.deliver()
        office.post(for_digest(at=at, time_zone="America/New_York"))
        assert office.courier.step() == datetime.fromisoformat(expected)


def test_a_big_digest_is_short_counts_everything_and_survives_a_failed_send(office, webhook):
    office.post(for_digest(name="quiet", detail="The one rare error"))
    office.post(*(for_digest(name="noisy", detail="x" * 500) for _ in range(300)))
    office.post(*(for_digest("succeeded", f"s{number}") for number in range(200)))
    webhook.status = lambda path, payload: 503
    office.deliver(days=1)
    webhook.status = lambda path, payload: 200
    office.deliver(seconds=5)
    assert webhook.titles("ops") == ["Daily digest: 301 failed, 200 succeeded"]
    [body] = webhook.bodies("ops")
    assert len(body) < 8000
    assert "The one rare error" in body
    assert "Schedules not listed: 152" in body
    assert "Failed or lost runs not listed: 281" in body
    assert office.courier.step() is None
