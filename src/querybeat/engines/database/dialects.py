"""How the databases behind SQLAlchemy differ."""

import re
from dataclasses import dataclass

from querybeat.engines import zones
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import Statement

_ON_ROWS = {"SELECT", "WITH", "VALUES", "INSERT", "REPLACE", "UPDATE", "DELETE"}
_SETS_VARIABLE = re.compile(r"SET\s+@\w")
_DEFINING = {"CREATE", "ALTER", "DROP"}


@dataclass(frozen=True, slots=True)
class Traits:
    quoting: Quoting = Quoting.UNKNOWN
    ddl_commits: bool = False
    several_results: bool = False  # An error may wait behind a statement's first result.
    zone_sql: zones.ZoneSql | None = None
    # Opens a transaction for a step and its checks. None where that is not known to work.
    begin: str | None = None
    read_only: str | None = None  # Keeps what follows in the session from writing.
    current_database: str | None = None  # The query that tells. None where there is no USE.

    def can_roll_back(self, statement: Statement) -> bool:
        if statement.keyword == "SET":
            return bool(_SETS_VARIABLE.match(statement.code)) and "AUTOCOMMIT" not in statement.code
        is_undone = statement.keyword in _DEFINING and not self.ddl_commits
        return statement.keyword in _ON_ROWS or is_undone


_MYSQL = Traits(
    Quoting.MYSQL,
    ddl_commits=True,
    several_results=True,
    zone_sql=zones.MYSQL,
    begin="BEGIN",
    read_only="SET SESSION TRANSACTION READ ONLY",
    current_database="SELECT DATABASE()",
)
_BY_BACKEND = {
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "mssql": Traits(Quoting.SQL_SERVER, several_results=True, current_database="SELECT DB_NAME()"),
    "oracle": Traits(Quoting.ORACLE, ddl_commits=True),
    "postgresql": Traits(Quoting.POSTGRES, zone_sql=zones.POSTGRES, read_only="BEGIN READ ONLY"),
    "snowflake": Traits(ddl_commits=True),
    "sqlite": Traits(Quoting.SQLITE, begin="BEGIN IMMEDIATE", read_only="PRAGMA query_only = ON"),
}


def traits_of(backend: str) -> Traits:
    return _BY_BACKEND.get(backend, Traits())
