"""Schedules as SQL files: what an export writes, and what plan and apply read."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from querybeat.errors import Invalid
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.model.schedule import Schedule
from querybeat.service.caller import Caller
from querybeat.service.schedules.declared import Declared, refuse
from querybeat.service.schedules.exporting import with_names
from querybeat.sql import grammar, splitter, variables
from querybeat.sql.grammar.filling import Filling
from querybeat.sql.quoting import Quoting

_CREATE = re.compile(r"\bCREATE\s+(?:OR\s+REPLACE\s+)?SCHEDULED\s+QUERY\b", re.IGNORECASE)
_ONLY_CREATE = (
    "These files hold only CREATE SCHEDULED QUERY. Run other statements with `querybeat sql`, "
    "and name a database with WITH (database = '...')."
)


def write(exported: Iterable[Schedule]) -> str:
    return variables.escaped("\n".join(f"{_statement(schedule)};\n" for schedule in exported))


def _statement(schedule: Schedule) -> str:
    enabled = None if schedule.enabled else False
    return grammar.render_create(
        schedule.name, schedule.definition, owner=schedule.owner, enabled=enabled
    )


def difference(before: Schedule | None, after: Schedule | None) -> list[str]:
    """The lines of a unified diff of their statements, without its headers."""
    old, new = (
        _statement(with_names(each)).split("\n") if each else [] for each in (before, after)
    )
    lines = list(difflib.unified_diff(old, new, n=2, lineterm=""))[3:]
    return [" ..." if line.startswith("@@") else line for line in lines]


def read(
    caller: Caller, files: Iterable[tuple[str, str]], values: Mapping[str, str] | None = None
) -> list[Declared]:
    """`files` are pairs of a name and its text. Line endings are no part of a definition."""
    variables.check(values or {})

    def quoting_of(cluster: str) -> Quoting | None:
        engine = caller.node.engines.get(cluster)
        return engine.quoting if engine else None

    declared: list[Declared] = []
    problems = []
    for name, text in files:
        file = Filling(text.replace("\r\n", "\n"), values or {}, quoting_of)
        try:
            declared += _declared_in(name, file, quoting_of)
        except Invalid as error:
            problems.append(f"{name}: {error}")
        problems += (f"{name}, line {line}: {what}" for line, what in sorted(file.problems))
    refuse(problems)
    return declared


def _declared_in(
    file_name: str, file: Filling, quoting_of: Callable[[str], Quoting | None]
) -> Iterator[Declared]:
    def quoting_or_hives(cluster: str | None) -> Quoting:
        return quoting_of(cluster or DEFAULT_CLUSTER) or Quoting.HIVE

    line, counted_to, end = 1, 0, 0
    while (start := splitter.statement_start(file.script, end)) < len(file.script):
        line, counted_to = line + file.script.count("\n", counted_to, start), start
        if not grammar.is_schedule_statement(file.script, start):
            raise Invalid(f"Line {line}: {_ONLY_CREATE}")
        if not file.fill_header(start):
            return
        statement, end = grammar.parse(file.script, start, quoting_or_hives)
        if not isinstance(statement, grammar.CreateSchedule):
            raise Invalid(f"Line {line}: {_ONLY_CREATE}")
        if _runs_on(file.script[start:end]):
            raise Invalid(f"Line {line}: this statement runs into the next one. End it with `;`.")
        try:
            draft = statement.draft(cluster=DEFAULT_CLUSTER, database=None)
        except Invalid as error:
            raise Invalid(f"Line {line}: {error}") from None
        draft = replace(draft, definition=file.fill_commands(draft.definition, start, end))
        yield Declared(draft, statement.name, f"{file_name}, line {line}")


def _runs_on(statement: str) -> bool:
    """Not every cluster can check a command, and pruning would drop the swallowed schedule."""
    if statement.upper().count("SCHEDULED") < 2:
        return False
    body = statement[grammar.header_at(statement, 0).end :]
    return all(_CREATE.search(splitter.code_of(body, quoting)) for quoting in Quoting)
