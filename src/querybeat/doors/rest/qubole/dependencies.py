"""`dependency_info`: the files and partitions that a slot waits for."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, Field

from querybeat.doors.rest.common import Body
from querybeat.doors.rest.qubole.values import OneOrMore, Remembered, Whole
from querybeat.doors.rest.shapes import Json, instant
from querybeat.errors import Invalid
from querybeat.model.definition import Definition
from querybeat.model.inputs import FileInput, PartitionColumn, TableInput
from querybeat.timing.trigger import Interval, Unit
from querybeat.timing.zones import load_zone, parse_instant

_TABLES = "dependency_info.hive_tables"
_UNITS = {f"{unit}s": unit for unit in Unit}


def _one_unit(counts: dict[str, int | None]) -> dict[str, int | None]:
    given = {name: count for name, count in counts.items() if count is not None}
    if len(given) > 1 or not given.keys() <= _UNITS.keys():
        raise ValueError('Give one of minutes, hours, days, weeks or months, as in {"days": 1}')
    return dict(given)


class Windowed(Body):
    window_start: Whole = Field(None, description="In intervals from the slot. Default: 0.")
    window_end: Whole = Field(None, description="Included. Default: 0, the slot's own.")
    interval: Annotated[dict[str, Whole], AfterValidator(_one_unit)] = Field(
        {}, description='How often the data arrives, such as {"days": 1}.'
    )

    def window(self) -> dict[str, Any]:
        intervals = (Interval(count or 0, _UNITS[name]) for name, count in self.interval.items())
        return {
            "window_start": self.window_start or 0,
            "window_end": self.window_end or 0,
            "interval": next(intervals, None),
        }


class FileDependency(Windowed):
    path: str = Field(description="May hold macros and the codes %Y %m %d %H %M %S.")
    done_flag: str | None = Field(None, description="A file under the path, such as _SUCCESS.")
    id: str | None = None

    def read(self) -> FileInput:
        flag = self.done_flag or None
        return FileInput(path=self.path, done_flag=flag, id=self.id, **self.window())


class TableDependency(Windowed):
    database: str = Field("", alias="schema")
    name: str
    columns: dict[str, OneOrMore] = Field(
        {},
        validation_alias=AliasChoices("columns", "column"),
        description='Each partition column with a date mask or a list of values. "" is any value.',
    )
    initial_instance: str | None = Field(None, description="When the data begins.")
    time_zone: str | None = None

    def read(self, schedule_zone: str) -> TableInput:
        try:
            zone = load_zone(self.time_zone).key if self.time_zone else None
        except Invalid as error:
            raise Invalid(str(error), field=f"{_TABLES}.time_zone") from None
        first = None
        if self.initial_instance:
            field = f"{_TABLES}.initial_instance"
            first = parse_instant(self.initial_instance, zone or schedule_zone, field=field)
        return TableInput(
            schema=self.database,
            name=self.name,
            columns=tuple(PartitionColumn(name, tuple(v)) for name, v in self.columns.items()),
            initial_instance=first,
            time_zone=zone,
            **self.window(),
        )


class DependencyInfo(Remembered):
    files: list[FileDependency] = Field([], description="Local, on S3 or on Azure.")
    hive_tables: list[TableDependency] = Field([], description="Partitions on the cluster.")

    def read(self, zone: str) -> tuple[tuple[FileInput, ...], tuple[TableInput, ...]]:
        files = tuple(file.read() for file in self.files)
        return files, tuple(table.read(zone) for table in self.hive_tables)


def show(definition: Definition) -> Json:
    files, tables = definition.wait_for_files, definition.wait_for_tables
    sent: Json = definition.echo.get("dependency_info", {})
    with suppress(Invalid):
        if DependencyInfo.model_validate(sent).read(definition.time_zone) == (files, tables):
            return sent
    shown = {
        "files": [_file(file) for file in files],
        "hive_tables": [_table(table) for table in tables],
    }
    return {key: entries for key, entries in shown.items() if entries}


def _file(file: FileInput) -> Json:
    return _with_window(file, {"id": file.id, "path": file.path, "done_flag": file.done_flag})


def _table(table: TableInput) -> Json:
    shown = {
        "schema": table.schema,
        "name": table.name,
        "columns": {column.name: list(column.values) for column in table.columns},
        "initial_instance": instant(table.initial_instance),
        "time_zone": table.time_zone,
    }
    return _with_window(table, shown)


def _with_window(source: FileInput | TableInput, shown: Json) -> Json:
    interval = source.interval
    window = {
        "window_start": source.window_start,
        "window_end": source.window_end,
        "interval": interval and {f"{interval.unit}s": interval.count},
    }
    return {key: value for key, value in (shown | window).items() if value is not None}
