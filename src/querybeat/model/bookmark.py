"""How far a live step has got on its engine, so that another node can take it over."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class ScriptPosition:
    digest: str  # Of the script as it was split, since another release may split it otherwise.
    statement: int  # The one under way, from 0.
    uncommitted_from: int  # The first one of the open transaction, else `statement`.


@dataclass(frozen=True, slots=True, kw_only=True)
class Bookmark:
    """While it is stored, no later statement has begun. No door may show it."""

    position: ScriptPosition
    handle: str = field(repr=False)  # Only its engine can read it. It opens the query to anyone.
    query_id: str | None
    pages: int  # How many pages of the statement's rows are stored with it.
    timed_from: datetime  # The run's timeout counts from here.
