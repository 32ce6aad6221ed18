"""One client's connection: cuts its scripts into statements, and sends each where it belongs."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache

from querybeat import catalog
from querybeat.doors.sql import processlist, scheduled
from querybeat.doors.sql.transactions import Transaction, transaction_at
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled, Exclusive, StatementFailed
from querybeat.engines.scripts import STILL_OPEN
from querybeat.errors import Conflict, Invalid, NotFound, Unavailable
from querybeat.model.command import Dialect
from querybeat.model.definition import DEFAULT_CLUSTER, Definition
from querybeat.model.result import Column, Result
from querybeat.service import queries
from querybeat.service.caller import Caller
from querybeat.service.schedules import schedules
from querybeat.service.statements import statements
from querybeat.service.statements.register import Entry
from querybeat.sql import grammar, splitter
from querybeat.sql.quoting import Quoting

_SYSTEM_DATABASE = rf"`?({'|'.join(catalog.DATABASES)})`?"
_USE_SYSTEM = re.compile(rf"USE\s+{_SYSTEM_DATABASE}", re.IGNORECASE)
_SHOW_SYSTEM = re.compile(rf"SHOW\s+TABLES(?:\s+(?:IN|FROM)\s+{_SYSTEM_DATABASE})?", re.IGNORECASE)
_POSITION = re.compile(r"([Ll]ine) (\d+), column (\d+)")


@dataclass(frozen=True, slots=True)
class Answer:
    statement: str
    result: Result
    ending: str = ""  # The COMMIT or ROLLBACK after it, where that has no answer of its own.

    @property
    def changes_settings(self) -> bool:
        """Whether a new connection must repeat the statement to be like this one."""
        return splitter.leading_words(self.statement, 1) in (("USE",), ("SET",), ("RESET",))


class Connection:
    """For one thread at a time. A door that keeps it open sets `caller` anew for each request."""

    def __init__(
        self,
        caller: Caller,
        cluster: str | None = None,
        dialect: Dialect = Dialect.HIVE,
        *,
        statement_id: str | None = None,
    ) -> None:
        """With a `statement_id`, its scripts go by that among the live statements."""
        self.caller = caller
        self._statement_id = statement_id
        self._link = queries.ClusterLink(cluster or DEFAULT_CLUSTER, dialect)
        self._system_database: str | None = None
        self._chosen_database = False
        self._in_transaction = False
        if cluster:
            caller.node.context.engine(cluster)

    @property
    def cluster(self) -> str:
        return self._link.cluster

    @property
    def database(self) -> str | None:
        """Where a schedule made now would find its tables. None is the cluster's default."""
        return self._link.database if self._chosen_database else None

    @property
    def quoting(self) -> Quoting:
        return self._link.quoting(self.caller)

    def execute(self, script: str, execution: Execution | None = None) -> Result:
        """The last statement's result, with the notices of all."""
        result = None
        notices: dict[str, None] = {}
        for answer in self.answers(script, execution or Execution()):
            result = answer.result
            notices.pop(STILL_OPEN, None)  # Only the last statement can tell.
            notices |= dict.fromkeys(result.notices)
        if result is None:
            raise Invalid("There is no statement to run. Send some SQL.", field="sql")
        return replace(result, notices=tuple(notices))

    def answers(self, script: str, execution: Execution) -> Iterator[Answer]:
        """Runs each statement as it is asked for. A faulty one raises, and ends the script."""
        with ExitStack() as held:

            @cache
            def entry() -> Entry:
                """Made on demand, so that a user with no place left can still list and cancel."""
                place = statements.admitted(
                    self.caller, self.cluster, execution, self._statement_id
                )
                return held.enter_context(place)

            yield from self._answers(script, execution, entry)

    def _answers(
        self, script: str, execution: Execution, entry: Callable[[], Entry]
    ) -> Iterator[Answer]:
        offset = 0
        quoting = self.quoting
        while (start := splitter.statement_start(script, offset, quoting)) < len(script):
            if execution.cancelled:
                raise Cancelled("The script was cancelled.")
            try:
                if own := processlist.answer(self.caller, self.cluster, script, start, quoting):
                    result, offset = own
                    answers = [Answer(script[start:offset], result)]
                else:
                    entry().reached(script, start)
                    answers, offset = self._perform(script, offset, start, execution)
            except (Conflict, NotFound) as error:
                raise _in_script(Invalid(str(error)), script, start) from None
            except Unavailable as error:
                if not offset:
                    raise
                # Sending the whole script again would repeat the statements that ran.
                line, _ = splitter.position(script, start)
                raise Invalid(f"The statement at line {line}: {error}") from None
            yield from map(self._telling_of_transaction, answers)

    def _telling_of_transaction(self, answer: Answer) -> Answer:
        """A statement that we answer ourselves leaves the cluster's transaction open."""
        notices = answer.result.notices
        if not self._in_transaction or STILL_OPEN in notices:
            return answer
        return replace(answer, result=replace(answer.result, notices=(*notices, STILL_OPEN)))

    def _perform(
        self, script: str, offset: int, start: int, execution: Execution
    ) -> tuple[list[Answer], int]:
        """The statement, or the whole transaction, that begins at `start`, and where it ends."""
        if grammar.is_schedule_statement(script, start):
            result, end = self._scheduled(script, start)
        elif transaction := self._transaction_at(script, offset):
            return self._transact(script, transaction, execution), transaction.pieces[-1].end
        else:
            result, end = self._other(script, offset, execution)
        return [Answer(script[start:end], result)], end

    def _scheduled(self, script: str, start: int) -> tuple[Result, int]:
        statement, end = grammar.parse(script, start, self._quoting, self._definition)
        try:
            result = scheduled.perform(
                self.caller, statement, cluster=self.cluster, database=self.database
            )
        except StatementFailed as error:
            body = grammar.command_text(statement)
            if body and (body_start := script.rfind(body, start, end)) >= 0:
                raise _placed(error, script, body_start) from None
            raise _in_script(error, script, start) from None
        except Invalid as error:
            raise _in_script(error, script, start) from None
        return result, end

    def _transaction_at(self, script: str, offset: int) -> Transaction | None:
        """The embedded engine takes all the locks of a transaction before its first statement."""
        if not isinstance(self.caller.node.engines.get(self.cluster), Exclusive):
            return None
        try:
            return transaction_at(script, offset, self.quoting)
        except StatementFailed as error:
            raise _in_script(error, script, splitter.statement_start(script, offset)) from None

    def _transact(
        self, script: str, transaction: Transaction, execution: Execution
    ) -> list[Answer]:
        """The result goes with the last statement before the COMMIT."""
        try:
            result = queries.on_cluster(self.caller, self._link, transaction.text, execution)
        except StatementFailed as error:
            cause, piece = transaction.blamed(error)
            raise _placed(cause, script, piece.offset) from None
        answers = [Answer(piece.text, Result()) for piece in transaction.pieces[:-1]]
        answers[-1] = replace(answers[-1], result=result, ending=transaction.pieces[-1].text)
        for answer in answers:
            self._note_use(answer.statement)
        return answers

    def _other(self, script: str, offset: int, execution: Execution) -> tuple[Result, int]:
        """The cluster gets its comments too, which may be hints or tags."""
        statement = splitter.statement_from(script, offset, self.quoting)
        bare = statement.text[splitter.skip_blank(statement.text) :]
        try:
            result = self._on_system_tables(bare, execution)
            if result is None:
                self._in_transaction = False  # An error may end it.
                result = queries.on_cluster(self.caller, self._link, statement.text, execution)
                self._in_transaction = STILL_OPEN in result.notices
        except StatementFailed as error:
            raise _placed(error, script, statement.offset) from None
        if not _USE_SYSTEM.fullmatch(bare):
            self._note_use(bare)
        return result, statement.end

    def _note_use(self, statement: str) -> None:
        if splitter.leading_words(statement, 1) == ("USE",):
            self._system_database, self._chosen_database = None, True

    def _on_system_tables(self, statement: str, execution: Execution) -> Result | None:
        if use := _USE_SYSTEM.fullmatch(statement):
            self._system_database = use[1].lower()
            return Result()
        show = _SHOW_SYSTEM.fullmatch(statement)
        if show and (database := show[1] or self._system_database):
            names = tuple((table,) for each, table in catalog.VIEWS if each == database.lower())
            return Result(columns=(Column("tab_name"),), rows=names)
        query = catalog.catalog_query(statement, self._system_database)
        return queries.on_catalog(self.caller, query, execution) if query else None

    def _quoting(self, cluster: str | None) -> Quoting:
        return queries.quoting_on(self.caller, cluster) if cluster else self.quoting

    def _definition(self, name: str) -> Definition | None:
        schedule = schedules.find(self.caller, name)
        return schedule.definition if schedule else None

    def close(self) -> None:
        self._link.close()


def _placed(error: StatementFailed, script: str, offset: int) -> Invalid:
    """An engine counts lines from the text that it was sent, and the user from the script."""
    first_line, first_column = splitter.position(script, offset)

    def shift(position: re.Match[str]) -> str:
        line, column = int(position[2]), int(position[3])
        if line == 1:
            column += first_column - 1
        return f"{position[1]} {line + first_line - 1}, column {column}"

    message, shifted = _POSITION.subn(shift, str(error), count=1)
    if not shifted:
        return _in_script(error, script, splitter.statement_start(script, offset))
    return type(error)(message, field=error.field)


def _in_script(error: Invalid, script: str, offset: int) -> Invalid:
    """Says which statement it was, unless it is on the script's first line."""
    line, _ = splitter.position(script, offset)
    if line == 1:
        return error
    return type(error)(f"The statement at line {line}: {error}", field=error.field)
