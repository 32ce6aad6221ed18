"""Text to syntax tree."""

import sqlglot
from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect


def parse(text: str, dialect: Dialect) -> exp.Expr:
    try:
        return sqlglot.parse_one(text, read=dialect.value)
    except sqlglot.errors.SqlglotError as error:
        raise StatementFailed(f"Syntax error: {error}") from None
