"""Our errors as Thrift statuses, each with its SQL state."""

import logging
from typing import Any

from TCLIService import ttypes

from querybeat.doors.hiveserver.wording import HiveMissing
from querybeat.engines.protocol import Cancelled, MissingTable, UnknownOutcome
from querybeat.errors import Denied, QuerybeatError, TooMany, Unauthenticated, Unavailable
from querybeat.service.statements.browsing import TooManyNames

log = logging.getLogger(__name__)

SUCCESS = ttypes.TStatus(ttypes.TStatusCode.SUCCESS_STATUS)


class UnknownHandle(QuerybeatError):
    """The session or operation is closed, or is someone else's."""


class PastLimit(QuerybeatError):
    """More was asked for than a stated limit allows."""


class TimedOut(QuerybeatError):
    """The statement was stopped at its timeout."""


class Unsupported(QuerybeatError):
    """A part of the protocol that we do not offer."""


class OurFault(QuerybeatError):
    """Stands for an exception whose text is not fit for the user."""


_SQL_STATES = {
    Unauthenticated: "28000",
    Denied: "42501",
    MissingTable: "42S02",
    TooMany: "53000",
    Unavailable: "08001",
    UnknownOutcome: "40003",
    Cancelled: "HY008",
    TimedOut: "HYT00",
    PastLimit: "54000",
    TooManyNames: "54000",
    Unsupported: "0A000",
    UnknownHandle: "08003",
    OurFault: "HY000",
}
_FAULTY_STATEMENT = "42000"


def sql_state(error: QuerybeatError) -> str:
    states = (state for kind, state in _SQL_STATES.items() if isinstance(error, kind))
    return next(states, _FAULTY_STATEMENT)


def error_code(error: QuerybeatError) -> int:
    return error.code if isinstance(error, HiveMissing) else 1


def failure(error: QuerybeatError) -> Any:
    code = ttypes.TStatusCode.ERROR_STATUS
    if isinstance(error, UnknownHandle):
        code = ttypes.TStatusCode.INVALID_HANDLE_STATUS
    return ttypes.TStatus(
        code, sqlState=sql_state(error), errorCode=error_code(error), errorMessage=str(error)
    )


def for_the_user(error: Exception) -> QuerybeatError:
    if isinstance(error, QuerybeatError):
        return error
    log.error("A HiveServer2 call failed.", exc_info=error)
    return OurFault("Querybeat failed on this request. The node's log has the details.")
