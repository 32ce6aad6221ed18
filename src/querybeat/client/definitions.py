"""Schedules as code: export, plan, apply and try."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from querybeat.client.replies import Reply, Routes
from querybeat.client.rest import NO_KEY, Time, time_text
from querybeat.client.runs import Check, Inputs
from querybeat.client.sql import Result

Files = Mapping[str, str]  # The SQL of each, by the name that errors call it.


class Export(Reply):
    sql: str
    count: int


class RenderedStep(Reply):
    """As a run would send it."""

    type: str
    cluster: str
    text: str
    is_cut: bool
    script_location: str | None
    arguments: list[str]
    # Of a load.
    source: str | None
    into: str | None
    mode: str | None
    partition: dict[str, str]


class NextSlot(Reply):
    nominal_time: datetime
    steps: list[RenderedStep]


class Firing(Reply):
    words: str
    next_times: list[datetime]


class Change(Reply):
    name: str
    action: str  # "create" or "alter".
    enabled: bool
    diff: list[str]
    fired: Firing | None
    fires: Firing
    owed: int  # Past slots that catch-up would run.
    notices: list[str]
    next_slot: NextSlot | None = None  # Only `plan` renders it.


class Plan(Reply):
    changes: list[Change]
    drops: list[str]
    unchanged: list[str]
    undeclared: list[str]
    kept_paused: list[str]
    script_problems: Sequence[str] = ()
    scripts_gone: Sequence[str] = ()  # Locations that could be read when they were saved.


class FirstRows(Result):
    count: int  # Of all the rows that the step answered with.


class TriedStep(RenderedStep):
    has_run: bool
    rows: int | None  # Written. None where the engine does not say.
    result: FirstRows | None
    log: str


class Sample(Result):
    table: str
    is_of_written: bool  # Else they are any of the rows that the table would have.


class Trial(Reply):
    schedule: str
    owner: str
    time_zone: str
    nominal_time: datetime
    window_start: datetime
    window_end: datetime
    outcome: str  # "succeeded", "failed", "unchanged", or "rendered" when nothing was executed.
    error: str | None
    reason: str | None  # Why it is "unchanged" or "rendered".
    inputs: Inputs
    steps: list[TriedStep]
    checks: list[Check]
    checks_log: str
    samples: list[Sample]
    notices: list[str]


class Definitions(Routes):
    def export(self, *schedules: str, owner: str | None = None) -> Export:
        """By default, every schedule that you may read."""
        reply = self._rest.get("definitions", name=list(schedules) or None, owner=owner)
        return Export.model_validate(reply)

    def plan(
        self,
        files: Files,
        *,
        variables: Mapping[str, str] | None = None,
        prune: bool = False,
        owner: str | None = None,
        skip_missed: bool = False,
    ) -> Plan:
        """What `apply` would do."""
        body = _body(files, variables, prune=prune, owner=owner, skip_missed=skip_missed)
        return Plan.model_validate(self._rest.post("definitions/plan", body, key=NO_KEY))

    def apply(
        self,
        files: Files,
        *,
        variables: Mapping[str, str] | None = None,
        prune: bool = False,
        owner: str | None = None,
        skip_missed: bool = False,
        key: str | None = None,
    ) -> Plan:
        """Make the schedules match the files, in one transaction."""
        body = _body(files, variables, prune=prune, owner=owner, skip_missed=skip_missed)
        return Plan.model_validate(self._rest.post("definitions/apply", body, key=key))

    def try_files(
        self,
        files: Files,
        *,
        variables: Mapping[str, str] | None = None,
        only: Sequence[str] = (),
        slot: Time | None = None,
        ignore_conditions: bool = False,
    ) -> list[Trial]:
        """Run one slot of each schedule and roll it back. A failure is an `outcome`."""
        return self._try(_body(files, variables, only=list(only)), slot, ignore_conditions)

    def try_schedule(
        self, schedule: str | int, *, slot: Time | None = None, ignore_conditions: bool = False
    ) -> Trial:
        """The same for a stored schedule."""
        return self._try({"schedule": str(schedule)}, slot, ignore_conditions)[0]

    def _try(self, what: dict[str, Any], slot: Time | None, ignore_conditions: bool) -> list[Trial]:
        body = what | {"slot": time_text(slot), "ignore_conditions": ignore_conditions}
        reply = self._rest.post("definitions/try", body, key=NO_KEY)
        return list(map(Trial.model_validate, reply["trials"]))


def _body(files: Files, variables: Mapping[str, str] | None, **options: Any) -> dict[str, Any]:
    listed = [{"name": name, "sql": sql} for name, sql in files.items()]
    return {"files": listed, "variables": dict(variables or {}), **options}
