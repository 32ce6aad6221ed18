"""Another run of a slot that has had one."""

from querybeat.model.run import NewRun, Priority, Run, RunKind
from querybeat.model.schedule import Schedule


def rerun_of(latest: Run, schedule: Schedule, priority: Priority = Priority.ON_TIME) -> NewRun:
    """The same slot and window, with today's definition. `latest` is the slot's newest run."""
    return NewRun(
        kind=RunKind.RERUN,
        owner=schedule.owner,
        cluster=schedule.definition.cluster,
        slot=latest.slot,
        priority=priority,
        waits=schedule.definition.has_inputs,
        schedule_id=schedule.id,
        version=schedule.version,
        sequence=latest.sequence,
        rerun_number=(latest.rerun_number or 0) + 1,
        rerun_of=latest.id,
    )
