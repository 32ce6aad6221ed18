"""The keys of an ORDER BY: of a query, a window or an aggregate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from querybeat.warehouse.hiveql.refusals import allow_only
from querybeat.warehouse.hiveql.values import Value


@dataclass(frozen=True, slots=True)
class SortKey:
    value: Value
    descending: bool
    nulls_first: bool

    @property
    def sql(self) -> str:
        direction = "DESC" if self.descending else "ASC"
        return f"{self.value.sql} {direction} NULLS {'FIRST' if self.nulls_first else 'LAST'}"


def sort_keys(nodes: Sequence[exp.Expr], value_of: Callable[[exp.Expr], Value]) -> list[SortKey]:
    """The parser has put each dialect's default place for NULLs into the keys."""
    keys = []
    for node in nodes:
        if not isinstance(node, exp.Ordered):
            node = exp.Ordered(this=node.copy(), nulls_first=True)
        allow_only(node, "this", "desc", "nulls_first")
        descending, nulls_first = (bool(node.args.get(part)) for part in ("desc", "nulls_first"))
        keys.append(SortKey(value_of(node.this), descending, nulls_first))
    return keys


def clause(keys: Sequence[SortKey]) -> str:
    return f"ORDER BY {', '.join(key.sql for key in keys)}"
