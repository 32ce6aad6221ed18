"""Statements that a user sends to a cluster or to the catalog and waits for."""

from querybeat import limits
from querybeat.access import Right
from querybeat.catalog import CatalogQuery
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Engine, Session, SessionOptions
from querybeat.metastore.db import commits
from querybeat.model.command import Dialect
from querybeat.model.identity import Identity
from querybeat.model.result import Result
from querybeat.scheduler.runs import system_tables
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.sql.quoting import Quoting


class ClusterLink:
    """One user's connection to one cluster, opened by the first statement that needs it."""

    def __init__(self, cluster: str, dialect: Dialect = Dialect.HIVE) -> None:
        self.cluster = cluster
        self.dialect = dialect
        self._session: Session | None = None
        self._identity: Identity | None = None
        self._engines_in_use: dict[int, Engine] = {}

    @property
    def database(self) -> str | None:
        return self._session.database if self._session else None

    def quoting(self, caller: Caller) -> Quoting:
        if self.dialect in (Dialect.DUCKDB, Dialect.PRESTO):
            return Quoting.STANDARD
        return quoting_on(caller, self.cluster)

    def session_for(self, caller: Caller) -> Session:
        """Opened anew when the user's groups or roles have changed, in the same database."""
        identity = caller.principal.identity
        if self._session is None or identity != self._identity:
            options = SessionOptions(
                identity=identity, database=self.database, dialect=self.dialect
            )
            engine = caller.node.context.engine(self.cluster)
            session = engine.connect(options)
            self.close()
            self._engines_in_use = caller.node.context.engines_of_sessions
            self._engines_in_use[id(self)] = engine  # A reload leaves it open for this session.
            self._session, self._identity = session, identity
        return self._session

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session = None
            del self._engines_in_use[id(self)]


def quoting_on(caller: Caller, cluster: str) -> Quoting:
    engine = caller.node.engines.get(cluster)
    return engine.quoting if engine else Quoting.HIVE


@audited("sql.execute")
def on_cluster(caller: Caller, link: ClusterLink, statement: str, execution: Execution) -> Result:
    limits.check(len(statement), limits.STATEMENT_CHARS, "characters in a statement")
    caller.node.context.engine(link.cluster)
    caller.principal.require(Right.SUBMIT_COMMAND)
    caller.principal.require_cluster(link.cluster)
    if link.dialect is Dialect.DUCKDB:
        caller.principal.require(Right.USE_DUCKDB)
    # Counted apart: waking a cluster is not a change that the request made.
    with commits.counted(), caller.node.scheduler.keepers[link.cluster].visits.one():
        session = link.session_for(caller)
        with caller.node.data.pinned():
            return session.execute(statement, execution)


def on_catalog(caller: Caller, query: CatalogQuery, execution: Execution) -> Result:
    return system_tables.answer(caller.node.context, caller.principal, query, execution)
