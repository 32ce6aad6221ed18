"""Whether a piece of work has committed anything, in whichever of its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from sqlalchemy import Engine, event


@dataclass(slots=True)
class Commits:
    count: int = 0


_current: ContextVar[Commits | None] = ContextVar("commits", default=None)


def watch(engine: Engine) -> None:
    event.listen(engine, "commit", _count)


def _count(_connection: object) -> None:
    if commits := _current.get():
        commits.count += 1


@contextmanager
def counted() -> Iterator[Commits]:
    """Threads that inherit the context count too. An inner block counts apart from an outer."""
    commits = Commits()
    entered = _current.set(commits)
    try:
        yield commits
    finally:
        _current.reset(entered)
