"""Pages and redirects, with the headers that keep users' text from ever being run."""

import re
import secrets
import zlib
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from querybeat.access import Right
from querybeat.doors.console import cookies, notices, visitor, wording
from querybeat.doors.console.notices import Notice
from querybeat.doors.console.wording import highlighted
from querybeat.spreadsheet import File
from querybeat.timing.durations import format_duration
from querybeat.timing.zones import format_utc

PAGE_SIZE = 25
STATIC = Path(__file__).with_name("static")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # Not "no-store", with which Back would empty a form. See `returning.js` and `sign_out`.
    "Cache-Control": "private, no-cache",
    "Vary": "Cookie, HX-Request, HX-Trigger",
}

_NOTICES = '<div id="notices">'
_ONE_NOTICE = '{% import "parts.html" as ui %}{{ ui.notice(it.text, it.kind) }}'


def page(request: Request, template: str, status: int = 200, /, **shown: object) -> Response:
    caller = getattr(request.state, "caller", None)
    told = [] if is_fragment(request) else notices.waiting(request)
    html = _TEMPLATES.get_template(template).render(
        path=request.url.path,
        query=request.query_params,
        me=caller and caller.principal,
        now=caller and caller.now(),
        csrf=visitor.form_token(request),
        once=secrets.token_hex(16),
        user_cookie=caller and cookies.user_cookie(request, caller.principal.name),
        told=told,
        **shown,
    )
    response = HTMLResponse(html, status, HEADERS)
    if caller or request.method == "GET":  # Another site's post comes without the cookies.
        cookies.keep_browser(request, response)
    if told:
        cookies.drop_note(request, response)
    return response


def redirect(request: Request, path: str, *told: Notice | str) -> Response:
    """`told` shows on the next page. Make each with `notices.success`, `refusal` or `warning`."""
    response = RedirectResponse(path, 303, HEADERS)
    if told:
        notices.leave(request, response, told)
    return response


def download(file: File) -> Response:
    attachment = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    return Response(file.content, headers=HEADERS | attachment, media_type=file.media_type)


def with_notice(html: str, notice: Notice) -> str:
    """Adds to a page that was made earlier."""
    added = _TEMPLATES.from_string(_ONE_NOTICE).render(it=notice)
    return html.replace(_NOTICES, _NOTICES + added, 1)


def is_fragment(request: Request) -> bool:
    return "hx-request" in request.headers


def refreshed_region(request: Request) -> str | None:
    """The id of the element that asks, which keeps no more of the page than itself."""
    return request.headers.get("hx-trigger")


def own_path(wanted: str | None, default: str) -> str:
    """Where a form asks to go next, unless that would leave the console."""
    return wanted if wanted and re.fullmatch(r"/(?![/\\])[!-~]{0,2000}", wanted) else default


def link(path: str, **query: object) -> str:
    given = {key.rstrip("_"): value for key, value in query.items() if value}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


@cache
def _asset(name: str) -> str:
    """The address changes with the file, so that no browser keeps an old release's."""
    return f"/static/{name}?v={zlib.crc32((STATIC / name).read_bytes()):x}"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"asset": _asset, "link": link, "Right": Right}
_TEMPLATES.filters |= {
    "ago": wording.ago,
    "as_typed": wording.as_typed,
    "brief": wording.brief,
    "counted": wording.counted,
    "duration": format_duration,
    "in_zone": wording.in_zone,
    "local": wording.local,
    "log_in_zone": wording.log_in_zone,
    "opening": wording.opening,
    "sql": highlighted,
    "to_the_minute": wording.to_the_minute,
    "took": wording.took,
    "utc": format_utc,
}
