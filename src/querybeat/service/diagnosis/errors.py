"""Whether two errors have one cause."""

import re

# Only what says where in a statement, or in which execution, an error arose. Any other number
# may be part of a path, a table's name, a port or an exit code.
_INCIDENTAL = re.compile(
    r"""
      ^LINE\ \d+:.*\n\ *\^                                     # PostgreSQL's and DuckDB's excerpt
    | \b[Ll]ine\ \d+(?::\d+|,\ column\ \d+|,?\ pos\ \d+)       # Hive's, Trino's, Spark's, ours
    | \b[Qq]uery_?[Ii]d=[\w-]+
    """,
    re.VERBOSE | re.MULTILINE,
)


def essence(error: str) -> str:
    """The same for errors that have one cause."""
    return " ".join(_INCIDENTAL.sub("", error).split())
