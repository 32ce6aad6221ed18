"""One load step, with all that it needs of its node and its schedule."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from querybeat.engines import scripts
from querybeat.engines.loading.in_place import InPlace, LoadsInPlace
from querybeat.engines.loading.protocol import GivesRows, LoadSource, LoadTarget, TakesRows
from querybeat.engines.loading.spool import Spool
from querybeat.engines.loading.types import Family
from querybeat.engines.protocol import Engine, Exclusive, SessionOptions
from querybeat.errors import Invalid
from querybeat.model.command import Dialect, Step
from querybeat.model.table_name import TableName
from querybeat.sql.quoting import Quoting
from querybeat.storage.drafts import draft_folder


@dataclass(frozen=True, slots=True)
class End:
    """The source or the target."""

    cluster: str
    engine: Engine
    options: SessionOptions


@dataclass(frozen=True, slots=True, kw_only=True)
class WatermarkOwner:
    schedule_uuid: str
    schedule_name: str
    load_name: str
    time_zone: str  # In which a typed time is read.
    patience: timedelta  # How long a transaction may hold rows back before runs fail.
    keeps_its_table: bool  # No macro gives `into` another name at each run.
    names_by_uuid: Callable[[Collection[str]], Mapping[str, str]]  # Of schedules, as of today.


@dataclass(frozen=True, kw_only=True)
class Load:
    number: int  # Of its step, from 0.
    step: Step  # With its macros filled in.
    source: End
    target: End
    spool_folder: Path
    max_spool_mb: int
    owner: WatermarkOwner | None = None

    @property
    def table(self) -> TableName:
        return TableName.read(self.step.into or "", field="into")

    def check_form(self) -> None:
        """What can be told without asking a cluster. Raises Invalid."""
        if self.is_in_place:
            self._require_plain_insert()
        else:
            self.require_engines()
        TableName.read(self.step.into or "", field="into")
        if self.step.text:
            self._only_query()

    @cached_property
    def query(self) -> str:
        return self._only_query()

    def _only_query(self) -> str:
        engine, dialect = self.source.engine, self.step.dialect
        is_standard = isinstance(engine, Exclusive) and dialect in (Dialect.DUCKDB, Dialect.PRESTO)
        quoting = Quoting.STANDARD if is_standard else engine.quoting
        statements = scripts.statements(self.step.text, quoting)
        if len(statements) != 1 or not statements[0].only_reads:
            raise Invalid(
                "A load runs one query that only reads, such as a SELECT. `into` says where its "
                "rows go. Put other statements in steps of their own.",
                field="command",
            )
        return statements[0].text

    @contextmanager
    def reading(self) -> Iterator[LoadSource]:
        giver, _ = self.require_engines()
        with closing(giver.open_source(self.source.options)) as source:
            yield source

    @contextmanager
    def writing(self) -> Iterator[LoadTarget]:
        _, taker = self.require_engines()
        with closing(taker.open_target(self.target.options)) as target:
            yield target

    @property
    def is_in_place(self) -> bool:
        """Whether its cluster moves the rows itself."""
        is_one_cluster = self.source.cluster == self.target.cluster
        return is_one_cluster and isinstance(self.target.engine, LoadsInPlace)

    @contextmanager
    def in_place(self) -> Iterator[InPlace]:
        assert isinstance(self.target.engine, LoadsInPlace)
        self._require_plain_insert()
        with closing(self.target.engine.open_in_place(self.target.options)) as cluster:
            yield cluster

    def _require_plain_insert(self) -> None:
        cluster = self.target.cluster
        if self.step.watermark:
            raise Invalid(
                f"Cluster '{cluster}' cannot commit a watermark together with its rows. Filter the "
                "query by the run's window, and overwrite that partition.",
                field="watermark",
            )
        if self.step.mode.has_key:
            raise Invalid(
                f"Mode '{self.step.mode}' is not offered on cluster '{cluster}', since Hive, Spark "
                "and Trino can change the rows of only some tables. Schedule a MERGE statement, "
                "or overwrite a partition.",
                field="mode",
            )

    def require_engines(self) -> tuple[GivesRows, TakesRows]:
        giver, taker = self.source.engine, self.target.engine
        if not isinstance(giver, GivesRows):
            raise Invalid(
                f"The engine of cluster '{self.source.cluster}' cannot be the source of a load. "
                "For MariaDB or MySQL, name the driver pymysql in its url.",
                field="source",
            )
        if isinstance(taker, LoadsInPlace):
            raise Invalid(
                f"Cluster '{self.target.cluster}' cannot be the target of another cluster's rows: "
                "Hive and Trino have no way to take them in one commit. Load them into the "
                "embedded warehouse or a database, or write files that its tables read.",
                field="into",
            )
        if not isinstance(taker, TakesRows):
            raise Invalid(
                f"The engine of cluster '{self.target.cluster}' cannot be the target of a load. "
                "For MariaDB or MySQL, name the driver pymysql in its url.",
                field="into",
            )
        return giver, taker

    @contextmanager
    def spool(self, reader: Family = Family.OTHER) -> Iterator[Spool]:
        with draft_folder(self.spool_folder) as folder:
            yield Spool(folder / "rows", reader=reader)
