"""Which version each of a browser's forms has saved, for one schedule.

Back brings up a form that still names the version before its own save. It goes on from that save,
which is no conflict, whereas the same user's save in another tab is one.
"""

from urllib.parse import parse_qsl, urlencode

from fastapi import Request, Response

from querybeat.doors.console import cookies
from querybeat.doors.console.editor.values import Texts

_KEPT = 10


def keep(request: Request, response: Response, form: Texts, version: int) -> None:
    saved = [*parse_qsl(cookies.receipts(request)), (form.get("form_id", ""), str(version))]
    cookies.keep_receipts(request, response, urlencode(saved[-_KEPT:]))


def applied_to(request: Request, form: Texts) -> Texts:
    version = dict(parse_qsl(cookies.receipts(request))).get(form.get("form_id", ""))
    return {**form, "opened": version} if version else form
