"""Hands a message to Apprise."""

from querybeat.alerts.message import Message
from querybeat.errors import QuerybeatError


class Undelivered(QuerybeatError):
    """The channel did not take the message. The text holds no part of its URL."""


def send(url: str, message: Message) -> None:
    import apprise  # Slow to import, and many nodes never send.

    if not apprise.Apprise(url).notify(message.body, message.title, message.tone.value):
        raise Undelivered("The service did not take the message.")
