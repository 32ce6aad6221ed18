import pytest

from querybeat.engines.registry import open_engine
from tests.support.clusters import engine_setup


@pytest.fixture
def cluster():
    """Opens engines from a URL and settings, and closes them after the test."""
    engines = []

    def open_cluster(url, **settings):
        engines.append(open_engine(engine_setup(url, **settings)))
        return engines[-1]

    yield open_cluster
    for engine in engines:
        engine.close()
