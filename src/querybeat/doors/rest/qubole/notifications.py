"""`notification`, with channels by id, and the flat fields that replies show beside it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import time
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from querybeat.doors.rest.common import Body
from querybeat.doors.rest.qubole.values import CommaList, comma_list
from querybeat.doors.rest.shapes import Json
from querybeat.errors import Invalid, NotFound
from querybeat.model.channel import Channel, name_key
from querybeat.model.definition import Job, Notification
from querybeat.model.result import FileFormat
from querybeat.service.admin import channels
from querybeat.service.caller import Caller

_CHANNELS = "notification.notification_channels"


class NotificationBody(Body):
    notification_channels: CommaList = Field([], description="Ids or names.")
    notify_failure: bool = False
    notify_success: bool = False
    is_digest: bool = Field(False, description="One summary a day, in place of each message.")
    digest_time_hour: int = Field(0, ge=0, le=23)
    digest_time_minute: int = Field(0, ge=0, le=59)

    @property
    def asks_for_any(self) -> bool:
        return self.notify_failure or self.notify_success

    def completed_by(self, notify: list[str] | None, notify_on: Sequence[str] | None) -> Self:
        """What it leaves out is taken from the options that were sent beside it."""
        beside: Json = {} if notify is None else {"notification_channels": notify}
        if notify_on is not None:
            beside["notify_failure"] = "failure" in notify_on
            beside["notify_success"] = "success" in notify_on
        return self.model_copy(update=beside | self.model_dump(exclude_unset=True))


def _from_switch(given: Any) -> Any:
    """Qubole documents a plain true as well, which asks to hear of failures."""
    if given in (True, False, "true", "false"):
        return {"notify_failure": given}
    return given


Notify = Annotated[NotificationBody, BeforeValidator(_from_switch)]
Events = Annotated[list[Literal["failure", "success", "rows"]], BeforeValidator(comma_list)]
Attach = Literal["csv", "xlsx", ""]


def options(
    caller: Caller, notify: list[str] | None, notify_on: Sequence[str] | None, attach: str | None
) -> Json:
    """The SQL options among these that a body sets."""
    given: Json = {}
    if notify is not None:
        given["notify"] = _names(caller, notify, "notify")
    if notify_on is not None:
        given["notify_on"] = tuple(notify_on)
    if attach is not None:
        given["attach"] = FileFormat(attach) if attach else None
    return given


def read(
    caller: Caller, body: NotificationBody, current: Notification, owner: str, warnings: list[str]
) -> Notification:
    """What Qubole has no field for stays as in `current`."""
    names = _names(caller, body.notification_channels, _CHANNELS)
    if names and not body.asks_for_any and not current.shares_results:
        warnings.append("Neither notify_failure nor notify_success is true, so no outcome is sent.")
    if not names and body.asks_for_any:
        names = own_channels(caller, owner, warnings)
    clock = time(body.digest_time_hour, body.digest_time_minute)
    if clock != time() and not body.is_digest:
        warnings.append("digest_time_hour and digest_time_minute have no effect without is_digest.")
    return replace(
        current,
        channels=names,
        # Without a channel it means nothing, and keeps the default for one that SQL adds later.
        on_failure=body.notify_failure or not (names or body.asks_for_any),
        on_success=body.notify_success,
        digest_at=clock if body.is_digest else None,
    )


def refuse_disagreement(body: NotificationBody, read: Notification, final: Notification) -> None:
    """`final` is what was `read` from the body, with `notify` and `notify_on` on top."""
    if set(read.channels) != set(final.channels):
        raise Invalid("notify and notification name different channels. Keep one.", field="notify")
    flags = {"notify_failure": final.on_failure, "notify_success": final.on_success}
    for name in sorted(flags.keys() & body.model_fields_set):
        if final.events != read.events and getattr(body, name) != flags[name]:
            raise Invalid(f"notify_on and {name} disagree. Keep one.", field="notify_on")


def own_channels(caller: Caller, user: str, warnings: list[str]) -> tuple[str, ...]:
    """Where Qubole would mail the user, we use the channels that are theirs alone."""
    own = [each.name for each in channels.list_channels(caller) if each.fallback_user == user]
    if not own:
        warnings.append(
            f"Nobody will be notified: no channel is named, and '{user}' has none of their own. "
            f"`querybeat channel add NAME --fallback-user {user}` makes one."
        )
    return tuple(own)


def _names(caller: Caller, references: Sequence[str], field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_name(caller, each, field) for each in references))


def _name(caller: Caller, reference: str, field: str) -> str:
    try:
        return channels.status(caller, reference).channel.name
    except NotFound as error:
        raise Invalid(
            f"{field}: {error} `querybeat channel add NAME --id N` makes one with a chosen id.",
            field=field,
        ) from None


def show(job: Job, known: Sequence[Channel]) -> Json:
    notification = job.notification
    ids = {name_key(channel.name): channel.id for channel in known}
    was_asked = bool(notification.channels or job.echo.get("notifies"))
    on_failure = notification.on_failure and was_asked
    on_success = notification.on_success and was_asked
    clock = notification.digest_at or time()
    digest = {
        "is_digest": notification.digest_at is not None,
        "digest_time_hour": clock.hour,
        "digest_time_minute": clock.minute,
    }
    nested = {
        "notify_failure": on_failure,
        "notify_success": on_success,
        "notification_channels": [ids.get(name_key(name), name) for name in notification.channels],
    }
    return digest | {
        "notification": digest | nested,
        "can_notify": on_failure or on_success,
        "bitmap": on_failure + 2 * on_success,
        "notify": list(notification.channels),
        "notify_on": list(notification.events),
        "attach": notification.attach,
    }
