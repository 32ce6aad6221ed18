"""Fills the variables of a file of schedules in, one statement at a time.

Our own clauses are filled in before they are parsed. A command, a check or a condition is filled
in afterwards, when its cluster, and so its quoting, is known.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from querybeat.errors import Invalid, suggest
from querybeat.model import built_in_macros
from querybeat.model.command import Dialect, Step
from querybeat.model.definition import Check, Definition
from querybeat.sql import variables
from querybeat.sql.grammar.outline import header_at
from querybeat.sql.grammar.reader import Reader
from querybeat.sql.quoting import Quoting
from querybeat.sql.tokens import Kind, Token
from querybeat.sql.variables import OPENING, REFERENCE, Spelling

_HOLDS_A_COMMAND = (["SCRIPT"], ["TEXT", "="], ["RUN_IF", "="])
_LISTS_OF_QUERIES = ("CHECKS", "WARN_CHECKS")
_LISTS_WITH_USERS_NAMES = ("PARAMETERS", "PARTITION", "COLUMNS")  # One may be called `text`.


class Problem(NamedTuple):
    line: int
    text: str


class Filling:
    """`script` is the file's text as far as it has been filled in. Its lines keep their numbers."""

    def __init__(
        self, script: str, values: Mapping[str, str], quoting_of: Callable[[str], Quoting | None]
    ) -> None:
        self.script = script
        self.problems: list[Problem] = []
        self._values = values
        self._quoting_of = quoting_of
        self._has_variables = OPENING in script

    def fill_header(self, start: int) -> bool:
        """Whether the statement at `start` can be parsed. If not, the file's rest is searched."""
        if not self._has_variables:
            return True
        end, known = header_at(self.script, start).end, len(self.problems)
        header = self.script[start:end]
        if OPENING not in header:
            return True
        places = list(_places_in_header(header))

        def fill(found: re.Match[str]) -> str:
            for token, spelling in places:
                if token.start <= found.start() < token.end:
                    return self._value(found, spelling, start + found.start())
            return found[0]

        filled = REFERENCE.sub(fill, header)
        if len(self.problems) > known:
            self._note_unset_from(start)
            return False
        self.script = self.script[:start] + filled + self.script[end:]
        return True

    def fill_commands(self, definition: Definition, start: int, end: int) -> Definition:
        """`start` and `end` are those of its statement."""
        if not self._has_variables:
            return definition
        macros = {*built_in_macros.NAMES, *(macro.name for macro in definition.macros)}

        def fill(text: str, step: Step, cluster: str) -> str:
            if OPENING not in text:
                return text
            quoting = self._quoting(step, cluster)
            spelling_at = variables.in_sql(text, quoting, macros) if quoting else None
            # Text with escapes is not in the file as it is. Its variables are looked for singly.
            begins = self.script.find(text, start, end)

            def value(found: re.Match[str]) -> str:
                spelling = spelling_at(found.start()) if spelling_at else variables.as_plain_text
                if begins >= 0:
                    return self._value(found, spelling, begins + found.start())
                return self._value(found, spelling, max(self.script.find(found[0], start), start))

            return REFERENCE.sub(value, text)

        def fill_query(text: str, number: int, cluster: str) -> str:
            return fill(text, Step(dialect=definition.steps[number].dialect), cluster)

        def fill_checks(checks: tuple[Check, ...]) -> tuple[Check, ...]:
            cluster = definition.cluster_of(-1)
            return tuple(Check(each.name, fill_query(each.query, -1, cluster)) for each in checks)

        return replace(
            definition,
            steps=tuple(
                replace(step, text=fill(step.text, step, definition.source_of(number)))
                for number, step in enumerate(definition.steps)
            ),
            run_if=definition.run_if and fill_query(definition.run_if, 0, definition.source_of(0)),
            checks=fill_checks(definition.checks),
            warn_checks=fill_checks(definition.warn_checks),
        )

    def _quoting(self, step: Step, cluster: str) -> Quoting | None:
        if step.is_process:
            return None
        is_standard = step.dialect in (Dialect.DUCKDB, Dialect.PRESTO)
        return Quoting.STANDARD if is_standard else self._quoting_of(cluster)

    def _value(self, found: re.Match[str], spelling: Spelling, offset: int) -> str:
        if found["escape"]:
            return found[0].replace(":", "", 1)
        if spelling is None:
            return found[0]
        if found["default"]:
            self._note(f"{found[0]} cannot have a default. Put it in a first --var-file.", offset)
            return found[0]
        if found["name"] not in self._values:
            self._note_unset(found["name"], offset)
            return found[0]
        try:
            return spelling(self._values[found["name"]])
        except Invalid as error:
            self._note(f"{found[0]} {error}", offset)
            return found[0]

    def _note_unset_from(self, start: int) -> None:
        """The clusters are not known, so comments are told by Hive's rules."""
        spelling_at = variables.in_sql(self.script[start:], Quoting.HIVE, ())
        for found in REFERENCE.finditer(self.script, start):
            is_unset = not found["escape"] and found["name"] not in self._values
            if is_unset and spelling_at(found.start() - start):
                self._note_unset(found["name"], found.start())

    def _note_unset(self, name: str, offset: int) -> None:
        hint = suggest(name, self._values)
        if not hint.endswith("?"):
            hint = f"If it is text and no variable, write ${{var::{name}}}."
        fix = f"Give --var {name}=VALUE, or add it to a --var-file."
        self._note(f"${{var:{name}}} is not set. {fix} {hint}", offset)

    def _note(self, text: str, offset: int) -> None:
        problem = Problem(self.script.count("\n", 0, offset) + 1, text)
        if problem not in self.problems:
            self.problems.append(problem)


def _places_in_header(header: str) -> Iterator[tuple[Token, Spelling]]:
    """The tokens in which a variable is filled in before parsing, each with how it is spelled."""
    reader = Reader(header)
    before: list[str] = []
    lists: list[str] = []  # For each open bracket, the option that it belongs to.
    while not reader.at_end:
        token = reader.take()
        if token.keyword == "(":
            lists.append(before[-2] if before[1:] and before[-1] == "=" else "")
        elif token.keyword == ")":
            del lists[-1:]
        elif token.keyword == "$":
            yield token, _as_clause
        elif token.kind in (Kind.STRING, Kind.QUOTED_NAME) and OPENING in token.text:
            option = lists[-1] if lists else ""
            if option == "MACROS":
                yield token, variables.as_plain_text
            elif not _is_command(token, option, before):
                yield token, variables.in_quotes(token.text, 0, Quoting.HIVE)
        before.append(token.keyword)


def _is_command(token: Token, option: str, before: list[str]) -> bool:
    if token.kind is not Kind.STRING or option in _LISTS_WITH_USERS_NAMES:
        return False
    follows = any(before[-len(words) :] == words for words in _HOLDS_A_COMMAND)
    return follows or (option in _LISTS_OF_QUERIES and before[-1] == "=")


def _as_clause(value: str) -> str:
    return variables.as_code(value, Quoting.HIVE)
