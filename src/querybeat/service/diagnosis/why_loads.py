"""Where a schedule's watermarks stand, by its newest run that succeeded."""

from collections.abc import Iterator

from querybeat.metastore import Transaction, runs
from querybeat.model import load_rules
from querybeat.model.advice import Finding
from querybeat.model.report import LoadReport
from querybeat.model.schedule import Schedule


def of_watermarks(tx: Transaction, schedule: Schedule) -> Iterator[Finding]:
    if not load_rules.with_watermarks(schedule.definition):
        return
    run = runs.last_with_report(tx, schedule.id)
    if run is None or run.report is None:
        return
    for load in run.report.loads:
        if load.held_back:
            yield Finding("watermark_held_back", f"{_left(run.id, load)} {load.held_back}")
        elif load.watermark_to is not None:
            yield Finding("watermark", _left(run.id, load))


def _left(run_id: int, load: LoadReport) -> str:
    place = "without a value" if load.watermark_to is None else f"at {load.watermark_to}"
    held = ", short of the source's newest rows" if load.held_back else ""
    return f"Run {run_id} left the watermark of {load.into} {place}{held}."
