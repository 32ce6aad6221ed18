"""What each call of HiveServer2's service does. Requests and responses are Thrift's structs."""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from TCLIService import ttypes

from querybeat import limits
from querybeat.doors.hiveserver import metadata, structs
from querybeat.doors.hiveserver.call import Call
from querybeat.doors.hiveserver.operation import Operation
from querybeat.doors.hiveserver.session import Session
from querybeat.doors.hiveserver.settings import FETCH_SIZE, read_settings, statement_timeout
from querybeat.doors.hiveserver.statuses import (
    SUCCESS,
    TimedOut,
    Unsupported,
    error_code,
    sql_state,
)
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled
from querybeat.model.result import Result
from querybeat.service.statements import browsing
from querybeat.sql import grammar, splitter

_COLUMNAR = ttypes.TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V6
_NEWEST = ttypes.TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V10
_FETCH_LOG = 1
# JDBC asks for the status without a pause, and sends a cancel only between two such calls.
_STATUS_WAIT_SECONDS = 0.25
_CANCEL_WAIT_SECONDS = 5
_WITHOUT_ROWS = {
    "ALTER", "ANALYZE", "CREATE", "DELETE", "DROP", "GRANT", "INSERT", "KILL", "LOAD", "MERGE",
    "MSCK", "RESET", "REVOKE", "TRUNCATE", "UPDATE", "USE",
}  # fmt: skip


def open_session(call: Call, request: Any) -> Any:
    if request.client_protocol < _COLUMNAR:
        raise Unsupported("This client is older than Hive 0.13. Use a newer one.")
    settings = read_settings(request.configuration or {}, call.caller.principal.name)
    holder = call.client if call.client.holds_sessions else None
    protocol = min(request.client_protocol, _NEWEST)
    session = Session(call.caller, call.login, settings, protocol, holder)
    call.sessions.add(session)
    try:
        opening = Operation(session.opening(), call.caller.now)
        session.queue(opening)
        call.finish(session, opening)
    except Exception:
        call.sessions.close_those(lambda each: each is session)
        raise
    handle = ttypes.TSessionHandle(session.handle.thrift())
    return ttypes.TOpenSessionResp(SUCCESS, protocol, handle, {FETCH_SIZE: settings.fetch_size})


def close_session(call: Call, request: Any) -> Any:
    session = call.session(request)
    call.sessions.close_those(lambda each: each is session)
    return ttypes.TCloseSessionResp(SUCCESS)


def execute_statement(call: Call, request: Any) -> Any:
    session = call.session(request)
    timeout = statement_timeout(request.confOverlay or {}) or max(request.queryTimeout, 0)
    work = session.executing(call.login, request.statement)
    operation = Operation(work, call.caller.now, timeout or session.settings.timeout)
    operation.expects_rows = _may_have_rows(request.statement)
    call.sessions.add_operation(session, operation)
    session.queue(operation)
    if not request.runAsync:
        call.finish(session, operation)
    kind = ttypes.TOperationType.EXECUTE_STATEMENT
    handle = ttypes.TOperationHandle(operation.handle.thrift(), kind, operation.has_rows)
    return ttypes.TExecuteStatementResp(SUCCESS, handle)


def _may_have_rows(script: str) -> bool:
    """The handle must say before the statement has run. The status says for certain afterwards."""
    statements = grammar.split(script)
    last = statements[-1].text if statements else ""
    verb = "".join(splitter.leading_words(last, 1))
    if grammar.is_schedule_statement(last):
        return verb != "DROP"
    if verb == "SET":
        return "=" not in last  # Without a value, it shows the setting.
    return verb not in _WITHOUT_ROWS


def get_operation_status(call: Call, request: Any) -> Any:
    session, operation = call.operation(request)
    has_ended = operation.ended.wait(_STATUS_WAIT_SECONDS)
    response = ttypes.TGetOperationStatusResp(
        SUCCESS,
        operationStarted=_milliseconds(operation.started_at),
        hasResultSet=operation.has_rows,  # JDBC's executeAsync asks until it is told.
    )
    if not has_ended:
        states = ttypes.TOperationState
        is_waiting = operation.started_at is None
        response.operationState = states.PENDING_STATE if is_waiting else states.RUNNING_STATE
        return response
    response.operationState = _final_state(operation, session.protocol)
    response.operationCompleted = _milliseconds(operation.ended_at)
    if error := operation.error:
        response.sqlState, response.errorCode = sql_state(error), error_code(error)
        response.errorMessage = str(error)
    return response


def _final_state(operation: Operation, protocol: int) -> Any:
    match operation.error:
        case None:
            return ttypes.TOperationState.FINISHED_STATE
        case Cancelled():
            return ttypes.TOperationState.CANCELED_STATE
        case TimedOut() if protocol == _NEWEST:  # Older clients do not know the state.
            return ttypes.TOperationState.TIMEDOUT_STATE
        case _:
            return ttypes.TOperationState.ERROR_STATE


def _milliseconds(instant: datetime | None) -> int | None:
    return int(instant.timestamp() * 1000) if instant else None


def cancel_operation(call: Call, request: Any) -> Any:
    _, operation = call.operation(request)
    operation.cancel()
    operation.ended.wait(_CANCEL_WAIT_SECONDS)
    return ttypes.TCancelOperationResp(SUCCESS)


def close_operation(call: Call, request: Any) -> Any:
    call.sessions.close_operation(*call.operation(request))
    return ttypes.TCloseOperationResp(SUCCESS)


def get_result_set_metadata(call: Call, request: Any) -> Any:
    _, operation = call.operation(request)
    call.wait_for(operation)
    return ttypes.TGetResultSetMetadataResp(SUCCESS, operation.cursor.schema())


def fetch_results(call: Call, request: Any) -> Any:
    _, operation = call.operation(request)
    rewind = request.orientation == ttypes.TFetchOrientation.FETCH_FIRST
    if not rewind and request.orientation != ttypes.TFetchOrientation.FETCH_NEXT:
        raise Unsupported("Rows can be fetched onwards, or again from the first.")
    wanted = request.maxRows if request.maxRows > 0 else limits.HIVE_PAGE_ROWS
    size = min(wanted, limits.HIVE_PAGE_ROWS)
    if request.fetchType == _FETCH_LOG:
        cursor = operation.log_page(size, rewind=rewind)
    else:
        call.wait_for(operation)
        cursor = operation.cursor
    if rewind:
        cursor.position = 0
    page = cursor.next_page(size)
    return ttypes.TFetchResultsResp(SUCCESS, cursor.has_more, page)


def get_log(call: Call, request: Any) -> Any:
    _, operation = call.operation(request)
    return ttypes.TGetLogResp(SUCCESS, "\n".join(operation.whole_log()))


def get_info(call: Call, request: Any) -> Any:
    call.session(request)
    return ttypes.TGetInfoResp(SUCCESS, metadata.info(call.caller, request.infoType))


def set_client_info(call: Call, request: Any) -> Any:
    """Tools send their name, and fail if the call is unknown. It changes nothing in Hive either."""
    call.session(request)
    return structs.response("SetClientInfo", SUCCESS)


def get_query_id(call: Call, request: Any) -> Any:
    """The cluster's id for the statement, or else the handle's."""
    _, operation = call.operation(request)
    own_id = UUID(bytes=operation.handle.guid)
    return structs.QueryIdResponse(operation.execution.query_id or str(own_id))


def look_up(name: str, call: Call, request: Any) -> Any:
    """A catalog call. It has its own connection, so that it need not wait for a statement."""
    session = call.session(request)
    question = metadata.QUESTIONS[name]

    def work(execution: Execution) -> Result:
        with closing(browsing.browser(call.caller, session.settings.cluster, execution)) as browser:
            return question.answer(browser, request)

    operation = Operation(work, call.caller.now, session.settings.timeout)
    call.sessions.add_operation(session, operation)
    operation.run()
    call.finish(session, operation)
    handle = ttypes.TOperationHandle(operation.handle.thrift(), question.kind, hasResultSet=True)
    return getattr(ttypes, f"T{name}Resp")(SUCCESS, handle)


CALLS: dict[str, Callable[[Call, Any], Any]] = {
    "OpenSession": open_session,
    "CloseSession": close_session,
    "ExecuteStatement": execute_statement,
    "GetOperationStatus": get_operation_status,
    "CancelOperation": cancel_operation,
    "CloseOperation": close_operation,
    "GetResultSetMetadata": get_result_set_metadata,
    "FetchResults": fetch_results,
    "GetLog": get_log,
    "GetInfo": get_info,
    "SetClientInfo": set_client_info,
    "GetQueryId": get_query_id,
    **{name: partial(look_up, name) for name in metadata.QUESTIONS},
}
