"""The filters of Qubole's lists, as the metastore's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated, Any, TypeVar

from fastapi import Query

from querybeat.doors.rest.qubole.command_bodies import CommandType
from querybeat.doors.rest.qubole.run_replies import OF_SCHEDULES
from querybeat.doors.rest.qubole.step_replies import type_of
from querybeat.errors import Invalid
from querybeat.model.definition import Job
from querybeat.model.filters import JobTest, RunFilter, ScheduleFilter
from querybeat.model.run import FAILURES, LIVE, UNFINISHED, RunKind, RunState
from querybeat.model.schedule import ScheduleState
from querybeat.service.caller import Caller
from querybeat.timing.zones import parse_instant

T = TypeVar("T")

_SHORTEST_PART = 3
_HISTORY = timedelta(days=30)
_RUNNING = {"states": [ScheduleState.ENABLED], "done": False}
_SCHEDULE_STATUSES: dict[str, dict[str, Any]] = {
    "all": {},
    "running": _RUNNING,
    "in progress": _RUNNING,
    "suspended": {"states": [ScheduleState.PAUSED, ScheduleState.AUTO_DISABLED]},
    "done": {"states": [ScheduleState.ENABLED], "done": True},
    "killed": {"states": [ScheduleState.DROPPED]},
    "failed": {"states": None, "failing": True},
}
_COMMAND_STATUSES = {
    "all": set(RunState),
    "waiting": {RunState.QUEUED},
    "running": LIVE,
    "in progress": UNFINISHED,
    **dict.fromkeys(["done", "success"], frozenset({RunState.SUCCEEDED})),
    **dict.fromkeys(["error", "failed"], FAILURES),
    "cancelled": {RunState.CANCELLED},
}
_SOURCES = {"api": frozenset({RunKind.COMMAND}), "scheduled": OF_SCHEDULES}
# Java's client writes HiveCommand, and Python's help says HiveQuery.
_TYPES = {
    f"{kind.removesuffix('Command').removesuffix('Query')}{ending}": kind
    for kind in CommandType
    for ending in ("Command", "Query", "QueryCommand")
}


def _meaning(word: str, meanings: Mapping[str, T], field: str) -> T:
    for known, meaning in meanings.items():
        if _plain(known) == _plain(word):
            return meaning
    choices = ", ".join(CommandType if meanings is _TYPES else meanings)
    raise Invalid(f"{field}: '{word[:60]}' is not one of {choices}.", field=field)


def _plain(word: str) -> str:
    return "".join(filter(str.isalnum, word)).lower()


def _meanings(words: str, meanings: Mapping[str, T], field: str) -> list[T]:
    return [_meaning(word, meanings, field) for word in words.split(",")]


def schedule_filter(caller: Caller, name: str | None, status: str | None) -> ScheduleFilter:
    wanted = ScheduleFilter(namespace=caller.namespace, states=list(ScheduleState), name_first=name)
    if name and len(name) < _SHORTEST_PART:
        wanted = replace(wanted, name=name)
    elif name:
        wanted = replace(wanted, name_contains=name)
    return replace(wanted, **_meaning(status or "all", _SCHEDULE_STATUSES, "status"))


@dataclass(frozen=True, slots=True)
class History:
    """The query of `GET commands`."""

    all_users: bool = False
    start_date: Annotated[str, Query(description="In UTC. Default: 30 days before the end.")] = ""
    end_date: Annotated[str, Query(description="Included. Default: today.")] = ""
    status: Annotated[str, Query(description="waiting, running, done, error, cancelled.")] = ""
    command_type: Annotated[str, Query(description="A comma list.")] = ""
    command_source: Annotated[str, Query(description="API, SCHEDULED or both.")] = ""
    name: Annotated[str, Query(description="Any part of the command's or its schedule's.")] = ""
    cluster_label: str = ""

    def run_filter(self, caller: Caller) -> RunFilter:
        end = self._end()
        start = (end or caller.now()) - _HISTORY
        if self.start_date:
            start = parse_instant(self.start_date, "UTC", field="start_date")
        states = _meanings(self.status or "all", _COMMAND_STATUSES, "status")
        kinds = _meanings(self.command_source or "api,scheduled", _SOURCES, "command_source")
        return RunFilter(
            namespace=caller.namespace,
            with_command=True,
            owner=None if self.all_users else caller.principal.name,
            cluster=self.cluster_label or None,
            created_from=start,
            created_before=end,
            states=set[RunState]().union(*states),
            kinds=set[RunKind]().union(*kinds),
        )

    def _end(self) -> datetime | None:
        if not self.end_date:
            return None
        end = parse_instant(self.end_date, "UTC", field="end_date")
        return end + (timedelta(seconds=1) if ":" in self.end_date else timedelta(days=1))

    def job_test(self) -> JobTest | None:
        """For what only a run's job tells."""
        if not (self.name or self.command_type):
            return None
        kinds = self.command_type and _meanings(self.command_type, _TYPES, "command_type")

        def test(job: Job, schedule_name: str | None) -> bool:
            name = schedule_name or job.echo.get("name") or ""
            is_of_type = not kinds or type_of(job.steps, job.cluster) in kinds
            return is_of_type and self.name.casefold() in name.casefold()

        return test
