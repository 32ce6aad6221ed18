"""Translates CAST and TRY_CAST as they are written. `casts` has the conversions."""

from dataclasses import replace

from sqlglot import exp

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import values
from querybeat.warehouse.hiveql.casts import cast
from querybeat.warehouse.hiveql.functions import cast_format
from querybeat.warehouse.hiveql.refusals import allow_only
from querybeat.warehouse.hiveql.text_to_time import is_usual_time
from querybeat.warehouse.hiveql.types import Kind, Type, type_of
from querybeat.warehouse.hiveql.values import Value

STORED = "stored"  # Marks the cast that a value gets on its way into a column.


def translate(node: exp.Cast, value: Value, dialect: Dialect) -> Value:
    result = _cast(node, value, dialect)
    return replace(result, type=result.type.seen_in(dialect))


def stored(value: Value, to: Type) -> Value:
    """By Hive's rules, whatever the dialect."""
    return cast(value, to, Dialect.HIVE)


def _cast(node: exp.Cast, value: Value, dialect: Dialect) -> Value:
    allow_only(node, "this", "to", "safe", "format")
    to = type_of(node.to)
    if pattern := node.args.get("format"):
        return cast_format.formatted(value, to, pattern.name)
    if node.meta.get(STORED):
        return stored(value, to)
    if dialect is Dialect.HIVE and _is_time_literal(node, to):
        return _time_literal(value, to)
    if dialect is not Dialect.PRESTO:
        return cast(value, to, dialect)
    if to.kind is Kind.DECIMAL and not node.to.expressions and node.this.is_string:
        return values.number(node.this.name)  # DECIMAL '1.5'
    if not isinstance(node, exp.TryCast):
        return cast(value, to, dialect)
    attempt = values.tried(cast(Value("given", value.type), to, dialect))
    return Value(f"invoke(lambda given: {attempt.sql}, {value.sql})", attempt.type)


def _is_time_literal(node: exp.Cast, to: Type) -> bool:
    """As in DATE '2020-01-31'. In Hive's grammar, a CAST is read as an `exp.TryCast`."""
    return to.is_time and type(node) is exp.Cast and node.this.is_string


def _time_literal(written: Value, to: Type) -> Value:
    time = cast(written, to, Dialect.HIVE)
    if is_usual_time(written):
        return time
    complaint = values.text(f"'{written.literal}' is not a valid {to}.")
    return values.fill("coalesce($1, error($2))", to, time, complaint)
