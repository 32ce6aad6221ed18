"""A worksheet for trying SQL before scheduling it. Each Run gets an address of its own."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial

from fastapi import APIRouter, Request, Response

from querybeat import limits
from querybeat.doors.console import notices, replies, wording
from querybeat.doors.console.pages import names
from querybeat.doors.console.sheet_form import SheetForm
from querybeat.doors.console.visitor import Form, Me, PageNumber
from querybeat.doors.refusals import headers_for, status_of
from querybeat.doors.sql.connection import Connection
from querybeat.errors import Denied, Invalid, TooMany
from querybeat.model import built_in_macros
from querybeat.model.result import FileFormat, Result, Row
from querybeat.model.sheet import Outline, Sheet
from querybeat.service.admin import clusters
from querybeat.service.caller import Caller
from querybeat.service.statements import carrying, worksheet
from querybeat.service.statements.recording import Recorder
from querybeat.spreadsheet import to_file

router = APIRouter(prefix="/worksheet")
router.include_router(names.router)  # First, or /{sheet_id} would take its addresses.

_PAGE_ROWS = 100


@dataclass(frozen=True, slots=True)
class ShownAnswer:
    outline: Outline
    page: int
    last_page: int
    span: range  # Of the rows on this page, from 0.
    rows: tuple[Row, ...] | None  # None once they are no longer kept.


@router.get("")
def blank(request: Request, caller: Me) -> Response:
    return _page(request, caller, SheetForm())


@router.post("")
def run(request: Request, caller: Me, form: Form) -> Response:
    typed = SheetForm.posted(form)
    try:
        sheet = worksheet.start(caller, typed.sql, typed.setup, partial(_perform, caller))
    except (Invalid, TooMany) as error:
        page = _page(request, caller, typed, status=status_of(error), refusal=str(error))
        page.headers.update(headers_for(page.status_code))
        return page
    return replies.redirect(request, f"/worksheet/{sheet.id}")


@router.post("/clear")
def clear_history(request: Request, caller: Me) -> Response:
    removed = wording.counted(worksheet.clear_history(caller), "script")
    return replies.redirect(request, "/worksheet", notices.success(f"Removed {removed}."))


@router.get("/{sheet_id}")
def outcome(
    request: Request, caller: Me, sheet_id: str, statement: int = 0, page: PageNumber = 1
) -> Response:
    """`page` is of the rows of the statement with that number."""
    sheet = worksheet.get(caller, sheet_id)
    outlines = () if sheet.is_running else sheet.progress.outlines
    answers = [
        _shown(caller, sheet, each, page if each.number == statement else 1) for each in outlines
    ]
    return _page(request, caller, SheetForm(sheet.sql, sheet.progress.setup), sheet, answers)


@router.post("/{sheet_id}/cancel")
def cancel(request: Request, caller: Me, sheet_id: str) -> Response:
    worksheet.cancel(caller, sheet_id)
    return replies.redirect(request, f"/worksheet/{sheet_id}")


@router.get("/{sheet_id}/result.{form}")
def download(caller: Me, sheet_id: str, form: FileFormat, statement: int | None = None) -> Response:
    return replies.download(to_file(worksheet.result(caller, sheet_id, statement), form, "result"))


def _perform(caller: Caller, recorder: Recorder) -> None:
    sheet, setup = recorder.sheet, recorder.sheet.setup
    connection = Connection(caller, setup.cluster, setup.dialect, statement_id=sheet.id)
    with closing(connection):
        for statement in carrying.restoring(setup, connection.quoting):
            try:
                connection.execute(statement, recorder.execution)
            except (Invalid, Denied) as error:
                raise Invalid(
                    f"The script was not run, because {statement[:200]} failed before it: {error}\n"
                    "Change the database above, or untick that setting."
                ) from None
        for answer in connection.answers(sheet.sql, recorder.execution):
            recorder.answered(answer.statement, answer.result, connection.database)
            if answer.ending:
                recorder.answered(answer.ending, Result(), connection.database)


def _shown(caller: Caller, sheet: Sheet, outline: Outline, page: int) -> ShownAnswer:
    starts = range(0, max(outline.row_count, 1), _PAGE_ROWS)
    page = min(page, len(starts))
    span = range(outline.row_count)[starts[page - 1] :][:_PAGE_ROWS]
    rows = worksheet.rows(caller, sheet.id, outline.number, span)
    return ShownAnswer(outline, page, len(starts), span, rows)


def _page(
    request: Request,
    caller: Caller,
    form: SheetForm,
    sheet: Sheet | None = None,
    answers: list[ShownAnswer] | None = None,
    *,
    status: int = 200,
    refusal: str | None = None,
) -> Response:
    known = [each.cluster for each in clusters.overview(caller).clusters]
    return replies.page(
        request,
        "worksheet.html",
        status,
        form=form,
        sheet=sheet,
        answers=answers or [],
        refusal=refusal,
        history=worksheet.history(caller),
        clusters=[cluster for cluster in known if caller.principal.may_use(cluster.name)],
        macros=sorted(name for name in built_in_macros.NAMES if f"${name}$" in form.sql),
        rows_are_gone=worksheet.ROWS_ARE_GONE,
        limits=limits,
    )
