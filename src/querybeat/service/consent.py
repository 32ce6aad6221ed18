"""Acting only on what a user was shown and agreed to.

A door shows some statements, and sends their tokens back with the user's yes. The use case works
the statements out again, and refuses if one of them is new.
"""

import hashlib
from collections.abc import Collection, Iterable

from querybeat.errors import Conflict

# The tokens of what the user agreed to. None is a caller who does not want to be asked.
Agreed = Collection[str] | None


class Unconfirmed(Conflict):
    """Nothing was done, because the user has yet to agree to some of it."""


def token(statement: str) -> str:
    return hashlib.sha256(statement.encode()).hexdigest()[:32]


def require(agreed: Agreed, statements: Iterable[str]) -> None:
    if agreed is not None and any(token(each) not in agreed for each in statements):
        raise Unconfirmed("Nothing was done, because that is not what you agreed to. Look again.")
