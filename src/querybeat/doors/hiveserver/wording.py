"""Hive's own words for a missing table or database. Clients tell these errors by their text."""

import re

from querybeat import catalog
from querybeat.engines.protocol import MissingTable
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting

NO_TABLE = 10001
NO_DATABASE = 10072

# As the embedded engine, Hive, Spark and Trino say it.
_MISSING_DATABASE = re.compile(
    r"(?:Database not found:|Database does not exist:|[Ss]chema(?= \S+ (?:cannot be|does not)))"
    r" ['`\"]?(?P<name>[\w.`]*\w)"
)
_DESCRIBE = re.compile(r"DESC(?:RIBE)?\s+(?:(?:EXTENDED|FORMATTED)\s+)?([\w.`]+)", re.IGNORECASE)
_HIVE_PREFIX = re.compile(r".*SemanticException \[Error \d+\]: ")


class HiveMissing(MissingTable):
    def __init__(self, code: int, lead: str, engine_text: str) -> None:
        text = engine_text if engine_text.startswith(lead) else f"{lead}. {engine_text}"
        super().__init__(f"SemanticException [Error {code}]: {text}")
        self.code = code


def as_hive_says(error: MissingTable, script: str) -> HiveMissing:
    """Hive's words go first, and the engine's follow."""
    text = _HIVE_PREFIX.sub("", str(error), count=1)
    if database := _MISSING_DATABASE.search(text):
        name = database["name"].replace("`", "")
        if name.lower() not in catalog.DATABASES:
            return HiveMissing(NO_DATABASE, f"Database does not exist: {name}", text)
        text = f"SHOW TABLES IN {name} lists the system tables."  # The cluster knows none of them.
    return HiveMissing(NO_TABLE, f"Table not found {_described(script)}".strip(), text)


def _described(script: str) -> str:
    """SQLAlchemy sends DESCRIBE, and looks for the name in the error just as it wrote it."""
    code = splitter.code_of(script, Quoting.HIVE, keep_names=True)
    describe = _DESCRIBE.match(code.strip())
    return describe[1].replace("`", "") if describe else ""
