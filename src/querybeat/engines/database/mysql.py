"""MySQL's and MariaDB's literals, and how to stop a statement there: by KILL."""

import re
from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

# An id alone could be another client's, behind a load balancer or after a restart of the server.
_NAME = "CONCAT(ID, '@', HOST)"
_OWN_NAME = f"SELECT {_NAME} FROM information_schema.PROCESSLIST WHERE ID = CONNECTION_ID()"
_FIND = sa.text(f"SELECT ID FROM information_schema.PROCESSLIST WHERE {_NAME} = :name")
_WITH_CLIENT_PORT = re.compile(r"\d+@.+:\d+")
_NO_SUCH_THREAD = 1094
_SERVER_STATUS_IN_TRANS = 1


def connection_name(connection: sa.Connection) -> str | None:
    """Its id and the client's address. None on a kin of MySQL that does not list connections."""
    with suppress(DBAPIError):
        return connection.exec_driver_sql(_OWN_NAME).scalar()
    return None


def is_lasting(name: str) -> bool:
    """Whether it still means one connection later on. Over a Unix socket it has no port."""
    return bool(_WITH_CLIENT_PORT.fullmatch(name))


def kill(through: sa.Connection, name: str, *, whole_connection: bool) -> bool:
    """False if this server has no such connection. An account needs no right to kill its own."""
    found = through.execute(_FIND, {"name": name}).scalar()
    if found is None:
        return False
    try:
        through.exec_driver_sql(f"KILL {'CONNECTION' if whole_connection else 'QUERY'} {found:d}")
    except DBAPIError as error:
        if str(_NO_SUCH_THREAD) not in str(error.orig):  # Else it has just ended.
            raise
    return True


def in_transaction(driver: object) -> bool:
    """As the server last told PyMySQL. A query to find out would replace `ROW_COUNT()`."""
    return bool(getattr(driver, "server_status", 0) & _SERVER_STATUS_IN_TRANS)


def literal(text: str) -> str:
    """It reads the same under every `sql_mode`."""
    return f"_utf8mb4 X'{text.encode().hex()}'"
