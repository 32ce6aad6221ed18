"""Lists a cluster's databases, tables and columns by asking it in SQL, with the user's rights."""

from abc import ABC, abstractmethod
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from querybeat import catalog
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import StatementFailed
from querybeat.errors import Denied, QuerybeatError
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.model.result import Result
from querybeat.service import queries
from querybeat.service.caller import Caller
from querybeat.service.statements import statements
from querybeat.sql.names import use_statement
from querybeat.sql.quoting import Quoting, in_backticks, quote_string

_SPEAK_HIVE = ("duckdb", "hive")


class TooManyNames(QuerybeatError):
    """A list is longer than a result may be."""


class Table(NamedTuple):
    database: str
    name: str
    is_view: bool


class Field(NamedTuple):
    name: str
    type: str
    comment: str | None = None


class Browser(ABC):
    """Adds the system tables to the cluster's own, and leaves out what the user may not see."""

    def __init__(self, caller: Caller, cluster: str, execution: Execution) -> None:
        self._caller = caller
        self._link = queries.ClusterLink(cluster)
        self._quoting = self._link.quoting(caller)
        self._execution = execution

    def use(self, database: str) -> None:
        """Where it names a catalog, the lists are of that catalog."""
        self._ask(use_statement(database, self._quoting))

    def current_database(self) -> str | None:
        """Where a table's bare name is looked for, if the cluster tells."""
        with suppress(StatementFailed):
            return next(iter(self._names(self._current_database_query())), None)
        return None

    def databases(self) -> list[str]:
        return sorted({*self._databases(), *catalog.DATABASES})

    def tables(self, database: str) -> list[Table]:
        if database in catalog.DATABASES:
            return [Table(each, name, True) for each, name in catalog.VIEWS if each == database]
        return sorted(self._tables(database))

    def fields(self, table: Table) -> list[Field]:
        if view := catalog.VIEWS.get((table.database, table.name)):
            return [Field(column.name, column.type) for column in view.columns]
        try:
            return self._fields(table)
        except StatementFailed as error:  # One dropped table or broken view spoils no listing.
            self._execution.log(f"WARNING: {table.database}.{table.name} is left out: {error}")
            return []

    def close(self) -> None:
        self._link.close()

    def _ask(self, statement: str) -> Result:
        try:
            with statements.admitted(self._caller, self._link.cluster, self._execution) as entry:
                entry.reached(statement, 0)
                result = queries.on_cluster(self._caller, self._link, statement, self._execution)
        except Denied as error:
            self._execution.log(f"WARNING: {error}")
            return Result()
        if result.truncated:
            raise TooManyNames(f"There are over {len(result.rows):,} names, too many to list.")
        return result

    def _names(self, statement: str) -> list[str]:
        """Spark puts the database's name in a first column, before the table's."""
        result = self._ask(statement)
        is_qualified = len(result.columns) > 1 and result.columns[0].name == "namespace"
        names = (row[1 if is_qualified else 0] for row in result.rows)
        return [str(name) for name in names if name is not None]

    def _literal(self, text: str) -> str:
        return quote_string(text, self._quoting)

    @abstractmethod
    def functions(self) -> list[str]: ...

    @abstractmethod
    def _current_database_query(self) -> str: ...

    @abstractmethod
    def _databases(self) -> list[str]: ...

    @abstractmethod
    def _tables(self, database: str) -> list[Table]: ...

    @abstractmethod
    def _fields(self, table: Table) -> list[Field]: ...


class _HiveBrowser(Browser):
    def functions(self) -> list[str]:
        return self._names("SHOW FUNCTIONS")

    def _current_database_query(self) -> str:
        return "SELECT current_database()"

    def _databases(self) -> list[str]:
        return self._names("SHOW DATABASES")

    def _tables(self, database: str) -> list[Table]:
        views = set(self._names(f"SHOW VIEWS IN {in_backticks(database)}"))
        names = views.union(self._names(f"SHOW TABLES IN {in_backticks(database)}"))
        return [Table(database, name, name in views) for name in names]

    def _fields(self, table: Table) -> list[Field]:
        described = self._ask(f"DESCRIBE {in_backticks(table.database)}.{in_backticks(table.name)}")
        lines = ([str(cell or "").strip() for cell in row] for row in described.rows)
        # After a blank line or a heading, the partition columns are listed a second time.
        columns = takewhile(lambda line: line[0] and not line[0].startswith("# "), lines)
        return [Field(name, kind, comment or None) for name, kind, comment, *_ in columns]


class _StandardBrowser(Browser):
    """For MySQL, Trino and others that have the standard's information schema."""

    def functions(self) -> list[str]:
        return []

    def _current_database_query(self) -> str:
        return "SELECT database()" if self._quoting is Quoting.MYSQL else "SELECT current_schema"

    def _databases(self) -> list[str]:
        return self._names("SELECT schema_name FROM information_schema.schemata")

    def _tables(self, database: str) -> list[Table]:
        found = self._ask(
            "SELECT table_name, table_type FROM information_schema.tables "
            f"WHERE table_schema = {self._literal(database)}"
        )
        return [Table(database, str(name), kind == "VIEW") for name, kind in found.rows]

    def _fields(self, table: Table) -> list[Field]:
        found = self._ask(
            "SELECT column_name, data_type FROM information_schema.columns "
            f"WHERE table_schema = {self._literal(table.database)} "
            f"AND table_name = {self._literal(table.name)} ORDER BY ordinal_position"
        )
        return [Field(str(name), str(kind)) for name, kind in found.rows]


class _PostgresBrowser(_StandardBrowser):
    """Adds the materialized views, which its information schema leaves out."""

    def _tables(self, database: str) -> list[Table]:
        views = self._names(f"SELECT relname FROM {self._materialized_views_in(database)}")
        return super()._tables(database) + [Table(database, name, True) for name in views]

    def _fields(self, table: Table) -> list[Field]:
        if fields := super()._fields(table):
            return fields
        found = self._ask(
            "SELECT attname, format_type(atttypid, NULL) "
            f"FROM pg_attribute, {self._materialized_views_in(table.database)} "
            f"AND relname = {self._literal(table.name)} AND attrelid = pg_class.oid "
            "AND attnum > 0 ORDER BY attnum"
        )
        return [Field(str(name), str(kind)) for name, kind in found.rows]

    def _materialized_views_in(self, database: str) -> str:
        return (
            "pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace "
            f"WHERE relkind = 'm' AND nspname = {self._literal(database)} "
            "AND has_table_privilege(pg_class.oid, 'SELECT')"
        )


class _SqliteBrowser(Browser):
    def functions(self) -> list[str]:
        return []

    def _current_database_query(self) -> str:
        return "SELECT 'main'"

    def _databases(self) -> list[str]:
        return ["main"]

    def _tables(self, database: str) -> list[Table]:
        found = self._ask("SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')")
        return [Table(database, str(name), kind == "view") for name, kind in found.rows]

    def _fields(self, table: Table) -> list[Field]:
        found = self._ask(f"SELECT name, type FROM pragma_table_info({self._literal(table.name)})")
        return [Field(str(name), str(kind)) for name, kind in found.rows]


def browser(caller: Caller, cluster: str | None, execution: Execution) -> Browser:
    cluster = cluster or DEFAULT_CLUSTER
    configured = caller.node.config.clusters.get(cluster)
    if configured is None or configured.scheme in _SPEAK_HIVE:
        return _HiveBrowser(caller, cluster, execution)
    match caller.node.context.engine(cluster).quoting:
        case Quoting.SQLITE:
            return _SqliteBrowser(caller, cluster, execution)
        case Quoting.POSTGRES:
            return _PostgresBrowser(caller, cluster, execution)
        case _:
            return _StandardBrowser(caller, cluster, execution)
