"""Keeps a run from telling of an upstream that its reader may not read."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from sqlalchemy import Connection

from querybeat.metastore import schedules
from querybeat.model.definition import Definition
from querybeat.model.inputs import InputReport
from querybeat.model.run import Run, RunState
from querybeat.model.schedule import ScheduleRef


class Mask:
    """For one reader and one transaction. It looks each upstream up once."""

    def __init__(
        self, tx: Connection, namespace: str, may_read: Callable[[ScheduleRef], bool]
    ) -> None:
        self._tx = tx
        self._namespace = namespace
        self._may_read = may_read
        self._hides = cache(self._is_hidden)

    def run(self, run: Run) -> Run:
        if run.inputs is None or not isinstance(run.job, Definition):
            return run
        inputs = self.inputs(run.schedule_id or 0, (*run.job.after, *run.after), run.inputs)
        lacking, error = (*inputs.errors, *inputs.missing), run.error
        if run.state is RunState.EXPIRED and lacking != (*run.inputs.errors, *run.inputs.missing):
            error = f"Its inputs did not come: {'; '.join(lacking)}."
        return replace(run, inputs=inputs, error=error)

    def inputs(self, schedule_id: int, after: Iterable[str], report: InputReport) -> InputReport:
        for name in after:
            if self._hides(schedule_id, name):
                report = report.without_word_of(name)
        return report

    def _is_hidden(self, dependant_id: int, name: str) -> bool:
        if upstream := schedules.named(self._tx, self._namespace, name):
            meant = [upstream]
        else:  # A run that has ended keeps the name from before a rename.
            meant = schedules.upstreams(self._tx, dependant_id)
        return not all(
            self._may_read(ScheduleRef(each.id, each.name, each.owner)) for each in meant
        )
