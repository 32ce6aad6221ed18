"""A real mail server and a real webhook on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from tests.support.network import free_port


class MailServer:
    """It keeps its port while stopped, so that it can come back."""

    def __init__(self):
        self.port = free_port()
        self.size_limit = 10_240_000  # Postfix's. It is read at each start.
        self.url = f"mailto://127.0.0.1:{self.port}?from=querybeat@example.com&to=ops@example.com"
        self.messages = []
        self.recipients = []
        self.answer = "250 OK"
        self._controller = None

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            self.recipients += envelope.rcpt_tos
            content = envelope.content
            self.messages.append(email.message_from_bytes(content, policy=email.policy.default))
        return self.answer

    @property
    def subjects(self):
        return [message["Subject"] for message in self.messages]

    @property
    def bodies(self):
        texts = [message.get_body(("plain",)).get_content() for message in self.messages]
        return [text.replace("\r\n", "\n") for text in texts]

    @property
    def files(self):
        """Each attachment's name and bytes."""
        parts = [part for message in self.messages for part in message.iter_attachments()]
        return [(part.get_filename(), part.get_payload(decode=True)) for part in parts]

    def start(self):
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self.port, data_size_limit=self.size_limit
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None


class Webhook(ThreadingHTTPServer):
    """`status(path, payload)` gives each answer, and may take its time."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.received = []
        self.status = lambda path, payload: 200
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path):
        return f"json://127.0.0.1:{self.server_port}/{path}"

    def payloads(self, path):
        return [payload for at, payload in self.received if at == path]

    def titles(self, path):
        return [payload["title"].removeprefix("[Querybeat] ") for payload in self.payloads(path)]

    def bodies(self, path):
        return [payload["message"] for payload in self.payloads(path)]

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = self.path.lstrip("/")
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status(path, payload)
        if status == 200:
            self.server.received.append((path, payload))
        self.send_response(status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def mail():
    server = MailServer()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def webhook():
    server = Webhook()
    yield server
    server.stop()
