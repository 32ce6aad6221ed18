"""What an error from SQLAlchemy means for a statement."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError, PendingRollbackError

from querybeat.engines import urls
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    Cancelled,
    MissingTable,
    StatementFailed,
    UnknownOutcome,
    Unreachable,
)

_MISSING = re.compile(r"no such table|(table|relation) .* does(n't| not) exist|object name", re.I)


def cannot_connect(cluster: str, error: Exception, url: URL) -> Unreachable:
    cause = urls.without_secrets(getattr(error, "orig", error), url)
    return Unreachable(f"Cannot connect to cluster '{cluster}': {cause}")


@contextmanager
def translated(execution: Execution) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        cause = str(error.orig).strip()
        if error.connection_invalidated:
            raise UnknownOutcome(f"The connection broke before the answer came: {cause}") from None
        if execution.cancelled:
            raise Cancelled(cause) from None
        raise (MissingTable if _MISSING.search(cause) else StatementFailed)(cause) from None
    except PendingRollbackError:
        raise Unreachable("The connection to the cluster broke earlier. Connect again.") from None
