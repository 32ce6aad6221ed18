"""Who changed or was refused what, through which door."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


class Doer(NamedTuple):
    """When an entry says something was done, by whom, and through which door."""

    at: datetime
    user: str
    door: str


class Deed(NamedTuple):
    """What an entry says was done, or refused."""

    action: str
    target: str
    detail: str = ""
    refused: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditEntry:
    id: int
    at: datetime
    user: str
    door: str
    action: str  # Such as "schedule.create".
    target: str
    detail: str
    refused: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditFilter:
    user: str | None = None
    door: str | None = None
    action: str | None = None  # "schedule" also finds "schedule.create".
    target: str | None = None
    refused: bool | None = None
    since: datetime | None = None
    before_id: int | None = None  # Where the previous page ended.
