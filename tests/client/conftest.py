import httpx
import pytest

from querybeat import Client
from querybeat.client import rest


@pytest.fixture
def connect(rig, monkeypatch):
    """`connect(network)` is a client of the rig. `network(deliver)` answers its requests."""
    monkeypatch.setattr(rest, "RETRY_PAUSES", (0, 0, 0))
    node = rig.client(None)

    def connect(network=lambda deliver: deliver(), token=None):
        def handle(request):
            def deliver():
                answer = node.send(request)
                return httpx.Response(answer.status_code, content=answer.content)

            return network(deliver)

        client = Client("http://testserver", token or rig.token, home=rig.home.path)
        client._http._transport = httpx.MockTransport(handle)
        client._http._mounts = {}
        return client

    return connect


@pytest.fixture
def client(connect):
    return connect()
