from contextlib import contextmanager

from sqlalchemy import Engine, event


@contextmanager
def metastore_statements():
    """Gives a list, which grows by each statement that any metastore is sent meanwhile."""
    sent = []

    def note(_connection, _cursor, statement, *_):
        sent.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield sent
    finally:
        event.remove(Engine, "before_cursor_execute", note)
