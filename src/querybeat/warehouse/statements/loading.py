"""Puts rows into tables and folders: appending or overwriting, partition by partition."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Catalog, Field, Kind, Name, Table
from querybeat.warehouse.files.locations import NULL_PARTITION
from querybeat.warehouse.files.reading import data_files
from querybeat.warehouse.files.writing import Draft, draft_file, publish
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.partitions import Key, Term
from querybeat.warehouse.statements.constraints import enforce_checks
from querybeat.warehouse.work import Work


@dataclass(frozen=True)
class Load:
    table: Table
    rows: str  # A query with `columns`, by name and of the right types.
    columns: Sequence[Field]
    fixed: Mapping[str, str | None] = field(default_factory=dict)  # Static partition values.
    overwrite: bool = False
    reads_target: bool = False
    is_insert: bool = True  # As in Hive, LOAD DATA may add to an immutable table.

    @property
    def is_dynamic(self) -> bool:
        return len(self.fixed) < len(self.table.partition_columns)

    @property
    def key(self) -> Key:
        return tuple(self.fixed[column.name] for column in self.table.partition_columns)


def write(work: Work, loads: Sequence[Load], drafts: Sequence[Draft] = ()) -> int:
    """Every load reads the tables as they were before any of them wrote.

    Answers how many rows were added to stored tables.
    """
    for load in loads:
        if load.is_insert and not load.overwrite:
            require_appendable(work, load.table, None if load.is_dynamic else load.key)
    loads = [_ready(work, load, alone=len(loads) == 1) for load in loads]
    stored = [load for load in loads if load.table.is_stored]
    removed = [_clear(work, load) if load.overwrite else 0 for load in stored]
    added = 0
    for load, deleted in zip(stored, removed, strict=True):
        count = _append(work, load)
        added += count
        work.appended(load.table, count)
        enforce_checks(work, load.table, only_added=True)
        if deleted:
            work.wrote(load.table)
    external = [load for load in loads if load.table.kind is Kind.EXTERNAL]
    publish(work, [*drafts, *(draft for load in external for draft in _drafts(work, load))])
    return added


def claims_if_immutable(catalog: Catalog, name: Name) -> list[Claim]:
    """Or two appends side by side would both find the table empty."""
    table = catalog.find(name)
    return [Claim(name)] if table and table.is_immutable else []


def require_appendable(work: Work, table: Table, key: Key | None = None) -> None:
    """An immutable table takes rows only while it is empty, or the one partition that is named."""
    if not table.is_immutable or work.rehearsal:
        return
    spec = partitions.spec_of(table, key) if key else ()
    if table.is_stored:
        chosen = partitions.condition(table, spec)
        has_rows = bool(work.ask(f"SELECT 1 FROM {table.sql} WHERE {chosen} LIMIT 1"))
    elif table.partition_columns:
        listed = partitions.matching(work, table, spec)
        has_rows = any(data_files(work, partition.location or "") for partition in listed)
    else:
        has_rows = bool(data_files(work, table.location))
    if has_rows:
        raise StatementFailed(
            f"{table.name} is immutable, and {'the partition' if key else 'it'} is not empty. "
            "Use INSERT OVERWRITE, or set the property 'immutable' to 'false'."
        )


def _ready(work: Work, load: Load, *, alone: bool) -> Load:
    """With its partition columns filled in, and staged if it is read twice or could be upset."""
    table = load.table
    if table.partition_columns or not table.is_stored:
        given = {column.name for column in load.columns}
        columns = [
            column
            for column in table.fields.values()
            if column.name in given or column in table.partition_columns or not table.is_stored
        ]
        values = ", ".join(f"{_value(load, c, c.name in given)} AS {c.sql}" for c in columns)
        load = replace(load, rows=f"SELECT {values} FROM ({load.rows})", columns=columns)
    if load.is_dynamic or not alone or (load.overwrite and load.reads_target):
        load = replace(load, rows=f"FROM {work.stage(load.rows)}")
    return load


def _value(load: Load, column: Field, is_given: bool) -> str:
    if not is_given:
        return partitions.constant(column, load.fixed.get(column.name))
    if column in load.table.partition_columns and column.hive_type.is_text:
        return f"nullif(nullif({column.sql}, ''), '{NULL_PARTITION}')"
    return column.sql


def _clear(work: Work, load: Load) -> int:
    table = load.table
    if load.is_dynamic:
        same = (f"new.{c.sql} IS NOT DISTINCT FROM old.{c.sql}" for c in table.partition_columns)
        chosen = f"EXISTS (FROM ({load.rows}) AS new WHERE {' AND '.join(same)})"
    else:
        chosen = partitions.condition(table, partitions.spec_of(table, load.key))
    return work.change(f"DELETE FROM {table.sql} AS old WHERE {chosen}")


def _append(work: Work, load: Load) -> int:
    table = load.table
    names = ", ".join(column.sql for column in load.columns)
    count = work.change(f"INSERT INTO {table.sql} ({names}) {load.rows}")
    if load.is_dynamic:
        partitions.add_those_of(work, table, f"({load.rows})")
    elif table.partition_columns:
        partitions.add(work, table, [partitions.new(table, load.key)])
    work.execution.log(f"Wrote {count:,} row(s) to {table.name}.")
    work.count_rows(count)
    return count


def _drafts(work: Work, load: Load) -> Iterator[Draft]:
    table = load.table
    for key, folder in _folders(work, load).items():
        chosen = partitions.condition(table, partitions.spec_of(table, key))
        rows = f"FROM ({load.rows}) WHERE {chosen}"
        path, suffix = draft_file(work, rows, table.columns, table.layout)
        yield Draft(path, suffix, work.warehouse.locate(folder), load.overwrite, table.id)


def _folders(work: Work, load: Load) -> dict[Key, str]:
    table = load.table
    if not table.partition_columns:
        return {(): table.location}
    if load.is_dynamic:
        found = work.ask(f"SELECT DISTINCT {partitions.key_sql(table)} FROM ({load.rows})")
        keys = [tuple(key) for (key,) in found]
    else:
        keys = [load.key]
    partitions.add(work, table, [partitions.new(table, key) for key in keys])
    spec = [Term(name, "=", value or NULL_PARTITION) for name, value in load.fixed.items()]
    known = dict(partitions.matching(work, table, spec))
    return {key: known[key] or "" for key in keys}
