"""Who a provider's account becomes, and what a short-lived token can do."""

from datetime import timedelta

import pytest

from querybeat.client import logins as stored_logins
from querybeat.config.home import Home
from querybeat.errors import Unauthenticated
from querybeat.service.admin import provider_accounts
from tests.access.people import ok
from tests.support.console import Visitor

SIGN_IN = """
[sign_in]
issuer = "https://id.example.com"
client_id = "beat"
groups_claim = "realm.roles"
groups = { staff = ["system-user"], ops = ["system-admin"], typo = ["absent"] }
"""


@pytest.fixture
def rig(make_rig, metastore):
    return make_rig(SIGN_IN, metastore=metastore)


def arrive(rig, subject, name, roles=("staff",), issuer=None, **claims):
    config = rig.node.config.sign_in
    config = config.model_copy(update={"issuer": issuer or config.issuer})
    roles = list(roles) if isinstance(roles, tuple) else roles
    claims |= {"sub": subject, "preferred_username": name, "realm": {"roles": roles}}
    return rig.node.access.authenticate_digest(provider_accounts.admit(rig.node, config, claims))


def log_in(rig, token):
    anonymous = rig.client(None)
    begun = ok(anonymous.post("login"))
    assert Visitor(rig, token).post("/login", code=begun["code"].lower()).status == 200
    return ok(anonymous.post("login/token", json={"secret": begun["secret"]}))


def test_only_issuer_and_subject_say_who_someone_is(rig):
    vouched = {"email": "ana@example.com", "email_verified": True}
    assert arrive(rig, "1", "ana", **vouched).email == "ana@example.com"
    for name in ("ana", "ANA", "admin", "ana@example.com", "1", "a/b"):
        with pytest.raises(Unauthenticated, match="querybeat user link"):
            arrive(rig, "2", name, **vouched)
    with pytest.raises(Unauthenticated, match="is taken here"):
        arrive(rig, "1", "ana", issuer="https://other.example.com")
    twin = arrive(rig, "2", "twin", **vouched)
    assert (twin.name, twin.email) == ("twin", None)
    assert arrive(rig, "3", "cy", email="cy@example.com").email is None

    taken = rig.api.put("users/twin/provider_account", json={"subject": "1"})
    assert taken.status_code == 409
    ok(rig.api.delete("users/ana/provider_account"))
    assert ok(rig.api.get("users/ana"))["groups"] == []
    assert {t["state"] for t in ok(rig.api.get("tokens?user=ana"))["tokens"]} == {"revoked"}
    ok(rig.api.put("users/twin/provider_account", json={"subject": "1"}))
    assert arrive(rig, "1", "ana").name == "twin"


def test_the_provider_takes_back_only_the_groups_that_it_gave(rig):
    for nothing in (None, [], ["typo", "system-admin"], {"staff": True}, [["staff"]], "staff ops"):
        with pytest.raises(Unauthenticated, match="in no group"):
            arrive(rig, "1", "ana", nothing)
    assert rig.api.get("users/ana").status_code == 404
    assert arrive(rig, "1", "ana", ("staff", "ops")).is_admin
    ok(rig.api.post("groups", json={"name": "by-hand", "members": "ana"}))
    assert arrive(rig, "1", "ana", "staff").identity.groups == {"system-user", "by-hand"}
    assert arrive(rig, "1", "ana", None).identity.groups == {"by-hand"}


def test_an_approval_gives_one_token_to_the_terminal_that_asked(rig):
    anonymous, visitor = rig.client(None), Visitor(rig)
    begun, late = (ok(anonymous.post("login")) for _ in range(2))

    def collect(secret):
        return ok(anonymous.post("login/token", json={"secret": secret}))["auth_token"]

    assert collect(begun["secret"]) is None
    slip = begun["code"][:-1] + ("A" if begun["code"][-1] != "A" else "B")
    assert "Check it for a slip" in visitor.post("/login", code=slip).text
    for login in (begun, begun, late):
        visitor.post("/login", code=login["code"])
    assert collect(begun["code"]) is None
    assert collect(begun["secret"])
    assert collect(begun["secret"]) is None
    rig.jump(minutes=10)
    assert collect(late["secret"]) is None


@pytest.mark.slow
def test_a_short_lived_token_buys_no_longer_one_even_for_an_admin(rig):
    for lasting in (rig.token, rig.add_user("ana")):
        login = log_in(rig, lasting)
        assert login["expires_at"].startswith(f"{rig.clock.time + timedelta(hours=12):%FT%H}")
        api = rig.client(login["auth_token"])
        rig.jump(hours=11)
        made = ok(api.post("tokens"))
        assert made["expires_at"] == log_in(rig, login["auth_token"])["expires_at"]
        assert made["expires_at"] == login["expires_at"]
        longer = {"expires": "2 hours"}
        for client in (api, rig.client(made["auth_token"])):
            assert client.post("tokens", json=longer).status_code == 403
        for client in (api, rig.client(lasting)):
            assert client.put(f"tokens/{made['id']}", json=longer).status_code == 403
        rig.jump(hours=1)
        assert "expired. Run `querybeat login`" in api.get("whoami").text
        ok(rig.client(lasting).get("whoami"))


def test_an_older_sign_in_goes_past_the_provider_before_it_approves(rig):
    visitor = Visitor(rig, log_in(rig, rig.token)["auth_token"])
    assert visitor.get("/login").status == 200
    rig.jump(minutes=6)
    sent_on = visitor.client.get("/login", follow_redirects=False)
    assert sent_on.headers["location"].endswith("/sign-in/provider?next=%2Flogin")


@pytest.mark.services
def test_an_ended_login_says_so_and_never_gives_way_to_the_admins_token(server):
    ended = stored_logins.Login(server.url, "ana", "qb_gone", "2020-01-01T00:00:00Z")
    stored_logins.keep(Home(server.home), ended)
    refused = server.cli("list")
    assert refused.returncode == 1
    assert "as ana expired at 2020-01-01T00:00:00Z. Run `querybeat login`" in refused.stderr
    assert server.cli("logout").returncode == 0
    assert server.cli("list").returncode == 0

    stored_logins.keep(Home(server.home), ended)
    server.kill()
    assert "forgotten here, but not revoked" in server.cli("logout").stderr
    assert stored_logins.stored(Home(server.home)) == []
