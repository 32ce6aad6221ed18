"""Stores what a worksheet's script does while it runs, for any node to show."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from querybeat import limits
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled, UnknownOutcome
from querybeat.engines.scripts import STILL_OPEN
from querybeat.errors import CommitInDoubt, QuerybeatError, Unavailable
from querybeat.metastore import sheet_rows, sheets
from querybeat.model.result import Result
from querybeat.model.sheet import Outline, Sheet, SheetState
from querybeat.service.node import Node
from querybeat.service.statements import carrying
from querybeat.sql import splitter

log = logging.getLogger(__name__)

_SHOWN_CHARS = 200
_RETRY_SECONDS = 1
_OUTAGES = (Unavailable, CommitInDoubt)


class Recorder:
    """For the script's own thread."""

    def __init__(self, node: Node, sheet: Sheet) -> None:
        self._node = node
        self.sheet = sheet
        self.execution = Execution()
        self.failure: QuerybeatError | None = None

    def run(self, perform: Callable[["Recorder"], None]) -> None:
        try:
            perform(self)
        except QuerybeatError as error:
            self.failure = error
        except Exception:
            log.exception("The worksheet's script %s met a fault.", self.sheet.id)
            self.failure = UnknownOutcome(
                "Querybeat met a fault of its own. The node's log has the trace."
            )
        self.end()

    def answered(self, statement: str, result: Result, database: str | None) -> None:
        """An outage of the metastore costs the rows, and does not stop the script half done."""
        statement = limits.storable(statement[splitter.skip_blank(statement) :].rstrip("; \t\r\n"))
        progress = carrying.after(self.sheet.progress, statement, result, database)
        # The embedded engine runs a whole transaction before it answers for the BEGIN.
        begins = splitter.leading_words(statement, 1) in (("BEGIN",), ("START",))
        outline = Outline(
            number=progress.statements_done + 1,
            statement=limits.abridged(statement, _SHOWN_CHARS),
            columns=result.columns,
            row_count=len(result.rows),
            truncated=result.truncated,
            rows_written=None if begins else self.execution.rows_written,
            notices=tuple(limits.storable(each) for each in result.notices if each != STILL_OPEN),
        )
        self.execution.rows_written = None
        outlines = (*progress.outlines, outline)[-limits.SHEET_ANSWERS :]
        self.sheet = replace(self.sheet, progress=replace(progress, outlines=outlines))
        with suppress(*_OUTAGES):
            self._store_rows(outline.number, result)
            with self._node.store.write() as tx:
                sheets.save(tx, self.sheet)
                sheet_rows.drop_before(tx, self.sheet.id, outlines[0].number)

    def _store_rows(self, number: int, result: Result) -> None:
        """Each batch makes room for itself, since the node may die before the next."""
        store = self._node.store
        for batch in sheet_rows.packed(result.rows):
            with store.write() as tx:
                sheet_rows.add(tx, self.sheet.id, number, batch, store.now())
                sheet_rows.keep_within_budget(tx, self.sheet.owner)

    def end(self) -> None:
        """Waits out an outage, or the page would say for ever that it is running."""
        store, closing = self._node.store, self._node.background.closing
        state, error = _state_after(self.failure), self.failure and str(self.failure)
        if state is SheetState.CANCELLED and closing.is_set():
            error = "The script was cancelled, because its node stopped."
        error = error and limits.storable(limits.abridged(error, limits.ERROR_CHARS))
        self.sheet = replace(self.sheet, state=state, error=error or None, finished_at=store.now())
        while True:
            with suppress(*_OUTAGES):
                with store.write() as tx:
                    sheets.save(tx, self.sheet)
                return
            if closing.wait(_RETRY_SECONDS):
                return


def _state_after(failure: QuerybeatError | None) -> SheetState:
    match failure:
        case None:
            return SheetState.SUCCEEDED
        case Cancelled():
            return SheetState.CANCELLED
        case UnknownOutcome() | CommitInDoubt():
            return SheetState.LOST
        case _:
            return SheetState.FAILED
