import pytest

from querybeat.service.admin import sign_ins
from tests.support.console import Page, Visitor


def test_a_stranger_is_sent_to_sign_in_and_then_back(rig):
    client = rig.client(None, base="/")
    form = Page(client.get("/runs?state=failed")).forms["/sign-in"]
    wrong = Page(client.post("/sign-in", data=form | {"token": "qb_wrong"}))
    assert (wrong.status, wrong.path) == (401, "/sign-in")

    reply = client.post("/sign-in", data=form | {"token": f" {rig.token}\n"})
    assert str(reply.url).endswith("/runs?state=failed")
    cookie = reply.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert rig.token not in cookie
    assert "default-src 'none'; script-src 'self'" in reply.headers["content-security-policy"]


@pytest.mark.parametrize("elsewhere", ["//example.invalid", "https://example.invalid", "/\\x"])
def test_signing_in_never_leads_to_another_site(rig, elsewhere):
    client = rig.client(None, base="/")
    form = Page(client.get("/sign-in")).forms["/sign-in"] | {"token": rig.token, "next": elsewhere}
    assert client.post("/sign-in", data=form, follow_redirects=False).headers["location"] == "/"


def test_a_link_signs_in_once(rig):
    link = f"/sign-in?link={sign_ins.make_link(rig.node, rig.token)}"
    assert Page(rig.client(None, base="/").get(link)).path == "/"
    assert "used already" in Page(rig.client(None, base="/").get(link)).text


@pytest.mark.slow
def test_a_sign_in_ends_on_signing_out_with_its_user_and_after_a_week(rig, admin):
    leaver, disabled = Visitor(rig), Visitor(rig, rig.add_user("analyst"))
    kept = dict(leaver.client.cookies)
    leaver.post("/sign-out")
    leaver.client.cookies.update(kept)
    assert leaver.get("/").path == "/sign-in"

    assert rig.api.post("accounts/disable_qbol_user", json={"qbol_user_id": "analyst"}).is_success
    assert disabled.get("/").path == "/sign-in"

    assert admin.get("/").path == "/"
    rig.jump(days=8)
    assert admin.get("/").path == "/sign-in"


def test_a_forged_form_changes_nothing(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q EVERY HOUR AS SELECT 1")
    pause = "/schedules/q/pause"
    assert admin.post(pause, csrf="").status == 403
    assert admin.post(pause, csrf=Visitor(rig).csrf).status == 403
    assert admin.post(pause, headers={"Sec-Fetch-Site": "cross-site"}).status == 403
    assert rig.schedule("q").enabled
    assert admin.post(pause).status == 200
    assert not rig.schedule("q").enabled


def test_the_cookie_opens_no_rest_route(admin):
    assert admin.client.get("/api/v1.2/scheduler").status_code == 401


@pytest.mark.slow
def test_a_form_is_kept_for_its_own_user_alone_and_acts_once_confirmed(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q EVERY HOUR AS SELECT 1")
    form = admin.get("/schedules/1").forms["/schedules/1/pause"] | {"why": "<b>two\nlines"}
    rig.jump(days=8)
    asked = admin.post("/schedules/1/pause", **form)
    assert (asked.path, "is kept" in asked.text) == ("/sign-in", True)

    other = admin.sign_in(rig.add_user("other", "system-admin"), asked.forms["/sign-in"])
    assert "No form is kept for you" in other.text
    assert admin.post("/schedules/1/pause", **form).status == 403

    kept = admin.sign_in(rig.token, asked.forms["/sign-in"])
    assert kept.forms["/schedules/1/pause"] == form
    assert "<b>" not in kept.html
    assert rig.schedule("q").enabled
    admin.post("/schedules/1/pause", **kept.forms["/schedules/1/pause"])
    assert not rig.schedule("q").enabled


def test_a_strangers_form_is_not_kept(rig):
    client = rig.client(None, base="/")
    form = Page(client.get("/sign-in")).forms["/sign-in"]
    assert "kept" not in Page(client.post("/schedules/1/pause", data=form)).text
    forged = {"csrf": f"1.{form['csrf']}.{'0' * 64}"}
    assert client.post("/schedules/1/pause", data=forged).status_code == 403


def test_a_sign_in_form_that_is_older_than_the_cookies_is_offered_again(rig):
    client = rig.client(None, base="/")
    form = Page(client.get("/runs")).forms["/sign-in"] | {"token": rig.token}
    client.cookies.clear()
    again = Page(client.post("/sign-in", data=form)).forms["/sign-in"] | {"token": rig.token}
    assert Page(client.post("/sign-in", data=again)).path == "/runs"


@pytest.mark.slow
def test_two_metastores_on_one_host_keep_their_sign_ins_apart(make_rig):
    first, second = Visitor(make_rig()), Visitor(make_rig())
    first.client.cookies.update(second.client.cookies)
    second.client.cookies.update(first.client.cookies)
    assert (first.get("/").path, second.get("/").path) == ("/", "/")


def test_an_error_page_has_the_navigation_for_those_who_are_signed_in(rig, admin):
    for path in ("/nowhere", "/runs/999", "/runs/x", "/sign-out", "/static/none.css"):
        page = admin.get(path)
        assert page.status >= 400
        assert "/schedules" in page.links, path
    assert "/schedules" not in Page(rig.client(None, base="/").get("/nowhere")).links
