"""The Thrift structs that carry each call. PyHive's stubs lack the calls that Hive 3 added."""

from typing import Any

from TCLIService import TCLIService, ttypes
from thrift.Thrift import TType

# On the wire, a newer call's first field is that of an older one. Its other fields are skipped.
_LAID_OUT_AS = {"SetClientInfo": "CloseSession", "GetQueryId": "CloseOperation"}


def arguments(call: str) -> Any:
    return getattr(TCLIService, f"{_LAID_OUT_AS.get(call, call)}_args")()


def response(call: str, status: Any) -> Any:
    return getattr(ttypes, f"T{_LAID_OUT_AS.get(call, call)}Resp")(status)


def result(call: str, answer: Any) -> Any:
    return getattr(TCLIService, f"{_LAID_OUT_AS.get(call, call)}_result")(answer)


class QueryIdResponse:
    """The one response that has no status."""

    def __init__(self, query_id: str) -> None:
        self._query_id = query_id

    def write(self, writer: Any) -> None:
        writer.writeStructBegin("TGetQueryIdResp")
        writer.writeFieldBegin("queryId", TType.STRING, 1)
        writer.writeString(self._query_id)
        writer.writeFieldEnd()
        writer.writeFieldStop()
        writer.writeStructEnd()
