"""A named place that alerts are sent to."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Channel:
    """Its URL holds secrets, so it is not here: only the courier and a test send read it."""

    id: int
    name: str
    service: str  # As Apprise names it, such as "Slack".
    fallback: bool = False  # It hears of grave trouble in schedules that name no channel.
    fallback_user: str | None = None  # Whose schedules. None is everyone's.
    failures: int = 0  # In a row.
    last_error: str | None = None
    last_sent_at: datetime | None = None

    def stands_in_for(self, owner: str | None) -> bool:
        return self.fallback and self.fallback_user in (None, owner)


def name_key(name: str) -> str:
    return name.casefold()
