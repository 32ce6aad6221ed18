"""Schedules as code: shows the plan that files make, or applies it."""

from dataclasses import replace

from querybeat.errors import QuerybeatError
from querybeat.metastore import Transaction, planning, schedule_writes, schedules
from querybeat.metastore.schedule_writes import ScheduleRow
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.scheduler.runs import preparing
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.schedules import dropping, links, saving
from querybeat.service.schedules.comparing import (
    DECLARED_DISABLED,
    NextSlot,
    Plan,
    PlannedChange,
    Request,
    compare_all,
)
from querybeat.service.schedules.saving import Write
from querybeat.service.schedules.script_files import ScriptFiles, record_new_digests
from querybeat.service.trials.slots import run_for


@audited("schedule.plan")
def plan(caller: Caller, request: Request) -> Plan:
    """What `apply` would do, with the next slot of each change."""
    scripts = ScriptFiles(caller.node.scripts)
    made = compare_all(caller, request, scripts)
    changes = [_with_next_slot(caller, change, scripts) for change in made.changes]
    return replace(made, changes=changes)


def _with_next_slot(caller: Caller, change: PlannedChange, scripts: ScriptFiles) -> PlannedChange:
    if not change.forecast.next_times:
        return change
    run = run_for(change.after, change.forecast.next_times[0], caller.now())
    try:
        steps = preparing.render(run, scripts).steps
    except QuerybeatError as error:
        return change.with_notices([f"Its next slot cannot be rendered now: {error}"])
    return replace(change, next_slot=NextSlot(run.nominal_time, steps))


@audited("schedule.apply")
def apply(caller: Caller, request: Request) -> Plan:
    """All of the plan or none of it. All that takes time comes before the transaction."""
    scripts = ScriptFiles(caller.node.scripts)
    made = compare_all(caller, request, scripts)
    record_new_digests(caller, made.unchanged, scripts)
    if made.changes or made.drops:
        writes = _Writes(caller, made, request)
        with caller.store.read() as tx:
            writes.bring_up_to_date(tx)  # Which leaves few for the transaction.
        with caller.store.write(wake=True) as tx:
            writes.store(tx)
    return made


class _Writes:
    """What a plan stores, prepared ahead, since a transaction holds up the runs while it lasts."""

    def __init__(self, caller: Caller, made: Plan, request: Request) -> None:
        self._caller = caller
        self._request = request
        # By the schedules' uuids, since new ones have no id yet.
        self._changes = {change.after.uuid: change for change in made.changes}
        self._saves: dict[str, Write] = {}
        self._drops: dict[str, Write] = {}
        self._expected: dict[int, ScheduleRow] = {}
        for uuid, change in self._changes.items():
            self._prepare_save(uuid, change.before)
        for schedule in made.drops:
            self._prepare_drop(schedule)

    def _prepare_save(self, uuid: str, current: Schedule | None) -> None:
        change = self._changes[uuid]
        was_on = change.before is None or change.before.enabled
        pauses = was_on and change.after.state is ScheduleState.PAUSED
        self._saves[uuid] = saving.prepare(
            self._caller,
            change.proposal,
            current,
            from_now=self._request.starts_from_now(change.before),
            state_reason=DECLARED_DISABLED if pauses else None,
        )
        if current:
            self._expected[current.id] = ScheduleRow.of(current)

    def _prepare_drop(self, current: Schedule) -> None:
        self._drops[current.uuid] = dropping.prepare(self._caller, current)
        self._expected[current.id] = ScheduleRow.of(current)

    def bring_up_to_date(self, tx: Transaction) -> None:
        """The planner moves schedules on meanwhile. Someone else's edit raises a conflict."""
        outdated = schedule_writes.outdated(tx, self._expected.values())
        for current in schedules.several(tx, outdated):
            if current.uuid in self._drops:
                self._prepare_drop(current)
            else:
                self._prepare_save(current.uuid, current)

    def store(self, tx: Transaction) -> None:
        # All at once and in order, as the scheduler takes them, so that the two cannot deadlock.
        planning.lock_schedules(tx, self._expected.keys())
        self.bring_up_to_date(tx)
        stored = saving.store(tx, self._caller, list(self._saves.values()))
        befores = (change.before for change in self._changes.values())
        links.link(tx, self._caller, list(map(links.Edited, befores, stored)))
        dropping.store(tx, self._caller, list(self._drops.values()))
