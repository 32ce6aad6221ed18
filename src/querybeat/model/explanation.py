"""What a schedule is doing or waiting for, in words."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    code: str  # One word for programs, such as "inputs" or "cluster_down".
    text: str
    fix: str | None = None  # A command for a shell.
    run_id: int | None = None
    slots: int | None = None  # How many are left to mend, if that is its subject.
