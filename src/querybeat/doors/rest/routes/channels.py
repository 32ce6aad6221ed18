"""Notification channels, by id or by name. No reply holds a channel's URL."""

from dataclasses import asdict

from fastapi import APIRouter

from querybeat.doors.rest.common import Body, Me, Paging
from querybeat.doors.rest.shapes import Json, instant
from querybeat.service.admin import channels
from querybeat.service.admin.channels import ChannelStatus

router = APIRouter(prefix="/notification_channels", tags=["channels"])


class NewChannel(Body):
    name: str
    url: str
    id: int | None = None
    fallback: bool = False
    fallback_user: str | None = None


class ChannelChange(Body):
    url: str | None = None
    fallback: bool | None = None
    fallback_user: str | None = None


def _channel_json(status: ChannelStatus) -> Json:
    channel = status.channel
    return asdict(channel) | {
        "last_sent_at": instant(channel.last_sent_at),
        "unsent": status.unsent,
    }


@router.get("")
def list_channels(caller: Me, paging: Paging) -> Json:
    page = paging.page_of(channels.statuses(caller))
    return {
        "notification_channels": [_channel_json(status) for status in page.items],
        "paging_info": page.paging_info,
    }


@router.post("")
def add_channel(caller: Me, body: NewChannel) -> Json:
    """`url` is an Apprise URL. Choose the `id` if existing schedule bodies use one."""
    status = channels.add(
        caller,
        body.name,
        body.url,
        channel_id=body.id,
        fallback=body.fallback,
        fallback_user=body.fallback_user,
    )
    return _channel_json(status) | {"warnings": body.warnings()}


@router.get("/{channel}")
def show_channel(caller: Me, channel: str) -> Json:
    return _channel_json(channels.status(caller, channel))


@router.put("/{channel}")
def change_channel(caller: Me, channel: str, body: ChannelChange) -> Json:
    status = channels.change(
        caller, channel, url=body.url, fallback=body.fallback, fallback_user=body.fallback_user
    )
    return _channel_json(status) | {"warnings": body.warnings()}


@router.delete("/{channel}")
def remove_channel(caller: Me, channel: str, discard_unsent: bool = False) -> Json:
    return _channel_json(channels.remove(caller, channel, discard_unsent=discard_unsent))


@router.post("/{channel}/test")
def test_channel(caller: Me, channel: str) -> Json:
    """Sends a message now. A 422 says why the channel did not take it."""
    return _channel_json(channels.send_test(caller, channel))
