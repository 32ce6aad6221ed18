"""Proves that a table is unchanged, with SELECT rights alone.

`pg_stat_user_tables` learns of a commit seconds late, so it proves nothing. Each version of a row
has its own place and writer, `ctid` and `xmin`, and those are added up. That reads the whole table.
"""

from querybeat.engines.database.postgres.connection import Connection, literal
from querybeat.engines.protocol import StatementFailed

# The table, with its partitions and heirs.
_FAMILY = """
    WITH RECURSIVE querybeat_family AS (
        SELECT {table}::regclass::oid AS id
        UNION SELECT inhrelid FROM pg_inherits JOIN querybeat_family ON inhparent = id)
"""
_OTHER_KIND = """
    SELECT min(relkind::text) FROM pg_class JOIN querybeat_family ON oid = id
    WHERE relkind NOT IN ('r', 'p', 'm')
"""
# A row that a run read, and that was removed again, leaves the sum as it was before that run. The
# file's number and the count of deletes tell of it. A new column changes no row either.
_STAMP = """
    SELECT concat_ws(' ', count(*), sum(hashtextextended(concat_ws(' ', tableoid, ctid, xmin), 0)),
        (SELECT string_agg(concat_ws(':', id, pg_relation_filenode(id),
                                     pg_stat_get_tuples_deleted(id)), ',' ORDER BY id)
         FROM querybeat_family),
        (SELECT string_agg(xmin::text, ',' ORDER BY attnum) FROM pg_attribute
         WHERE attrelid = {table}::regclass))
    FROM {name}
"""


def query_for(connection: Connection, table: str) -> str:
    """The query whose one value is the table's stamp."""
    text = literal(table)
    kind = connection.value((_FAMILY + _OTHER_KIND).format(table=text))
    if kind == "v":
        raise StatementFailed("It is a view. Name the tables that it reads.")
    if kind:
        raise StatementFailed("Its rows are not all stored in this database.")
    name = connection.value(f"SELECT {text}::regclass")
    return (_FAMILY + _STAMP).format(table=text, name=name)
