"""Finds the filters that the metastore can apply first. The query still applies them all."""

from collections.abc import Iterator

from sqlglot import exp

from querybeat.catalog.views import HIVE_STATES, View
from querybeat.limits import MAX_ID, storable
from querybeat.metastore.catalog import Narrowing

_MOST_VALUES = 1000


def narrowing(table: exp.Table, view: View) -> Narrowing:
    """An equality in WHERE rejects NULL, so it is safe on either side of an outer join."""
    wanted = Narrowing()
    select = table.parent_select
    is_direct = isinstance(table.parent, exp.From | exp.Join) and table.parent.parent is select
    if select is None or not is_direct or table.alias_column_names:
        return wanted
    own = {column.name for column in view.columns}
    for column, literals in _equalities(select.args.get("where")):
        name = column.name.lower()
        if name in own and column.table.lower() in ("", table.alias_or_name.lower()):
            _narrow(wanted, name, literals)
    return wanted


def _narrow(wanted: Narrowing, column: str, literals: list[exp.Expr]) -> None:
    if all(literal.is_string for literal in literals):
        texts = {storable(literal.name) for literal in literals}
        if column == "schedule_name":
            wanted.names = texts
        elif column == "state":
            texts |= {"STARTED"} if "INITED" in texts else set()
            wanted.states = [state for state, word in HIVE_STATES.items() if word in texts]
    elif all(literal.is_int and len(literal.name) < len(str(MAX_ID)) for literal in literals):
        ids = [int(literal.name) for literal in literals]
        if column == "scheduled_query_id":
            wanted.schedule_ids = ids
        elif column == "scheduled_execution_id":
            wanted.run_ids = ids


def _equalities(where: exp.Where | None) -> Iterator[tuple[exp.Column, list[exp.Expr]]]:
    """Each `column = literal` and `column IN (literals)` that the whole condition demands."""
    pending = [where.this] if where else []
    while pending:
        condition = pending.pop().unnest()
        if isinstance(condition, exp.And):
            pending += [condition.left, condition.right]
            continue
        if isinstance(condition, exp.EQ):
            sides = [(condition.left, [condition.right]), (condition.right, [condition.left])]
        elif isinstance(condition, exp.In):
            sides = [(condition.this, condition.expressions)]
        else:
            continue
        for column, values in sides:
            are_literals = all(isinstance(value, exp.Literal) for value in values)
            if isinstance(column, exp.Column) and are_literals and 0 < len(values) <= _MOST_VALUES:
                yield column, values
