import io
import logging

import pytest

from querybeat.service.admin import channels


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


@pytest.fixture
def sender(make_rig, metastore, mail, webhook):
    """On each metastore, with the channels `mail` and `hook`, and an empty table `t`."""
    rig = make_rig(metastore=metastore, public_url="http://beat.test", retention_days=1)
    channels.add(rig.caller(), "mail", mail.url)
    channels.add(rig.caller(), "hook", webhook.url("hook"))
    rig.sql("CREATE TABLE t (n INT)")
    return rig
