"""Tells a statement about the system tables from one that is for the cluster."""

import re
from dataclasses import dataclass

from sqlglot import exp

from querybeat import limits
from querybeat.catalog.view import View
from querybeat.catalog.views import VIEWS
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting
from querybeat.warehouse import hiveql

_TABLE = rf"`?(?:{'|'.join(sorted({name for _, name in VIEWS}))})\b"
_QUALIFIED = re.compile(rf"\b(?:information_schema|sys)`?\s*\.\s*{_TABLE}", re.IGNORECASE)
_BARE = re.compile(_TABLE, re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class CatalogQuery:
    tree: exp.Expr  # A query or a DESCRIBE.
    sources: list[tuple[exp.Table, View]]


def may_name_system_table(text: str) -> bool:
    """Quick, and never wrongly false."""
    return _QUALIFIED.search(text) is not None


def catalog_query(statement: str, database: str | None) -> CatalogQuery | None:
    """None if it names no system table. `database` is set after `USE sys`, or the like."""
    mention = _BARE if database else _QUALIFIED
    if not mention.search(statement):
        return None
    if not mention.search(splitter.code_of(statement, Quoting.HIVE, keep_names=True)):
        return None
    limits.check(len(statement), limits.STATEMENT_CHARS, "characters in a statement")
    tree = hiveql.parse(statement, Dialect.HIVE)
    own = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    sources, others = [], []
    for table in tree.find_all(exp.Table):
        if not table.db and table.name.lower() in own:
            continue
        view = VIEWS.get(((table.db or database or "").lower(), table.name.lower()))
        if view and not table.catalog:
            sources.append((table, view))
        else:
            others.append(table)
    if not sources and isinstance(tree, exp.Query):
        return None
    if not isinstance(tree, exp.Query | exp.Describe) or tree.find(exp.DML, exp.Into):
        verb = " ".join(splitter.leading_words(statement, 1))
        raise StatementFailed(f"The system tables take SELECT and DESCRIBE only, not {verb}.")
    if others or not sources:
        name = others[0].sql("hive") if others else "another table"
        raise StatementFailed(
            f"The system tables are kept in the metastore, so they cannot be joined with {name}. "
            "Query the two apart."
        )
    return CatalogQuery(tree, sources)
