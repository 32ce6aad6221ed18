"""Our own tables inside the warehouse file. They commit together with the users' rows."""

from pathlib import Path

from pydantic import TypeAdapter

from querybeat.errors import QuerybeatError
from querybeat.warehouse.catalog import (
    DEFAULT_DATABASE,
    Catalog,
    CatalogChange,
    Database,
    Entry,
    Table,
)
from querybeat.warehouse.duck import OURS, WAREHOUSE, Cursor, literal, quoted

# Raise it with any change to these tables, or to the documents in them, that an older release
# would misread.
FORMAT = 4

FILE = f"{OURS}.file"
ENTRIES = f"{OURS}.entries"
PARTITIONS = f"{OURS}.partitions"
CHANGES = f"{OURS}.changes"
MARKERS = f"{OURS}.markers"
WATERMARKS = f"{OURS}.watermarks"

# Partitions and changes have no key, so that writers who append side by side never conflict.
_CREATE = f"""
CREATE SCHEMA {OURS};
CREATE SCHEMA IF NOT EXISTS {WAREHOUSE}.{quoted(DEFAULT_DATABASE)};
CREATE TABLE {FILE} AS SELECT 1 AS format, uuid()::VARCHAR AS id;
CREATE TABLE {ENTRIES} (kind VARCHAR, name VARCHAR, document VARCHAR);
CREATE TABLE {PARTITIONS} (table_id VARCHAR, key VARCHAR[], location VARCHAR, row_count BIGINT);
CREATE TABLE {CHANGES} (view_id VARCHAR);
CREATE TABLE {MARKERS} (key VARCHAR PRIMARY KEY, made TIMESTAMPTZ);
"""
# What turns the format before each of these into it. `_CREATE` makes format 1.
_UPGRADES = {
    2: f"""
ALTER TABLE {CHANGES} ADD source VARCHAR;
ALTER TABLE {CHANGES} ADD appended BIGINT;
ALTER TABLE {CHANGES} ADD checksum HUGEINT;
""",
    3: "",  # Tables have constraints, which an older release would not enforce.
    4: f"""
CREATE TABLE {WATERMARKS} (
    schedule_uuid VARCHAR, load_name VARCHAR, schedule_name VARCHAR,
    watermark VARCHAR, fence VARCHAR, set_by VARCHAR, revision BIGINT
);
""",
}
_TABLE = TypeAdapter(Table)
_DATABASE = TypeAdapter(Database)


def set_up(cursor: Cursor, path: Path) -> str:
    """Make our tables in a file that has none, or upgrade them, and answer the file's id."""
    cursor.execute("FROM duckdb_schemas() WHERE schema_name = '$querybeat'")
    if not cursor.fetchall():
        cursor.begin()
        cursor.execute(_CREATE)
        save(cursor, CatalogChange(Database(name=DEFAULT_DATABASE, owner=None)))
        cursor.commit()
    ((found,),) = cursor.execute(f"SELECT format FROM {FILE}").fetchall()
    if found > FORMAT:
        raise QuerybeatError(
            f"The warehouse {path} has format {found}, and this Querybeat reads up to {FORMAT}. "
            "Upgrade Querybeat, or restore an older backup."
        )
    for newer in range(found + 1, FORMAT + 1):
        cursor.execute(f"BEGIN; {_UPGRADES[newer]} UPDATE {FILE} SET format = {newer}; COMMIT")
    return str(cursor.execute(f"SELECT id FROM {FILE}").fetchall()[0][0])


def load(cursor: Cursor) -> Catalog:
    rows = cursor.execute(f"SELECT kind, document FROM {ENTRIES}").fetchall()
    return Catalog().after(CatalogChange(_entry(kind, document)) for kind, document in rows)


def save(cursor: Cursor, change: CatalogChange) -> None:
    entry, name = change.entry, literal(str(change.entry.name))
    if isinstance(entry, Table):
        kind, document = "table", _TABLE.dump_json(entry)
    else:
        kind, document = "database", _DATABASE.dump_json(entry)
    cursor.execute(f"DELETE FROM {ENTRIES} WHERE kind = '{kind}' AND name = {name}")
    if not change.removed:
        cursor.execute(f"INSERT INTO {ENTRIES} VALUES ('{kind}', {name}, ?)", [document.decode()])


def _entry(kind: str, document: str) -> Entry:
    return _TABLE.validate_json(document) if kind == "table" else _DATABASE.validate_json(document)
