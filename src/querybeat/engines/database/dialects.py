"""How the databases behind SQLAlchemy differ."""

from dataclasses import dataclass

from querybeat.engines import zones
from querybeat.sql.quoting import Quoting


@dataclass(frozen=True, slots=True)
class Traits:
    quoting: Quoting = Quoting.UNKNOWN
    ddl_commits: bool = False
    several_results: bool = False  # An error may wait behind a statement's first result.
    zone_sql: zones.ZoneSql | None = None


_MYSQL = Traits(Quoting.MYSQL, ddl_commits=True, several_results=True, zone_sql=zones.MYSQL)
_BY_BACKEND = {
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "mssql": Traits(Quoting.SQL_SERVER, several_results=True),
    "oracle": Traits(Quoting.ORACLE, ddl_commits=True),
    "postgresql": Traits(Quoting.POSTGRES, zone_sql=zones.POSTGRES),
    "snowflake": Traits(ddl_commits=True),
    "sqlite": Traits(Quoting.SQLITE),
}


def traits_of(backend: str) -> Traits:
    return _BY_BACKEND.get(backend, Traits())
