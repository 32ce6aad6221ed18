"""Asks a query that can neither write nor spoil the transaction around it."""

from collections import deque
from itertools import chain

from querybeat.engines.asking import one_query
from querybeat.engines.database.postgres import rows
from querybeat.engines.database.postgres.connection import Connection
from querybeat.engines.execution import Execution
from querybeat.engines.results import collect
from querybeat.model.result import Result
from querybeat.sql.quoting import Quoting

# Going back to the savepoint also undoes the settings, and closes the cursor.
_ENTER = """
    SAVEPOINT querybeat_ask;
    SET LOCAL transaction_read_only = on;
    SET LOCAL cursor_tuple_fraction = 1
"""
_LEAVE = "ROLLBACK TO querybeat_ask; RELEASE querybeat_ask"


def ask(connection: Connection, execution: Execution, query: str) -> Result:
    """In an open transaction. A cursor cuts the rows short, since a cancel could hit the COMMIT."""
    text = one_query(query, Quoting.POSTGRES).text
    connection.run(_ENTER)
    try:
        connection.run(f"DECLARE querybeat_ask NO SCROLL CURSOR FOR {text}")
        chunks = connection.stream(f"FETCH {execution.max_rows + 1} FROM querybeat_ask")
        first = next(chunks)
        result = collect(rows.columns(first), rows.values(chain([first], chunks)), execution)
        deque(chunks, maxlen=0)
        return result
    finally:
        if connection.is_open:
            connection.run(_LEAVE)
