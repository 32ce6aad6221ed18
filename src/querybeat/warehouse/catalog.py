"""What Hive's metastore would know: databases, tables, views, owners and grants.

A `Catalog` never changes, so a statement sees one from start to end, and plans can be kept on it.
These classes are stored in the warehouse as JSON: see `bookkeeping.FORMAT` before changing them.
"""

import re
import uuid
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from sqlglot import exp

from querybeat.caching import MEGABYTE, Cache, cached
from querybeat.engines.protocol import MissingTable
from querybeat.model.command import Dialect
from querybeat.warehouse import hiveql
from querybeat.warehouse.duck import WAREHOUSE, quoted
from querybeat.warehouse.hiveql.types import Type, type_of

T = TypeVar("T")

DEFAULT_DATABASE = "default"
_PLANS = Cache(48 * MEGABYTE)  # Of all catalogs, since each session with a temporary has its own.
_UNDECLARABLE = re.compile(r"\b(void|interval_day_time|interval_year_month)\b(?![:`])")


class Name(NamedTuple):
    """In lower case. As a statement spells it, the database may be empty."""

    database: str
    table: str

    def __str__(self) -> str:
        return f"{self.database}.{self.table}" if self.database else self.table

    def within(self, database: str) -> "Name":
        return self if self.database else Name(database, self.table)


class Kind(StrEnum):
    MANAGED = "MANAGED_TABLE"
    EXTERNAL = "EXTERNAL_TABLE"
    VIEW = "VIRTUAL_VIEW"
    MATERIALIZED_VIEW = "MATERIALIZED_VIEW"

    @property
    def noun(self) -> str:
        return _NOUNS[self]


_NOUNS = {
    Kind.MANAGED: "a managed table",
    Kind.EXTERNAL: "an external table",
    Kind.VIEW: "a view",
    Kind.MATERIALIZED_VIEW: "a materialized view",
}


class Privilege(StrEnum):
    SELECT = "SELECT"
    INSERT = "INSERT"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    CREATE = "CREATE"
    ALTER = "ALTER"
    DROP = "DROP"


class Grantee(NamedTuple):
    kind: str  # USER, GROUP or ROLE.
    name: str


def _now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, kw_only=True)
class Grant:
    grantee: Grantee
    privilege: Privilege
    grantable: bool
    grantor: str
    # Those whose grant option it was made under, and falls with. None for an owner's or admin's.
    rests_on: tuple[Grantee, ...] = ()
    made: datetime = field(default_factory=_now)


@cached(Cache(4 * MEGABYTE))
def data_type(hive_name: str) -> exp.DataType:
    """Shared, so copy it before it goes into a tree."""
    declared = _UNDECLARABLE.sub("string", hive_name)
    cast = hiveql.parse(f"SELECT CAST(NULL AS {declared})", Dialect.HIVE)
    return next(cast.find_all(exp.DataType))


@dataclass(frozen=True)
class Field:
    name: str
    type: str  # As Hive prints it.
    comment: str | None = None
    required: bool = False
    default: str | None = None  # A HiveQL expression.

    @property
    def sql(self) -> str:
        return quoted(self.name)

    @property
    def duckdb_type(self) -> str:
        return hiveql.duckdb_type(data_type(self.type))

    @property
    def hive_type(self) -> Type:
        return type_of(data_type(self.type))


class ConstraintKind(StrEnum):
    PRIMARY_KEY = "PRIMARY KEY"
    UNIQUE = "UNIQUE"
    FOREIGN_KEY = "FOREIGN KEY"
    CHECK = "CHECK"
    NOT_NULL = "NOT NULL"
    DEFAULT = "DEFAULT"


@dataclass(frozen=True, kw_only=True)
class Constraint:
    """An enabled NOT NULL or DEFAULT takes effect through its `Field`, and has its name here."""

    name: str
    kind: ConstraintKind
    columns: tuple[str, ...] = ()
    text: str = ""  # The expression of a CHECK or a DEFAULT, or what follows REFERENCES.
    enabled: bool = True
    rely: bool = True


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How rows lie in files. A managed table only remembers it, for LOAD DATA and DESCRIBE."""

    format: str = "TEXTFILE"
    delimiters: str = "\x01\x02\x03\x04\x05\x06\x07\x08"  # Of fields, items, map keys, and deeper.
    null: str = "\\N"
    escape: str | None = None
    quote: str | None = None  # OpenCSVSerde alone has one.
    header_lines: int = 0
    footer_lines: int = 0
    encoding: str = "utf-8"
    quotes_all: bool = True
    last_takes_rest: bool = False
    timestamp_formats: str = ""
    base64: bool = True  # How text holds a BINARY.
    blank_is_row: bool = False  # This and the next two are for JSON.
    ignores_extra: bool = True
    stringifies: bool = True
    parquet_by_position: bool = False
    orc_by_position: bool = True
    parquet_compression: str = "snappy"
    orc_compression: str = "zlib"

    @property
    def is_text(self) -> bool:
        return self.format not in ("PARQUET", "ORC")

    @property
    def timestamp_patterns(self) -> list[str]:
        """Commas part them, unless a backslash stands before one."""
        patterns = re.split(r"(?<!\\),", self.timestamp_formats)
        return [pattern.replace("\\,", ",") for pattern in patterns if pattern]


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A view's query, kept as typed, with what gave its names their meaning."""

    text: str
    dialect: Dialect
    database: str
    names: tuple[str, ...]  # Its columns at that time. A `*` gains none later.


class Origin(NamedTuple):
    """The table that a name in a view stood for when the view was made."""

    id: str
    owner: str


@dataclass(frozen=True, kw_only=True)
class ColumnStatistics:
    low: str | None
    high: str | None
    nulls: int
    distinct: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    name: Name
    kind: Kind
    owner: str
    made_by_admin: bool
    columns: tuple[Field, ...]
    partition_columns: tuple[Field, ...] = ()
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created: datetime = field(default_factory=_now)
    temporary: bool = False
    properties: Mapping[str, str] = field(default_factory=dict)
    layout: Layout = Layout()
    buckets: int | None = None
    bucket_columns: tuple[str, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    location: str = ""
    outposts: tuple[str, ...] = ()  # The locations of partitions that lie outside `location`.
    exporters: tuple[str, ...] = ()  # The marks of those whose exports it was put on.
    definition: Definition | None = None
    sources: frozenset[Name] = frozenset()  # All that a view read when it was made, at any depth.
    origins: Mapping[str, Origin] = field(default_factory=dict)  # Of its sources, by their names.
    rewrite: bool = False
    translation: str = ""  # The digest of the SQL that a materialized view's rows stand for.
    recipe: str = ""  # The fingerprint of how it was filled, and of its totals.
    grants: tuple[Grant, ...] = ()
    statistics: Mapping[str, ColumnStatistics] = field(default_factory=dict)

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        """The columns, and then the partition columns."""
        return {each.name: each for each in self.columns + self.partition_columns}

    @cached_property
    def types(self) -> Mapping[str, exp.DataType]:
        return {name: data_type(each.type) for name, each in self.fields.items()}

    @cached_property
    def sql(self) -> str:
        """DuckDB's name for the table that holds the rows."""
        if self.temporary:
            return f"temp.main.{quoted(self.name.table)}"
        return f"{WAREHOUSE}.{quoted(self.name.database)}.{quoted(self.name.table)}"

    @property
    def locations(self) -> tuple[str, ...]:
        """All the folders that an external table lies on."""
        return (self.location, *self.outposts)

    @property
    def is_immutable(self) -> bool:
        return self.properties.get("immutable", "").lower() == "true"

    @property
    def is_stored(self) -> bool:
        return self.kind in (Kind.MANAGED, Kind.MATERIALIZED_VIEW)


@dataclass(frozen=True, kw_only=True, eq=False)
class Database:
    name: str
    owner: str | None
    created: datetime = field(default_factory=_now)
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    grants: tuple[Grant, ...] = ()


Entry = Database | Table


class CatalogChange(NamedTuple):
    entry: Entry
    removed: bool = False


@dataclass(frozen=True, eq=False)
class Catalog:
    databases: Mapping[str, Database] = field(default_factory=dict)
    tables: Mapping[Name, Table] = field(default_factory=dict)
    temporaries: Mapping[Name, Table] = field(default_factory=dict)  # One session's.
    # Stands for it among the plans, which must not keep an old catalog alive.
    _token: object = field(default_factory=object, init=False)

    def find(self, name: Name) -> Table | None:
        return self.temporaries.get(name) or self.tables.get(name)

    def table(self, name: Name) -> Table:
        if table := self.find(name):
            return table
        self.database(name.database)
        raise MissingTable(f"Table not found: {name}. SHOW TABLES lists those that you may use.")

    def database(self, name: str) -> Database:
        if database := self.databases.get(name):
            return database
        raise MissingTable(f"Database not found: {name}. SHOW DATABASES lists those there are.")

    def tables_in(self, database: str) -> list[Table]:
        everything = {**self.tables, **self.temporaries}
        return [everything[name] for name in sorted(everything) if name.database == database]

    def views_on(self, name: Name) -> list[Table]:
        """The materialized views that read this table."""
        return [view for view in self.materialized_views if name in view.sources]

    def origins_of(self, view: Table) -> dict[str, Origin]:
        sources = filter(None, map(self.tables.get, view.sources))
        return {str(table.name): Origin(table.id, table.owner) for table in sources}

    def may_feed(self, table: Table, view: Table) -> bool:
        """A table is often dropped and made again. But not just anyone may take its place."""
        origin = view.origins.get(str(table.name))
        if origin is None or origin.id == table.id or table.made_by_admin:
            return True
        return table.owner in (origin.owner, view.owner)

    @cached_property
    def materialized_views(self) -> list[Table]:
        return [table for table in self.tables.values() if table.kind is Kind.MATERIALIZED_VIEW]

    @cached_property
    def external_tables(self) -> list[Table]:
        return [table for table in self.tables.values() if table.kind is Kind.EXTERNAL]

    def after(self, changes: Iterable[CatalogChange]) -> "Catalog":
        databases, tables = dict(self.databases), dict(self.tables)
        temporaries = dict(self.temporaries)
        for entry, removed in changes:
            entries: dict[Any, Any] = databases
            if isinstance(entry, Table):
                entries = temporaries if entry.temporary else tables
            entries[entry.name] = entry
            if removed:
                del entries[entry.name]
        return Catalog(databases, tables, temporaries)

    def remember(
        self, key: Hashable, make: Callable[[], T], *, keep: Callable[[T], bool] = lambda _: True
    ) -> T:
        """Work out once what depends on nothing but the key and this catalog.

        `keep` is for what shows only once it is made whether it depends on more.
        """
        plan: T | None = _PLANS.get((self._token, key))
        if plan is None:
            plan = make()
            if keep(plan):
                _PLANS.put((self._token, key), plan)
        return plan
