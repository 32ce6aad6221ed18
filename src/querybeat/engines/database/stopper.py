"""Stops the statement that a session through SQLAlchemy is running, or says why it cannot."""

from collections.abc import Callable
from contextlib import closing

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.exc import DBAPIError

from querybeat.engines.database import mysql
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Unreachable
from querybeat.engines.stopping import cannot_stop

_NOT_STOPPED = "The statement could not be stopped yet, so it runs on and may commit."
# psycopg's plain `cancel` holds up every thread of the node until the server answers.
_WAYS_TO_STOP = ("interrupt", "cancel_safe", "cancel")


class Stopper:
    """By the driver's own method, or on MySQL by a KILL through a second connection."""

    def __init__(
        self,
        cluster: str,
        connection: sa.Connection,
        connect: Callable[[], sa.Connection],
        mysql_name: str | None,
    ) -> None:
        self._cluster = cluster
        self._connection = connection
        self._driver = connection.connection.driver_connection
        self._connect = connect
        self._mysql_name = mysql_name
        self.has_complained = False
        self.has_killed = False  # We have ended the connection on the server.

    def can_stop(self) -> bool:
        with closing(self._connection.connection.cursor()) as cursor:
            return bool(self._mysql_name or _way_to_stop(self._driver, cursor))

    def stop(
        self, cursor: DBAPICursor | None, execution: Execution, *, is_procedural: bool = False
    ) -> None:
        """From another thread, and again every so often."""
        complaint = self._try_to_stop(cursor, is_procedural)
        if complaint and not self.has_complained:
            self.has_complained = True
            execution.log(complaint)

    def _try_to_stop(self, cursor: DBAPICursor | None, is_procedural: bool) -> str | None:
        try:
            if self._mysql_name:
                with closing(self._connect()) as other:
                    # A procedure's handler can swallow the kill of a query, and go on.
                    if mysql.kill(other, self._mysql_name, whole_connection=is_procedural):
                        self.has_killed = is_procedural
                        return None
                return f"{_NOT_STOPPED} A second connection reached another server."
            if stop := _way_to_stop(self._driver, cursor):
                stop()
                return None
        except (Unreachable, DBAPIError, self._connection.dialect.loaded_dbapi.Error) as error:
            return f"{_NOT_STOPPED} {getattr(error, 'orig', error)}"
        return cannot_stop(self._cluster)


def _way_to_stop(*holders: object) -> Callable[[], object] | None:
    ways = (getattr(holder, name, None) for holder in holders for name in _WAYS_TO_STOP)
    return next(filter(None, ways), None)
