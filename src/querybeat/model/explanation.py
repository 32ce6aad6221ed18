"""What a schedule is doing or waiting for, in words."""

from dataclasses import dataclass

from querybeat.model.schedule import Schedule


@dataclass(frozen=True, slots=True)
class Finding:
    code: str  # One word for programs, such as "inputs" or "cluster_down".
    text: str
    fix: str | None = None  # A command for a shell.
    run_id: int | None = None


@dataclass(frozen=True, slots=True)
class Explanation:
    schedule: Schedule
    findings: tuple[Finding, ...]  # Never empty. What stops the whole schedule comes first.
    blocks: tuple[str, ...]  # The schedules that have a run waiting for this one.
