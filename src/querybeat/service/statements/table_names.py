"""The names that the console's table browser lists and its SQL editor completes."""

from contextlib import closing
from dataclasses import dataclass

from querybeat.access import Right
from querybeat.engines.execution import Execution
from querybeat.errors import Unavailable
from querybeat.model.cluster import ClusterState
from querybeat.model.sheet import Setup
from querybeat.service import queries
from querybeat.service.admin import clusters
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.statements.browsing import Table, browser
from querybeat.sql.names import written
from querybeat.sql.quoting import Quoting


@dataclass(frozen=True, slots=True)
class Name:
    name: str
    written: str  # As the dialect reads it back.
    detail: str
    is_default: bool = False  # Of the database in which a connection starts.


@audited("sql.execute")
def listed(
    caller: Caller, setup: Setup, database: str | None, table: str | None, execution: Execution
) -> list[Name]:
    """A table's columns, a database's tables, or else the databases."""
    _require_browsable(caller, setup.cluster)
    quoting = queries.ClusterLink(setup.cluster, setup.dialect).quoting(caller)
    with closing(browser(caller, setup.cluster, execution)) as lists:
        if setup.database:
            lists.use(setup.database)
        if database and table:
            fields = lists.fields(Table(database, table, is_view=False))
            return [_name(field.name, quoting, field.type) for field in fields]
        if database:
            tables = lists.tables(database)
            return [_name(it.name, quoting, "view" if it.is_view else "table") for it in tables]
        current = lists.current_database()
        return [_name(name, quoting, "database", name == current) for name in lists.databases()]


def _require_browsable(caller: Caller, cluster: str) -> None:
    """Opening a page or typing a word must not start a cluster that costs money."""
    caller.principal.require(Right.SUBMIT_COMMAND)
    state = clusters.status(caller, cluster).cluster.state
    caller.principal.require_cluster(cluster)
    if state not in (ClusterState.UP, ClusterState.DOWN):
        raise Unavailable(f"Cluster '{cluster}' is {state}. Run a statement to wake it.")


def _name(name: str, quoting: Quoting, detail: str, is_default: bool = False) -> Name:
    return Name(name, written(name, quoting), detail, is_default)
