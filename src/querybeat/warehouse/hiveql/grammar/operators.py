"""The grammar of operators."""

from typing import Any

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import TokenType

SUFFIXED = "suffixed"  # Marks the cast that stands for the suffix of a literal such as `5L`.

Level = dict[tuple[TokenType, ...], type[exp.Binary]]
_OR: Level = {(TokenType.PIPE,): exp.BitwiseOr}
_XOR: Level = {(TokenType.CARET,): exp.BitwiseXor}
_AND: Level = {(TokenType.AMP,): exp.BitwiseAnd}
_CONCATENATION: Level = {(TokenType.DPIPE,): exp.DPipe}
_SHIFTS: Level = {
    (TokenType.LT, TokenType.LT): exp.BitwiseLeftShift,
    (TokenType.GT, TokenType.GT): exp.BitwiseRightShift,
}
# What binds more loosely than + and -, the loosest first. SQLGlot gives them all one precedence.
_HIVE_LEVELS = (_OR, _AND, _SHIFTS, _CONCATENATION)
_SPARK_LEVELS = (_OR, _XOR, _AND, _SHIFTS, _CONCATENATION)


class OperatorGrammar(Parser):
    # Else `list[0]` and `array(1, 2)[0]` would make an array.
    ARRAY_CONSTRUCTORS = {}  # noqa: RUF012

    def _parse_bitwise(self) -> exp.Expr | None:
        return self._parse_levels(_SPARK_LEVELS if self._is_spark() else _HIVE_LEVELS)

    def _parse_levels(self, levels: tuple[Level, ...]) -> exp.Expr | None:
        """Goes deeper only at an operator, since each call counts against Python's stack."""
        this = self._parse_term()
        while found := self._match_operator(levels):
            kind, tighter = found
            this = self.expression(kind(this=this, expression=self._parse_levels(tighter)))
        return this

    def _match_operator(
        self, levels: tuple[Level, ...]
    ) -> tuple[type[exp.Binary], tuple[Level, ...]] | None:
        ahead = self._curr.token_type, self._next.token_type
        for place, level in enumerate(levels, 1):
            for tokens in (ahead[:1], ahead):
                if tokens in level:
                    self._advance(len(tokens))
                    return level[tokens], levels[place:]
        return None

    def _parse_factor_operand(self) -> exp.Expr | None:
        """In Hive `^` binds more tightly than `*`."""
        this = self._parse_unary()
        while not self._is_spark() and self._match(TokenType.CARET):
            this = self.expression(exp.BitwiseXor(this=this, expression=self._parse_unary()))
        return this

    def _is_spark(self) -> bool:
        return isinstance(self.dialect, Spark)

    def build_cast(self, strict: bool, **kwargs: Any) -> exp.Expr:
        is_suffix = self._prev.text.upper() in self.dialect.tokenizer_class.NUMERIC_LITERALS
        cast = super().build_cast(strict, **kwargs)
        if is_suffix and isinstance(cast.this, exp.Literal):
            cast.meta[SUFFIXED] = True
        return cast
