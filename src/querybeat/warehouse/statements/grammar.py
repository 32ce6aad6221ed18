"""Tells which statement a text is, by its first words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from querybeat.engines.protocol import StatementFailed
from querybeat.errors import suggest
from querybeat.model.command import Dialect
from querybeat.model.result import Result
from querybeat.warehouse.queries.binding import read_query
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.statements.alter_syntax import read_alter_table, read_alter_view
from querybeat.warehouse.statements.analyzing import Analyze
from querybeat.warehouse.statements.base import Statement, notice
from querybeat.warehouse.statements.changing import ChangeRows, Truncate
from querybeat.warehouse.statements.creating import CreateTable, Heading
from querybeat.warehouse.statements.databases import (
    AlterDatabase,
    CreateDatabase,
    DropDatabase,
    Use,
)
from querybeat.warehouse.statements.describing import read_describe
from querybeat.warehouse.statements.dropping import Drop
from querybeat.warehouse.statements.granting import ChangeGrants, refuse_roles
from querybeat.warehouse.statements.insert_syntax import INSERTS, read_insert
from querybeat.warehouse.statements.load_data import LoadData
from querybeat.warehouse.statements.native import CreateNativeTable, Native
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.statements.repairing import Repair
from querybeat.warehouse.statements.selecting import Explain, Select
from querybeat.warehouse.statements.settings import Reset, Set
from querybeat.warehouse.statements.showing import read_show
from querybeat.warehouse.statements.upkeep import Refresh
from querybeat.warehouse.statements.views import CreateView, read_alter_materialized_view
from querybeat.warehouse.work import Work

Read = Callable[[Reader], Statement]

_QUERIES = ("SELECT", "WITH", "FROM", "VALUES", "(")
_OF_EXPLAIN = """
    ANALYZE AST AUTHORIZATION CODEGEN COST DDL DEBUG DEPENDENCY JOINCOST LOCKS LOGICAL
    REOPTIMIZATION VECTORIZATION
"""
_OF_WORKLOADS = (
    *("RESOURCE PLAN", "POOL", "TRIGGER"),
    *("USER MAPPING", "GROUP MAPPING", "APPLICATION MAPPING"),
)
_ON_ROLES = (
    *("CREATE ROLE", "DROP ROLE", "SHOW ROLES"),
    *("SHOW CURRENT ROLES", "SHOW ROLE GRANT", "SHOW PRINCIPALS"),
)
_NEEDS_HIVE = (
    *("REPL", "EXPORT TABLE", "IMPORT", "DFS", "LOCK", "UNLOCK", "KILL QUERY", "ABORT", "RELOAD"),
    *(
        f"{verb} {noun}"
        for verb in ("ADD", "LIST", "DELETE")
        for noun in ("JAR", "JARS", "FILE", "FILES", "ARCHIVE", "ARCHIVES")
    ),
    *("CACHE", "UNCACHE"),
    *(
        f"{verb} {temporary}{noun}"
        for verb in ("CREATE", "DROP")
        for temporary in ("", "TEMPORARY ")
        for noun in ("FUNCTION", "MACRO", "INDEX", "CONNECTOR")
    ),
    *(f"SHOW {noun}" for noun in ("LOCKS", "COMPACTIONS", "TRANSACTIONS", "CONNECTORS", "CONF")),
    *("SHOW INDEX", "SHOW INDEXES", "SHOW FORMATTED", "SHOW TABLE EXTENDED", "SHOW CATALOGS"),
    *("SHOW RESOURCE PLAN", "SHOW RESOURCE PLANS", "ALTER INDEX", "ALTER CONNECTOR"),
    *("DESCRIBE CONNECTOR", "DESCRIBE QUERY", "CREATE REMOTE DATABASE", "CREATE REMOTE SCHEMA"),
    *("PREPARE", "EXECUTE", "COMPILE", "SOURCE", "CLEAR CACHE", "COMMENT ON", "CALL"),
    *(f"{verb} {noun}" for verb in ("CREATE", "ALTER", "DROP") for noun in _OF_WORKLOADS),
    *("ENABLE WORKLOAD MANAGEMENT", "DISABLE WORKLOAD MANAGEMENT", "REPLACE ACTIVE RESOURCE PLAN"),
    *("REPLACE RESOURCE PLAN", "REPLACE TABLE"),
)


@dataclass(frozen=True)
class Control(Statement):
    """BEGIN, COMMIT or ROLLBACK. The script's reader acts on them, so only a stray one runs."""

    word: str

    @property
    def needs_snapshot(self) -> bool:
        return False

    def run(self, work: Work) -> Result:
        return notice(f"{self.word} had no transaction to end. Earlier statements have committed.")


def read_statement(text: str, dialect: Dialect) -> Statement:
    reader = Reader(text, dialect)
    read = _read_in_duckdb if dialect is Dialect.DUCKDB else _read_in_hive
    statement = read(reader)
    reader.finish()
    return statement


def _read_in_hive(reader: Reader) -> Statement:
    if _is_insert(reader):
        return read_insert(reader)
    if reader.sees(*_QUERIES):
        return Select(HiveQuery.read(reader.rest(), reader.dialect))
    reader.refuse(*_NEEDS_HIVE)
    if statement := _read_one_of(_EVERYWHERE, reader) or _read_one_of(_IN_HIVE, reader):
        return statement
    if reader.sees("ALTER"):
        reader.move_to(reader.token.end)
        reader.expect("TABLE", "VIEW", "MATERIALIZED VIEW", "DATABASE")
    word = reader.token.text[:40]
    known = {phrase.split()[0].lower() for phrase in (*_EVERYWHERE, *_IN_HIVE, "SELECT", "INSERT")}
    raise StatementFailed(
        f"Syntax error: no statement starts with {word!r}. {suggest(word, known)}"
    )


def _is_insert(reader: Reader) -> bool:
    if not reader.sees("WITH", "FROM"):
        return reader.sees("INSERT")
    start = reader.read_to
    reader.up_to(*INSERTS)
    is_found = not reader.at_end
    reader.move_to(start)
    return is_found


def _read_in_duckdb(reader: Reader) -> Statement:
    """The catalog is ours, so its statements are read as in Hive. DuckDB reads all the rest."""
    if statement := _read_one_of(_EVERYWHERE, reader):
        return statement
    if reader.sees("DROP TABLE", "DROP VIEW", "DROP MATERIALIZED VIEW"):
        reader.take()
        return Drop.read(reader)
    if reader.accept("DESCRIBE", "DESC") and not reader.sees(*_QUERIES):
        return read_describe(reader)
    if reader.accept("CREATE"):
        start = reader.token.start
        while reader.accept("OR REPLACE", "TEMPORARY", "TEMP", "EXTERNAL", "MATERIALIZED"):
            pass
        if reader.sees("TABLE", "VIEW"):
            reader.move_to(start)
            return _read_create(reader)
    return Native.read(reader)


def _read_one_of(readers: Mapping[str, Read], reader: Reader) -> Statement | None:
    phrase = reader.accept(*readers)
    return readers[phrase](reader) if phrase else None


def _read_create(reader: Reader) -> Statement:
    heading = Heading.read(reader)
    if heading.what != "TABLE":
        return CreateView.read(reader, heading)
    if reader.dialect is Dialect.DUCKDB and reader.sees("(") and not heading.external:
        return CreateNativeTable.read(reader, heading)
    return CreateTable.read(reader, heading)


def _read_explain(reader: Reader) -> Statement:
    while reader.accept("EXTENDED", "FORMATTED", "CBO"):
        pass
    reader.refuse(*_OF_EXPLAIN.split(), within="EXPLAIN")
    if not reader.sees(*_QUERIES) or _is_insert(reader):
        raise StatementFailed("The embedded engine explains queries alone. Write EXPLAIN SELECT.")
    return Explain(read_query(reader.rest(), reader.dialect))


def _control(word: str) -> Read:
    def read(reader: Reader) -> Statement:
        reader.accept("TRANSACTION", "WORK")
        reader.refuse("ISOLATION LEVEL", "READ ONLY", "READ WRITE", within=word)
        return Control(word)

    return read


_EVERYWHERE: Mapping[str, Read] = {
    "USE": Use.read,
    **dict.fromkeys(["CREATE DATABASE", "CREATE SCHEMA"], CreateDatabase.read),
    **dict.fromkeys(["ALTER DATABASE", "ALTER SCHEMA"], AlterDatabase.read),
    **dict.fromkeys(["DROP DATABASE", "DROP SCHEMA"], DropDatabase.read),
    **dict.fromkeys(_ON_ROLES, refuse_roles),
    "ALTER MATERIALIZED VIEW": read_alter_materialized_view,
    "ANALYZE TABLE": Analyze.read,
    "MSCK": Repair.read,
    "GRANT": ChangeGrants.read_grant,
    "REVOKE": ChangeGrants.read_revoke,
    "SHOW": read_show,
    "EXPLAIN": _read_explain,
    **dict.fromkeys(["BEGIN", "START TRANSACTION"], _control("BEGIN")),
    "COMMIT": _control("COMMIT"),
    "ROLLBACK": _control("ROLLBACK"),
}
_IN_HIVE: Mapping[str, Read] = {
    "CREATE": _read_create,
    "DROP": Drop.read,
    "ALTER TABLE": read_alter_table,
    "ALTER VIEW": read_alter_view,
    **dict.fromkeys(["UPDATE", "DELETE", "MERGE"], ChangeRows.read),
    "TRUNCATE": Truncate.read,
    "LOAD DATA": LoadData.read,
    **dict.fromkeys(["DESCRIBE", "DESC"], read_describe),
    "SET": Set.read,
    "RESET": Reset.read,
    "REFRESH TABLE": Refresh.read,
    "REPAIR TABLE": Repair.read_from_name,
}
