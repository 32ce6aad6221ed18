"""What a trial found."""

from dataclasses import dataclass, field
from enum import StrEnum

from querybeat.engines.sandbox import Sample
from querybeat.model.command import Step
from querybeat.model.inputs import InputReport
from querybeat.model.report import CheckReport
from querybeat.model.result import Result
from querybeat.model.run import Run


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    UNCHANGED = "unchanged"  # By its conditions, a run would have nothing to do.
    RENDERED = "rendered"  # It was rendered and validated, and not executed.
    FAILED = "failed"


@dataclass(slots=True, kw_only=True)
class TriedStep:
    step: Step  # As a run would send it.
    cluster: str
    has_run: bool = False
    rows_written: int | None = None  # None where the engine does not say.
    result: Result | None = None
    log: str = ""


@dataclass(slots=True, kw_only=True)
class Trial:
    """Filled in as the trial goes on, so that a failure keeps what came before it."""

    run: Run  # Made up for the slot, and never stored.
    outcome: Outcome = Outcome.FAILED
    error: str | None = None
    reason: str | None = None  # Why it was not executed.
    inputs: InputReport = field(default_factory=InputReport)
    steps: list[TriedStep] = field(default_factory=list)
    checks: tuple[CheckReport, ...] = ()
    checks_log: str = ""  # With samples of the bad rows.
    samples: list[Sample] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
