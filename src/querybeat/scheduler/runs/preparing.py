"""Makes the exact steps that a run executes: scripts fetched and macros filled in."""

from dataclasses import replace
from typing import Protocol

from querybeat import limits
from querybeat.errors import Invalid
from querybeat.model import rendering
from querybeat.model.command import Step, StepType
from querybeat.model.run import Rendered, Run
from querybeat.timing.zones import format_utc


class Scripts(Protocol):
    def read(self, location: str, *, max_bytes: int) -> bytes: ...


def macro_values(run: Run) -> dict[str, str]:
    """The same at every call, since `moment()` stands for the time at which the run was made."""
    return rendering.macro_values(run.job, run.slot, run.id, run.created_at)


def variables(run: Run) -> dict[str, str]:
    """What a process command finds in its environment."""
    return {
        "QUERYBEAT_RUN_ID": str(run.id),
        "QUERYBEAT_SCHEDULE": run.schedule_name or "",
        "QUERYBEAT_NOMINAL_TIME": format_utc(run.nominal_time),
        "QUERYBEAT_WINDOW_START": format_utc(run.window.start),
        "QUERYBEAT_WINDOW_END": format_utc(run.window.end),
    }


def render(run: Run, scripts: Scripts) -> Rendered:
    values = macro_values(run)
    steps = tuple(_render_step(step, values, scripts) for step in run.job.steps)
    declared = {macro.name for macro in run.job.macros}
    return Rendered(steps, {name: text for name, text in values.items() if name in declared})


def _render_step(step: Step, values: dict[str, str], scripts: Scripts) -> Step:
    step = rendering.render_step(step, values)
    if not step.script_location or _is_binary(step):
        return step
    content = scripts.read(step.script_location, max_bytes=limits.STATEMENT_CHARS)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid(
            f"The script {step.script_location} is not UTF-8. Save it as UTF-8."
        ) from None
    return replace(step, text=rendering.substitute(text, values))


def _is_binary(step: Step) -> bool:
    return step.type is StepType.SPARK and str(step.script_location).lower().endswith(".jar")
