"""Finds the cause in a Java server's error."""

import re

from querybeat.engines.protocol import MissingTable, StatementFailed
from querybeat.errors import Denied

_FRAME = re.compile(r"\n\s+at [\w$./<>]+\(")
_CLASS = r"(?:[a-z]\w*\.){2,}[\w$]+: ?"
_WRAPPING = re.compile(rf"(?:{_CLASS}|Error running query: (?:\[[\w.]+\] (?={_CLASS}))?)*")
_CAUSED_BY = re.compile(r"^Caused by: (.+)", re.MULTILINE)
_MISSING = re.compile(
    r"(TABLE_OR_VIEW|SCHEMA)_NOT_FOUND|Table( or view)? not found|Database does not exist"
    r"|Database '.*' not found"
)
_DENIED = re.compile(
    r"AccessControlException|Permission denied|proxy privilege|to impersonate"
    r"|No privilege to kill|Proxy user substitution is not allowed"
)
# Hive gives these answers before a statement starts. They are matched at the start alone, since
# other errors quote the user's text.
_TURNED_AWAY = re.compile(
    r"Unable to run new queries as HiveServer2 is decommissioned|Invalid SessionHandle"
    r"|The background threadpool cannot accept new task"
)
# Kyuubi passes a statement on to an engine, and calls it an error when it loses that engine.
_ENGINE_LOST = re.compile(
    r"(?:[\w.]+KyuubiSQLException: ?)?(?:connection does not exist|Invalid OperationHandle"
    r"|UNKNOWN STATE for|Error operating ExecuteStatement: (?:Socket for .* is closed"
    r"|[\w.]+\.(?:TTransport|TProtocol|TApplication|Cancellation|Interrupted)Exception\b))"
)


def is_turned_away(message: str) -> bool:
    return bool(_TURNED_AWAY.match(cause(message)))


def is_lost_engine(message: str) -> bool:
    return bool(_ENGINE_LOST.match(message))


def cause(message: str) -> str:
    """Without its stack frames, and without the exceptions that merely wrap it."""
    text = _WRAPPING.sub("", _FRAME.split(message, maxsplit=1)[0], count=1).strip()
    if deeper := _CAUSED_BY.findall(message):
        root = _WRAPPING.sub("", deeper[-1], count=1).strip()
        if root not in text:
            return f"{text}\nCaused by: {root}".strip()
    return text or message.partition("\n")[0]


def failure(message: str) -> StatementFailed | Denied:
    text = cause(message)
    if _DENIED.search(text):
        return Denied(text)
    return MissingTable(text) if _MISSING.search(text) else StatementFailed(text)
