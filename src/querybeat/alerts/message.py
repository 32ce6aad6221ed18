"""What is sent to a channel."""

from dataclasses import dataclass
from enum import StrEnum


class Tone(StrEnum):
    """Apprise's message types, which pick a colour or an icon."""

    INFO = "info"
    SUCCESS = "success"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True, slots=True)
class Message:
    """Plain text. The title is one line."""

    title: str
    body: str
    tone: Tone
