"""Values as the text that Hive prints for them."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.types import MAX_PRECISION, STRING, Kind, decimal
from querybeat.warehouse.hiveql.values import Value, fill, typed

# From DuckDB's shortest digits, such as 12300000.0 or 1.23e-05, to Java's 1.23E7 or 1.23E-5.
_SCIENTIFIC = r"""invoke(
    lambda whole, digits, exponent:
        regexp_replace(regexp_replace(trim(digits, '0'), '^.', '\0.'), '\.$', '.0') || 'E'
        || (exponent + length(whole) - 1 - length(regexp_extract(digits, '^0*'))),
    regexp_extract(CAST(abs($1) AS VARCHAR), '^\d+'),
    regexp_replace(CAST(abs($1) AS VARCHAR), '\.|e.*', '', 'g'),
    coalesce(TRY_CAST(split_part(CAST($1 AS VARCHAR), 'e', 2) AS INTEGER), 0))"""
_FLOATING = f"""CASE
    WHEN $1 = 0 OR (abs($1) >= 0.001 AND abs($1) < 10000000) THEN CAST($1 AS VARCHAR)
    WHEN isnan($1) THEN 'NaN'
    ELSE if($1 < 0, '-', '') || if(isinf($1), 'Infinity', {_SCIENTIFIC}) END"""
_DAY_TIME = """invoke(
    lambda micros: if(micros < 0, '-', '') || (abs(micros) // 86400000000)
        || strftime(make_timestamp(abs(micros)), ' %H:%M:%S.%f000'),
    epoch_us($1))"""
_YEAR_MONTH = """invoke(
    lambda months: if(months < 0, '-', '') || (abs(months) // 12) || '-' || (abs(months) % 12),
    year($1) * 12 + month($1))"""

_TEMPLATES = {
    Kind.FLOAT: _FLOATING,
    Kind.DOUBLE: _FLOATING,
    Kind.DAY_TIME: _DAY_TIME,
    Kind.YEAR_MONTH: _YEAR_MONTH,
    Kind.BINARY: "decode($1, 'replace')",
}


def as_text(value: Value, dialect: Dialect) -> Value:
    source = value.type
    if source.kind in _TEMPLATES:
        return fill(_TEMPLATES[source.kind], STRING, value)
    if source.kind is Kind.TIMESTAMP and dialect is Dialect.PRESTO:
        return fill("strftime($1, '%Y-%m-%d %H:%M:%S.%g')", STRING, value)
    if source.kind is Kind.BOOLEAN and dialect is Dialect.HIVE:
        return fill("upper(CAST($1 AS VARCHAR))", STRING, value)
    if source.kind is Kind.DECIMAL and source.precision == source.scale < MAX_PRECISION:
        value = typed(value, decimal(source.precision + 1, source.scale))  # Else 0.5 prints as .5
    return typed(value, STRING)
