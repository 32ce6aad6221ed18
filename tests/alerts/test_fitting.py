"""Services refuse a message that is over their limit. Here they are mocks on loopback."""

import html
import re

import apprise
import pytest

from querybeat.alerts import fitting, sending, wording
from querybeat.metastore.outbox import Tally
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.definition import Notification

BASE = "https://querybeat.example.com"


def lost(detail, name="nightly", run_id=123456):
    return Alert(
        kind=AlertKind.LOST,
        notification=Notification(),
        schedule_name=name,
        detail=detail,
        run_id=run_id,
    )


def alert(filler):
    return wording.describe(lost(f"first {filler * 3000} last"), BASE)


def digest(filler):
    names = [f"load_of_table_{number}" for number in range(60)]
    tallies = [Tally(schedule_name=name, kind=AlertKind.LOST, count=1) for name in names]
    return wording.digest(tallies, [lost(filler * 300, name) for name in names[:20]], BASE)


# A URL, where Apprise keeps the host, the field with the text, and the limit in the service's docs.
SERVICES = {
    "pagerduty": (
        "pagerduty://key@token",
        lambda to: ("PAGERDUTY_API_LOOKUP", {"us": to}),
        lambda sent: sent["payload"]["summary"],
        1024,
    ),
    "discord": (
        "discord://1234/token?image=no",
        lambda to: ("NotifyDiscord.notify_url", to),
        lambda sent: sent["content"],
        2000,
    ),
    "telegram": (
        "tgram://123456789:abcdefg_hijklmnop/100",
        lambda to: ("NotifyTelegram.notify_url", to),
        lambda sent: html.unescape(re.sub("</?b>", "", sent["text"])),
        4096,
    ),
}


@pytest.mark.parametrize("filler", ["x ", "<&> @", "🎉"])
@pytest.mark.parametrize("compose", [alert, digest])
@pytest.mark.parametrize("name", SERVICES)
def test_a_long_message_arrives_with_its_link(webhook, monkeypatch, name, compose, filler):
    url, redirect, text_of, limit = SERVICES[name]
    attribute, value = redirect(f"http://127.0.0.1:{webhook.server_port}/")
    monkeypatch.setattr(f"apprise.plugins.{name}.{attribute}", value)

    def status(path, sent):
        return 200 if len(text_of(sent).encode("utf-16-le")) // 2 <= limit else 400

    webhook.status = status
    message = compose(filler)
    sending.send(url, message)
    [(_, sent)] = webhook.received
    text = text_of(sent)
    assert message.title in text
    assert text.split()[-1] == (f"{BASE}/runs/123456" if compose is alert else BASE)
    assert "rerun it only if that is missing" in " ".join(text.split())
    assert set(re.findall(r"https:\S+", text)) <= {BASE, f"{BASE}/runs/123456"}


def service(**limits):
    return type("Service", (apprise.NotifyBase,), limits)()


def known_limits():
    names = ("body_maxlen", "title_maxlen", "body_max_line_count", "overflow_amalgamate_title")
    plugins = apprise.NotificationManager().plugins()
    found = {tuple(getattr(plugin, name) for name in names) for plugin in plugins}
    fixed = (limits for limits in found if all(isinstance(each, int) for each in limits))
    return [dict(zip(names, limits, strict=True)) for limits in sorted(fixed)]


def test_apprise_itself_finds_nothing_to_cut_under_any_limit_that_it_knows():
    every = known_limits()
    assert len(every) > 40
    for limits in every:
        for message in (alert("x "), digest("x ")):
            each = service(**limits)
            title, body = fitting.fit(each, message.title, message.body, message.link)
            [cut] = each._apply_overflow(body, title, apprise.OverflowMode.TRUNCATE)
            assert cut["body"].endswith(message.link), limits
            assert cut["title"] in ("", title), limits


def test_a_link_that_cannot_fit_gives_way_to_the_title():
    message = wording.describe(lost("x"), f"{BASE}/{'long' * 40}")
    fitted = fitting.fit(service(body_maxlen=80), message.title, message.body, message.link)
    assert fitted == ("", "[Querybeat] Schedule nightly lost a run")


def test_a_webhook_gets_all_of_a_digest(webhook):
    message = digest("🎉")
    sending.send(webhook.url("hook"), message)
    assert webhook.bodies("hook") == [message.body]


def test_a_url_may_ask_for_several_messages(webhook):
    sending.send(f"mmost://127.0.0.1:{webhook.server_port}/token?overflow=split", digest("x "))
    texts = [payload["text"] for payload in webhook.payloads("hooks/token")]
    assert len(texts) > 1
    assert "".join(texts).count("/runs/123456") == 20
