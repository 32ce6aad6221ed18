"""SQL over REST."""

from collections.abc import Generator
from contextlib import closing

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, Response, StreamingResponse
from pydantic import Field

from querybeat.doors.refusals import status_of
from querybeat.doors.rest.common import Body, Me
from querybeat.doors.rest.errors import error_json, error_reply
from querybeat.doors.rest.shapes import Json, result_json
from querybeat.doors.sql.connection import Connection
from querybeat.doors.waiting import JsonLines, while_connected
from querybeat.engines.execution import Execution
from querybeat.engines.results import StreamedExecution
from querybeat.errors import QuerybeatError
from querybeat.model.command import Dialect
from querybeat.model.result import Result
from querybeat.service.caller import Caller

router = APIRouter(tags=["sql"])


class Sql(Body):
    sql: str
    cluster: str | None = None
    dialect: Dialect = Field(Dialect.HIVE, description="How the embedded engine reads the SQL.")


class Script(Sql):
    settings: list[str] = Field(
        [], description="`settings` of the last reply, to carry on from it."
    )


def _connect(caller: Caller, body: Sql) -> closing[Connection]:
    door = "sql" if caller.door == "rest" else caller.door
    return closing(Connection(caller.through(door), body.cluster, body.dialect))


@router.post("/sql")
async def run_sql(caller: Me, body: Sql, request: Request) -> JSONResponse:
    """Run the statements in order, in one connection, and answer for the last."""

    def work(execution: Execution) -> JSONResponse:
        with _connect(caller, body) as connection:
            reply = result_json(connection.execute(body.sql, execution))
        if warnings := body.warnings():
            reply["warnings"] = warnings
        return JSONResponse(reply)

    return await while_connected(request, work)


@router.post("/sql/script")
async def run_script(caller: Me, body: Script, request: Request) -> JSONResponse:
    """Like `POST sql`, but it answers for each statement, also beside an error."""

    def work(execution: Execution) -> JSONResponse:
        results: list[Json] = []
        settings = list(body.settings)
        reply = {"results": results, "settings": settings, "warnings": body.warnings()}
        try:
            with closing(_answers(caller, body, settings, execution)) as answers:
                for result in answers:
                    results.append(result_json(result))
                    # The caps hold for the reply as a whole.
                    execution.max_rows = max(execution.max_rows - len(result.rows), 1000)
        except QuerybeatError as error:
            return error_reply(status_of(error), str(error), beside=reply)
        return JSONResponse(reply)

    return await while_connected(request, work)


@router.post("/sql/stream", response_class=StreamingResponse)
async def stream_script(caller: Me, body: Script) -> Response:
    """Like `POST sql/script` with no cap on rows, as lines of JSON.

    Each line is a batch of a result, and has `more` while that result goes on. The last line has
    `settings`, and `error` if a statement failed. Without that line the stream has broken off.
    """

    def deliver(batch: Result) -> None:
        lines.write(result_json(batch) | {"more": True})

    def work(execution: Execution) -> None:
        settings = list(body.settings)
        end: Json = {"settings": settings, "warnings": body.warnings()}
        try:
            with closing(_answers(caller, body, settings, execution)) as answers:
                for result in answers:
                    lines.write(result_json(result) | {"more": False})
        except QuerybeatError as error:
            if not lines.has_begun:
                raise
            end["error"] = error_json(status_of(error), str(error))
        lines.write(end)

    lines = JsonLines(work, StreamedExecution(deliver))
    return lines


def _answers(
    caller: Caller, body: Script, settings: list[str], execution: Execution
) -> Generator[Result, None, None]:
    """Adds to `settings` each statement that a later request must repeat."""
    with _connect(caller, body) as connection:
        for setting in body.settings:
            connection.execute(setting, execution)
        for answer in connection.answers(body.sql, execution):
            if answer.changes_settings:
                settings.append(answer.statement)
            yield answer.result
