"""What SHOW FUNCTIONS and DESCRIBE FUNCTION know."""

from dataclasses import dataclass

from querybeat.model.command import Dialect
from querybeat.model.result import Result
from querybeat.warehouse.hiveql.functions import LIBRARIES
from querybeat.warehouse.hiveql.functions.library import MANY, Overload
from querybeat.warehouse.hiveql.generators import GENERATORS
from querybeat.warehouse.statements.base import Statement, text_rows
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.work import Work

_KEYWORDS = ("||", "case", "cast", "when")  # The other operators can be called as functions.


def function_names() -> list[str]:
    return sorted({*LIBRARIES[Dialect.HIVE].functions, *GENERATORS})


@dataclass(frozen=True)
class DescribeFunction(Statement):
    """Tells whether there is such a function, and how many arguments it takes."""

    name: str
    dialect: Dialect

    @classmethod
    def read(cls, reader: Reader) -> "DescribeFunction":
        reader.accept("EXTENDED")
        if reader.at_end:
            raise reader.unexpected("a function's name")
        parts = []
        while not reader.at_end:
            parts.append(reader.take().text.strip("`'\""))
        dialect = reader.dialect if reader.dialect in LIBRARIES else Dialect.HIVE
        return cls("".join(parts).lower(), dialect)

    @property
    def needs_snapshot(self) -> bool:
        return False

    def run(self, work: Work) -> Result:
        if overloads := LIBRARIES[self.dialect].functions.get(self.name):
            lines = [_signature(self.name, overload) for overload in overloads]
        elif self.name in GENERATORS:
            lines = [f"{self.name}(...) - table-generating function"]
        elif self.name in _KEYWORDS:
            lines = [f"{self.name} - operator"]
        else:
            lines = [f"Function '{self.name}' does not exist."]
        return text_rows("tab_name", [(line,) for line in lines])


def _signature(name: str, overload: Overload) -> str:
    arguments = [f"x{number + 1}" for number in range(overload.fewest)]
    if overload.most == MANY:
        arguments.append("...")
    else:
        arguments += [f"[x{number + 1}]" for number in range(overload.fewest, overload.most)]
    return f"{name}({', '.join(arguments)}) - {overload.role.name.lower()} function"
