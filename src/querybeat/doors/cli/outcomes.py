"""What a run's JSON says of its checks and conditions, in words."""

from typing import Any


def state_words(run: dict[str, Any]) -> str:
    return f"{run['state']} (unchanged)" if run.get("unchanged") else str(run["state"])


def check_lines(run: dict[str, Any], *, unmet_only: bool = False) -> list[str]:
    checks = run.get("checks", ())
    return [check["text"] for check in checks if not (unmet_only and check["state"] == "passed")]
