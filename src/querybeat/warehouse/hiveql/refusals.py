"""How the translator says no."""

import re

from sqlglot import exp

from querybeat import limits
from querybeat.engines.protocol import StatementFailed

# SQLGlot's names for clauses, where they are not the SQL keyword.
_CLAUSES = {
    "sample": "TABLESAMPLE",
    "pivots": "PIVOT or UNPIVOT",
    "version": "time travel",
    "locks": "FOR UPDATE",
    "connect": "CONNECT BY",
    "querytransform": "TRANSFORM ... USING",
    "parameter": "a variable that has no value",
    "placeholder": "a parameter that has no value",
}


def unsupported(what: str) -> StatementFailed:
    return StatementFailed(
        f"The embedded engine does not support {what}. Run this statement on a Hive cluster."
    )


def unsupported_node(node: exp.Expr) -> StatementFailed:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(node).__name__).upper()
    return unsupported(f"{_CLAUSES.get(node.key, words)} here ({node.sql('hive')[:80]})")


def allow_only(node: exp.Expr, *parts: str) -> None:
    """Refuse any other part of the node, so that no clause is dropped in silence."""
    for key, part in node.args.items():
        if part and key not in parts:
            clause = _CLAUSES.get(key, key.replace("_", " ").strip().upper())
            raise unsupported(f"{clause} in this {node.key.upper()}")


def too_deep() -> StatementFailed:
    return StatementFailed(
        f"The statement is nested too deeply (at most {limits.NESTING} levels, and fewer for "
        "some constructs). Split it with WITH or a view."
    )
