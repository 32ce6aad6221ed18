import gc
import os
import sys

import pytest

from tests.support.mariadb import MariaDB
from tests.support.postgres import Postgres

pytest_plugins = [
    f"tests.support.{name}"
    for name in ("rig", "server", "inboxes", "object_stores", "spark", "trino", "apache_hive")
]

if sys.version_info >= (3, 13):  # qds-sdk does not run there.
    collect_ignore_glob = ["*/test_sdk.py"]

gc.set_threshold(50_000, 20, 1)  # As in a node.

# No client may fall back to a public endpoint, real keys or a cloud's metadata address.
os.environ.update(
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    QDS_API_URL="http://127.0.0.1:9/api",
)
for name in ("QUERYBEAT_HOME", "QUERYBEAT_URL", "QUERYBEAT_TOKEN"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="session")
def mariadb():
    """A test that changes the server's settings or accounts starts its own."""
    server = MariaDB()
    yield server
    server.remove()
