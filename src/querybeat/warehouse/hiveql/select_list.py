"""Translates the list after SELECT."""

from dataclasses import replace
from itertools import groupby

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import headings, laterals, placement
from querybeat.warehouse.hiveql.expressions import translate
from querybeat.warehouse.hiveql.refusals import allow_only
from querybeat.warehouse.hiveql.scope import Field, Scope
from querybeat.warehouse.hiveql.types import Kind


def columns_of(select: exp.Select, is_grouped: bool, scope: Scope) -> list[Field]:
    items = select.expressions
    if sum(laterals.is_generator(unaliased(item)) for item in items) > 1:
        raise StatementFailed("A SELECT takes one function that makes rows. Use LATERAL VIEW.")
    columns: list[Field] = []
    is_distinct = bool(select.args.get("distinct"))
    for position, item in enumerate(items):
        node, names = unaliased(item), _aliases(item)
        if is_star(node):
            columns += star(node, scope)
        elif laterals.is_generator(node) or len(names) > 1:
            columns += [Field("", *each) for each in laterals.generate(node, names, False, scope)]
        else:
            name = names[0] if names else _name(node, position, scope.dialect)
            column = Field("", name, translate(node, scope))
            if not names and scope.dialect is Dialect.HIVE:
                plain = None if is_grouped or is_distinct else scope
                place = position + bool(select.args.get("hint"))  # Hive counts a hint too.
                column = _headed(column, node.unnest(), place, columns, plain)
            columns.append(column)
    if not columns:
        raise StatementFailed("SELECT needs at least one column, and * needs a FROM clause.")
    if scope.dialect is Dialect.HIVE and not is_distinct:
        return _with_window_headings(columns, items, scope)
    return columns


def unaliased(item: exp.Expr) -> exp.Expr:
    inside: exp.Expr = item.this if isinstance(item, exp.Alias | exp.Aliases) else item
    return inside


def is_star(node: exp.Expr) -> bool:
    return isinstance(node, exp.Star | exp.Column) and node.is_star


def _aliases(item: exp.Expr) -> list[str]:
    if isinstance(item, exp.Aliases):
        return [alias.name.lower() for alias in item.aliases]
    return [item.alias.lower()] if isinstance(item, exp.Alias) else []


def _name(node: exp.Expr, position: int, dialect: Dialect) -> str:
    while isinstance(node, exp.Paren) or (isinstance(node, exp.Cast) and dialect != Dialect.PRESTO):
        node = node.this
    if isinstance(node, exp.Column | exp.Dot):
        return node.name.lower()
    return f"_col{position}" if dialect is Dialect.PRESTO else f"_c{position}"


def _headed(
    column: Field, node: exp.Expr, position: int, earlier: list[Field], ungrouped: Scope | None
) -> Field:
    if isinstance(node, exp.Column | exp.Dot):
        return column
    heading = headings.of_column_in(node, column.value, ungrouped) if ungrouped else None
    if heading is None or any(each.shown_as == heading for each in earlier):
        heading = f"_c{position}"
    return replace(column, heading=heading)


def _with_window_headings(columns: list[Field], items: list[exp.Expr], scope: Scope) -> list[Field]:
    unnamed = [item for item in items if not _aliases(item) and item.find(exp.Window)]
    if not unnamed:
        return columns
    by_sql = headings.of_windows(items, scope)
    for item in unnamed:
        call = item.unnest()
        call = call.this.unnest() if isinstance(call, exp.Cast) else call
        if isinstance(call, exp.Window) and (heading := by_sql.pop(translate(call, scope).sql, "")):
            value = translate(item, scope)
            for place, column in enumerate(columns):
                if column.value == value and column.heading.startswith("_c"):
                    columns[place] = replace(column, heading=heading)
                    break
    return columns


def star(node: exp.Expr, scope: Scope) -> list[Field]:
    asterisk = node.this if isinstance(node, exp.Column) else node
    allow_only(asterisk, "except_")
    qualifier = node.text("table").lower()
    columns = [
        field
        for field in scope.fields
        if (field.qualifier == qualifier if qualifier else not field.merged)
    ]
    if qualifier and not columns:
        if not scope.has(qualifier) or scope.resolve([qualifier]).type.kind is not Kind.STRUCT:
            raise StatementFailed(f"There is no table {qualifier} in the FROM clause.")
        names = scope.resolve([qualifier]).type.names
        columns = [Field("", name, scope.resolve([qualifier, name])) for name in names]
    if scope.dialect is Dialect.HIVE:
        tables = groupby(columns, key=lambda field: field.qualifier)
        columns = [field for _, fields in tables for field in _told_apart(list(fields))]
    unwanted = [translate(column, scope) for column in asterisk.args.get("except_") or ()]
    return [field for field in columns if field.value not in unwanted]


def with_stars_spelled_out(select: exp.Select, scope: Scope) -> exp.Select:
    """In the likes of `hash(*)` and `struct(t.*)`, a star stands for that many arguments."""
    if not _calls_with_a_star(select):
        return select
    select = select.copy()
    for call in _calls_with_a_star(select):
        arguments = []
        for argument in call.expressions:
            fields = star(argument, scope) if is_star(argument) else []
            columns = [exp.column(each.name, each.qualifier or None) for each in fields]
            arguments += columns or [argument]
        call.set("expressions", arguments)
    return select


def _calls_with_a_star(select: exp.Select) -> list[exp.Anonymous]:
    clauses = [*select.expressions, *filter(None, [select.args.get("where")])]
    calls = (part for clause in clauses for part in placement.parts(clause))
    return [
        call
        for call in calls
        if isinstance(call, exp.Anonymous)
        and call.name.lower() != "count"
        and any(map(is_star, call.expressions))
    ]


def _told_apart(fields: list[Field]) -> list[Field]:
    shown = headings.of_subquery([field.shown_as for field in fields])
    return [replace(field, heading=new) for field, new in zip(fields, shown, strict=True)]
