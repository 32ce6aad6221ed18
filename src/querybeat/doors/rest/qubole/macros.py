"""`macros`: a list of objects, each from a name to its expression."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from querybeat.doors.rest.shapes import Json
from querybeat.errors import Invalid
from querybeat.model.definition import Job, Macro

_FORM = """Write a list such as [{"day": "Qubole_nominal_time.format('YYYY-MM-DD')"}]"""


def _as_list(given: Any) -> Any:
    """Some clients send the list inside a string, or one object in its place."""
    if isinstance(given, str):
        try:
            given = json.loads(given or "[]")
            json.dumps(given, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            raise ValueError(_FORM) from None
    return [given] if isinstance(given, dict) else given


def _of_expressions(entries: list[Json]) -> list[Json]:
    for entry in entries:
        for name, expression in entry.items():
            if not isinstance(expression, str | int | float):
                raise ValueError(f"Macro '{name[:60]}' needs an expression. {_FORM}")
    return entries


Macros = Annotated[
    list[Json],
    BeforeValidator(_as_list),
    AfterValidator(_of_expressions),
    Field(description="JavaScript expressions by name, in order. `$name$` becomes the value."),
]


def read(entries: list[Json]) -> tuple[Macro, ...]:
    return tuple(
        Macro(name, expression if isinstance(expression, str) else json.dumps(expression))
        for entry in entries
        for name, expression in entry.items()
    )


def joined(outer: tuple[Macro, ...], inner: list[Json]) -> tuple[Macro, ...]:
    """A command's own macros join the job's, since all steps share one set."""
    macros = list(outer)
    for macro in read(inner):
        if macro in macros:
            continue
        if any(macro.name == known.name for known in macros):
            raise Invalid(
                f"macros: '{macro.name[:60]}' has two different expressions, and all steps share "
                "one set of macros. Rename one.",
                field="macros",
            )
        macros.append(macro)
    return tuple(macros)


def show(job: Job) -> list[Json]:
    sent: list[Json] = job.echo.get("macros", [])
    if read(sent) == job.macros:
        return sent
    return [{macro.name: macro.expression} for macro in job.macros]
