import pytest

from tests.support.ranger import RangerAdmin


@pytest.fixture
def ranger():
    server = RangerAdmin()
    yield server
    server.stop()
