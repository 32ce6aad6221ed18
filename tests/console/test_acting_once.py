"""A form that is sent twice, as a browser without scripts would send it."""

import pytest

from querybeat.errors import Unavailable
from querybeat.service.runs import runs

pytestmark = pytest.mark.slow

RUN_NOW = "/schedules/1/execute"


@pytest.fixture
def guard(rig, admin):
    rig.sql("CREATE SCHEDULED QUERY q EVERY HOUR DISABLED AS SELECT 1")
    return {"once": admin.get("/schedules/1").forms["/schedules/1/resume"]["once"]}


def test_a_repeat_gets_the_first_answer_and_says_so(rig, admin, guard):
    first, second = admin.post(RUN_NOW, **guard), admin.post(RUN_NOW, **guard)
    assert first.path == second.path == "/runs/1"
    assert ("sent twice" in first.text, "sent twice" in second.text) == (False, True)
    assert len(rig.runs("q")) == 1


def test_the_same_key_with_other_content_acts(rig, admin, guard):
    admin.post("/schedules", id="1", action="resume", **guard)
    assert rig.schedule("q").enabled
    assert "sent twice" not in admin.post("/schedules", id="1", action="pause", **guard).text
    assert not rig.schedule("q").enabled


def test_a_page_in_answer_is_kept_with_its_status(admin, guard):
    first, second = (admin.post("/login", code="wrong", **guard) for _ in range(2))
    assert (first.status, second.status) == (422, 422)
    assert second.forms["/login"]["code"] == "wrong"
    assert "sent twice" in second.text


def test_a_repeat_gets_the_cookies_that_were_lost_with_the_first_answer(admin, guard):
    form = admin.get("/schedules/1/edit").forms["/schedules/1/edit"] | {"retry": "2"}
    first, second = (
        admin.client.post("/schedules/1/edit", data=form, follow_redirects=False) for _ in range(2)
    )
    [receipt] = [name for name in first.cookies if name.endswith("receipts")]
    assert second.cookies[receipt] == first.cookies[receipt]


def test_a_form_that_had_acted_is_not_repeated_by_confirming_it(rig, admin, guard):
    admin.post(RUN_NOW, **guard)
    admin.post("/sign-out")
    kept = admin.sign_in(rig.token, admin.post(RUN_NOW, **guard).forms["/sign-in"])
    assert "sent twice" in admin.post(RUN_NOW, **kept.forms[RUN_NOW]).text
    assert len(rig.runs("q")) == 1


def test_what_had_no_effect_leaves_the_key_free(rig, admin, guard, monkeypatch):
    def go_away(*_, **__):
        raise Unavailable("The metastore went away.")

    assert admin.post(RUN_NOW, csrf="", **guard).status == 403
    with monkeypatch.context() as patch:
        patch.setattr(runs, "execute", go_away)
        assert admin.post(RUN_NOW, **guard).status == 503
    assert "sent twice" not in admin.post(RUN_NOW, **guard).text
    assert len(rig.runs("q")) == 1
