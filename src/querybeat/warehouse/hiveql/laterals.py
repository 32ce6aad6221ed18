"""Translates the call of a function that makes rows, after SELECT or in a LATERAL VIEW."""

from sqlglot import exp

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import expressions, generators
from querybeat.warehouse.hiveql.functions import containers
from querybeat.warehouse.hiveql.functions.library import Call
from querybeat.warehouse.hiveql.generators import GENERATORS, Columns
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.scope import Scope
from querybeat.warehouse.hiveql.types import BIGINT, Kind, array_of
from querybeat.warehouse.hiveql.values import Value


def is_generator(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in GENERATORS


def generate(call: exp.Expr, names: list[str], outer: bool, scope: Scope) -> Columns:
    """The columns that a generator adds to a SELECT list."""
    if not is_generator(call):
        raise unsupported(f"the table function {call.name or call.key}()")
    name = call.name.lower()
    arguments = [_argument(argument, scope) for argument in call.expressions]
    columns = GENERATORS[name](Call(name, arguments, scope.dialect))
    return generators.unnested(columns, names, outer or name.endswith("_outer"))


def _argument(node: exp.Expr, scope: Scope) -> Value:
    """Here a constant CHAR or VARCHAR keeps its type inside array() and map()."""
    name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    if scope.dialect is not Dialect.HIVE or name not in ("array", "map"):
        return expressions.translate(node, scope)
    parts = [expressions.translate(part, scope) for part in node.expressions]
    if name == "array":
        return containers.array(parts, scope.dialect)
    return containers.paired(Call(name, parts, scope.dialect))


def unnest(node: exp.Unnest, names: list[str], outer: bool, scope: Scope) -> Columns:
    """Presto's UNNEST, which zips its arguments."""
    arguments = [expressions.translate(argument, scope) for argument in node.expressions]
    call, columns = Call("unnest", arguments, scope.dialect), []
    for position, _ in enumerate(arguments):
        whole = call.container(position, Kind.ARRAY, Kind.MAP)
        spreads = whole.type.kind is Kind.ARRAY and len(names) != len(arguments)
        columns += (spreads and generators.fields(whole)) or generators.elements(whole)
    if ordinality := node.args.get("offset"):
        longest = ", ".join(f"len({whole.sql})" for _, whole in columns)
        columns.append(
            ("ordinality", Value(f"range(1, greatest({longest}) + 1)", array_of(BIGINT)))
        )
        names = [*names, ordinality.name.lower()] if names else []
    return generators.unnested(columns, names, outer)
