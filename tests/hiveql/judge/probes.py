"""What is put to both engines, and the seeded source of its operands."""

import random
from dataclasses import dataclass
from enum import StrEnum


class Shape(StrEnum):
    EXPRESSION = "expression"  # Worked out for each row of `samples`.
    QUERY = "query"  # Its rows may come in any order.
    ORDERED = "ordered"  # A query whose ORDER BY leaves no ties.
    SCRIPT = "script"  # Statements in an empty database. The last one's rows count, in any order.


@dataclass(frozen=True)
class Probe:
    sql: str
    shape: Shape = Shape.EXPRESSION


INTEGERS = ("tinyint", "smallint", "int", "bigint")
NUMBERS = (*INTEGERS, "float", "double", "decimal")
TEXTS = ("string", "varchar", "char")
TIMES = ("date", "timestamp")
SCALARS = ("boolean", *NUMBERS, *TEXTS, *TIMES, "binary")
CONTAINERS = ("array", "map", "struct")

# The columns of `samples`, by kind of type.
COLUMNS = {
    "boolean": ["flag"],
    "tinyint": ["tiny"],
    "smallint": ["small"],
    "int": ["whole", "few"],
    "bigint": ["big"],
    "float": ["single"],
    "double": ["real_number"],
    "decimal": ["price", "wide"],
    "string": ["word", "number_text", "date_text"],
    "varchar": ["bounded"],
    "char": ["padded"],
    "date": ["day_of"],
    "timestamp": ["moment"],
    "binary": ["bytes"],
    "array": ["counts", "words"],
    "map": ["scores"],
    "struct": ["pair"],
}
LITERALS = {
    "null": ["NULL"],
    "boolean": ["true", "false"],
    "tinyint": ["0Y", "3Y", "127Y", "-5Y"],
    "smallint": ["1S", "300S", "32767S", "-7S"],
    "int": ["0", "1", "2", "3", "-1", "-2", "7", "10", "100", "2147483647", "-2147483647"],
    "bigint": ["0L", "5L", "-3L", "4294967296", "9007199254740993", "9223372036854775807"],
    "float": ["CAST(0.1 AS FLOAT)", "CAST(1000.1 AS FLOAT)", "CAST(-2.5 AS FLOAT)"],
    "double": ["0.0D", "0.5D", "-2.5D", "1.005D", "1e10", "1.5e-7", "1e300"],
    "decimal": ["0.0", "1.5", "-2.50", "0.125", "100BD", "12345678901234567890.123456789"],
    "string": [
        *("''", "' '", "'a'", "'abc'", "'Hello World'", "'a,b,,c'", "'Malmö'", "'日本語'"),
        *("'1'", "' 12 '", "'-3.7'", "'1e2'", "'true'", "'2020-02-29'", "'2021-12-31 23:59:59.5'"),
    ],
    "varchar": ["CAST('abc' AS VARCHAR(5))", "CAST('12 ' AS VARCHAR(3))"],
    "char": ["CAST('ab' AS CHAR(5))", "CAST('7' AS CHAR(2))"],
    "date": ["DATE '2020-02-29'", "DATE '1969-12-31'", "DATE '2021-01-03'"],
    "timestamp": ["TIMESTAMP '2020-02-29 12:30:45.123'", "TIMESTAMP '1970-01-01 00:00:00'"],
    "binary": ["CAST('abc' AS BINARY)", "CAST('' AS BINARY)"],
    "array": ["array(1, 2, 3)", "array('b', NULL, 'a')", "array(1.5, 2)"],
    "map": ["map('a', 1, 'b', 2)", "map(1, 'x')"],
    "struct": ["named_struct('n', 1, 's', 'x')"],
}


class Draw(random.Random):
    def operand(self, *kinds):
        """A column of `samples`, a literal or a NULL, of one of these kinds or of any scalar."""
        if self.random() < 0.03:
            return "NULL"
        return self.column(*kinds) if self.random() < 0.65 else self.literal(*kinds)

    def column(self, *kinds):
        return self.choice(COLUMNS[self.choice(kinds or SCALARS)])

    def literal(self, *kinds):
        return self.choice(LITERALS[self.choice(kinds or SCALARS)])

    def varying(self, *expressions):
        """One of the expressions in each row of `samples`, so neither engine sees a constant."""
        chosen = self.sample(expressions, min(len(expressions), 10))
        return f"array({', '.join(chosen)})[id % {len(chosen)}]"
