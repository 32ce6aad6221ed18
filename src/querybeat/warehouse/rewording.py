"""Words DuckDB's errors for people who wrote no DuckDB SQL."""

import logging
import re

import duckdb

log = logging.getLogger(__name__)

_RAISED = "\x1e"  # Stands on both sides of a message given to `error()`.
_MESSAGE = re.compile(
    f"(?:Invalid Input Error: |Could not convert string '){_RAISED}(.*?){_RAISED}", re.DOTALL
)
_PREFIX = re.compile(r"^[\w ]+ Error: ")
_OVERFLOW = re.compile(
    r"Error: Overflow (?:in (?P<operation>\w+) of (?!DECIMAL)|on (?P<function>abs))"
    r"|Error: Type INT128 with value \S+ can't be cast .* type INT64"
    r"|Error: Type INT64 with value \S+ can't be cast .* type INT32"
)
_FAR_DATE = re.compile(
    r"Error: (?:(?:Date|Timestamp|Interval value .*?) out of range"
    r"|Date and time not in timestamp range"
    r"|Type INT32 with value \d+-\d\d-\d\d|Overflow in (?:timestamp|interval))",
    re.IGNORECASE,
)
_OPERANDS = re.compile(r"\((-?\d+ [-+*] -?\d+)\)")
_CAUSES = (
    (duckdb.ConversionException, "a value cannot be converted to the type that is needed"),
    (duckdb.OutOfRangeException, "a value is out of range"),
    (duckdb.InvalidInputException, "a function was given a value that it cannot take"),
    (duckdb.BinderException, "its expressions or their types cannot be combined in this way"),
    (duckdb.NotImplementedException, "it needs something that DuckDB lacks"),
)


def mark_raised_messages(root: duckdb.DuckDBPyConnection) -> None:
    """DuckDB gives what `error()` raises the class and the prefix of many errors of its own."""
    marked = f"'{_RAISED}' || message || '{_RAISED}'"
    root.execute(f"CREATE MACRO error(message) AS system.main.error({marked})")
    # For the keys of a window, where DuckDB allows nothing volatile. It fails as a cast.
    failing = f"list_extract([NULL], CAST({marked} AS INTEGER))"
    root.execute(f"CREATE MACRO steady_error(message) AS {failing}")


def unmarked(error: duckdb.Error) -> str:
    return str(error).replace(_RAISED, "")


def reworded(error: duckdb.Error, text: str) -> str:
    """`text` is the error without the SQL that it quotes."""
    if raised := _MESSAGE.search(str(error)):
        return raised[1]
    if isinstance(error, duckdb.TransactionException | duckdb.IOException):
        return text
    if isinstance(error, duckdb.ConstraintException):
        return _PREFIX.sub("", text)
    if _FAR_DATE.search(text):
        return (
            "A date, a timestamp or an interval is out of range. "
            "They reach about 290,000 years either way."
        )
    if overflow := _OVERFLOW.search(text):
        operands = _OPERANDS.search(text)
        what = (
            operands[1] if operands else overflow["operation"] or overflow["function"] or "a number"
        )
        return (
            f"Integer overflow in {what}: the result does not fit its type. Hive would wrap "
            "round in silence. Cast to a wider type, such as BIGINT or DECIMAL(38,0)."
        )
    if "Error: Division by zero" in text:
        return "Division by zero"
    if "More than one row returned by a subquery" in text:
        return "A subquery that stands for one value gave more than one row."
    log.warning("DuckDB could not run a translated statement: %s", error)
    causes = (cause for kind, cause in _CAUSES if isinstance(error, kind))
    return (
        f"The embedded engine could not run this statement: {next(causes, 'DuckDB refused it')}. "
        "The node's log has DuckDB's own words."
    )
