import pytest

from tests.support.console import Visitor


@pytest.fixture
def admin(rig):
    return Visitor(rig)
