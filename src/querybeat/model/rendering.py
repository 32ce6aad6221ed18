"""A run's macro values, and its text with each `$name$` filled in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from querybeat import limits
from querybeat.errors import Invalid
from querybeat.macros import RESERVED_WORDS, Scope, parse
from querybeat.model import built_in_macros
from querybeat.model.command import FORM, Step
from querybeat.model.definition import Definition, Job, Macro
from querybeat.model.slot import Slot
from querybeat.sql.quoting import Quoting
from querybeat.sql.splitter import code_of
from querybeat.timing.zones import load_zone

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+")
# The closing dollar is only looked at: after a name that is not defined, it may open one that is.
_REFERENCE = re.compile(rf"\$({_NAME.pattern})(?=\$)")


def macro_values(job: Job, slot: Slot, run_id: int, now: datetime) -> dict[str, str]:
    """The built-in values, then the declared ones, which win. `now` is what `moment()` gives."""
    zone = load_zone(job.time_zone)
    built_in = built_in_macros.values(slot.nominal_time, job.window_of(slot), zone, run_id)
    scope = Scope(slot.nominal_time, zone, now, built_in)
    for macro in job.macros:
        with _blaming(macro):
            scope.define(macro.name, macro.expression)
    return scope.texts


def check_macros(macros: Sequence[Macro]) -> None:
    """Refuse bad names and syntax. What fails only when evaluated shows in `macro_values`."""
    limits.check(len(macros), limits.MACROS, "macros", field="macros")
    for macro in macros:
        with _blaming(macro):
            limits.check(len(macro.name), limits.NAME_CHARS, "characters in its name")
            if not _NAME.fullmatch(macro.name):
                raise Invalid("Name it with letters, digits and _, and no digit first.")
            if macro.name in RESERVED_WORDS:
                raise Invalid("That name is a word of JavaScript. Choose another.")
            parse(macro.expression)


def substitute(text: str, values: Mapping[str, str]) -> str:
    """Fill in the defined names, in one pass. All else stays as it is."""
    pieces: list[str] = []
    copied = added = 0
    for reference in _references(text, values):
        if (value := values.get(reference[1])) is not None:
            added += len(value)
            limits.check(added, limits.STATEMENT_CHARS, "characters from macros", field="macros")
            pieces += (text[copied : reference.start()], value)
            copied = reference.end() + 1
    return "".join(pieces) + text[copied:]


def undeclared(text: str, values: Mapping[str, str]) -> list[str]:
    """The names that are written as `$name$` and that `substitute` would leave, each once."""
    names = (reference[1] for reference in _references(text, values))
    return list(dict.fromkeys(name for name in names if name not in values))


def macro_forms_a_name(text: str, values: Mapping[str, str]) -> bool:
    """Whether a macro stands outside the strings and comments of some SQL."""
    codes = (code_of(text, quoting, values, keep_names=True) for quoting in Quoting)
    return any(found[1] in values for code in codes for found in _references(code, values))


def render_step(step: Step, values: Mapping[str, str]) -> Step:
    def fill(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(substitute(text, values) for text in texts)

    # Counted together, or many small arguments could add up past any bound.
    substitute("\n".join(step_texts(step)), values)
    return replace(
        step,
        text=substitute(step.text, values),
        script_location=step.script_location and substitute(step.script_location, values),
        arguments=fill(step.arguments),
        launcher_arguments=fill(step.launcher_arguments),
        parameters=tuple((name, substitute(value, values)) for name, value in step.parameters),
        files=fill(step.files),
        archives=fill(step.archives),
        into=step.into and substitute(step.into, values),
        partition=tuple((name, substitute(value, values)) for name, value in step.partition),
        echo=_with_form_filled(step.echo, values),
    )


def _with_form_filled(echo: dict[str, Any], values: Mapping[str, str]) -> dict[str, Any]:
    if FORM not in echo:
        return echo
    form = {
        name: substitute(given, values) if isinstance(given, str) else given
        for name, given in echo[FORM].items()
    }
    return echo | {FORM: form}


def uses_macros(job: Job) -> bool:
    """False only when rendering can change nothing. A script not yet read may hold anything."""
    if job.macros or any(step.script_location for step in job.steps):
        return True
    texts = [text for step in job.steps for text in step_texts(step)]
    if isinstance(job, Definition):
        texts += input_texts(job)
    return any("$" in text for text in texts)


def names_written(text: str) -> set[str]:
    """Each name that is written as `$name$`, defined or not."""
    return set(_REFERENCE.findall(text))


def input_texts(definition: Definition) -> list[str]:
    """The parts of its inputs in which macros are filled in."""
    texts: list[str] = []
    for file in definition.wait_for_files:
        texts += (file.path, file.done_flag or "")
    for table in definition.wait_for_tables:
        texts += (table.schema, table.name)
        texts += (value for column in table.columns for value in column.values)
    return texts


def all_texts(definition: Definition) -> list[str]:
    """All in which macros are filled in: its steps, inputs, checks and conditions."""
    texts = [text for step in definition.steps for text in step_texts(step)]
    texts += input_texts(definition)
    texts += (check.query for check in (*definition.checks, *definition.warn_checks))
    return [*texts, definition.run_if or "", *definition.when_changed]


def step_texts(step: Step) -> tuple[str, ...]:
    return (
        step.text,
        step.script_location or "",
        *step.arguments,
        *step.launcher_arguments,
        *(value for _, value in step.parameters),
        *step.files,
        *step.archives,
        step.into or "",
        *(value for _, value in step.partition),
    )


def _references(text: str, values: Mapping[str, str]) -> Iterator[re.Match[str]]:
    position = 0
    while reference := _REFERENCE.search(text, position):
        yield reference
        position = reference.end() + 1 if reference[1] in values else reference.end()


@contextmanager
def _blaming(macro: Macro) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise Invalid(f"Macro {macro.name[:60]!r}: {error}", field="macros") from None
