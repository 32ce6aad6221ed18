"""A translated expression, and how larger ones are built from it."""

import re
from dataclasses import dataclass
from decimal import Decimal

from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INT,
    MAX_PRECISION,
    STRING,
    VOID,
    Type,
    decimal,
)

_SLOT = re.compile(r"\$(\d+)")
_ERROR_CALL = re.compile(r"""(?P<quoted>'[^']*'|"[^"]*")|\berror\(""")
_CATCHABLE_ERROR = "invoke(lambda why: CASE WHEN CAST('?' || why AS BOOLEAN) THEN NULL END, "
_CHEAP_TO_REPEAT = 200  # Characters of SQL.


@dataclass(frozen=True, slots=True)
class Value:
    sql: str  # DuckDB's, and safe to use as an operand without more parentheses.
    type: Type  # Hive's. DuckDB gives `sql` exactly the type `type.sql`, unless it is void.
    literal: str | int | Decimal | float | None = None


NULL = Value("NULL", VOID)


def text(content: str) -> Value:
    sql = "'" + content.replace("'", "''") + "'"
    if "\0" in content:
        sql = "(" + sql.replace("\0", "' || chr(0) || '") + ")"
    return Value(sql, STRING, content)


def boolean(truth: bool) -> Value:
    return Value(str(truth).upper(), BOOLEAN, truth)


def integer(amount: int) -> Value:
    if abs(amount) < 2**31:
        return Value(str(amount) if amount >= 0 else f"({amount})", INT, amount)
    fitting = INT if amount == -(2**31) else BIGINT
    return Value(f"CAST({amount} AS {fitting.sql})", fitting, amount)


def double(amount: float) -> Value:
    return Value(f"CAST('{amount}' AS DOUBLE)", DOUBLE, amount)


def number(digits: str) -> Value:
    """A numeric literal: `1` is an int, `1.5` a decimal and `1e3` a double."""
    exact = Decimal(digits)
    whole, point, fraction = digits.lstrip("-").partition(".")
    precision = max(len(whole.lstrip("0")) + len(fraction), 1)
    if "e" in digits.lower() or precision > MAX_PRECISION:
        return double(float(exact))
    if not point and -(2**63) <= exact < 2**63:
        return integer(int(exact))
    fitting = decimal(precision, len(fraction))
    return Value(f"CAST('{exact:f}' AS {fitting.sql})", fitting, exact)


def fill(template: str, result: Type, *arguments: Value) -> Value:
    """Put the arguments in the place of `$1`, `$2`... A template never holds a user's text.

    An argument that is used twice is computed once if it is long, since nested calls would grow
    exponentially, or if it is random, since the two would differ. So is a subquery,
    which no lambda may hold.
    """
    slots = _SLOT.findall(template)
    repeated = [arguments[int(slot) - 1].sql for slot in set(slots) if slots.count(slot) > 1]
    has_subquery = "lambda" in template and any("(SELECT " in each.sql for each in arguments)
    if not has_subquery and not any(map(_must_compute_once, repeated)):
        return Value(_SLOT.sub(lambda slot: arguments[int(slot[1]) - 1].sql, template), result)
    names = ", ".join(f"arg{position}" for position in range(1, len(arguments) + 1))
    body = _SLOT.sub(r"arg\1", template)
    return Value(f"invoke(lambda {names}: {body}, {listed(*arguments)})", result)


def _must_compute_once(sql: str) -> bool:
    return len(sql) > _CHEAP_TO_REPEAT or "random()" in sql or "uuid()" in sql


def typed(value: Value, to: Type) -> Value:
    """DuckDB's own cast, for where it is known to agree with Hive's."""
    return Value(f"CAST({value.sql} AS {to.sql})", to)


def try_cast(value: Value, to: Type) -> Value:
    return Value(f"TRY_CAST({value.sql} AS {to.sql})", to)


def tried(value: Value) -> Value:
    """NULL in the place of any failure. DuckDB allows no `error()` inside TRY."""
    catchable = _ERROR_CALL.sub(lambda found: found["quoted"] or _CATCHABLE_ERROR, value.sql)
    return Value(f"TRY({catchable})", value.type)


def build(template: str, result: Type, *arguments: Value) -> Value:
    """`fill`, for a template whose type in DuckDB may not be `result` yet."""
    return typed(fill(template, result, *arguments), result)


def listed(*values: Value) -> str:
    return ", ".join(value.sql for value in values)
