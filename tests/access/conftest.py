import sys

import pytest

from tests.support.ranger import RangerAdmin
from tests.support.server import Server

# qds-sdk imports a module that Python 3.13 no longer has.
collect_ignore = ["test_sdk.py"] if sys.version_info >= (3, 13) else []


@pytest.fixture
def ranger():
    server = RangerAdmin()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """One real process for all of these tests, each of which makes names of its own."""
    with Server(tmp_path_factory.mktemp("access")) as server:
        yield server
