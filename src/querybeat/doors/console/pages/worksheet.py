"""A worksheet for trying SQL before scheduling it."""

import time
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta

from fastapi import APIRouter, Request, Response

from querybeat.doors.console import replies
from querybeat.doors.console.visitor import Form, Me
from querybeat.doors.refusals import headers_for
from querybeat.doors.sql.connection import Answer, Connection
from querybeat.doors.waiting import while_connected
from querybeat.engines.execution import Execution
from querybeat.errors import Invalid, QuerybeatError, TooMany, suggest
from querybeat.model import built_in_macros
from querybeat.model.command import Dialect
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.service.admin import clusters
from querybeat.service.caller import Caller

router = APIRouter(prefix="/worksheet")

_ROWS = 500
_ANSWERS = 20


@dataclass(slots=True)
class Sheet:
    sql: str = ""
    cluster: str = DEFAULT_CLUSTER
    dialect: str = Dialect.HIVE
    answers: list[Answer] = field(default_factory=list)  # The last few.
    statements: int = 0
    error: str | None = None
    took: timedelta | None = None


@router.get("")
def blank(request: Request, caller: Me) -> Response:
    return _page(request, caller, Sheet())


@router.get("/macros")
def macros() -> list[str]:
    return sorted(built_in_macros.NAMES)


@router.post("")
async def run(request: Request, caller: Me, form: Form) -> Response:
    sheet = Sheet(
        sql=form.get("sql", ""),
        cluster=form.get("cluster", DEFAULT_CLUSTER),
        dialect=form.get("dialect", Dialect.HIVE),
    )

    def work(execution: Execution) -> Response:
        execution.max_rows = _ROWS
        began = time.monotonic()
        status = 200
        try:
            _execute(caller, sheet, execution)
        except QuerybeatError as error:
            sheet.error = str(error)
            status = 429 if isinstance(error, TooMany) else 200
        sheet.took = timedelta(seconds=time.monotonic() - began)
        return _page(request, caller, sheet, status)

    return await while_connected(request, work)


def _execute(caller: Caller, sheet: Sheet, execution: Execution) -> None:
    if sheet.dialect not in list(Dialect):
        raise Invalid(f"There is no such dialect. {suggest(sheet.dialect[:80], Dialect)}")
    with closing(Connection(caller, sheet.cluster, Dialect(sheet.dialect))) as connection:
        for answer in connection.answers(sheet.sql, execution):
            sheet.answers = [*sheet.answers, answer][-_ANSWERS:]
            sheet.statements += 1
    if not sheet.statements:
        raise Invalid("There is no statement to run. Write some SQL.")


def _page(request: Request, caller: Caller, sheet: Sheet, status: int = 200) -> Response:
    names = [each.cluster.name for each in clusters.overview(caller).clusters]
    page = replies.page(request, "worksheet.html", status, sheet=sheet, clusters=names)
    page.headers.update(headers_for(status))
    return page
