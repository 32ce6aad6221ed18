"""GetInfo: single facts about the server."""

from importlib.metadata import version
from typing import Any

from TCLIService import ttypes

from querybeat import limits
from querybeat.doors.hiveserver.statuses import Unsupported
from querybeat.service.caller import Caller

_ASKED = ttypes.TGetInfoType
_KEYWORDS = 10006  # Newer than PyHive's stubs.
_FACTS: dict[int, str | int] = {
    _ASKED.CLI_SERVER_NAME: "Querybeat",
    _ASKED.CLI_DBMS_NAME: "Querybeat",
    _ASKED.CLI_DBMS_VER: version("querybeat"),
    _ASKED.CLI_SEARCH_PATTERN_ESCAPE: "\\",
    _ASKED.CLI_IDENTIFIER_QUOTE_CHAR: "`",
    _ASKED.CLI_MAX_COLUMN_NAME_LEN: limits.NAME_CHARS,
    _ASKED.CLI_MAX_SCHEMA_NAME_LEN: limits.NAME_CHARS,
    _ASKED.CLI_MAX_TABLE_NAME_LEN: limits.NAME_CHARS,
    _ASKED.CLI_MAX_STATEMENT_LEN: limits.STATEMENT_CHARS,
    _KEYWORDS: "BACKFILL,CRON,DEFINED,DISABLED,ENABLED,ENDING,EXECUTED,QUERIES,SCHEDULED,STARTING",
}


def info(caller: Caller, asked: int) -> Any:
    facts = _FACTS | {_ASKED.CLI_USER_NAME: caller.principal.name}
    match facts.get(asked):
        case str(text):
            return ttypes.TGetInfoValue(stringValue=text)
        case int(length):
            return ttypes.TGetInfoValue(lenValue=length)
    raise Unsupported(f"GetInfo has no answer for {_ASKED._VALUES_TO_NAMES.get(asked, asked)}.")
