"""SQL over REST."""

from contextlib import closing
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from pydantic import Field

from querybeat.doors.refusals import status_of
from querybeat.doors.rest.common import Body, Me
from querybeat.doors.rest.errors import error_reply
from querybeat.doors.rest.shapes import result_json
from querybeat.doors.sql.connection import Connection
from querybeat.doors.waiting import while_connected
from querybeat.engines.execution import Execution
from querybeat.errors import QuerybeatError
from querybeat.model.command import Dialect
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
        results: list[dict[str, Any]] = []
        settings = list(body.settings)
        reply = {"results": results, "settings": settings, "warnings": body.warnings()}
        try:
            with _connect(caller, body) as connection:
                for setting in body.settings:
                    connection.execute(setting, execution)
                for answer in connection.answers(body.sql, execution):
                    results.append(result_json(answer.result))
                    # The caps hold for the reply as a whole.
                    execution.max_rows = max(execution.max_rows - len(answer.result.rows), 1000)
                    if answer.changes_settings:
                        settings.append(answer.statement)
        except QuerybeatError as error:
            return error_reply(status_of(error), str(error), beside=reply)
        return JSONResponse(reply)

    return await while_connected(request, work)
