"""A node's live statements: it admits them, stops them, and tells other nodes of the slow ones."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from querybeat import limits
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled
from querybeat.errors import TooMany
from querybeat.metastore import live_statements, sheets
from querybeat.model.live_statement import ID_PREFIX, LiveStatement
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.ticker import Ticker
from querybeat.timing.durations import plural

log = logging.getLogger(__name__)

_SHOWN_CHARS = 1000
_SLOW = timedelta(seconds=1)  # A quicker statement costs the metastore nothing.
_PATIENCE = timedelta(milliseconds=500)  # A user's excess waits only behind younger statements.
_LOOK_EVERY_SECONDS = 0.25
_WAIT_SECONDS = 0.05
_IDLE_SECONDS = 60


def new_id() -> str:
    return ID_PREFIX + secrets.token_hex(6)


@dataclass(slots=True, eq=False)
class Entry:
    as_admitted: LiveStatement
    execution: Execution
    # Two threads write these, so each has a field of its own.
    text: str = ""
    cancelled_by: str | None = None
    why_stopped: str | None = None
    is_being_told: bool = False  # A cancel is on its way to the engine.

    @property
    def statement(self) -> LiveStatement:
        return replace(self.as_admitted, text=self.text, cancelled_by=self.cancelled_by)

    def reached(self, script: str, start: int) -> None:
        self.text = limits.storable(script[start : start + _SHOWN_CHARS])


class Register:
    def __init__(self, context: NodeContext) -> None:
        self._context = context
        self._changed = threading.Condition()  # Guards the entries.
        self._entries: dict[str, Entry] = {}
        self._published: set[LiveStatement] | None = set()  # None while a write is in doubt.
        self._is_idle = True
        self.watchdog = Ticker("watch over statements", self.step)

    def all(self) -> list[LiveStatement]:
        with self._changed:
            return [entry.statement for entry in self._entries.values()]

    @contextmanager
    def admitted(
        self,
        owner: str,
        door: str,
        cluster: str,
        execution: Execution,
        statement_id: str | None = None,
    ) -> Iterator[Entry]:
        """Raises TooMany."""
        with self._changed:
            self._wait_for_room(owner, execution)
            statement = LiveStatement(
                id=statement_id or new_id(),
                node=self._context.node,
                owner=owner,
                door=door,
                cluster=cluster,
                text="",
                started_at=self._context.store.now(),
            )
            entry = self._entries[statement.id] = Entry(statement, execution)
            if self._is_idle:
                self.watchdog.wake()
        try:
            yield entry
        except Cancelled:
            if entry.why_stopped:
                raise Cancelled(entry.why_stopped) from None
            raise
        finally:
            with self._changed:
                del self._entries[statement.id]
                self._changed.notify_all()

    def _wait_for_room(self, owner: str, execution: Execution) -> None:
        """So a burst of quick statements is served, and one of slow ones is refused at once."""
        asked_at = self._context.store.now()
        while True:
            live = (entry.as_admitted for entry in self._entries.values())
            own = [each.started_at for each in live if each.owner == owner]
            refusal = self._refusal(len(own))
            if refusal is None:
                return
            if execution.cancelled:
                raise Cancelled("The statement was cancelled.")
            if self._context.store.now() - max(own, default=asked_at) >= _PATIENCE:
                raise refusal
            self._changed.wait(_WAIT_SECONDS)

    def _refusal(self, own: int) -> TooMany | None:
        """The node's last places go to those who have the fewest."""
        config, live = self._context.config, len(self._entries)
        if own >= config.max_statements_per_user:
            return TooMany(
                f"You have {plural(own, 'statement')} running, which is max_statements_per_user. "
                "Try again when one has ended. `querybeat statements` lists and cancels them."
            )
        if own >= config.max_statements - live:
            return TooMany(
                f"This node is running {plural(live, 'statement')}, {own} of them yours, and its "
                f"max_statements is {config.max_statements}. Try again shortly."
            )
        return None

    def cancel(self, statement_id: str, user: str) -> None:
        """Does not wait. A statement that finishes all the same is reported as finished."""
        if entry := self._entries.get(statement_id):
            entry.cancelled_by = user
            self._stop(entry, f"The statement was cancelled by {user}.")

    def step(self) -> float:
        with self._changed:
            entries = list(self._entries.values())
            self._is_idle = not entries
        for entry in entries:
            if entry.why_stopped:
                self._stop(entry, entry.why_stopped)  # An early cancel can be lost.
        self._publish(self._context.store.now() - _SLOW, entries)
        if self._published:
            self._follow_orders(entries)
        return _LOOK_EVERY_SECONDS if entries else _IDLE_SECONDS

    def _publish(self, started_by: datetime, entries: list[Entry]) -> None:
        slow = {entry.statement for entry in entries if entry.statement.started_at <= started_by}
        if slow != self._published:
            self._published = None
            with self._context.store.write() as tx:
                live_statements.publish(tx, self._context.node, slow)
            self._published = slow

    def _follow_orders(self, entries: list[Entry]) -> None:
        """A cancel, or the disabling of a user, may have come through any node."""
        with self._context.store.read() as tx:
            cancels = live_statements.cancels_for(tx, self._context.node)
            # A worksheet's Cancel may come before its statement is published.
            cancels |= sheets.cancels_among(tx, [entry.statement.id for entry in entries])
        users = self._context.access.directory().users
        for entry in entries:
            statement = entry.statement
            if entry.why_stopped:
                continue
            if statement.id in cancels:
                self.cancel(statement.id, cancels[statement.id])
            elif users.get(statement.owner).disabled:
                why = f"The statement was cancelled, because user '{statement.owner}' was disabled."
                self._stop(entry, why)

    def _stop(self, entry: Entry, why: str) -> None:
        entry.why_stopped = entry.why_stopped or why
        entry.execution.cancelled = True
        if not entry.is_being_told:
            entry.is_being_told = True
            threading.Thread(target=_tell_engine, args=(entry,), daemon=True).start()


def _tell_engine(entry: Entry) -> None:
    try:
        entry.execution.cancel()
    except Exception as error:
        log.warning("Statement %s could not be cancelled yet: %s", entry.statement.id, error)
    finally:
        entry.is_being_told = False
