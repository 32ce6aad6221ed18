"""Hands a message to Apprise, and lets nothing that Apprise says about a URL get out."""

import logging
import mimetypes
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cache
from typing import TYPE_CHECKING

from querybeat import limits
from querybeat.alerts import fitting
from querybeat.errors import Invalid, QuerybeatError
from querybeat.spreadsheet import MEDIA_TYPES, File

if TYPE_CHECKING:
    from apprise import AttachBase, NotifyBase
    from apprise.logger import NotifyLogEntry

URL_CHARS = 4000

_EXAMPLES = (
    "Write one Apprise URL, such as mailtos://USER:PASSWORD@HOST?to=ADDRESS, "
    "slack://TOKEN_A/TOKEN_B/TOKEN_C or jsons://HOST/PATH."
)
_NOT_ONE_URL = re.compile(r"[\x00-\x1f\ud800-\udfff]|[\s,;]\w+://")
_LOGGERS_OF_URLS = ("apprise", "urllib3", "oauthlib", "requests_oauthlib")

# These read `@everyone` and the like even in plain text.
_PINGING_SERVICES = {"Discord", "Google Chat", "Guilded", "Mattermost", "Rocket.Chat", "Zulip"}
_ZERO_WIDTH_SPACE = "\u200b"

# Apprise marks many more as taking attachments, but some of those take only images, and others
# drop a file without a word, as Slack's webhooks do.
_MAIL_SERVICES = {
    *("E-Mail", "AWS Simple Email Service (SES)", "Brevo", "MailerSend", "Mailgun", "Office 365"),
    *("Postmark", "Resend", "SendGrid", "SendPulse", "SMTP2Go", "SparkPost"),
}
_WEBHOOKS = {"JSON", "Form"}
_REFUSES_CONTENT = re.compile(r"HTTP status 41[35]|code 55[24]")

# Apprise's own words may quote a token, so a failure is told in ours. The first match wins.
_CAUSES = {
    r"error=([1-5]\d\d)\b": "The service answered with HTTP status {}.",
    r"\(([45]\d\d), b['\"]": "The mail server answered with code {}.",
    r"Connection refused": "The connection was refused. Check the host and the port.",
    r"timed out": "The service did not answer in time.",
    r"not known|name resolution|No address": "The host name does not resolve.",
    r"CERTIFICATE_VERIFY_FAILED": "The service's TLS certificate is not trusted.",
    r"SSL|STARTTLS": "TLS failed. Check that the scheme and the port go together.",
    r"AUTH extension": "The mail server offers no sign-in. Leave out the password, or use TLS.",
    r"Connection error": "The connection failed.",
}


# Apprise refuses a type that Python does not know. This is done before any thread sends.
for _form, _media_type in MEDIA_TYPES.items():
    mimetypes.add_type(_media_type, f".{_form}")


class Carries(Enum):
    """How much of a result a service is sent."""

    LINKS = auto()
    FILES = auto()
    TABLES = auto()  # The file, and some of its rows in the text.


class Tone(StrEnum):
    """Apprise's message types, which pick a colour or an icon."""

    INFO = "info"
    SUCCESS = "success"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True, slots=True)
class Message:
    """Plain text. The title is one line."""

    title: str
    body: str
    tone: Tone
    link: str = ""  # The end of the body, which stays when the rest is shortened.
    file: File | None = None


class Undelivered(QuerybeatError):
    """The channel did not take the message. The text holds no part of its URL."""

    @property
    def blames_content(self) -> bool:
        """Such as the message's size."""
        return bool(_REFUSES_CONTENT.search(str(self)))


def carries(url: str) -> Carries:
    name = str(_open_to_send(url).service_name)
    if name in _MAIL_SERVICES:
        return Carries.TABLES
    return Carries.FILES if name in _WEBHOOKS else Carries.LINKS


def service_of(url: str) -> str:
    """The name of the service that a URL leads to. Nothing is contacted."""
    service = _open(url)
    name = str(service.service_name)
    # Apprise drops a faulty address with no more than a warning.
    if name == "E-Mail" and not getattr(service, "targets", None):
        raise Invalid("The url has no valid recipient. Add to=NAME@DOMAIN.", field="url")
    return name


def send(url: str, message: Message) -> None:
    import apprise

    service = _open_to_send(url)
    title, body, link = message.title, message.body, message.link
    if str(service.service_name) in _PINGING_SERVICES:
        title, body, link = map(_without_pings, (title, body, link))
    title, body = fitting.fit(service, title, body, link)
    result = apprise.Apprise(service, asset=service.asset).notify(
        body=body,
        title=title,
        notify_type=message.tone.value,
        body_format=apprise.NotifyFormat.TEXT,  # Apprise then escapes it for each service.
        attach=message.file and _attachment(message.file),
        log_level=logging.DEBUG,
    )
    with result:
        if not result:
            raise Undelivered(_cause(result.logs()))


def _attachment(file: File) -> "AttachBase":
    from apprise.attachment.memory import AttachMemory

    return AttachMemory(  # type: ignore[no-untyped-call]
        content=file.content, name=file.name, mimetype=file.media_type
    )


def _open_to_send(url: str) -> "NotifyBase":
    try:
        return _open(url)
    except Invalid as error:  # An upgrade of Apprise can retire a service.
        raise Undelivered(str(error)) from None


def _open(url: str) -> "NotifyBase":
    import apprise  # Slow to import, and many nodes never send.

    _keep_libraries_out_of_the_log()
    limits.check(len(url), URL_CHARS, "characters in url", field="url")
    # With no limit of its own, Apprise sends on our thread and not in a pool that could fill up.
    asset = apprise.AppriseAsset(service_timeout=0, async_mode=False)
    try:
        service = None if _NOT_ONE_URL.search(url) else apprise.Apprise.instantiate(url, asset)
    except Exception:  # Each service has its own parser, and its errors quote the URL.
        service = None
    if service is not None:
        return service
    if url.lower().startswith(("http://", "https://")):
        raise Invalid(
            "The url is not that of a known service. For a webhook that takes JSON, "
            "write json:// in place of http://, or jsons:// in place of https://.",
            field="url",
        )
    raise Invalid(f"The url has an unknown scheme or a faulty part. {_EXAMPLES}", field="url")


@cache
def _keep_libraries_out_of_the_log() -> None:
    for name in _LOGGERS_OF_URLS:
        logger = logging.getLogger(name)
        logger.addHandler(logging.NullHandler())
        logger.propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)  # Where it names a failure's cause.


def _without_pings(text: str) -> str:
    return text.replace("@", "@" + _ZERO_WIDTH_SPACE).replace("<users/", "< users/")


def _cause(entries: Iterable["NotifyLogEntry"]) -> str:
    # The other debug entries repeat our message, which may itself tell of a refused connection.
    complaints = "\n".join(
        entry.message
        for entry in entries
        if entry.level != "DEBUG" or "Exception" in entry.message.partition(":")[0]
    )
    for pattern, cause in _CAUSES.items():
        if match := re.search(pattern, complaints):
            return cause.format(*match.groups())
    return "The service did not take the message. Check the URL's recipients and credentials."
