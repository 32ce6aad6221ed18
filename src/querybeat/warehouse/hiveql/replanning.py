"""Hive works out the types of decimals twice, and a statement shows the second result.

At first `coalesce(price, 0)` has room for any int: decimal(12,2), if price is a decimal(7,2). Then
constants are folded and written out with no more digits than they need, and the types are worked
out afresh: now it is a decimal(7,2), and its sum a decimal(17,2). Only `*`, `/`, `%` and avg()
keep the types that they had at first.

So a statement with such a constant is translated twice. Expressions are remembered by their form,
which a copy of the tree shares.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TypeVar

from sqlglot import exp

from querybeat.warehouse.hiveql import constants
from querybeat.warehouse.hiveql.casts import padded
from querybeat.warehouse.hiveql.functions import is_steady_scalar
from querybeat.warehouse.hiveql.types import Kind, Type
from querybeat.warehouse.hiveql.values import Value, try_cast

_SUMS = (exp.Add, exp.Sub)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In)
_CHOOSING = ("coalesce", "nvl", "nullif", "greatest", "least")
Translation = TypeVar("Translation")
_CURRENT: ContextVar["_Plan | None"] = ContextVar("plan", default=None)


def in_passes(translate_statement: Callable[[], Translation]) -> Translation:
    plan = _Plan()
    earlier = _CURRENT.set(plan)
    try:
        first = translate_statement()
        plan.is_second_pass = True
        return translate_statement() if plan.is_needed else first
    finally:
        _CURRENT.reset(earlier)


def settle(node: exp.Expr, value: Value) -> Value:
    """Is given each expression of Hive's, after the expressions inside it."""
    plan = _CURRENT.get()
    return plan.settle(node, value) if plan else value


@dataclass(slots=True)
class _Plan:
    is_second_pass: bool = False
    # Of the first pass. None where one form has two types, as it may in two subqueries.
    _types: dict[exp.Expr, Type | None] = field(default_factory=dict)
    _with_loose_constants: set[exp.Expr] = field(default_factory=set)

    @property
    def is_needed(self) -> bool:
        return bool(self._with_loose_constants)

    def settle(self, node: exp.Expr, value: Value) -> Value:
        holder = _holder(node)
        if holder and value.type.is_text and _is_written_out_as_string(node, holder):
            value = padded(value)
        if self.is_second_pass:
            return self._revised(node, holder, value) if holder else value
        operands = _operands(node)
        if operands or holder:
            agrees = self._types.get(node, value.type) == value.type
            self._types[node] = value.type if agrees else None
        if operands and value.type.kind is Kind.DECIMAL and self._narrows(node, operands):
            self._with_loose_constants.add(node)
        return value

    def _revised(self, node: exp.Expr, holder: exp.Expr, value: Value) -> Value:
        planned = self._types.get(node)
        if _keeps_type(holder):
            has_changed = planned and planned.kind is Kind.DECIMAL and planned != value.type
            return try_cast(value, planned) if planned and has_changed else value
        if holder in self._with_loose_constants and self._types.get(holder):
            amount = self._amount(node, holder)
            return value if amount is None else constants.tightest(amount)
        return value

    def _amount(self, operand: exp.Expr, holder: exp.Expr) -> Decimal | None:
        """Of a constant that is a decimal, or that the first pass has made one."""
        if _types_a_missing_else(operand, holder):
            return None
        planned = self._types.get(operand)
        is_decimal = planned and planned.kind is Kind.DECIMAL
        return constants.folded(operand) if is_decimal or _casts_operands(holder) else None

    def _narrows(self, node: exp.Expr, operands: list[exp.Expr]) -> bool:
        if not node.find(exp.Column, exp.Star, exp.Subquery):
            return False  # It is folded as a whole, and keeps its type.
        amounts = {each: self._amount(each, node) for each in operands}
        fixed = {each: amount for each, amount in amounts.items() if amount is not None}
        if isinstance(node, _SUMS):
            fixed = {each: amount for each, amount in fixed.items() if not each.is_int}
        elif _casts_operands(node) and not self._are_branches_retyped(node, operands, list(fixed)):
            return False
        return any(
            constants.tightest(amount).type != self._types.get(each)
            for each, amount in fixed.items()
        )

    def _are_branches_retyped(
        self, node: exp.Expr, branches: list[exp.Expr], fixed: list[exp.Expr]
    ) -> bool:
        """Not if the first pass left a cast to its own type on one of them."""
        if isinstance(node, exp.Anonymous):
            branches = [each for each in branches if not isinstance(each, exp.Null)]
            if branches[0] in fixed:
                return False
        has_else = isinstance(node, exp.Anonymous) or _otherwise(node)
        if not has_else and isinstance(branches[-1], exp.Null):
            return False
        # If folding shows that a whole column is never NULL, the planner adds such a cast.
        deciding = fixed if isinstance(node, exp.Anonymous) else branches
        is_never_null = has_else and all(each in fixed for each in deciding)
        is_computed = any(constants.written(each) is None for each in deciding)
        if is_never_null and (is_computed or _tests_a_number(node)) and not _is_an_operand(node):
            return False
        # A NULL that is written takes the first branch's type, unless CASE tests a value.
        tests_value = isinstance(node, exp.Case) and node.this
        if any(isinstance(each, exp.Null) for each in branches):
            if tests_value or branches[0] in fixed:
                return False
            branches = [branches[0], *(each for each in branches if not isinstance(each, exp.Null))]
        types = [self._types.get(each) for each in branches if each not in fixed]
        return all(each and each.kind is Kind.DECIMAL for each in types)


def _operands(node: exp.Expr) -> list[exp.Expr]:
    """Of an expression whose type is worked out afresh. None of any other."""
    if isinstance(node, _SUMS):
        return [node.this, node.expression]
    if _function(node) in _CHOOSING:
        return list(node.expressions)
    if not isinstance(node, exp.Case | exp.If):
        return []
    results = [branch.args["true"] for branch in node.args.get("ifs", [node])]
    return [each for each in (*results, _otherwise(node)) if each]


def _otherwise(case: exp.Expr) -> exp.Expr | None:
    return case.args.get("default") or case.args.get("false")


def _types_a_missing_else(operand: exp.Expr, holder: exp.Expr) -> bool:
    """The ELSE that is left out is a NULL of the last branch's type, which therefore stays."""
    lacks_else = isinstance(holder, exp.Case) and not _otherwise(holder)
    return lacks_else and operand == _operands(holder)[-1]


def _tests_a_number(node: exp.Expr) -> bool:
    """Whether this CASE or `if` compares a column with a written number, as in `n > 1`."""
    branches = [node] if isinstance(node, exp.If) else node.args.get("ifs", [])
    tests = [test for branch in branches for test in branch.this.find_all(*_COMPARISONS)]
    sides = [list(test.iter_expressions()) for test in tests]
    return any(
        any(isinstance(side, exp.Column) for side in each) and any(side.is_number for side in each)
        for each in sides
    )


def _is_an_operand(node: exp.Expr) -> bool:
    """Of an operator or a function whose type follows the second type of this node."""
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    if not isinstance(parent, exp.Anonymous):
        return isinstance(parent, (*_SUMS, exp.Neg))
    name = parent.name.lower()
    return name not in ("coalesce", "floor", "ceil", "ceiling") and is_steady_scalar(name, 1)


def _holder(node: exp.Expr) -> exp.Expr | None:
    """The expression whose type depends on this one's, if it is of a kind that matters here."""
    parent = node.parent
    if isinstance(parent, exp.If) and parent.arg_key == "ifs":
        return parent.parent if node.arg_key == "true" else None
    if isinstance(parent, exp.If | exp.Case):
        return None if node.arg_key == "this" else parent
    if parent is None:
        return None
    matters = isinstance(parent, _SUMS) or _function(parent) in _CHOOSING or _keeps_type(parent)
    return parent if matters else None


def _is_written_out_as_string(operand: exp.Expr, holder: exp.Expr) -> bool:
    """A CHAR or VARCHAR constant loses its type too, before the likes of nvl() see it."""
    if _casts_operands(holder) or not isinstance(operand, exp.Cast):
        return False
    return bool(holder.find(exp.Column)) and not operand.find(exp.Column, exp.Null)


def _keeps_type(node: exp.Expr) -> bool:
    is_average = _function(node) == "avg" and not isinstance(node.parent, exp.Window)
    return is_average or isinstance(node, exp.Mul | exp.Div | exp.Mod)


def _casts_operands(node: exp.Expr) -> bool:
    return _function(node) in (None, "coalesce")


def _function(node: exp.Expr) -> str | None:
    return node.name.lower() if isinstance(node, exp.Anonymous) else None
