"""How a function is defined: by a signature and a template, or by code."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.coercion import numeric
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import VOID, Kind, Type, array_of, map_of
from querybeat.warehouse.hiveql.values import Value, build, listed

MANY = 100_000


class Role(Enum):
    SCALAR = auto()
    AGGREGATE = auto()
    WINDOW = auto()


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    args: list[Value]
    dialect: Dialect
    distinct: bool = False
    order: str = ""  # ORDER BY inside an aggregate's parentheses.
    ignore_nulls: bool = False
    suffix: str = ""  # FILTER and OVER.

    def arg(self, position: int, to: Type) -> Value:
        return convert(self.args[position], to, self.dialect)

    def all_as(self, to: Type) -> list[Value]:
        return [convert(value, to, self.dialect) for value in self.args]

    def number(self, position: int) -> Value:
        return numeric(self.args[position], self.dialect)

    def container(self, position: int, *kinds: Kind) -> Value:
        value = self.args[position]
        if value.type == VOID:
            return self.arg(position, array_of(VOID) if Kind.ARRAY in kinds else map_of(VOID, VOID))
        if value.type.kind not in kinds:
            raise self.failure(f"takes {' or '.join(kinds)}, not {value.type}")
        return value

    def constant_text(self, position: int) -> str:
        literal = self.args[position].literal
        if not isinstance(literal, str):
            raise self._not_constant(position, "a quoted text")
        return literal

    def constant_int(self, position: int, default: int = 0) -> int:
        literal = self.args[position].literal if position < len(self.args) else default
        if not isinstance(literal, int):
            raise self._not_constant(position, "a whole number")
        return literal

    def _not_constant(self, position: int, wanted: str) -> StatementFailed:
        return unsupported(f"{self.name}() with anything but {wanted} as argument {position + 1}")

    def failure(self, complaint: str) -> StatementFailed:
        return StatementFailed(f"The function {self.name}() {complaint}.")

    def aggregate(self, function: str, result: Type, *values: Value) -> Value:
        """DuckDB's aggregate or window function, with the clauses of this call."""
        inside = f"{'DISTINCT ' if self.distinct else ''}{listed(*values)}{self.order}"
        nulls = " IGNORE NULLS" if self.ignore_nulls else ""
        return Value(f"{function}({inside}{nulls}){self.suffix}", result)


Builder = Callable[[Call], Value]


@dataclass(frozen=True, slots=True)
class Overload:
    fewest: int
    most: int
    role: Role
    builder: Builder


class Library:
    """Functions by name. A later library's function hides an earlier one of the same name."""

    def __init__(self, *earlier: "Library") -> None:
        self.functions: dict[str, list[Overload]] = {}
        for library in earlier:
            self.functions |= library.functions

    def only(self, names: Iterable[str]) -> "Library":
        part = Library()
        part.functions = {name: self.functions[name] for name in names}
        return part

    def function(
        self, names: str, fewest: int, most: int | None = None, role: Role = Role.SCALAR
    ) -> Callable[[Builder], Builder]:
        """A decorator. `names` are synonyms, as in "substr|substring"."""

        def register(builder: Builder) -> Builder:
            overload = Overload(fewest, fewest if most is None else most, role, builder)
            for name in names.split("|"):
                self.functions.setdefault(name, []).append(overload)
            return builder

        return register

    def define(self, signature: str, template: str) -> None:
        """For a function with fixed types, such as "instr(string, string) -> int"."""
        names, parameters, returned = re.split(r"\(|\) -> ", signature)
        wanted = [_named(name) for name in parameters.split(", ") if name]
        result = _named(returned)

        @self.function(names, len(wanted))
        def builder(call: Call) -> Value:
            arguments = [call.arg(position, to) for position, to in enumerate(wanted)]
            return build(template, result, *arguments)


def _named(name: str) -> Type:
    return array_of(_named(name[:-2])) if name.endswith("[]") else Type(Kind(name))
