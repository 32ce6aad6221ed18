"""Tokens: hashed, listed, expiring, revoked and recovered."""

import pytest

from querybeat.config.home import Home
from querybeat.errors import Invalid
from querybeat.service.admin.tokens import recover_admin
from tests.access.people import ok, refusal, sign_up


def test_a_token_works_until_it_expires_or_is_revoked(any_rig):
    rig = any_rig
    ana = sign_up(rig, "ana")
    brief = ok(ana.post("tokens", json={"label": "ci", "expires": "2 hours"}))
    spare = ok(ana.post("tokens"))
    assert brief["expires_at"] == "2027-01-04T02:00:00Z"
    ok(ana.put(f"tokens/{brief['id']}", json={"expires": "2027-01-04T06:30:00+05:30"}))
    rig.jump(minutes=59)
    ok(rig.client(brief["auth_token"]).get("whoami"))
    rig.jump(minutes=1)
    assert "expired" in refusal(rig.client(brief["auth_token"]).get("whoami"), 401)
    assert "expired" in refusal(ana.put(f"tokens/{brief['id']}", json={"expires": "1 day"}), 422)
    ok(rig.api.delete(f"tokens/{spare['id']}"))
    assert "revoked" in refusal(rig.client(spare["auth_token"]).get("whoami"), 401)
    listing = ana.get("tokens")
    assert [token["state"] for token in ok(listing)["tokens"]] == ["active", "expired", "revoked"]
    assert "qb_" not in listing.text + rig.api.get("audit").text


def test_nobody_outlasts_the_expiry_that_an_admin_set(rig):
    ana = sign_up(rig, "ana")
    (first,) = ok(ana.get("tokens"))["tokens"]
    ok(rig.api.put(f"tokens/{first['id']}", json={"expires": "1 day"}))
    assert "Only an admin" in refusal(ana.put(f"tokens/{first['id']}", json={"expires": "2d"}), 403)
    assert "Only an admin" in refusal(ana.post("tokens", json={"expires": "2 days"}), 403)
    second = ok(ana.post("tokens"))
    assert second["expires_at"] == "2027-01-05T00:00:00Z"

    stored = b"".join(path.read_bytes() for path in rig.home.path.glob("metastore.sqlite*"))
    assert b"system-user" in stored
    assert second["auth_token"].encode() not in stored


def test_recovery_reinstates_admin_with_no_node_running(any_rig):
    rig = any_rig
    boss = rig.client(rig.add_user("boss", "system-admin"))
    ok(boss.put("groups/system-admin/qbol_users/admin/remove"))
    ok(boss.post("accounts/disable_qbol_user", json={"qbol_user_id": "admin"}))
    rig.close()
    rig.home.admin_token.unlink()
    recover_admin(rig.home)
    rig.restart()
    assert rig.home.admin_token.stat().st_mode & 0o777 == 0o600
    admin = rig.client(rig.home.admin_token.read_text().strip())
    assert ok(admin.get("audit"))["entries"][0]["action"] == "token.recover"


def test_recovery_in_the_wrong_folder_makes_nothing(tmp_path):
    with pytest.raises(Invalid, match="not a node's home folder"):
        recover_admin(Home(tmp_path))
    assert list(tmp_path.iterdir()) == []
