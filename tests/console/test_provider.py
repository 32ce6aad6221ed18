"""Signing in through a real provider in Chromium, on two real nodes that share a metastore."""

import json
import os
import re
import subprocess
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import press
from tests.support.hive import HiveClients, rows
from tests.support.network import free_port
from tests.support.provider import CLIENT_SECRET, Provider
from tests.support.rig import write_configuration
from tests.support.server import COMMAND, Server

pytestmark = pytest.mark.services

SIGN_IN = """
[sign_in]
issuer = "{issuer}"
client_id = "beat"
client_secret = "{secret}"
label = "Example"
scopes = ["profile", "email", "groups"]
groups = {{ staff = ["system-user"], data = ["analysts"] }}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres):
    folder, hive_port = tmp_path_factory.mktemp("provider"), free_port()
    first = Server(folder / "first", arguments=["--hive-port", hive_port])
    second = Server(folder / "second")
    shared = {"metastore": postgres.new_database(), "public_url": first.url}
    with Provider(folder, [f"{first.url}/sign-in/callback"]) as provider:
        toml = SIGN_IN.format(issuer=provider.issuer, secret=CLIENT_SECRET)
        write_configuration(first.home, toml + '[clusters.default]\nurl="duckdb:///w.db"', **shared)
        write_configuration(second.home, toml, **shared)
        with first:
            second.token = first.token
            first.api.post("groups", json={"name": "analysts"}).raise_for_status()
            with second:
                yield SimpleNamespace(
                    node=first, other=second, provider=provider, hive_port=hive_port, shared=shared
                )
    for log in (first.log, second.log):
        assert "Traceback" not in log
        assert CLIENT_SECRET not in log


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site.node.url) as context:
        yield context.new_page()


def sign_in(page, subject, path="/"):
    page.context.clear_cookies()
    page.goto(path)
    page.get_by_role("link", name="Sign in with Example").click()
    enter_account(page, subject)


def enter_account(page, subject):
    page.get_by_label("Account").fill(subject)
    page.keyboard.press("Enter")


def expect_user(page, name):
    expect(page.locator(".who span")).to_have_text(name)


def expect_refusal(page, words):
    expect(page.locator("form [role=alert]")).to_contain_text(words)
    expect(page.locator(".who")).to_have_count(0)


def groups_of(site, name):
    return site.node.api.get(f"users/{name}").json()["groups"]


def test_an_account_stays_its_user_and_its_groups_follow_the_claim(site, page):
    site.provider.set_account("s-1", preferred_username="ana", groups=["staff", "data", "other"])
    sign_in(page, "s-1", "/runs?state=failed")
    expect_user(page, "ana")
    assert page.url == f"{site.node.url}/runs?state=failed"
    assert groups_of(site, "ana") == ["system-user", "analysts"]

    site.provider.set_account("s-1", preferred_username="renamed", groups=["staff"])
    sign_in(page, "s-1")
    expect_user(page, "ana")
    assert groups_of(site, "ana") == ["system-user"]

    site.provider.set_account("s-1", preferred_username="ana")
    sign_in(page, "s-1")
    expect_refusal(page, "claim 'groups' is missing")
    assert groups_of(site, "ana") == []


def test_a_taken_name_needs_an_admins_link_and_a_disabled_user_stays_out(site, page):
    token = site.node.add_user("bo")
    site.provider.set_account("s-2", preferred_username="Bo", groups=["staff"])
    sign_in(page, "s-2")
    expect_refusal(page, "Your subject is s-2")

    assert site.node.cli("user", "link", "bo", "s-2").returncode == 0
    page.get_by_role("link", name="Sign in with Example").click()
    expect_user(page, "bo")
    assert site.node.client(token).get("whoami").json()["name"] == "bo"

    site.node.api.post("accounts/disable_qbol_user", json={"qbol_user_id": "bo"})
    page.reload()
    page.get_by_role("link", name="Sign in with Example").click()
    expect_refusal(page, "User 'bo' is disabled")


def test_a_kept_form_comes_back_through_the_provider(site, page):
    site.provider.set_account("s-5", preferred_username="ed", groups=["staff"])
    site.node.api.post("users/invite_new", json={"name": "ed"}).raise_for_status()
    site.node.api.put("users/ed/provider_account", json={"subject": "s-5"}).raise_for_status()
    create = "CREATE SCHEDULED QUERY eds EVERY YEAR STARTING '2099-01-01' EXECUTED AS 'ed'"
    site.node.sql(f"{create} AS SELECT 1")
    sign_in(page, "s-5", "/schedules")
    page.get_by_label("Tick eds").check()
    page.context.clear_cookies()
    press(page, "Pause")

    page.get_by_role("link", name="Sign in with Example").click()
    enter_account(page, "s-5")
    expect(page.locator(".kept dl > *")).to_have_text(["Ticked", "eds"])
    press(page, "Send it now")
    expect(page.locator("#notices")).to_contain_text("Paused 1 schedule: eds")


def test_the_provider_may_refuse(site, page):
    sign_in(page, "stranger")
    expect_refusal(page, "access_denied")


def test_one_node_finishes_what_another_began_once_and_for_that_browser(site, page):
    site.provider.set_account("s-3", preferred_username="cy", groups=["staff"])
    callbacks = []
    page.on("request", lambda sent: "/callback" in sent.url and callbacks.append(sent.url))
    page.goto(f"{site.other.url}/sign-in/provider")  # Cookies ignore ports, as behind one name.
    [handshake] = [c for c in page.context.cookies() if "_sign_in_" in c["name"]]
    enter_account(page, "s-3")
    expect_user(page, "cy")
    page.goto(site.other.url)
    expect_user(page, "cy")

    [callback] = callbacks
    assert callback.startswith(site.node.url)
    assert "did not begin in this browser" in httpx.get(callback, trust_env=False).text
    cookie = {"cookie": f"{handshake['name']}={handshake['value']}"}
    assert "invalid_grant" in httpx.get(callback, headers=cookie, trust_env=False).text


def test_a_login_serves_the_command_line_and_hive_clients(site, page, tmp_path):
    site.provider.set_account("s-4", preferred_username="di", groups=["staff"])
    laptop = {"env": os.environ | {"QUERYBEAT_HOME": str(tmp_path / "home")}, "text": True}

    def cli(*arguments):
        return subprocess.run([*COMMAND, *arguments], capture_output=True, timeout=60, **laptop)

    command = [*COMMAND, "login", "--url", site.other.url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **laptop) as login:
        try:
            address = re.search(r"http\S+", login.stderr.readline())[0]
            code = login.stderr.readline() + login.stderr.readline()
            sign_in(page, "s-4", address)
            page.get_by_label("Code").fill(code.strip())
            page.get_by_role("button", name="Approve").click()
            assert login.wait(60) == 0
        finally:
            login.kill()
        assert "as di, until" in login.stderr.read()

    assert (tmp_path / "home/logins.json").stat().st_mode & 0o777 == 0o600
    assert json.loads(cli("user", "show", "--json").stdout)["name"] == "di"
    token = cli("login", "--print-token").stdout.strip()
    hive = HiveClients(site.hive_port, token, "di").pyhive()
    assert rows(hive.cursor(), "SELECT current_user()") == [("di",)]
    hive.close()

    assert cli("logout").returncode == 0
    assert site.node.client(token).get("whoami").status_code == 401
    assert token not in (tmp_path / "home/logins.json").read_text()


@pytest.mark.parametrize(
    ("secret", "ending", "said"),
    [
        (CLIENT_SECRET, "", "The provider takes the client"),
        ("wrong-secret", "", "Check sign_in.client_id and client_secret"),
        (CLIENT_SECRET, "/", "Set sign_in.issuer to exactly that"),
    ],
)
def test_config_check_tests_the_provider(site, tmp_path, secret, ending, said):
    toml = SIGN_IN.format(issuer=site.provider.issuer + ending, secret=secret)
    done = Server(tmp_path, toml, **site.shared).cli("config", "check")
    assert said in done.stdout
    assert done.returncode == ("takes" not in said)
    assert secret not in done.stdout + done.stderr
