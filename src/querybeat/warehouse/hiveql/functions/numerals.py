"""A number's digits as text, without its sign, for the functions that print numbers."""

from querybeat.warehouse.hiveql.types import BOOLEAN, INT, STRING
from querybeat.warehouse.hiveql.values import Value, fill

# DuckDB prints a double's shortest digits, as Java does: 12.5, 1e+22 or 1.25e-07.
_MANTISSA = "split_part(printed, 'e', 1)"
_EXPONENT = "coalesce(TRY_CAST(split_part(printed, 'e', 2) AS INTEGER), 0)"
_FIGURES = f"replace({_MANTISSA}, '.', '')"
_BEFORE_POINT = f"(length(split_part({_MANTISSA}, '.', 1)) + {_EXPONENT})"


def _from_figures(body: str, value: Value) -> str:
    """`body` sees the digits as `figures`, and how many stand before the point as `point`."""
    split = f"invoke(lambda figures, point: {body}, {_FIGURES}, {_BEFORE_POINT})"
    return f"invoke(lambda printed: {split}, ltrim(CAST({value.sql} AS VARCHAR), '-'))"


def positional(value: Value) -> Value:
    """With a point and no exponent. The value is finite."""
    padded = "repeat('0', -point) || figures || repeat('0', point - length(figures))"
    with_point = f"""invoke(
        lambda padded, whole: left(padded, whole) || '.' || substr(padded, whole + 1),
        {padded}, greatest(point, 0))"""
    return Value(_from_figures(with_point, value), STRING)


def significant(value: Value) -> Value:
    """From the first digit that is not 0."""
    return Value(_from_figures("ltrim(figures, '0')", value), STRING)


def exponent(value: Value) -> Value:
    """The power of ten for which the first significant digit stands, or 0 for zero."""
    zeros = "length(figures) - length(ltrim(figures, '0'))"
    body = f"if(ltrim(figures, '0') = '', 0, CAST(point - 1 - ({zeros}) AS INTEGER))"
    return Value(_from_figures(body, value), INT)


def whole_part(digits: Value, fewest: int, group_size: int = 0) -> Value:
    """Of `positional` digits, padded with zeros, and with commas unless `group_size` is 0."""
    bare = fill("ltrim(split_part($1, '.', 1), '0')", STRING, digits)
    whole = fill(f"(repeat('0', {fewest} - length($1)) || $1)", STRING, bare)
    if not group_size:
        return whole
    grouped = rf"reverse(regexp_replace(reverse($1), '\d{{{group_size}}}\B', '\0,', 'g'))"
    return fill(grouped, STRING, whole)


def fraction(digits: Value, fewest: Value) -> Value:
    """Of `positional` digits, padded with zeros, and with the point unless it is empty."""
    bare = fill("rtrim(split_part($1, '.', 2), '0')", STRING, digits)
    return fill("rtrim('.' || $1 || repeat('0', $2 - length($1)), '.')", STRING, bare, fewest)


def is_negative(value: Value) -> Value:
    """Also -0.0."""
    return fill("signbit($1)" if value.type.is_floating else "($1 < 0)", BOOLEAN, value)


def unless_short(number: Value, places: int, flags: str, otherwise: Value) -> Value:
    """C's printf is far quicker, and prints a double as Java does up to 15 digits."""
    template = f"if(abs($1) < 1e{15 - places}, printf('%{flags}.{places}f', $1), $2)"
    return fill(template, STRING, number, otherwise)
