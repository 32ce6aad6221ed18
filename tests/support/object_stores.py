"""S3 (moto) and Azure Blob (Azurite) on loopback, as the session fixtures `s3` and `azure`.

Both offer `new_bucket()`, `url(bucket, key)`, `put(bucket, key, data)`, `config` and `toml`.
"""

import base64
import hmac
import logging
import os
import subprocess
import uuid
from contextlib import contextmanager
from email.utils import formatdate
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.support.network import eventually, free_port, port_is_open

AZURITE = Path(__file__).parents[2] / ".services/azurite/node_modules/.bin/azurite-blob"


class ObjectStore:
    section: str
    settings: dict

    @property
    def config(self):
        from querybeat.config import StorageConfig

        return StorageConfig.model_validate({self.section: self.settings})

    @property
    def toml(self):
        """A table, so it goes after the top-level keys of querybeat.toml."""
        lines = [f'{name} = "{value}"' for name, value in self.settings.items()]
        return "\n".join([f"[storage.{self.section}]", *lines, ""])

    def new_bucket(self, name=None):
        """Make a bucket or container, and answer its name."""
        name = name or f"lake-{uuid.uuid4().hex[:12]}"
        self._create(name)
        return name

    def put(self, bucket, key, data=b"", attributes=None):
        content = data.encode() if isinstance(data, str) else data
        _client(self, bucket).put(key, content, attributes=attributes)


@cache
def _client(store, bucket):
    from obstore.store import AzureStore, S3Store

    kind = S3Store if store.section == "s3" else AzureStore
    return kind(bucket, config=store.settings, client_options={"allow_http": True})


class S3(ObjectStore):
    section = "s3"

    def __init__(self, port):
        self.endpoint = f"http://127.0.0.1:{port}"
        self.settings = {
            "endpoint": self.endpoint,
            "region": "us-east-1",
            "access_key_id": "test",
            "secret_access_key": "dummy-s3-secret",
        }

    def url(self, bucket, key=""):
        return f"s3://{bucket}/{key}"

    def _create(self, name):
        import httpx

        httpx.put(f"{self.endpoint}/{name}", trust_env=False, timeout=60).raise_for_status()


class Azure(ObjectStore):
    section = "azure"
    account = "test"
    key = base64.b64encode(b"dummy-azure-key").decode()

    def __init__(self, port):
        self.endpoint = f"http://127.0.0.1:{port}/{self.account}"
        self.settings = {
            "endpoint": self.endpoint,
            "account_name": self.account,
            "account_key": self.key,
        }

    def url(self, bucket, key=""):
        return f"wasbs://{bucket}@{self.account}.blob.core.windows.net/{key}"

    def _create(self, name):
        """obstore cannot make a container, so sign that one request with the Shared Key."""
        import httpx

        headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
        signed = [
            "PUT",
            *[""] * 11,  # The standard headers, none of which is sent.
            *(f"{header}:{value}" for header, value in headers.items()),
            f"/{self.account}/{self.account}/{name}",
            "restype:container",
        ]
        digest = hmac.digest(base64.b64decode(self.key), "\n".join(signed).encode(), "sha256")
        headers["Authorization"] = f"SharedKey {self.account}:{base64.b64encode(digest).decode()}"
        url = f"{self.endpoint}/{name}?restype=container"
        httpx.put(url, headers=headers, trust_env=False, timeout=60).raise_for_status()


@contextmanager
def requests_to_moto():
    """The methods of the requests that come meanwhile. The server runs in this process."""
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication as Application

    methods, answer = [], Application.__call__

    def counted(application, request, respond):
        methods.append(request["REQUEST_METHOD"])
        return answer(application, request, respond)

    with patch.object(Application, "__call__", counted):
        yield methods


@pytest.fixture(scope="session")
def s3():
    with moto_server() as server:
        yield server


@contextmanager
def moto_server():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield S3(server.get_host_and_port()[1])
    server.stop()


@pytest.fixture(scope="session")
def azure(tmp_path_factory):
    assert AZURITE.exists(), "Azurite is missing: run `python -m tests.support.install azurite`."
    port = free_port()
    address = ["--blobHost", "127.0.0.1", "--blobPort", str(port)]
    options = ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    process = subprocess.Popen(
        [AZURITE, *address, *options],
        cwd=tmp_path_factory.mktemp("azurite"),
        env={"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"{Azure.account}:{Azure.key}"},
        stdout=subprocess.DEVNULL,
    )
    try:
        eventually(lambda: process.poll() is not None or port_is_open(port))
        assert process.poll() is None, "Azurite stopped at once."
        yield Azure(port)
    finally:
        process.kill()
        process.wait()
