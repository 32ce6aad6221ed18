"""Parses CREATE, ALTER, DROP and SHOW for scheduled queries."""

from collections.abc import Callable

from querybeat import limits
from querybeat.model.command import Dialect, Step
from querybeat.model.definition import DEFAULT_CLUSTER, Definition
from querybeat.sql import splitter
from querybeat.sql.grammar import body
from querybeat.sql.grammar.folders import is_about_folders, read_about_folders
from querybeat.sql.grammar.options import OF_THE_STEP, OPTIONS, Options, shared_dialect
from querybeat.sql.grammar.reader import Reader
from querybeat.sql.grammar.shapes import Number, read_settings
from querybeat.sql.grammar.statements import (
    Alteration,
    AlterSchedule,
    BackfillMode,
    BackfillSchedule,
    CreateSchedule,
    DropSchedule,
    ExecuteSchedule,
    RenameSchedule,
    ResetWatermark,
    ScheduleStatement,
    SetEnabled,
    SetEnd,
    SetOptions,
    SetSql,
    SetSteps,
    SetUpstreams,
    ShowCreate,
    ShowSchedules,
)
from querybeat.sql.grammar.triggers import read_instant, read_timing
from querybeat.sql.quoting import Quoting
from querybeat.sql.tokens import Kind
from querybeat.timing.zones import parse_as_written

QuotingOf = Callable[[str | None], Quoting]
DefinitionOf = Callable[[str], Definition | None]

_OPENINGS = {"CREATE", "CREATE OR REPLACE", "ALTER", "DROP", "SHOW", "SHOW CREATE"}
_STATES = {"ENABLE": True, "ENABLED": True, "DISABLE": False, "DISABLED": False}
_CLAUSES = {"CRON", "UNIX", "EVERY", "STARTING", "ENDING", "EXECUTED", *_STATES, "AFTER", "WITH"}
_CLAUSE_ORDER = (
    "The clauses go in this order: [UNIX] CRON or EVERY, STARTING, ENDING, EXECUTED AS, "
    "ENABLED or DISABLED, AFTER, WITH, AS."
)


def is_schedule_statement(script: str, offset: int = 0) -> bool:
    """Whether the next statement is one of ours, or plainly a slip for one."""
    start = splitter.statement_start(script, offset)
    words = splitter.leading_words(script, 5, start)
    if words[:1] in (("GRANT",), ("REVOKE",)) or words[:2] == ("SHOW", "FOLDERS"):
        return is_about_folders(Reader(script, start))
    for place, word in enumerate(words):
        slip = word == "SCHEDULE" and words[place + 1 : place + 2] in (("QUERY",), ("QUERIES",))
        if word == "SCHEDULED" or slip:
            return " ".join(words[:place]) in _OPENINGS
    return False


def parse(
    script: str, offset: int, quoting_of: QuotingOf, definition_of: DefinitionOf | None = None
) -> tuple[ScheduleStatement, int]:
    """The next statement, and the offset of its `;` or of the script's end.

    A body ends by the rules of the cluster that will run it. `quoting_of` gives those for a
    cluster's name, or for None the current cluster's. For ALTER ... AS, `definition_of` finds the
    schedule by its name; without it, the current cluster's rules apply.
    """
    start = splitter.statement_start(script, offset)
    parser = _Parser(Reader(script, start), quoting_of, definition_of)
    statement = parser.statement()
    end = parser.reader.finish()
    limits.check(end - start, limits.STATEMENT_CHARS, "characters in a statement")
    return statement, end


class _Parser:
    def __init__(
        self, reader: Reader, quoting_of: QuotingOf, definition_of: DefinitionOf | None
    ) -> None:
        self.reader = reader
        self._quoting_of = quoting_of
        self._definition_of = definition_of

    def statement(self) -> ScheduleStatement:
        reader = self.reader
        if reader.sees("GRANT", "REVOKE", "SHOW FOLDERS"):
            return read_about_folders(reader)
        if reader.accept("CREATE"):
            return self._create()
        if reader.accept("ALTER SCHEDULED QUERY"):
            statement = self._alter(self._name())
            reader.finish("ALTER makes one change at a time.")
            return statement
        if reader.accept("DROP SCHEDULED QUERY"):
            if_exists = self._condition("IF EXISTS")
            return DropSchedule(self._name(), if_exists, force=bool(reader.accept("FORCE")))
        reader.expect("SHOW")
        if reader.accept("CREATE SCHEDULED QUERY"):
            return ShowCreate(self._name())
        reader.expect("SCHEDULED QUERIES")
        has_pattern = reader.accept("LIKE") or reader.token.kind is Kind.STRING
        return ShowSchedules(reader.string("a pattern") if has_pattern else None)

    def _create(self) -> CreateSchedule:
        reader = self.reader
        or_replace = bool(reader.accept("OR REPLACE"))
        reader.expect("SCHEDULED QUERY")
        condition = reader.token
        if_not_exists = self._condition("IF NOT EXISTS")
        if or_replace and if_not_exists:
            message = "OR REPLACE and IF NOT EXISTS contradict each other. Keep one."
            raise reader.fault(message, condition)
        name = self._name()
        timing = read_timing(reader)
        if timing is None:
            raise reader.unexpected(advice=self._order_advice())
        end = self._end()
        owner = self._owner()
        enabled = self._state()
        after = self._upstreams() or SetUpstreams(())
        options = read_settings(reader, OPTIONS) if reader.accept("WITH") else {}
        if not self._as():
            raise reader.unexpected(advice=self._order_advice())
        return CreateSchedule(
            name=name,
            or_replace=or_replace,
            if_not_exists=if_not_exists,
            owner=owner,
            enabled=enabled,
            timing=timing,
            end=end,
            after=after.names,
            options=options,
            steps=self._new_steps(options),
            notices=timing.notices,
        )

    def _new_steps(self, options: Options) -> tuple[Step, ...]:
        misplaced = next((name for name in OF_THE_STEP if options.get(name)), None)
        if self.reader.token.keyword == "STEPS" and misplaced:
            message = (
                f"With STEPS, each step has its own {misplaced}. Move the option into the steps."
            )
            raise self.reader.fault(message, field=misplaced)
        if steps := body.read_steps(self.reader):
            return steps
        cluster = (options["cluster"] or DEFAULT_CLUSTER) if "cluster" in options else None
        macros = [macro.name for macro in options.get("macros") or ()]
        quoting = self._quoting(options.get("source") or cluster, options.get("dialect"))
        return (body.read_statement(self.reader, quoting, macros),)

    def _alter(self, name: str) -> ScheduleStatement:
        reader = self.reader
        if timing := read_timing(reader):
            end = self._end()
            changes = (timing, end) if end else (timing,)
            return AlterSchedule(name, changes=changes, notices=timing.notices)
        if change := self._end() or self._upstreams():
            return AlterSchedule(name, changes=(change,))
        if (owner := self._owner()) is not None:
            return AlterSchedule(name, owner)
        if (enabled := self._state()) is not None:
            return SetEnabled(name, enabled)
        if reader.accept("EXECUTE"):
            return ExecuteSchedule(name)
        if reader.accept("BACKFILL"):
            return self._backfill(name)
        if reader.accept("RENAME TO"):
            return RenameSchedule(name, self._name())
        if reader.accept("RESET WATERMARK"):
            return ResetWatermark(name, self._watermark() if reader.accept("TO") else None)
        if reader.accept("SET"):
            return self._set(name)
        if self._as():
            return self._alter_body(name)
        raise reader.unexpected()

    def _watermark(self) -> str:
        if self.reader.token.kind is Kind.STRING:
            return self.reader.string("a value")
        return str(Number().read(self.reader, "watermark"))

    def _set(self, name: str) -> AlterSchedule:
        opening = self.reader.token
        options = read_settings(self.reader, OPTIONS)
        if not options:
            raise self.reader.fault("SET is empty. Name an option, such as (retry = 2).", opening)
        return AlterSchedule(name, changes=(SetOptions(options),))

    def _alter_body(self, name: str) -> AlterSchedule:
        own_dialects = self.reader.token.keyword == "STEPS"
        steps = body.read_steps(self.reader) or (self._replacement_statement(name),)
        change: Alteration = SetSteps(steps) if own_dialects else SetSql(steps[0])
        return AlterSchedule(name, changes=(change,))

    def _replacement_statement(self, name: str) -> Step:
        current = self._definition_of(name) if self._definition_of else None
        if current is None:
            return body.read_statement(self.reader, self._quoting_of(None), ())
        source = current.steps[0].source if len(current.steps) == 1 else None
        quoting = self._quoting(source or current.cluster, shared_dialect(current.steps))
        return body.read_statement(self.reader, quoting, [macro.name for macro in current.macros])

    def _quoting(self, cluster: str | None, dialect: Dialect | None) -> Quoting:
        if dialect in (Dialect.DUCKDB, Dialect.PRESTO):
            return Quoting.STANDARD
        return self._quoting_of(cluster)

    def _backfill(self, name: str) -> BackfillSchedule:
        reader = self.reader
        reader.expect("FROM")
        start = reader.value("a time", lambda text: _checked_time(text, "from"))
        reader.expect("TO")
        end = reader.value("a time", lambda text: _checked_time(text, "to"))
        mode = BackfillMode.ALL if reader.accept("ALL") else BackfillMode.OWED
        if reader.accept("DRY RUN"):
            mode |= BackfillMode.DRY_RUN
        return BackfillSchedule(name, start, end, mode)

    def _name(self) -> str:
        return self.reader.name("a schedule's name")

    def _condition(self, phrase: str) -> bool:
        """IF is not reserved, so it takes the next word to tell it from a name."""
        reader = self.reader
        opens = reader.token.keyword == "IF" and reader.following().keyword in ("NOT", "EXISTS")
        return opens and bool(reader.expect(phrase))

    def _end(self) -> SetEnd | None:
        reader = self.reader
        if not reader.accept("ENDING"):
            return None
        return SetEnd(None if reader.accept("NONE") else read_instant(reader, "ending"))

    def _owner(self) -> str | None:
        return self.reader.string("a user's name") if self.reader.accept("EXECUTED AS") else None

    def _state(self) -> bool | None:
        if self.reader.token.keyword in ("ENABLE", "DISABLE"):
            return _STATES[self.reader.take().keyword]
        if self.reader.accept("ENABLED"):
            return True
        return False if self.reader.accept("DISABLED") else None

    def _upstreams(self) -> SetUpstreams | None:
        reader = self.reader
        if not reader.accept("AFTER"):
            return None
        if reader.accept("NONE"):
            return SetUpstreams(())
        return SetUpstreams(tuple(reader.several(self._name)))

    def _as(self) -> bool:
        return bool(self.reader.accept("DEFINED AS", "AS"))

    def _order_advice(self) -> str:
        return _CLAUSE_ORDER if self.reader.token.keyword in _CLAUSES else ""


def _checked_time(text: str, field: str) -> str:
    parse_as_written(text, field=field)
    return text
