"""A SELECT over inner joins, read so that it can be compared with another."""

from dataclasses import dataclass

from sqlglot import exp

from querybeat.model.command import Dialect
from querybeat.warehouse import hiveql
from querybeat.warehouse.hiveql import ColumnsOf
from querybeat.warehouse.hiveql.types import Kind, Type, declared, type_of

_SOURCE_CLAUSES = ("from_", "joins", "where")


class Unproven(Exception):
    """The query may or may not be answerable from the view."""


def require(truth: object) -> None:
    if not truth:
        raise Unproven


def comparable(of: Type) -> Type:
    """A VARCHAR holds and shows what a string would. A CHAR does not: it is padded."""
    return of.with_string_for(Kind.VARCHAR)


@dataclass(frozen=True, slots=True)
class _Origin:
    table: str  # With its database.
    qualifier: str
    column: str
    type: Type


@dataclass(frozen=True, slots=True)
class Block:
    """Columns go by keys that mean the same in every block."""

    select: exp.Select
    dialect: Dialect
    tables: dict[str, exp.Table]
    origins: dict[str, _Origin]

    @classmethod
    def read(
        cls, query: exp.Query, dialect: Dialect, later: tuple[str, ...], columns_of: ColumnsOf
    ) -> "Block":
        if not isinstance(query, exp.Select) or not query.args.get("from_"):
            raise Unproven
        _require_only(query, "expressions", "hint", *_SOURCE_CLAUSES, *later)
        require(all(node is query for node in query.find_all(exp.Query, exp.Lambda)))
        joins = query.args.get("joins") or []
        for join in joins:
            _require_only(join, "this", "on", "kind")
            require(join.kind in ("", "INNER", "CROSS"))
        block = cls(query, dialect, {}, {})
        for table in (query.args["from_"].this, *(join.this for join in joins)):
            block._add(table, columns_of)
        return block

    def _add(self, table: exp.Expr, columns_of: ColumnsOf) -> None:
        if not isinstance(table, exp.Table):
            raise Unproven
        _require_only(table, "this", "db", "alias")
        name, columns = repr((table.db.lower(), table.name.lower())), columns_of(table) or {}
        require(columns and name not in self.tables and not table.alias_column_names)
        self.tables[name] = table
        for column, of in columns.items():
            seen = comparable(type_of(of).seen_in(self.dialect))
            origin = _Origin(name, table.alias_or_name.lower(), column.lower(), seen)
            self.origins[f"{name}.{origin.column}"] = origin

    @property
    def types(self) -> dict[str, Type]:
        return {key: origin.type for key, origin in self.origins.items()}

    def type_of(self, keyed: exp.Expr) -> Type:
        """Of an expression on one row."""
        columns = {key: declared(of) for key, of in self.types.items()}
        query = exp.select(keyed).from_("source")
        return hiveql.translate(query, self.dialect, lambda _: columns).types[0]

    @property
    def conditions(self) -> list[exp.Expr]:
        """With inner joins, ON is the same as WHERE."""
        where = self.select.args.get("where")
        clauses = [join.args.get("on") for join in self.select.args.get("joins") or ()]
        waiting = [self.keyed(clause) for clause in (*clauses, where and where.this) if clause]
        terms = []
        while waiting:
            term = waiting.pop(0).unnest()
            if isinstance(term, exp.And):
                waiting[:0] = term.flatten()
            else:
                terms.append(term.copy())
        return terms

    @property
    def outputs(self) -> list[tuple[str, exp.Expr]]:
        """The selected columns, with their names if they have any."""
        outputs: list[tuple[str, exp.Expr]] = []
        for item in self.select.expressions:
            require(not isinstance(item, exp.Aliases))
            if isinstance(item, exp.Star | exp.Column) and item.is_star:
                _require_only(item.this or item)
                keys = self._keys(item.text("table"), None)
                require(keys)
                outputs += [(self.origins[key].column, exp.column(key)) for key in keys]
            else:
                outputs.append((item.output_name.lower(), self.keyed(item.unalias())))
        return outputs

    @property
    def has_grouping_sets(self) -> bool:
        return bool(self.select.find(exp.Rollup, exp.Cube, exp.GroupingSets))

    @property
    def group_keys(self) -> list[exp.Expr]:
        """With the selected columns in the place of their positions and aliases."""
        group, outputs = self.select.args.get("group"), self.outputs
        keys = []
        for key in group.expressions if group else ():
            is_bare = isinstance(key, exp.Column) and not key.table
            if key.is_int:
                require(len(outputs) == len(self.select.expressions) >= key.to_py() > 0)
                keys.append(outputs[key.to_py() - 1][1])
            elif is_bare and not self._keys("", key.name.lower()):
                named = [output for name, output in outputs if name == key.name.lower()]
                require(len(named) == 1)
                keys += named
            else:
                keys.append(self.keyed(key))
        return keys

    def _keys(self, qualifier: str, column: str | None) -> list[str]:
        return [
            key
            for key, origin in self.origins.items()
            if qualifier.lower() in ("", origin.qualifier) and column in (None, origin.column)
        ]

    def keyed(self, expression: exp.Expr) -> exp.Expr:
        def by_key(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            keys = self._keys(node.table, node.name.lower())
            require(len(keys) == 1 and not node.db)
            return exp.column(keys[0])

        return expression.transform(by_key)


def _require_only(node: exp.Expr, *parts: str) -> None:
    require(all(key in parts for key, part in node.args.items() if part))
