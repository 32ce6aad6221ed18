import traceback

import pytest

from querybeat.alerts import sending, wording
from querybeat.alerts.sending import Message, Tone
from querybeat.errors import Invalid
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.definition import Notification
from tests.support.network import free_port

SECRET = "hunter2secret"
HELLO = Message("Hello", "Connection refused by the warehouse", Tone.INFO)
MARKUP = '<b>x</b> & <!channel> <http://a|b> *bold* {0} "q" \\n :smile: @everyone ünï 日本'


def failure(name="nightly", detail=MARKUP):
    alert = Alert(
        kind=AlertKind.FAILED, notification=Notification(), schedule_name=name, detail=detail
    )
    return wording.describe(alert, "http://beat.test")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a\r\nBcc: x@example.com", "a Bcc: x@example.com"),
        ("=?utf-8?q?forged?=", "= ?utf-8?q?forged?="),
        ("<i>{x}</i> 日本", "<i>{x}</i> 日本"),
    ],
)
def test_mail_keeps_a_name_in_the_subject(mail, name, shown):
    sending.send(mail.url, failure(name))
    assert mail.subjects == [f"[Querybeat] Schedule {shown} failed"]
    assert mail.recipients == ["ops@example.com"]
    assert mail.messages[0]["Bcc"] is None


@pytest.mark.parametrize("letter", ["x", "日", "🎉"])
def test_the_longest_name_and_error_fit_a_mail(mail, letter):
    sending.send(mail.url, failure(letter * 255, letter * 8000))
    assert mail.subjects[0].endswith(f"{letter} failed")
    assert f"Schedule {letter * 255} failed." in mail.bodies[0]


def test_mail_is_plain_text(mail):
    sending.send(mail.url, failure(detail=f"{MARKUP}\n.\nafter the dot"))
    assert mail.messages[0].get_content_type() == "text/plain"
    assert f"{MARKUP}\n.\nafter the dot" in mail.bodies[0]


def test_html_mail_escapes_the_error(mail):
    sending.send(mail.url + "&format=html", failure())
    html = mail.messages[0].get_body(("html",)).get_content()
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert "<b>" not in html


def test_a_webhook_gets_the_text_as_it_is(webhook):
    sending.send(webhook.url("hook"), failure(detail=f"\x1b[31m{MARKUP}\x1b[0m"))
    [payload] = webhook.payloads("hook")
    assert payload["type"] == "failure"
    assert payload["message"] == f"Schedule nightly failed.\n\n{MARKUP}\n\nhttp://beat.test"


def test_slack_reads_no_markup(webhook, monkeypatch):
    loopback = f"http://127.0.0.1:{webhook.server_port}"
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", loopback)
    sending.send("slack://T1/B2/C3", failure("<!here>"))
    [payload] = webhook.payloads("T1/B2/C3")
    [attachment] = payload["attachments"]
    assert payload["mrkdwn"] is False
    assert attachment["title"] == "[Querybeat] Schedule &lt;!here&gt; failed"
    assert "&amp; &lt;!channel&gt; &lt;http://a|b&gt; *bold*" in attachment["text"]


def test_an_error_pings_nobody_in_a_chat(webhook):
    sending.send(f"mmost://127.0.0.1:{webhook.server_port}/token", failure())
    [payload] = webhook.payloads("hooks/token")
    assert "@\u200beveryone" in payload["text"]


def test_a_long_error_keeps_both_ends_and_the_link():
    body = failure(detail="first " + "x" * 7000 + " last").body
    assert len(body) < 1700
    assert "first x" in body
    assert body.endswith("x last\n\nhttp://beat.test")


@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("mailtos://me:pw@example.com?to=a@example.com,b@example.com", "E-Mail"),
        ("https://hooks.slack.com/services/T1/B2/C3", "Slack"),
        ("jsons://example.com/hook", "JSON"),
    ],
)
def test_a_url_names_its_service(url, service):
    assert sending.service_of(url) == service


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("", "Write one Apprise URL"),
        (SECRET, "Write one Apprise URL"),
        (f"nosuch://{SECRET}", "unknown scheme"),
        (f"slack://{SECRET}", "faulty part"),
        (f"mailto://me:{SECRET}@example.com?to=ops", "no valid recipient"),
        (f"json://[{SECRET}", "faulty part"),
        (f"json://127.0.0.1/{SECRET}\0", "faulty part"),
        (f"json://127.0.0.1/{SECRET}, json://127.0.0.1/b", "Write one Apprise URL"),
        (f"https://example.com/{SECRET}", "jsons:// in place of https://"),
        (f"json://127.0.0.1/{SECRET * 400}", "The limit is 4,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_url_is_refused_without_being_repeated(url, advice, everything_logged):
    with pytest.raises(Invalid, match=advice) as refusal:
        sending.service_of(url)
    assert refusal.value.field == "url"
    assert (
        SECRET
        not in "".join(traceback.format_exception(refusal.value)) + everything_logged.getvalue()
    )


def test_a_failure_gives_its_cause_and_no_secret(webhook, mail, everything_logged, capfd):
    webhook.status = lambda path, payload: 403
    mail.answer = "554 No thanks"
    causes = {
        webhook.url(SECRET): "HTTP status 403",
        webhook.url(SECRET).replace("json:", "jsons:"): "TLS failed",
        f"json://me:{SECRET}@127.0.0.1:{free_port()}/{SECRET}": "connection was refused",
        mail.url: "code 554",
        mail.url.replace("//", f"//me:{SECRET}@") + "&mode=insecure": "offers no sign-in",
    }
    for url, cause in causes.items():
        with pytest.raises(sending.Undelivered, match=cause) as failed:
            sending.send(url, HELLO)
        assert SECRET not in str(failed.value)
    assert SECRET not in everything_logged.getvalue() + "".join(capfd.readouterr())
