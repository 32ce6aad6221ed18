"""The names that an expression can see."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import Kind, Type, array_of, quoted
from querybeat.warehouse.hiveql.values import Value, fill, text

ColumnsOf = Callable[[exp.Table], Mapping[str, exp.DataType] | None]
"""A table's columns in order, with their Hive types. None if there is no such table."""

_VIRTUAL_COLUMNS = (
    *("input__file__name", "block__offset__inside__file", "row__offset__inside__block"),
    *("raw__data__size", "row__id", "row__is__deleted"),
)


@dataclass(frozen=True, slots=True)
class Relation:
    """A translated query. Names may repeat, so others refer to its columns by position."""

    sql: str
    names: list[str]
    types: list[Type]
    headings: Sequence[str] = ()  # See `headings`. Empty where they are the names.


@dataclass(frozen=True, slots=True)
class Field:
    """A column that a FROM clause offers."""

    qualifier: str
    name: str
    value: Value
    merged: bool = False  # By USING. It then answers only to its qualified name.
    heading: str = ""

    @property
    def shown_as(self) -> str:
        return self.heading or self.name


@dataclass(frozen=True, slots=True)
class Context:
    """What stays the same throughout one statement."""

    dialect: Dialect
    columns_of: ColumnsOf
    translate_query: Callable[[exp.Expr, "Scope"], Relation]
    serials: Iterator[int]

    def new_name(self, prefix: str = "t") -> str:
        """Every alias in the translation is ours, so that none can shadow another."""
        return f"{prefix}{next(self.serials)}"


@dataclass(frozen=True, slots=True)
class Scope:
    context: Context
    fields: Sequence[Field] = ()
    outer: "Scope | None" = None
    named_queries: Mapping[str, Relation] = field(default_factory=dict)  # From WITH.
    windows: Mapping[str, exp.Window] = field(default_factory=dict)
    outputs: Mapping[str, Value] = field(default_factory=dict)  # For HAVING and ORDER BY.
    group_keys: Sequence[Value] = ()

    @property
    def dialect(self) -> Dialect:
        return self.context.dialect

    def inner(self, fields: Sequence[Field] = ()) -> "Scope":
        return Scope(self.context, fields, self, self.named_queries)

    def query(self, node: exp.Expr) -> Relation:
        return self.context.translate_query(node, self)

    def without_outputs(self) -> "Scope":
        return replace(self, outputs={}) if self.outputs else self

    def has(self, name: str) -> bool:
        return any(each.name == name for each in self.fields)

    def outer_fields(self) -> list[Field]:
        return [*self.outer.fields, *self.outer.outer_fields()] if self.outer else []

    def resolve(self, path: list[str]) -> Value:
        """A dotted name: `[[database.]table.]column[.field...]`."""
        scope: Scope | None = self
        while scope:
            if found := scope._find(path):
                return found
            scope = scope.outer
        for name in set(path).intersection(_VIRTUAL_COLUMNS):
            raise unsupported(f"the virtual column {name.upper()}")
        known = [each.name for each in self.fields] + list(self.outputs)
        nearest = get_close_matches(path[-1], known, n=1)
        hint = f" Did you mean {nearest[0]}?" if nearest and nearest[0] != path[-1] else ""
        raise StatementFailed(f"There is no column {'.'.join(path)} here.{hint}")

    def _find(self, path: list[str]) -> Value | None:
        for qualifiers in (1, 0, 2):
            if qualifiers < len(path):
                table = path[qualifiers - 1] if qualifiers else None
                if value := self._column(table, path[qualifiers]):
                    for name in path[qualifiers + 1 :]:
                        value = member(value, name)
                    return value
        return None

    def _column(self, table: str | None, name: str) -> Value | None:
        if table is None and name in self.outputs:
            return self.outputs[name]
        found = [
            each
            for each in self.fields
            if name in (each.name, each.heading)
            and (each.qualifier == table if table else not each.merged)
        ]
        found = [each for each in found if each.shown_as == name] or found
        if len(found) > 1:
            raise StatementFailed(
                f"The column {name} is ambiguous. Put its table before it, or give it an alias."
            )
        return found[0].value if found else None


Translate = Callable[[exp.Expr, Scope], Value]


def member(value: Value, name: str) -> Value:
    """A struct's field. Of an array of structs, the array of that field."""
    if value.type.kind is Kind.ARRAY:
        element = member(Value("element", value.type.parts[0]), name)
        return fill(
            "list_transform($1, lambda element: $2)", array_of(element.type), value, element
        )
    if name not in value.type.names:
        raise StatementFailed(f"A value of type {value.type} has no field {name}.")
    result = value.type.parts[value.type.names.index(name)]
    return fill("struct_extract($1, $2)", result, value, text(name))


def aliased(sql: str, qualifier: str, relation: Relation, scope: Scope) -> tuple[str, list[Field]]:
    """`sql` under a new alias, for a FROM clause, and the fields that it offers."""
    alias = scope.context.new_name()
    columns = [
        quoted(name if relation.names.count(name) == 1 else f"{name} #{position}")
        for position, name in enumerate(relation.names, 1)
    ]
    described = relation.names, relation.headings or relation.names, relation.types, columns
    fields = [
        Field(qualifier, name, Value(f"{alias}.{column}", of), heading=heading)
        for name, heading, of, column in zip(*described, strict=True)
    ]
    return f"{sql} AS {alias}({', '.join(columns)})", fields
