"""Starting, reading and cancelling the worksheet's scripts. Not even an admin reads another's."""

from collections.abc import Callable
from functools import partial

from querybeat import limits
from querybeat.errors import CommitInDoubt, Invalid, NotFound, TooMany, Unavailable
from querybeat.metastore import sheet_rows, sheets
from querybeat.model.result import Result, Row
from querybeat.model.sheet import Outline, PastSheet, Progress, Setup, Sheet
from querybeat.service.audit import record
from querybeat.service.caller import Caller
from querybeat.service.statements.recording import Recorder
from querybeat.service.statements.register import new_id
from querybeat.sql import splitter

ROWS_ARE_GONE = (
    "Its rows are no longer kept. Results stay for a day, and within "
    f"{limits.SHEET_BYTES // 2**20} MB for each user."
)

_QUICK_SECONDS = 1


def start(caller: Caller, sql: str, setup: Setup, perform: Callable[[Recorder], None]) -> Sheet:
    """`perform` runs the script on a thread of its own. A quick one has ended by the return.

    It takes no right: as through any door, each statement is checked for those that it needs.
    """
    limits.check(len(sql), limits.STATEMENT_CHARS, "characters in a script")
    limits.check(len(setup.settings), limits.SHEET_SETTINGS, "settings")
    set_up_by = (setup.cluster, setup.database or "", *setup.settings)
    limits.check(sum(map(len, set_up_by)), limits.STATEMENT_CHARS, "characters in the settings")
    if splitter.statement_start(sql) == len(sql):
        raise Invalid("There is no statement to run. Write some SQL.")
    sheet = Sheet(
        id=new_id(),
        owner=caller.principal.name,
        node=caller.node.context.node,
        sql=sql,
        setup=setup,
        progress=Progress(setup=setup),
        started_at=caller.now(),
    )
    recorder = Recorder(caller.node, sheet)
    try:
        with caller.store.write() as tx:
            sheets.add(tx, caller.namespace, sheet)
    except CommitInDoubt as error:
        # If it was stored after all, it must not show as running for ever.
        recorder.failure = Unavailable("The metastore went away. Nothing was run, so try again.")
        caller.node.background.start(recorder.end, recorder.execution)
        raise recorder.failure from error
    thread = caller.node.background.start(partial(recorder.run, perform), recorder.execution)
    thread.join(_QUICK_SECONDS)
    if isinstance(recorder.failure, TooMany):
        raise recorder.failure
    return recorder.sheet


def history(caller: Caller) -> list[PastSheet]:
    """Newest first."""
    with caller.store.read() as tx:
        return sheets.history(tx, _reader(caller))


def clear_history(caller: Caller) -> int:
    """With the results. Returns how many scripts went: those that still run stay."""
    with caller.store.write() as tx:
        return sheets.clear(tx, _reader(caller))


def get(caller: Caller, sheet_id: str) -> Sheet:
    with caller.store.read() as tx:
        sheet = sheets.find(tx, _reader(caller), limits.storable(sheet_id))
    if sheet is None:
        raise NotFound(
            f"Your history has no such script. It keeps your last {limits.SHEETS}, and shows "
            "nobody another's."
        )
    return sheet


def rows(caller: Caller, sheet_id: str, number: int, wanted: range) -> tuple[Row, ...] | None:
    """Of the statement with that number. None if they are no longer kept."""
    with caller.store.read() as tx:
        return sheet_rows.read(tx, caller.principal.name, sheet_id, number, wanted)


def result(caller: Caller, sheet_id: str, number: int | None) -> Result:
    """All that was kept of one statement's answer. By default, of the last that gave a table."""
    outline = _table_of(get(caller, sheet_id), number)
    kept = rows(caller, sheet_id, outline.number, range(outline.row_count))
    if kept is None:
        raise NotFound(f"Statement {outline.number} has no result any more. {ROWS_ARE_GONE}")
    return Result(columns=outline.columns, rows=kept, truncated=outline.truncated)


def cancel(caller: Caller, sheet_id: str) -> None:
    """It ends once its engine has stopped. One that has ended is left as it is."""
    sheet, user = get(caller, sheet_id), caller.principal.name
    if not sheet.is_running:
        return
    with caller.store.write() as tx:
        sheets.request_cancel(tx, sheet.id, user)
        record(tx, caller, "statement.cancel", sheet.id, f"of {user}, on {sheet.setup.cluster}")
    caller.node.statements.cancel(sheet.id, user)


def _table_of(sheet: Sheet, number: int | None) -> Outline:
    for outline in reversed(sheet.progress.outlines):
        if outline.columns and number in (None, outline.number):
            return outline
    raise NotFound("This script has no such result. Open its page to see those that it has.")


def _reader(caller: Caller) -> sheets.Reader:
    node = caller.node.context.node
    return sheets.Reader(caller.namespace, caller.principal.name, node, caller.now())
