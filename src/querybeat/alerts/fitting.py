"""Shortens a message to what its service takes. One that is too long would be refused for ever."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apprise import NotifyBase

_CUT = " [...] "
_CUT_LINK = re.compile(r"https?://\S*\Z")  # Half of a link could lead to another run.
_TITLE_MARKUP = 16  # What Apprise puts around a title that shares the body's room.


def shorten(text: str, limit: int) -> str:
    """Keeps both ends: an engine names its error first, and a program's traceback last."""
    text = text.strip()
    if len(text) <= limit:
        return text
    head, tail = text[: limit * 2 // 3], text[len(text) - limit // 3 :]
    return f"{_CUT_LINK.sub('', head)}{_CUT}{tail}"


def fit(service: "NotifyBase", title: str, body: str, link: str) -> tuple[str, str]:
    """The title and the body to send. The body gives way first, then the title, then the link."""
    import apprise

    if service.overflow_mode == apprise.OverflowMode.SPLIT:  # The URL asks for several messages.
        return title, body
    if service.title_maxlen > 0:
        title = _longest(title, lambda short: _size(short) <= service.title_maxlen)
    gap = "\n\n"
    if 0 < service.body_max_line_count <= body.count("\n"):
        body, gap = " ".join(body.split()), " "
    # Apprise gives its default to the services whose limit it does not know, such as mail.
    if service.body_maxlen == apprise.NotifyBase.body_maxlen or _fits(service, title, body):
        return title, body

    text = body.removesuffix(link)
    if not _fits(service, _CUT, link):
        text, link = "", ""
    if text := _longest(text, lambda short: _fits(service, title, f"{short}{gap}{link}")):
        return title, f"{text}{gap}{link}"
    if link:
        return _longest(title, lambda short: _fits(service, short, link)), link
    return "", _longest(title, lambda short: _fits(service, "", short))


def _longest(text: str, fits: Callable[[str], bool]) -> str:
    """As much of the text as fits, which may be nothing."""
    if fits(text):
        return text.strip()
    too_long = bisect_left(range(len(text)), True, key=lambda limit: not fits(shorten(text, limit)))
    return shorten(text, too_long - 1) if too_long > len(_CUT) else ""


def _fits(service: "NotifyBase", title: str, body: str) -> bool:
    """Measured as Apprise will write it, since escaping makes a text longer."""
    from apprise import NotifyFormat
    from apprise.conversion import convert_between

    def written(text: str) -> int:
        target = service.resolve_format(NotifyFormat.TEXT)
        converted = convert_between(NotifyFormat.TEXT, target, text)  # type: ignore[no-untyped-call]
        return _size(service.dialect_convert(converted, target))

    size = written(body)
    if title and (service.title_maxlen <= 0 or service.overflow_amalgamate_title):
        size += written(title) + _TITLE_MARKUP
    return bool(size <= service.body_maxlen)


def _size(text: str) -> int:
    """Services count characters, UTF-16 units or bytes. Bytes are never fewer."""
    return len(text.encode(errors="replace"))
