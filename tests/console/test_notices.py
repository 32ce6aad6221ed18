from tests.support.console import Page


def test_no_notice_is_cut_and_each_shows_once(rig, admin):
    missing = [f"schedule_{number}_{'ü' * 60}" for number in range(25)]
    page = admin.post("/schedules", id=missing, action="pause")
    assert [name for name in missing if name not in page.text] == []
    assert missing[0] not in admin.get("/schedules").text


def test_a_damaged_note_is_ignored(admin):
    reply = admin.client.post("/sign-out", data={"csrf": admin.csrf}, follow_redirects=False)
    name = next(name for name in reply.cookies if "note" in name)
    page = Page(admin.client.get("/sign-in", headers={"Cookie": f"{name}=%5B1%5D"}))
    assert page.status == 200
