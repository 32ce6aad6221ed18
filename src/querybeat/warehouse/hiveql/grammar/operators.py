"""The grammar of operators."""

from sqlglot.parser import Parser


class OperatorGrammar(Parser):
    # Else `list[0]` and `array(1, 2)[0]` would make an array.
    ARRAY_CONSTRUCTORS = {}  # noqa: RUF012
