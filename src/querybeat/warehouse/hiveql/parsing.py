"""Text to syntax tree.

A call stays as it was typed (`exp.Anonymous`). SQLGlot would turn it into a node shared between
dialects, which loses the name, some arguments and the exact date pattern.
"""

import re
from typing import Any

import sqlglot
import sqlglot.optimizer.simplify
from sqlglot import exp
from sqlglot.dialects.hive import Hive
from sqlglot.dialects.presto import Presto
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError, TokenError
from sqlglot.parser import Parser
from sqlglot.parsers.hive import HiveParser
from sqlglot.parsers.presto import PrestoParser
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import Token, TokenType

from querybeat import limits
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.generators import GENERATORS
from querybeat.warehouse.hiveql.grammar.clauses import ClauseGrammar, HiveClauseGrammar
from querybeat.warehouse.hiveql.grammar.literals import with_hive_literals
from querybeat.warehouse.hiveql.grammar.operators import OperatorGrammar
from querybeat.warehouse.hiveql.grammar.times import TimeGrammar, with_interval_keywords
from querybeat.warehouse.hiveql.refusals import too_deep, unsupported

# Calls with a grammar of their own, such as CAST(x AS t).
_SPECIAL_FORMS = ("CAST", "TRY_CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM")


def _special_forms(parser: type[Parser]) -> dict[str, Any]:
    return {name: form for name, form in parser.FUNCTION_PARSERS.items() if name in _SPECIAL_FORMS}


class _Faithful(ClauseGrammar, OperatorGrammar, TimeGrammar):
    def _warn_unsupported(self) -> None:
        """The caller gets an `exp.Command` and decides what to say about it."""


class _Hive(HiveClauseGrammar, _Faithful, HiveParser):
    FUNCTIONS = {}  # noqa: RUF012
    FUNCTION_PARSERS = _special_forms(HiveParser)

    def _parse_types(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        # SQLGlot drops the length of VARCHAR(n) as Spark does. Hive cuts the text to it.
        return Parser._parse_types(self, *args, **kwargs)


class _Spark(_Faithful, SparkParser):
    FUNCTIONS = {}  # noqa: RUF012
    FUNCTION_PARSERS = _special_forms(SparkParser)
    EXTRACT_FUNCTIONS = {}  # noqa: RUF012


class _Presto(_Faithful, PrestoParser):
    FUNCTIONS = {}  # noqa: RUF012
    FUNCTION_PARSERS = _special_forms(Parser)
    ARRAY_CONSTRUCTORS = {"ARRAY": exp.Array}  # noqa: RUF012


# Imported here, before any worker starts. Left to itself, SQLGlot loads a dialect at first use and
# registers it half built, so that a second thread would read "text" as a column's name.
_GRAMMARS: dict[Dialect, tuple[type[sqlglot.Dialect], type[Parser]]] = {
    Dialect.HIVE: (Hive, _Hive),
    Dialect.SPARK: (Spark, _Spark),
    Dialect.PRESTO: (Presto, _Presto),
}


def parse(text: str, dialect: Dialect) -> exp.Expr:
    """One statement. What SQLGlot has no grammar for comes back as an `exp.Command`."""
    grammar_class, parser_class = _GRAMMARS[dialect]
    grammar = grammar_class()
    tokenizer = grammar.tokenizer()
    try:
        tokens = tokenizer.tokenize(text)
    except TokenError:
        raise _unreadable(text, tokenizer.tokens) from None
    _check_nesting(tokens)
    if dialect is Dialect.HIVE:
        tokens = list(with_interval_keywords(list(with_hive_literals(tokens, text))))
    try:
        trees = parser_class(dialect=grammar).parse(tokens, text)
    except ParseError as error:
        raise _syntax_error(error) from None
    except RecursionError:
        raise too_deep() from None
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        raise StatementFailed(f"Expected one statement, and found {len(statements)}.")
    _refuse_table_functions(statements[0])
    return statements[0]


def _check_nesting(tokens: list[Token]) -> None:
    depth = 0
    for token in tokens:
        if token.token_type in (TokenType.L_PAREN, TokenType.L_BRACKET):
            depth += 1
        elif token.token_type in (TokenType.R_PAREN, TokenType.R_BRACKET):
            depth -= 1
        if depth > limits.NESTING:
            raise too_deep()


def _refuse_table_functions(tree: exp.Expr) -> None:
    """`FROM read_csv(...)` stops here, before anyone takes it for a table."""
    for table in tree.find_all(exp.Table):
        if table.args.get("rows_from"):
            raise unsupported("ROWS FROM")
        call = table.this
        if isinstance(call, exp.Dot):
            raise StatementFailed(f"The table name {table.sql('hive')} has too many parts.")
        if isinstance(call, exp.Func) and not is_generator_table(table):
            raise unsupported(f"the table function {call.name or call.sql_name()}()")


def is_generator_table(table: exp.Table) -> bool:
    """Whether this is the likes of `FROM explode(...)`, which reads no table."""
    call = table.this
    return isinstance(call, exp.Anonymous) and call.name.lower() in GENERATORS


def _unreadable(text: str, tokens_read: list[Token]) -> StatementFailed:
    rest = text[tokens_read[-1].end + 1 if tokens_read else 0 :].lstrip()
    before = text[: len(text) - len(rest)]
    line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    return StatementFailed(
        f"Syntax error at line {line}, column {column}, near {rest[:30]!r}: "
        "expected the end of a quoted text, a quoted name or a comment."
    )


def _syntax_error(error: ParseError) -> StatementFailed:
    if not error.errors:
        return StatementFailed(f"Syntax error: {error}.")
    detail = error.errors[0]
    word = detail["highlight"]
    column = max(detail["col"] - len(word) + 1, 1)
    return StatementFailed(
        f"Syntax error at line {detail['line']}, column {column}, near {word[:30]!r}: "
        f"{_expectation(detail['description'])}."
    )


def _expectation(description: str) -> str:
    """SQLGlot's description, without its class names and token dumps."""
    if description.startswith("Required keyword"):
        return "expected an expression or a name"
    if description.startswith("Invalid expression"):
        return "expected the next clause or the end of the statement"
    description = re.sub(r",? (but )?got .*", "", description, flags=re.DOTALL)
    description = description.replace("Expecting", "Expected").rstrip(".")
    return description[:1].lower() + description[1:]
