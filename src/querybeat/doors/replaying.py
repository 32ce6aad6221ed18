"""For middleware that reads a request's body."""

from starlette.types import Message, Receive


def replaying(body: bytes, receive: Receive) -> Receive:
    """Gives a body that was read already to the next reader."""
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
