"""Values as text, as Java prints them."""

from dataclasses import replace

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import bindings
from querybeat.warehouse.hiveql.types import STRING, Kind
from querybeat.warehouse.hiveql.values import Value, fill, typed

SIGNIFICANT_BITS = {Kind.FLOAT: 24, Kind.DOUBLE: 53}

# From digits such as 12300000.0 or 1.23e-05 to Java's 1.23E7 or 1.23E-5.
_SCIENTIFIC = r"""invoke(
    lambda whole, digits, exponent:
        regexp_replace(regexp_replace(trim(digits, '0'), '^.', '\0.'), '\.$', '.0') || 'E'
        || (exponent + length(whole) - 1 - length(regexp_extract(digits, '^0*'))),
    regexp_extract(written, '\d+'),
    regexp_replace(written, '^-|\.|e.*', '', 'g'),
    coalesce(TRY_CAST(split_part(written, 'e', 2) AS INTEGER), 0))"""
_DAY_TIME = """invoke(
    lambda micros: if(micros < 0, '-', '') || (abs(micros) // 86400000000)
        || strftime(make_timestamp(abs(micros)), ' %H:%M:%S.%f000'),
    epoch_us($1))"""
_YEAR_MONTH = """invoke(
    lambda months: if(months < 0, '-', '') || (abs(months) // 12) || '-' || (abs(months) % 12),
    year($1) * 12 + month($1))"""
_TEMPLATES = {Kind.DAY_TIME: _DAY_TIME, Kind.YEAR_MONTH: _YEAR_MONTH}

# UTF-8 in hex digits. Java puts one U+FFFD for each bad byte, or for a character that breaks off.
_MORE = "[89AB]."
_TWO_OF_THREE = f"E0[AB].|ED[89].|E[1-CEF]{_MORE}"
_TWO_OF_FOUR = f"F0[9AB].|F48.|F[1-3]{_MORE}"
_CHARACTER = f"[0-7].|(?:C[2-F]|D.|{_TWO_OF_THREE}){_MORE}|(?:{_TWO_OF_FOUR}){_MORE}{_MORE}"
_BROKEN = f"ED[AB].{_MORE}|{_TWO_OF_THREE}|ED[AB].|(?:{_TWO_OF_FOUR})(?:{_MORE})?|.."
_MENDED = bindings.rewritten(
    "hex($bytes)",
    f"(?:{_CHARACTER})+|{_BROKEN}",
    f"if(regexp_full_match(piece, '(?:{_CHARACTER})+'), piece, 'EFBFBD')",
)
_DECODED = f"coalesce(TRY(decode($bytes)), decode(unhex({_MENDED})))"

# DuckDB would print the year 0 as 0001 (BC), and the year 10000 without a sign.
_SIGNED_YEAR = "if(year($1) = 0, '0000', printf('%+05d', year($1)))"
_AFTER_YEAR = "regexp_extract(replace(CAST($1 AS VARCHAR), ' (BC)', ''), '-.*')"
_TIME = (
    f"CASE WHEN year($1) NOT BETWEEN 1 AND 9999 THEN {_SIGNED_YEAR} || {_AFTER_YEAR} "
    "ELSE CAST($1 AS VARCHAR) END"
)
_WITH_ZONE = r"(regexp_replace($1, ':\d\d$', '\0.0') || ' UTC')"


def as_text(value: Value, dialect: Dialect) -> Value:
    source = value.type
    if source.is_text:
        return replace(value, type=STRING)
    if source.is_floating:
        return _floating(value, dialect)
    if source.kind is Kind.BINARY:
        return bindings.bind(_DECODED, STRING, bytes=value)
    if source.kind in _TEMPLATES:
        return fill(_TEMPLATES[source.kind], STRING, value)
    if source.kind is Kind.TIMESTAMP and dialect is Dialect.PRESTO:
        return fill("strftime($1, '%Y-%m-%d %H:%M:%S.%g')", STRING, value)
    if source.is_time:
        printed = fill(_TIME, STRING, value)
        return fill(_WITH_ZONE, STRING, printed) if source.is_local else printed
    if source.kind is Kind.BOOLEAN and dialect is Dialect.HIVE:
        return fill("upper(CAST($1 AS VARCHAR))", STRING, value)
    if source.kind is Kind.DECIMAL and source.precision == source.scale:  # Else 0.5 prints as .5
        return fill(r"regexp_replace(CAST($1 AS VARCHAR), '^(-?)\.', '\10.')", STRING, value)
    return typed(value, STRING)


def padded(value: Value) -> Value:
    """Text as a string, with the trailing spaces that it has if it is a CHAR."""
    if value.type.kind is not Kind.CHAR:
        return replace(value, type=STRING)
    return fill(f"rpad($1, {value.type.precision}, ' ')", STRING, value)


def digits_of(value: Value, dialect: Dialect) -> Value:
    """The digits that Java goes by for a float or a double, in DuckDB's notation."""
    return fill(_digits(value, dialect), STRING, value)


def _digits(value: Value, dialect: Dialect) -> str:
    """They are the fewest that tell it from its neighbours, but for a large whole number.

    Of that, Hive's Java keeps all digits but those that its last bits cannot reach.
    """
    shortest = _shortest(value, dialect)
    if dialect is not Dialect.HIVE:
        return shortest
    bits, whole = SIGNIFICANT_BITS[value.type.kind], "CAST($1 AS BIGINT)"
    idle_bits = f"greatest(length(bin(abs({whole}))) - {bits + 2}, 0)"
    rounded = f"round({whole}, CAST(1 - length(CAST(1::BIGINT << {idle_bits} AS VARCHAR)) AS INT))"
    is_large = f"abs($1) >= {2**bits} AND abs($1) < {2**63}"
    return f"CASE WHEN {is_large} THEN CAST({rounded} AS VARCHAR) ELSE {shortest} END"


def _shortest(value: Value, dialect: Dialect) -> str:
    own = "CAST($1 AS VARCHAR)"
    if dialect is not Dialect.HIVE or value.type.kind is Kind.DOUBLE:
        return own
    # DuckDB gives some floats of ten characters or more a digit that they do not need.
    attempts = (f"printf('%.{digits}g', $1)" for digits in (6, 7, 8))
    whens = " ".join(f"WHEN TRY_CAST({each} AS FLOAT) THEN {each}" for each in attempts)
    fewest = f"CAST(CASE $1 {whens} ELSE printf('%.9g', $1) END AS DOUBLE)"
    return f"if(length({own}) < 10, {own}, CAST({fewest} AS VARCHAR))"


def _floating(value: Value, dialect: Dialect) -> Value:
    scientific = f"invoke(lambda written: {_SCIENTIFIC}, {_digits(value, dialect)})"
    template = f"""CASE
        WHEN $1 = 0 OR (abs($1) >= 0.001 AND abs($1) < 10000000) THEN {_shortest(value, dialect)}
        WHEN isnan($1) THEN 'NaN'
        ELSE if($1 < 0, '-', '') || if(isinf($1), 'Infinity', {scientific}) END"""
    return fill(template, STRING, value)
