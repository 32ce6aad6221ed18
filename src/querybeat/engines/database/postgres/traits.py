"""What can be told of a PostgreSQL statement from its words. In doubt, each answer is "no"."""

import re

from querybeat.sql.statements import Statement

_READS = {"SELECT", "WITH", "VALUES", "TABLE", "SHOW"}
_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE"}
_DML = _READS | _WRITES

# Keywords, types and built-in functions that may stand before `(` and keep nothing in the session.
_HARMLESS = re.compile(
    r"""ALL|AND|ANY|ARRAY|AS|BETWEEN|BY|CAST|CONFLICT|DISTINCT|ELSE|EXCEPT|EXISTS|FILTER|FROM|HAVING
    |IN|INSERT|JOIN|LATERAL|NOT|ON|OR|OVER|ROW|SELECT|SET|THEN|UNION|USING|VALUES|WHEN|WHERE
    |CHAR|DATE|DECIMAL|NUMERIC|TIMESTAMP|VARCHAR
    |ABS|ARRAY_AGG|AVG|CEIL|CLOCK_TIMESTAMP|COALESCE|CONCAT|COUNT|DATE_PART|DATE_TRUNC|EXTRACT|FLOOR
    |GENERATE_SERIES|GEN_RANDOM_UUID|GREATEST|LAG|LEAD|LEAST|LEFT|LENGTH|LOWER|MAX|MD5|MIN|NOW|NULLIF
    |PG_BACKEND_PID|PG_SLEEP|RANDOM|RANK|REPEAT|REPLACE|RIGHT|ROUND|ROW_NUMBER|STATEMENT_TIMESTAMP
    |STRING_AGG|SUBSTRING|SUM|TO_CHAR|TO_DATE|TO_TIMESTAMP|TRIM|UNNEST|UPPER""",
    re.VERBOSE,
)
_CALL = re.compile(r'\b(?:INTO|AS)\s++[\w$."]++|([\w$."]++)(\s*+\()?')
_SESSION_OBJECT = re.compile(r"\b(?:TEMP|TEMPORARY|PG_TEMP|PG_SETTINGS)\b")
_CHANGES_ROWS = re.compile(r"\b(?:INTO|INSERT|UPDATE|DELETE|MERGE|SHARE)\b")

_NOT_IN_OUR_TRANSACTION = re.compile(
    r"""(?: BEGIN | START | COMMIT | END | ROLLBACK | ABORT | SAVEPOINT | RELEASE
        | (?:PREPARE|SET) \s+ TRANSACTION
        | CALL  # A procedure may commit.
        | VACUUM | CLUSTER | REINDEX | DISCARD | ALTER \s+ SYSTEM
        | (?:CREATE|ALTER|DROP) \s+ (?:DATABASE|TABLESPACE|SUBSCRIPTION)
        | (?:CREATE|ALTER|DROP) \b .* \b CONCURRENTLY
        | ALTER \s+ TYPE \b .* \b ADD \s+ VALUE
        | COPY \b .* \b TO
    ) \b""",
    re.VERBOSE | re.DOTALL,
)
_WRITES_ELSEWHERE = re.compile(r"\b(?:DBLINK\w*|LO_EXPORT|PG_FILE_WRITE)\s*\(")
_ENDS_TRANSACTION = re.compile(r"\b(?:COMMIT|ROLLBACK)\b", re.IGNORECASE)
_SESSION_STATE = re.compile(
    r"""^SET \s+ (?! (?:LOCAL|TRANSACTION|CONSTRAINTS) \b )
    | ^PREPARE \s+ (?! TRANSACTION \b ) | ^LISTEN \b | ^DECLARE \b .* \b WITH \s+ HOLD \b
    | \b (?:CREATE|(?<!INSERT\s)INTO|REPLACE|LOCAL|GLOBAL) \s+ TEMP(?:ORARY)? \s
        (?! .* \b ON \s+ COMMIT \s+ DROP \b )
    | \b PG_(?:TRY_)?ADVISORY_LOCK | \b SET_CONFIG \s* \( [^;]*? , \s* FALSE \s* \)
    """,
    re.VERBOSE | re.DOTALL,
)
_CLIENT_COPY = re.compile(r"\b(?:FROM|TO)\s+STD(?:IN|OUT)\b")


def leaves_no_state(statement: Statement) -> bool:
    """No setting, temporary table or advisory lock can be left behind in the session."""
    if statement.keyword not in _DML or _SESSION_OBJECT.search(statement.code):
        return False
    calls = (name for name, bracket in _CALL.findall(statement.code) if bracket)
    return all(map(_HARMLESS.fullmatch, calls))


def sets_session_state(statement: Statement) -> bool:
    """It plainly makes something that outlasts its transaction and ends with the session."""
    return bool(_SESSION_STATE.search(statement.code))


def only_reads(statement: Statement) -> bool:
    return (
        statement.keyword in _READS
        and not _CHANGES_ROWS.search(statement.code)
        and leaves_no_state(statement)
    )


def changes_no_names(statement: Statement) -> bool:
    return statement.keyword in _WRITES or only_reads(statement)


def returns_no_rows(statement: Statement) -> bool:
    return statement.keyword in _WRITES and "RETURNING" not in statement.code


def fits_our_transaction(statement: Statement) -> bool:
    if statement.keyword == "DO":
        return not _ENDS_TRANSACTION.search(statement.text)
    code = statement.code
    return not (_NOT_IN_OUR_TRANSACTION.match(code) or _WRITES_ELSEWHERE.search(code))


def copies_through_client(statement: Statement) -> bool:
    return statement.keyword == "COPY" and bool(_CLIENT_COPY.search(statement.code))
