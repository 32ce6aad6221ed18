"""Translates GROUP BY, with its ROLLUP, CUBE and GROUPING SETS."""

from dataclasses import dataclass, field

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import laterals, ordering, placement, select_list
from querybeat.warehouse.hiveql.expressions import translate
from querybeat.warehouse.hiveql.refusals import allow_only
from querybeat.warehouse.hiveql.scope import Scope
from querybeat.warehouse.hiveql.values import Value, listed

_MOST_SETS = 65_535  # DuckDB's limit.
_SEVERAL_SETS = (exp.Rollup, exp.Cube, exp.GroupingSets)

Keys = tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Grouping:
    clause: str = ""
    keys: list[Value] = field(default_factory=list)
    having: str = ""  # Drops the rows of a set that the statement did not ask for.


def group_by(group: exp.Group, select: exp.Select, scope: Scope) -> Grouping:
    allow_only(group, "expressions", "rollup", "cube", "grouping_sets")
    reader = _Reader(select, scope)
    suffixes = [
        part for key in ("rollup", "cube", "grouping_sets") for part in group.args.get(key) or ()
    ]
    if suffixes:  # In `GROUP BY a, b WITH CUBE` or `... GROUPING SETS`, the list names the keys.
        named = reader.units(group.expressions)
        sets = _product([reader.sets(part, named) for part in suffixes])
    else:
        sets = _product([reader.sets(part, []) for part in group.expressions])
    keys = list(reader.keys.values())
    if not suffixes and not any(isinstance(part, _SEVERAL_SETS) for part in group.expressions):
        return Grouping(f"GROUP BY {listed(*keys) or '()'}", keys)

    if scope.dialect is Dialect.HIVE:  # The others give a repeated set's rows again.
        sets = list({frozenset(key.sql for key in each): each for each in sets}.values())
    having = ""
    if len({key.sql for each in sets for key in each}) < len(keys):
        # DuckDB knows a key only from a set that holds it.
        sets, having = [*sets, tuple(keys)], f"grouping({listed(*keys)}) <> 0"
    written = ", ".join(f"({listed(*each)})" for each in sets)
    return Grouping(f"GROUP BY GROUPING SETS ({written})", keys, having)


def written_keys(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, (exp.Group, exp.Tuple, exp.Paren, *_SEVERAL_SETS)):
        return [key for part in node.iter_expressions() for key in written_keys(part)]
    return [node]


class _Reader:
    """Gathers the keys in the order in which GROUPING__ID counts them."""

    def __init__(self, select: exp.Select, scope: Scope) -> None:
        self._items, self._scope = select.expressions, scope
        self.keys: dict[str, Value] = {}

    def sets(self, node: exp.Expr, named: list[Keys]) -> list[Keys]:
        if isinstance(node, exp.GroupingSets):
            return [each for part in node.expressions for each in self.sets(part, [])]
        if not isinstance(node, exp.Rollup | exp.Cube):
            return [self._noted(self._unit(node))]
        units = self.units(node.expressions) if node.expressions else named
        if isinstance(node, exp.Cube):
            return _product([[unit, ()] for unit in units])
        return [sum(units[:count], ()) for count in range(len(units), -1, -1)]

    def units(self, nodes: list[exp.Expr]) -> list[Keys]:
        """What a ROLLUP or CUBE leaves out one at a time: a key, or several in parentheses."""
        units = [self._unit(node) for node in nodes]
        if self._scope.dialect is Dialect.HIVE:
            if len(units) == 1:  # There, parentheses round the whole list mean nothing.
                units = [(key,) for key in units[0]]
            # A repeated key counts again, and only its last mention shows.
            units = [
                _hidden(unit, place) if unit in units[place + 1 :] else unit
                for place, unit in enumerate(units)
            ]
        return [self._noted(unit) for unit in units]

    def _noted(self, unit: Keys) -> Keys:
        self.keys |= {key.sql: key for key in unit}
        return unit

    def _unit(self, node: exp.Expr) -> Keys:
        if isinstance(node, exp.Paren) and isinstance(node.unnest(), exp.Tuple):
            node = node.unnest()
        if isinstance(node, exp.Tuple):
            return tuple(key for part in node.expressions for key in self._unit(part))
        if isinstance(node, _SEVERAL_SETS):
            raise StatementFailed("ROLLUP, CUBE and GROUPING SETS take expressions in this place.")
        node = self._meant_by(node)
        placement.require_row_by_row(node, "GROUP BY", self._scope)
        return (ordering.as_key(translate(node, self._scope)),)

    def _meant_by(self, node: exp.Expr) -> exp.Expr:
        """The selected expression, if the key is its position or its alias."""
        position = ordering.position_in(node)
        if position is not None:
            exists = 1 <= position <= len(self._items)
            item = select_list.unaliased(self._items[position - 1]) if exists else None
            # Hive takes the number for a constant. Where that works, so does the position,
            # unless what it counts cannot be a key.
            if self._scope.dialect is Dialect.HIVE and not (item and self._can_be_key(item)):
                return node
            if item is None:
                raise ordering.no_such_position(position)
            return item
        if isinstance(node, exp.Column) and not node.table:
            name = node.name.lower()
            aliased = {
                item.alias.lower(): item.this for item in self._items if isinstance(item, exp.Alias)
            }
            if name in aliased and not self._scope.has(name):
                return select_list.unaliased(aliased[name])
        return node

    def _can_be_key(self, item: exp.Expr) -> bool:
        if select_list.is_star(item) or laterals.is_generator(item):
            return False
        return not (placement.aggregates_in(item, self._scope) or placement.windows_in(item))


def _hidden(unit: Keys, place: int) -> Keys:
    return tuple(Value(f"struct_pack(mention{place} := {key.sql})", key.type) for key in unit)


def _product(choices: list[list[Keys]]) -> list[Keys]:
    sets: list[Keys] = [()]
    for choice in choices:
        if len(sets) * len(choice) > _MOST_SETS:
            raise StatementFailed(f"GROUP BY makes more than {_MOST_SETS:,} sets. Use fewer keys.")
        sets = [first + second for first in sets for second in choice]
    return sets
