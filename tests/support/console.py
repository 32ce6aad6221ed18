"""The console without a browser: a client that keeps cookies and fills in forms."""

import html
import re
from html.parser import HTMLParser


class Page(HTMLParser):
    """What a browser would post from each form, by its action."""

    def __init__(self, response):
        super().__init__()
        self.status = response.status_code
        self.path = response.url.path
        self.html = response.text
        self.forms = {}
        self.links = []
        self._form = {}
        self._open_field = None
        self.feed(self.html)

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.html)).split())

    def error(self, field):
        return html.unescape(re.search(rf'id="error-{field}"[^>]*>([^<]*)', self.html)[1])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if "-KEY-" in given.get("name", ""):  # The template of a row.
            self._open_field = None
        elif tag == "form":
            self._form = self.forms[given["action"]] = {}
        elif tag == "a":
            self.links.append(given["href"])
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self._form[given["name"]] = given.get("value") or ""
        elif tag in ("select", "textarea"):
            self._open_field = given["name"]
        elif tag == "option" and "selected" in given and self._open_field:
            self._form[self._open_field] = given["value"]

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._open_field:
            self._form[self._open_field] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open_field = None


class Visitor:
    def __init__(self, rig, token=None):
        self.client = rig.client(None, base="/")
        self.csrf = self.get("/sign-in").forms["/sign-in"]["csrf"]
        self.csrf = self.post("/sign-in", token=token or rig.token).forms["/sign-out"]["csrf"]

    def get(self, path):
        return Page(self.client.get(path))

    def post(self, path, headers=None, **fields):
        return Page(self.client.post(path, data={"csrf": self.csrf, **fields}, headers=headers))

    def sign_in(self, token, form):
        """From a sign-in page's form, as after the last sign-in has ended."""
        return Page(self.client.post("/sign-in", data=form | {"token": token}))

    def submit(self, path, **changes):
        """Open a page, change some fields of its form, and send it."""
        return self.post(path, **(self.get(path).forms[path.partition("?")[0]] | changes))
