"""The settings of a load. They are keys of a step, and options of a schedule with one step."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

from querybeat.errors import Invalid
from querybeat.model.command import LoadMode, Step, Watermark, parse_lookback
from querybeat.sql.grammar.reader import Reader
from querybeat.sql.grammar.shapes import Choice, ListOf, Number, Pairs, Record, Shape, Text
from querybeat.sql.tokens import Kind
from querybeat.timing.durations import format_duration


class _Lookback:
    """A duration, or a number for a column of numbers."""

    _text = Text("a duration, such as '10 minutes',", parse_lookback, format_duration)

    def read(self, reader: Reader, option: str) -> Any:
        shape = self._text if reader.token.kind is Kind.STRING else Number()
        return shape.read(reader, option)

    def write(self, value: int | timedelta) -> str:
        return str(value) if isinstance(value, int) else self._text.write(value)


_COLUMN = Text("a column's name")
SHAPES: dict[str, Shape] = {
    "source": Text("a cluster's name"),
    "into": Text("a table's name"),
    "mode": Choice.of(LoadMode),
    "key": ListOf(_COLUMN),
    "partition": Pairs(Text("a value")),
    "watermark": Record(Watermark, {"column": _COLUMN, "lookback": _Lookback()}),
}
DEFAULTS = {name: getattr(Step(), name) for name in SHAPES}


def of_steps(steps: tuple[Step, ...]) -> dict[str, Any]:
    return {name: getattr(steps[0], name) for name in SHAPES} if len(steps) == 1 else DEFAULTS


def applied(steps: tuple[Step, ...], given: Mapping[str, Any]) -> tuple[Step, ...]:
    changes = {name: given[name] for name in SHAPES if name in given}
    if not changes:
        return steps
    if len(steps) != 1:
        name = next(iter(changes))
        raise Invalid(f"This command has several steps. Put {name} in one of them.", field=name)
    return (replace(steps[0], **changes),)
