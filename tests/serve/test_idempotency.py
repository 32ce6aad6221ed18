"""A request that is sent twice under one Idempotency-Key acts once."""

import random
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from querybeat import limits
from querybeat.errors import CommitInDoubt, Unavailable
from querybeat.metastore import request_keys, tables
from querybeat.service.request_keys import KeyedRequest
from querybeat.warehouse.session import EmbeddedSession

KEY = {"Idempotency-Key": "k1"}
EXECUTE = "schedules/q/execute"
SCHEDULE = "CREATE SCHEDULED QUERY q CRON '0 0 2 * * ?' AS SELECT 1"


def execute(rig):
    return rig.api.post(EXECUTE, headers=KEY)


def stored_keys(rig):
    with rig.node.store.read() as tx:
        return tx.execute(select(tables.request_keys)).all()


def test_a_repeat_gets_the_first_answer_on_any_node_for_a_day(any_rig, make_rig):
    rig, peer = any_rig, make_rig(beside=any_rig)
    rig.sql(SCHEDULE)
    first = execute(rig)
    rig.jump(hours=23)
    again = execute(peer)
    assert (again.status_code, again.content) == (200, first.content)
    assert again.headers["Idempotent-Replayed"] == "true"
    assert len(rig.runs("q")) == 1

    rig.jump(hours=2)
    assert execute(peer).json()["id"] != first.json()["id"]
    rig.node.scheduler.housekeeper.step()
    assert len(stored_keys(rig)) == 1
    rig.jump(hours=25)
    rig.node.scheduler.housekeeper.step()
    assert stored_keys(rig) == []


def test_a_key_is_one_users_and_stands_for_one_request(rig):
    assert rig.api.post("groups", json={"name": "a", "roles": []}, headers=KEY).is_success
    respelled = rig.api.post("groups", content='{ "roles": [], "name": "a" }', headers=KEY)
    assert respelled.json()["name"] == "a"
    for method, path, name in [
        ("POST", "groups", "b"),
        ("POST", "roles", "a"),
        ("PUT", "groups", "a"),
        ("POST", "groups?x=1", "a"),
    ]:
        other = rig.api.request(method, path, json={"name": name, "roles": []}, headers=KEY)
        assert (other.status_code, other.json()["error"]["field"]) == (422, "Idempotency-Key")

    assert rig.client(rig.add_user("ana")).post("tokens", headers=KEY).is_success
    assert rig.client("wrong").post("tokens", headers=KEY).status_code == 401
    assert rig.api.get("groups", headers=KEY).is_success
    for key in ("", "k" * 256):
        assert rig.api.post("tokens", headers={"Idempotency-Key": key}).status_code == 422


@pytest.mark.slow
def test_a_repeat_waits_for_a_first_request_that_is_under_way(any_rig, make_rig, monkeypatch):
    rig, peer = any_rig, make_rig(beside=any_rig)
    rig.sql("CREATE TABLE t (n INT)")
    acting, repeat_is_waiting = threading.Event(), threading.Event()
    run, look = EmbeddedSession.execute, KeyedRequest.first_answer

    def slowly(*arguments):
        acting.set()
        assert repeat_is_waiting.wait(60)
        return run(*arguments)

    def noted(keyed):
        answer = look(keyed)
        repeat_is_waiting.set()
        return answer

    monkeypatch.setattr(EmbeddedSession, "execute", slowly)
    monkeypatch.setattr(KeyedRequest, "first_answer", noted)
    request = {"json": {"sql": "INSERT INTO t VALUES (1)"}, "headers": KEY}
    with ThreadPoolExecutor() as pool:
        first = pool.submit(rig.api.post, "sql", **request)
        assert acting.wait(60)
        again = peer.api.post("sql", **request)
    assert (again.status_code, again.content) == (200, first.result().content)
    assert rig.rows("SELECT count(*) FROM t") == [(1,)]


def test_a_node_that_died_before_it_stored_the_answer_leaves_it_unknown(rig, make_rig, monkeypatch):
    peer = make_rig(beside=rig)
    rig.sql(SCHEDULE)
    with monkeypatch.context() as dying:
        dying.setattr(request_keys, "answer", lambda *_: None)
        execute(rig)
    rig.jump(seconds=31)  # Its lease.
    again = execute(peer)
    assert again.status_code == 504
    assert "outcome is unknown" in again.json()["error"]["error_message"]
    assert len(rig.runs("q")) == 1


@pytest.mark.parametrize("when", ["before", "answer lost"])
@pytest.mark.parametrize("number", range(1, 9))
def test_an_outage_at_any_transaction_never_makes_two_runs(shared_rig, monkeypatch, when, number):
    rig, name = shared_rig, f"q{number}{when[0]}"
    rig.sql(SCHEDULE.replace(" q ", f" {name} "))
    method = "read" if when == "before" else "write"
    real, numbers = getattr(rig.node.store, method), iter(range(1, 1000))

    @contextmanager
    def faulty(**options):
        is_hit = next(numbers) == number
        if is_hit and when == "before":
            raise Unavailable("The metastore is unavailable.")
        with real(**options) as tx:
            yield tx
        if is_hit:
            raise CommitInDoubt("The metastore went away while saving.")

    def send():
        return rig.api.post(f"schedules/{name}/execute", headers={"Idempotency-Key": name})

    with monkeypatch.context() as outage:
        outage.setattr(rig.node.store, method, faulty)
        first = send()
    if first.status_code == 503:
        assert rig.runs(name) == []
        assert send().status_code == 200
    else:
        assert send().content == first.content
    assert len(rig.runs(name)) == 1


def test_an_outage_after_the_change_was_saved_does_not_free_the_key(rig, monkeypatch):
    def unavailable(*_):
        raise Unavailable("The metastore is unavailable.")

    with monkeypatch.context() as outage:
        outage.setattr("querybeat.doors.rest.routes.tokens._token_json", unavailable)
        assert rig.api.post("tokens", headers=KEY).status_code == 504
    assert rig.api.post("tokens", headers=KEY).status_code == 504
    assert len(rig.api.get("tokens").json()["tokens"]) == 2  # With the admin's first.


@pytest.mark.parametrize("route", ["tokens", "users/invite_new"])
def test_a_new_token_is_not_stored_and_is_shown_again_only_to_who_asked(rig, route):
    request = {"json": {"name": "ana"}, "headers": KEY}
    first = rig.api.post(route, **request)
    token = first.json()["auth_token"]
    (row,) = stored_keys(rig)
    kept = zlib.decompress(row.reply).decode()
    assert token[3:] not in kept
    assert token.encode().hex() not in kept
    assert rig.api.post(route, **request).content == first.content

    admins_other = rig.client(rig.api.post("tokens").json()["auth_token"])
    withheld = admins_other.post(route, **request).json()
    assert (withheld["id"], withheld["auth_token"]) == (first.json()["id"], None)
    assert "revoke" in withheld["warnings"][-1]


@pytest.mark.parametrize("route", ["sql", "sql/stream"])
def test_a_large_or_streamed_answer_is_not_kept_and_not_made_again(rig, monkeypatch, route):
    monkeypatch.setattr(limits, "KEPT_REPLY_BYTES", 500)
    rig.sql("CREATE TABLE t (n INT)")
    script = f"INSERT INTO t VALUES (1); SELECT '{random.Random(1).randbytes(1000).hex()}'"
    assert rig.api.post(route, json={"sql": script}, headers=KEY).status_code == 200
    again = rig.api.post(route, json={"sql": script}, headers=KEY)
    assert again.status_code == 409
    assert "status 200" in again.json()["error"]["error_message"]
    assert rig.rows("SELECT count(*) FROM t") == [(1,)]


def test_the_reference_shows_the_header_on_what_changes_something(shared_rig):
    paths = shared_rig.api.get("http://testserver/api/openapi.json").json()["paths"]
    for methods in paths.values():
        for method, operation in methods.items():
            names = [each["name"] for each in operation.get("parameters", [])]
            assert names.count("Idempotency-Key") == (method != "get")
    assert "Idempotency-Key" in shared_rig.api.get("http://testserver/api/docs").text
