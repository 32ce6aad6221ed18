"""What the table browser and the SQL editor ask for, as JSON."""

from dataclasses import asdict

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from querybeat.doors.console import replies
from querybeat.doors.console.visitor import Me
from querybeat.doors.refusals import status_of
from querybeat.doors.waiting import while_connected
from querybeat.engines.execution import Execution
from querybeat.errors import QuerybeatError
from querybeat.model import built_in_macros
from querybeat.model.command import Dialect
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.model.sheet import Setup
from querybeat.service.statements import table_names

router = APIRouter()


@router.get("/macros")
def macros() -> list[str]:
    return sorted(built_in_macros.NAMES)


@router.get("/names")
async def names(
    request: Request,
    caller: Me,
    cluster: str = "",
    dialect: Dialect = Dialect.HIVE,
    within: str | None = None,
    database: str | None = None,
    table: str | None = None,
) -> Response:
    """`within` is the database in use, where that names a catalog."""
    setup = Setup(cluster=cluster or DEFAULT_CLUSTER, dialect=dialect, database=within)

    def work(execution: Execution) -> Response:
        try:
            found = table_names.listed(caller, setup, database, table, execution)
        except QuerybeatError as error:
            return JSONResponse({"error": str(error)}, status_of(error), replies.HEADERS)
        return JSONResponse([asdict(name) for name in found], headers=replies.HEADERS)

    return await while_connected(request, work)
