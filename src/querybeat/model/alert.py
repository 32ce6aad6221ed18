"""Something that people asked to be told about."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from querybeat.model.definition import Notification


class AlertKind(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"  # Also a run whose inputs did not arrive.
    LOST = "lost"
    LATE = "late"  # A slot passed its deadline.
    BROKEN = "broken"
    AUTO_DISABLED = "auto_disabled"
    CLUSTER_DOWN = "cluster_down"
    CLUSTER_UP = "cluster_up"


@dataclass(frozen=True, slots=True, kw_only=True)
class Alert:
    kind: AlertKind
    notification: Notification
    time_zone: str = "UTC"
    owner: str | None = None
    schedule_id: int | None = None
    schedule_name: str | None = None
    run_id: int | None = None
    nominal_time: datetime | None = None
    cluster: str | None = None
    detail: str | None = None  # The error, or what is awaited.
