"""The console on two nodes that share PostgreSQL, behind nginx, and with a node's own TLS."""

import ssl
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import psycopg
import pytest
import trustme
from playwright.sync_api import expect

from tests.support.browser import enter_token, expect_state, press, signed_in
from tests.support.console import Page
from tests.support.network import eventually, free_port
from tests.support.nginx import nginx
from tests.support.postgres import query
from tests.support.server import Server

pytestmark = pytest.mark.services

UNANSWERED = "SELECT 1 FROM request_keys WHERE status IS NULL AND node <> ''"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("keys"), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(folder / "certificate.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    authority.cert_pem.write_to_path(folder / "authority.pem")
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, keys):
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    url = f"https://127.0.0.1:{port}"
    toml = f'[clusters.default]\nurl = "{postgres.new_database()}"'
    shared = {"metastore": postgres.new_database(), "public_url": url}
    with (
        Server(folder / "first", toml, **shared) as first,
        Server(folder / "second", toml, token=first.token, **shared) as second,
        nginx(folder / "nginx", port, [first, second], keys),
    ):
        yield SimpleNamespace(url=url, token=first.token, first=first, second=second, **shared)
    assert "Traceback" not in first.log + second.log


@pytest.fixture
def page(browser, site):
    with signed_in(browser, site, ignore_https_errors=True) as page:
        yield page


def test_behind_the_proxy_a_sign_in_its_notices_and_a_kept_form_pass_between_nodes(site, page):
    site.first.sql("CREATE SCHEDULED QUERY q CRON '0 0 0 1 1 ? 2099' AS SELECT 1")
    assert {cookie["secure"] for cookie in page.context.cookies()} == {True}
    page.goto("/schedules/q")
    tab = page.context.new_page()
    tab.goto("/")
    press(tab, "Sign out")
    tab.wait_for_url(f"{site.url}/sign-in")
    press(page, "Pause")
    enter_token(page, site.token)
    press(page, "Send it now")
    expect_state(page, "paused")
    expect(page.locator("#notices")).to_contain_text("Paused q")
    assert page.url.startswith(site.url)


def client_of(page):
    """With the tab's cookies, for any node."""
    cookies = "; ".join(f"{each['name']}={each['value']}" for each in page.context.cookies())
    return httpx.Client(headers={"Cookie": cookies}, timeout=120, trust_env=False)


def test_a_long_report_fits_through_the_proxy(site, page):
    guard = {"csrf": page.locator(".who [name=csrf]").input_value()}
    missing = [f"schedule_{number}_{'ü' * 60}" for number in range(25)]
    reply = page.request.post(
        "/schedules",
        data=str(httpx.QueryParams(guard | {"id": missing, "action": "pause"})),
    )
    assert [name for name in missing if name not in reply.text()] == []


def test_a_repeat_on_the_other_node_waits_for_the_first_answer(site, page):
    site.first.sql("CREATE SCHEDULED QUERY twice EVERY HOUR DISABLED AS SELECT 1")
    with client_of(page) as client, ThreadPoolExecutor() as pool:
        forms = Page(client.get(f"{site.first.url}/schedules/twice")).forms
        [run_now] = [action for action in forms if action.endswith("/execute")]

        def send(node, **options):
            return client.post(node.url + run_now, data=forms[run_now], **options)

        with psycopg.connect(site.metastore) as holding_it_up:
            holding_it_up.execute("LOCK TABLE audit_log")
            first = pool.submit(send, site.first)
            eventually(lambda: query(site.metastore, UNANSWERED))
            second = pool.submit(send, site.second)
            with pytest.raises(httpx.ReadTimeout):
                send(site.second, timeout=1)
        [run] = eventually(lambda: site.first.runs("twice"))
        for reply in (first.result(), second.result()):
            assert reply.headers["location"] == f"/runs/{run['id']}"
    assert len(site.first.runs("twice")) == 1


def test_a_node_with_its_own_tls_and_metastore_keeps_a_sign_in_of_its_own(page, keys, make_server):
    apart = make_server(
        tls_certificate=str(keys / "certificate.pem"),
        tls_key=str(keys / "key.pem"),
        verify=ssl.create_default_context(cafile=keys / "authority.pem"),
    )
    page.goto(f"{apart.url}/runs")
    enter_token(page, apart.token)
    page.wait_for_url(f"{apart.url}/runs")
    assert {cookie["secure"] for cookie in page.context.cookies()} == {True}
    press(page, "Sign out")
    page.wait_for_url(f"{apart.url}/sign-in")
    page.goto("/runs")
    expect(page.locator(".who span")).to_have_text("admin")
