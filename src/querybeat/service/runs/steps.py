"""A run step by step: the text of each, and what became of it. Pure."""

from dataclasses import dataclass
from enum import StrEnum

from querybeat.errors import Invalid
from querybeat.model import rendering
from querybeat.model.command import Step
from querybeat.model.report import LoadReport, RunReport
from querybeat.model.run import Run, RunState
from querybeat.scheduler.runs import preparing


class Unrun(StrEnum):
    """Why a step has no state of its own."""

    DONE_BEFORE = "done earlier"  # The run was resumed at a later step.
    NOT_YET = "not yet run"
    NEVER = "not run"


@dataclass(frozen=True, slots=True)
class StepOutcome:
    index: int  # From 0.
    step: Step  # With its macros filled in.
    state: RunState | Unrun
    partly_committed: bool  # It did not succeed, and yet some of its statements stand.
    rows_written: int | None
    load: LoadReport | None

    @property
    def succeeded(self) -> bool:
        return self.state is RunState.SUCCEEDED


def outcomes(run: Run) -> list[StepOutcome]:
    report = run.report or RunReport()
    steps = _filled_in(run)
    found = []
    for index, step in enumerate(steps):
        state = _state_of(run, index)
        is_cut_short = index == run.step and state is not RunState.SUCCEEDED
        found.append(
            StepOutcome(
                index=index,
                step=step,
                state=state,
                partly_committed=is_cut_short and run.partly_committed,
                rows_written=run.rows_written if len(steps) == 1 else report.rows_of(index),
                load=report.load_of(index) if state is RunState.SUCCEEDED else None,
            )
        )
    return found


def _filled_in(run: Run) -> tuple[Step, ...]:
    """A worker stores the text only when it must, but its macros have the same values here."""
    if run.rendered or not rendering.uses_macros(run.job):
        return run.steps
    try:
        values = preparing.macro_values(run)
        return tuple(rendering.render_step(step, values) for step in run.job.steps)
    except Invalid:  # The run fails for that, and says so.
        return run.steps


def _state_of(run: Run, index: int) -> RunState | Unrun:
    if index < _first_step(run):
        return Unrun.DONE_BEFORE
    if run.unchanged:
        return Unrun.NEVER
    if run.state is RunState.SUCCEEDED or index <= run.last_step_done:
        return RunState.SUCCEEDED
    if index == run.step and run.started_at:
        return run.state
    return Unrun.NEVER if run.finished else Unrun.NOT_YET


def _first_step(run: Run) -> int:
    if not run.claims:
        return run.step
    return run.report.first_step if run.report else 0
