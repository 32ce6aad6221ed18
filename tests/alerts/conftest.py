import io
import logging

import pytest


@pytest.fixture
def everything_logged():
    """What reaches the root logger, where a node's log is written. caplog takes more than that."""
    text = io.StringIO()
    handler = logging.StreamHandler(text)
    root = logging.getLogger()
    level = root.level
    root.setLevel(logging.DEBUG)
    root.addHandler(handler)
    yield text
    root.removeHandler(handler)
    root.setLevel(level)
