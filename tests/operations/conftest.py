import pytest


@pytest.fixture
def alerts(rig, webhook):
    """Gives the titles that the channel `ops` has got."""
    rig.api.post("notification_channels", json={"name": "ops", "url": webhook.url("ops")})
    return lambda: webhook.titles("ops")
