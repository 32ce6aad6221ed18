"""A run's checks and conditions, in words."""

from querybeat.client.runs import Run


def state_words(run: Run) -> str:
    return f"{run.state} (unchanged)" if run.unchanged else run.state


def check_lines(run: Run, *, unmet_only: bool = False) -> list[str]:
    return [check.text for check in run.checks if not (unmet_only and check.state == "passed")]
