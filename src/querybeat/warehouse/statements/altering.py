"""ALTER TABLE and ALTER VIEW."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from querybeat.engines.protocol import StatementFailed
from querybeat.errors import suggest
from querybeat.model.result import Result
from querybeat.warehouse.catalog import Catalog, Field, Kind, Name, Privilege, Table
from querybeat.warehouse.duck import quoted
from querybeat.warehouse.files.properties import review, with_properties, without_properties
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.statements import partitioning
from querybeat.warehouse.statements.base import (
    DONE,
    OnTable,
    Statement,
    on_table,
    require_kind,
    require_unused,
)
from querybeat.warehouse.statements.columns import (
    read_column,
    read_columns,
    read_spec,
    require_distinct,
    require_plain_name,
)
from querybeat.warehouse.statements.creating import (
    Heading,
    claimed_location,
    create_stored,
)
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.statements.views import CreateView
from querybeat.warehouse.work import Work


def read_alter_table(reader: Reader) -> Statement:
    name = reader.table_name()
    if reader.accept("ADD COLUMNS"):
        columns = read_columns(reader)
        reader.accept("CASCADE", "RESTRICT")
        return AddColumns(name, columns)
    if reader.accept("ADD COLUMN"):
        return AddColumns(name, [read_column(reader)])
    if reader.accept("CHANGE COLUMN", "CHANGE"):
        change = ChangeColumn(name, reader.word("a column"), read_column(reader))
        reader.accept("CASCADE", "RESTRICT")
        return change
    if reader.accept("ADD"):
        return partitioning.AddPartitions.read(reader, name)
    if reader.accept("DROP"):
        return partitioning.DropPartitions.read(reader, name)
    if reader.accept("RECOVER PARTITIONS"):
        return partitioning.Repair(name)
    if reader.accept("PARTITION"):
        spec = read_spec(reader)
        reader.expect("SET LOCATION")
        return partitioning.MovePartition(name, spec, reader.string("a location"))
    if reader.accept("SET LOCATION"):
        return SetLocation(name, reader.string("a location"))
    return _read_common(reader, name)


def read_alter_view(reader: Reader) -> Statement:
    name = reader.table_name()
    if not reader.sees("AS"):
        return _read_common(reader, name)
    return CreateView.read(reader, Heading("VIEW", name, replace=True, must_exist=True))


def _read_common(reader: Reader, name: Name) -> Statement:
    if reader.accept("RENAME TO"):
        return Rename(name, reader.table_name())
    if reader.accept("SET OWNER USER"):
        return SetOwner(name, reader.word("a user"))
    if reader.accept("UNSET TBLPROPERTIES IF EXISTS", "UNSET TBLPROPERTIES"):
        return UnsetProperties(name, reader.bracketed(reader.string))
    reader.expect("SET TBLPROPERTIES", "SET SERDEPROPERTIES")
    return SetProperties(name, reader.properties())


class Alter(OnTable):
    @abstractmethod
    def altered(self, work: Work, table: Table) -> Table: ...

    def run(self, work: Work) -> Result:
        table = work.table(self.name)
        work.rights.require(Privilege.ALTER, table)
        work.put(self.altered(work, table))
        return DONE


@dataclass(frozen=True)
class Rename(Alter):
    name: Name
    new_name: Name

    def claims(self, catalog: Catalog, database: str) -> Iterable[Claim]:
        return [*super().claims(catalog, database), *on_table(self.new_name.within(database))]

    def altered(self, work: Work, table: Table) -> Table:
        require_plain_name(self.new_name.table)
        require_unused(work.catalog, table)
        # A policy goes by name, so a table must not leave the one that guards it unread.
        work.rights.require(Privilege.SELECT, table, list(table.fields))
        Heading("TABLE", self.new_name, temporary=table.temporary).existing(work)
        renamed = replace(table, name=work.name(self.new_name))
        if table.is_stored and (table.temporary or renamed.name.database == table.name.database):
            work.change(f"ALTER TABLE {table.sql} RENAME TO {quoted(renamed.name.table)}")
        elif table.is_stored:  # DuckDB cannot move a table between schemas.
            create_stored(work, renamed)
            work.change(f"INSERT INTO {renamed.sql} FROM {table.sql}")
            work.change(f"DROP TABLE {table.sql}")
        work.remove(table)
        return renamed


@dataclass(frozen=True)
class AddColumns(Alter):
    name: Name
    columns: Sequence[Field]

    def altered(self, work: Work, table: Table) -> Table:
        require_kind(table, "ADD COLUMNS", Kind.MANAGED, Kind.EXTERNAL)
        require_distinct([*table.fields.values(), *self.columns])
        if any(column.required for column in self.columns):
            raise StatementFailed("A new column cannot be NOT NULL: the rows there are lack it.")
        wider = replace(table, columns=(*table.columns, *self.columns))
        if table.is_stored and table.partition_columns:
            # DuckDB adds a column last, and `*` must show the partition columns last.
            rows = work.stage(f"FROM {table.sql}")
            work.change(f"DROP TABLE {table.sql}")
            create_stored(work, wider)
            work.change(f"INSERT INTO {table.sql} BY NAME FROM {rows}")
        elif table.is_stored:
            for column in self.columns:
                work.change(f"ALTER TABLE {table.sql} ADD {column.sql} {column.duckdb_type}")
        work.wrote(table)
        return wider


@dataclass(frozen=True)
class ChangeColumn(Alter):
    name: Name
    old_name: str
    column: Field

    def altered(self, work: Work, table: Table) -> Table:
        require_kind(table, "CHANGE COLUMN", Kind.MANAGED, Kind.EXTERNAL)
        require_unused(work.catalog, table)
        known = {column.name: column for column in table.columns}
        if self.old_name not in known:
            hint = suggest(self.old_name, known)
            raise StatementFailed(f"{table.name} has no column '{self.old_name}' to change. {hint}")
        old, new = known[self.old_name], self.column
        work.rights.require(Privilege.SELECT, table, [old.name])
        columns = tuple(new if column is old else column for column in table.columns)
        require_distinct([*columns, *table.partition_columns])
        if table.is_stored:
            alter = f"ALTER TABLE {table.sql}"
            if new.duckdb_type != old.duckdb_type:  # A value that does not fit stops it.
                work.change(f"{alter} ALTER {old.sql} TYPE {new.duckdb_type}")
            if new.required != old.required:
                work.change(f"{alter} ALTER {old.sql} {'SET' if new.required else 'DROP'} NOT NULL")
            if new.name != old.name:
                work.change(f"{alter} RENAME {old.sql} TO {new.sql}")
        return replace(table, columns=columns, statistics={})


@dataclass(frozen=True)
class SetProperties(Alter):
    name: Name
    properties: Mapping[str, str]

    def altered(self, work: Work, table: Table) -> Table:
        is_external = table.kind is Kind.EXTERNAL
        if self.properties.get("EXTERNAL", str(is_external)).lower() != str(is_external).lower():
            raise StatementFailed(
                "A table cannot change its kind. Copy it with CREATE TABLE ... AS."
            )
        work.notices += review(self.properties, table)
        layout = with_properties(table.layout, self.properties)
        return replace(table, properties={**table.properties, **self.properties}, layout=layout)


@dataclass(frozen=True)
class UnsetProperties(Alter):
    name: Name
    keys: Sequence[str]

    def altered(self, work: Work, table: Table) -> Table:
        kept = {key: value for key, value in table.properties.items() if key not in self.keys}
        return replace(table, properties=kept, layout=without_properties(table.layout, self.keys))


@dataclass(frozen=True)
class SetLocation(Alter):
    """As in Hive, partitions stay where they are."""

    name: Name
    location: str

    def altered(self, work: Work, table: Table) -> Table:
        require_kind(table, "SET LOCATION", Kind.EXTERNAL)
        location = claimed_location(work, self.location, moving=True)
        outposts = (*table.outposts, table.location) if table.partition_columns else ()
        return replace(table, location=location, outposts=outposts)


@dataclass(frozen=True)
class SetOwner(Alter):
    name: Name
    owner: str

    def altered(self, work: Work, table: Table) -> Table:
        work.rights.require_to_give_away(table)
        return replace(table, owner=self.owner, made_by_admin=False)
