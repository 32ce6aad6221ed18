"""Following a Ranger Admin over HTTP."""

import json

import pytest

from querybeat.access.ranger import Ranger
from querybeat.config import RangerConfig
from querybeat.errors import Invalid
from querybeat.metastore.db.clock import SystemClock
from querybeat.model.identity import Identity, TableAccess, TableAction
from tests.support.network import eventually
from tests.support.ranger import HIVE, envelope, item, policy, role, table

FOR_ANA = policy(table("sales.*.*"), item("select", users=["ana"]))
READ = TableAccess(action=TableAction.SELECT, database="sales", table="orders")
FAULTS = {
    "an error": (500, "Internal error"),
    "a proxy's 404": (404, "<html>Not found</html>"),
    "a login page": (200, "<html>Sign in</html>"),
    "other JSON": (200, '{"policies": []}'),
    "cut short": (200, json.dumps(envelope(HIVE, []))[:-20]),
    "deltas": (200, json.dumps(envelope(HIVE, [], policyDeltas=[{"changeType": 1}]))),
}


@pytest.fixture
def follow(ranger, tmp_path):
    started = []

    def follow(**settings):
        config = RangerConfig(**{"url": ranger.url, "hive_service": HIVE, **settings})
        started.append(Ranger(config, "hive", tmp_path / "ranger", SystemClock()))
        started[-1].start()
        return started[-1]

    yield follow
    for follower in started:
        follower.close()


def refusal(follower):
    return follower.policies.for_tables(Identity(user="ana")).refusal(READ)


def test_polling_picks_up_a_grant_and_its_withdrawal(ranger, follow):
    ranger.publish(HIVE)
    follower = follow(poll_seconds=0.02)
    assert "no policy allows it" in refusal(follower)
    ranger.publish(HIVE, FOR_ANA)
    eventually(lambda: refusal(follower) is None)
    ranger.publish(HIVE)
    eventually(lambda: refusal(follower))


def test_an_unchanged_version_is_not_downloaded_again_even_after_a_restart(ranger, follow):
    ranger.publish(HIVE, FOR_ANA)
    ranger.publish_roles(role("readers"))
    follower = follow()
    before = follower.policies
    follower.refresh()
    assert follower.policies is before
    assert refusal(follow()) is None
    assert [status for _, status in ranger.answered] == [200, 200, 304, 304, 304, 304]


def test_a_change_of_roles_alone_takes_effect(ranger, follow):
    ranger.publish(HIVE, policy(table("sales.*.*"), item("select", roles=["readers"])))
    follower = follow()
    assert refusal(follower)
    ranger.publish_roles(role("readers", users=["ana"]))
    follower.refresh()
    assert refusal(follower) is None


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_the_last_copy_serves_through_a_fault_and_a_restart(ranger, follow, fault, caplog):
    ranger.publish(HIVE, FOR_ANA)
    follower = follow()
    ranger.fault = fault
    follower.refresh()
    follower.refresh()
    assert refusal(follower) is None
    assert len([text for text in caplog.messages if "/policies/" in text]) == 1
    assert refusal(follow()) is None

    ranger.fault = None
    ranger.publish(HIVE)
    follower.refresh()
    assert refusal(follower)


def test_the_copy_serves_when_nothing_listens(ranger, follow):
    ranger.publish(HIVE, FOR_ANA)
    follow()
    ranger.stop()
    assert refusal(follow()) is None
    assert "not been downloaded" in refusal(follow(hive_service="another"))


def test_a_damaged_copy_denies(ranger, follow, tmp_path):
    ranger.publish(HIVE, FOR_ANA)
    follow()
    ranger.stop()
    for copy in (tmp_path / "ranger").iterdir():
        copy.write_bytes(copy.read_bytes()[:-9])
    assert "not been downloaded" in refusal(follow())


def test_a_deleted_service_takes_its_copy_with_it(ranger, follow):
    ranger.publish(HIVE, FOR_ANA)
    follower = follow()
    del ranger.services[HIVE]
    follower.refresh()
    assert refusal(follower)
    ranger.stop()
    assert refusal(follow())


def test_a_login_uses_the_secure_routes_and_stays_out_of_the_log(ranger, follow, caplog):
    caplog.set_level("DEBUG")
    ranger.login = "beat:pässword-1"
    ranger.publish(HIVE, FOR_ANA)
    assert refusal(follow(user="beat", password="pässword-2"))
    assert "Ranger answered 401" in caplog.text
    assert refusal(follow(user="beat", password="pässword-1")) is None
    assert "ssword-" not in caplog.text


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"url": "127.0.0.1:9"}, "must be Ranger Admin's address"),
        ({"url": "http://beat:secret@127.0.0.1:9"}, "not in ranger.url"),
        ({"password": "secret"}, "needs ranger.user"),
        ({"hive_service": None}, "decides nothing"),
    ],
)
def test_a_faulty_configuration_is_refused(follow, settings, complaint):
    with pytest.raises(Invalid, match=complaint) as raised:
        follow(**settings)
    assert "secret" not in str(raised.value)
