"""Which ends of a load each database can be."""

from collections.abc import Sequence

import sqlalchemy as sa

from querybeat.engines.database.generic import GenericEngine
from querybeat.engines.database.loads.mysql_source import MySqlSource
from querybeat.engines.database.loads.mysql_target import MySqlTarget
from querybeat.engines.database.loads.portable_target import PortableTarget
from querybeat.engines.database.loads.source import DatabaseSource, SqliteSource
from querybeat.engines.database.loads.sqlite_target import SqliteTarget
from querybeat.engines.database.sandbox import DatabaseSandbox
from querybeat.engines.protocol import EngineSetup, SessionOptions
from querybeat.engines.sandbox import Task


class PortableEngine(GenericEngine):
    def open_source(self, options: SessionOptions) -> DatabaseSource:
        return DatabaseSource(self.connect(options))

    def open_target(self, options: SessionOptions) -> PortableTarget:
        return PortableTarget(self.connect(options))


class _WithSandbox(GenericEngine):
    def sandbox(self, tasks: Sequence[Task]) -> DatabaseSandbox:
        sandbox = DatabaseSandbox(self._name, self._connect, self._traits)
        sandbox.start_in(tasks[0].options.database)
        try:
            sandbox.require_undoable(tasks)
        except BaseException:
            sandbox.roll_back()
            raise
        return sandbox


class MySqlEngine(_WithSandbox):
    def __init__(self, setup: EngineSetup, url: sa.URL) -> None:
        super().__init__(setup, url)
        # Under another character set, the server would put `?` for what that lacks.
        in_full = url.update_query_dict({"charset": "utf8mb4"})
        if not str(url.query.get("collation")).startswith("utf8mb4"):
            in_full = in_full.difference_update_query(["collation"])
        self._for_loads = _WithSandbox(setup, in_full)

    def sandbox(self, tasks: Sequence[Task]) -> DatabaseSandbox:
        has_load = any(task.into for task in tasks)
        return self._for_loads.sandbox(tasks) if has_load else super().sandbox(tasks)

    def open_source(self, options: SessionOptions) -> MySqlSource:
        return MySqlSource(self._for_loads.connect(options))

    def open_target(self, options: SessionOptions) -> MySqlTarget:
        return MySqlTarget(self._for_loads.connect(options))


class SqliteEngine(_WithSandbox):
    def open_source(self, options: SessionOptions) -> SqliteSource:
        return SqliteSource(self.connect(options))

    def open_target(self, options: SessionOptions) -> SqliteTarget:
        return SqliteTarget(self.connect(options))


def engine_for(setup: EngineSetup, url: sa.URL) -> GenericEngine:
    backend = url.get_backend_name()
    if backend in ("mysql", "mariadb"):
        # A load needs the flags of a result's columns, which each driver keeps elsewhere.
        is_known = url.drivername.endswith("+pymysql")
        return MySqlEngine(setup, url) if is_known else GenericEngine(setup, url)
    return SqliteEngine(setup, url) if backend == "sqlite" else PortableEngine(setup, url)
