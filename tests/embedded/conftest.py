import pytest


@pytest.fixture
def data(rig):
    """The folder that SQL may touch."""
    return rig.home.path / "data"
