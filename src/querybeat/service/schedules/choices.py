"""What a user may choose from, for a new schedule or for one that they change."""

from dataclasses import dataclass, replace

from querybeat import limits
from querybeat.access import Principal, Right
from querybeat.errors import Denied, Invalid
from querybeat.model.command import Dialect
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import Schedule
from querybeat.service.admin import channels, clusters
from querybeat.service.caller import Caller
from querybeat.service.schedules import delivery, proposing, schedules


@dataclass(frozen=True, slots=True)
class Choices:
    clusters: list[str]
    dialects: list[str]
    channels: list[str]
    upstreams: list[str]  # The first page of them.
    may_choose_work: bool  # What runs with the owner's rights: SQL, macros, inputs and checks.


def choices(caller: Caller, schedule: Schedule | None) -> Choices:
    principal, owner = caller.principal, _owner(caller, schedule)
    visible = [each.cluster.name for each in clusters.overview(caller).clusters]
    named = [channel.name for channel in channels.list_channels(caller)]
    wanted = ScheduleFilter(namespace=caller.namespace)
    readable = schedules.search(caller, wanted, limit=limits.PAGE_SIZE)
    return Choices(
        clusters=[name for name in visible if owner.may_use(name)],
        dialects=[d for d in Dialect if d is not Dialect.DUCKDB or owner.may(Right.USE_DUCKDB)],
        channels=[name for name in named if _may_tell(principal, schedule, name)],
        upstreams=sorted(each.name for each in readable if not schedule or each.id != schedule.id),
        may_choose_work=schedule is None or principal.may(Right.IMPERSONATE, schedule),
    )


def _owner(caller: Caller, schedule: Schedule | None) -> Principal:
    """A schedule whose owner cannot sign in any more can still be opened."""
    try:
        return proposing.owner_principal(caller, schedule.owner) if schedule else caller.principal
    except Invalid:
        return caller.principal


def _may_tell(principal: Principal, schedule: Schedule | None, channel: str) -> bool:
    if schedule is None:
        return True
    now = schedule.definition.notification
    wider = replace(now, channels=(*now.channels, channel))
    try:
        delivery.require_reader(principal, wider, schedule, schedule, is_new_work=False)
    except Denied:
        return False
    return True
