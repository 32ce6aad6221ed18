"""Keeps a list of runs from telling of an upstream that its reader may not read."""

from collections.abc import Collection
from dataclasses import replace

from querybeat.metastore import Transaction, links, schedules
from querybeat.model.run import Run, RunState
from querybeat.model.schedule import Schedule
from querybeat.scheduler.slots import upstream


def masked(tx: Transaction, hidden: Collection[int], found: list[Run]) -> list[Run]:
    """`hidden` are the ids of the schedules that may not be read."""
    waited = {run.schedule_id for run in found if run.schedule_id and run.inputs}
    if not hidden or not waited:
        return found
    awaited = {pair.upstream_id for pair in links.of_dependants(tx, waited)}
    for source in schedules.several(tx, awaited.intersection(hidden)):
        found = [_without_word_of(source, run) for run in found]
    return found


def _without_word_of(source: Schedule, run: Run) -> Run:
    if run.inputs is None:
        return run
    inputs, error = upstream.without_word_of(source, run.inputs), run.error
    if run.state is RunState.EXPIRED and upstream.is_missed_in(run.inputs, source):
        error = f"Its inputs did not come: {'; '.join((*inputs.errors, *inputs.missing))}."
    return replace(run, inputs=inputs, error=error)
