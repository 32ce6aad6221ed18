"""What one slot waits for: each input's window, spelled out. Reads no clock and no store."""

import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from querybeat import limits
from querybeat.errors import Invalid
from querybeat.macros import strftime
from querybeat.model.definition import Definition
from querybeat.model.inputs import FileInput, TableInput
from querybeat.model.rendering import substitute
from querybeat.model.slot import Slot
from querybeat.timing.intervals import check_interval, period_seconds, shift
from querybeat.timing.trigger import Interval, Unit
from querybeat.timing.zones import load_zone

_FILES = "wait_for_files"
_TABLES = "wait_for_tables"
_DAILY = Interval(1, Unit.DAY)
_LABEL_CHARS = 4096
_REACH_SECONDS = 1000 * period_seconds(Interval(1, Unit.YEAR))


@dataclass(frozen=True, slots=True)
class AwaitedFile:
    """Arrived when the location is a file or has data under it. It ends in any done flag."""

    location: str

    @property
    def label(self) -> str:
        return self.location


@dataclass(frozen=True, slots=True)
class AwaitedPartition:
    """Arrived when a partition has these column values. A column left out may have any."""

    schema: str
    table: str
    spec: tuple[tuple[str, str], ...] = ()

    @property
    def label(self) -> str:
        columns = (f"{column}={value}" for column, value in self.spec)
        return "/".join([f"{self.schema}.{self.table}", *columns])


Awaited = AwaitedFile | AwaitedPartition


def awaited(definition: Definition, slot: Slot, values: Mapping[str, str]) -> list[Awaited]:
    """Files, then partitions; each input's oldest first, and none twice. Raises Invalid."""
    nominal_time = slot.nominal_time.astimezone(UTC)
    items: list[Awaited] = []
    for number, file in enumerate(definition.wait_for_files, start=1):
        with _blaming(_FILES, number):
            items += map(_bounded, _files(file, definition, nominal_time, values))
    for number, table in enumerate(definition.wait_for_tables, start=1):
        with _blaming(_TABLES, number):
            items += map(_bounded, _partitions(table, definition, nominal_time, values))
    return list(dict.fromkeys(items))


def check_inputs(definition: Definition) -> None:
    """Raise Invalid for a file or table input that could never be resolved."""
    files, tables = definition.wait_for_files, definition.wait_for_tables
    limits.check(len(files), limits.INPUTS, "inputs", field=_FILES)
    limits.check(len(files) + len(tables), limits.INPUTS, "inputs", field=_TABLES)
    instances = 0
    for number, file in enumerate(files, start=1):
        with _blaming(_FILES, number):
            if not file.path.strip():
                raise Invalid("The path is empty. Give the location of a file or folder.")
            limits.check(len(file.path), _LABEL_CHARS, "characters in the path")
            _check_window(file, _file_interval(file, definition))
            instances += _width(file)
            limits.check(instances, limits.INPUT_INSTANCES, "files and partitions for one slot")
    for number, table in enumerate(tables, start=1):
        with _blaming(_TABLES, number):
            _check_table(table)
            instances += _width(table) * math.prod(len(c.values) or 1 for c in table.columns)
            limits.check(instances, limits.INPUT_INSTANCES, "files and partitions for one slot")


def _files(
    file: FileInput, definition: Definition, nominal_time: datetime, values: Mapping[str, str]
) -> Iterator[AwaitedFile]:
    zone = load_zone(definition.time_zone)
    interval = _file_interval(file, definition)
    flag = (file.done_flag or "").strip().strip("/")
    for periods in range(file.window_start, file.window_end + 1):
        instance = shift(nominal_time, interval, periods, zone).astimezone(zone)
        path = _fill(file.path.strip(), instance, values)
        yield AwaitedFile(f"{path.rstrip('/')}/{_fill(flag, instance, values)}" if flag else path)


def _partitions(
    table: TableInput, definition: Definition, nominal_time: datetime, values: Mapping[str, str]
) -> Iterator[AwaitedPartition]:
    schema = substitute(table.schema.strip(), values) or definition.database or "default"
    name = substitute(table.name.strip(), values)
    zone = load_zone(table.time_zone or definition.time_zone)
    names = [column.name.strip() for column in table.columns]
    for instance in _table_instances(table, nominal_time, zone):
        for masks in itertools.product(*(column.values or ("",) for column in table.columns)):
            spec = tuple(
                (column, _fill(mask, instance, values))
                for column, mask in zip(names, masks, strict=True)
                if mask
            )
            yield AwaitedPartition(schema, name, spec)


def _table_instances(table: TableInput, nominal_time: datetime, zone: ZoneInfo) -> list[datetime]:
    interval = table.interval or _DAILY
    if table.initial_instance is None:
        origin, window = nominal_time, range(table.window_start, table.window_end + 1)
    else:
        # Counted from the first instance, so that the ends of months do not drift.
        origin = table.initial_instance.astimezone(UTC)
        current = _whole_periods(origin, nominal_time, interval, zone)
        window = range(max(0, current + table.window_start), current + table.window_end + 1)
    return [shift(origin, interval, periods, zone).astimezone(zone) for periods in window]


def _whole_periods(origin: datetime, until: datetime, interval: Interval, zone: ZoneInfo) -> int:
    periods = int((until - origin).total_seconds() // period_seconds(interval))
    while shift(origin, interval, periods, zone) > until:
        periods -= 1
    while shift(origin, interval, periods + 1, zone) <= until:
        periods += 1
    return periods


def _file_interval(file: FileInput, definition: Definition) -> Interval:
    trigger = definition.trigger
    return file.interval or (trigger if isinstance(trigger, Interval) else _DAILY)


def _fill(mask: str, instance: datetime, values: Mapping[str, str]) -> str:
    """Codes before macros, so that a `%` in a macro's value stays text."""
    return substitute(strftime(instance, mask), values)


def _bounded(item: Awaited) -> Awaited:
    limits.check(len(item.label), _LABEL_CHARS, "characters in the name of what is awaited")
    return item


def _width(source: FileInput | TableInput) -> int:
    return source.window_end - source.window_start + 1


def _check_window(source: FileInput | TableInput, interval: Interval) -> None:
    check_interval(interval, field="interval")
    reach = max(abs(source.window_start), abs(source.window_end))
    if reach * period_seconds(interval) > _REACH_SECONDS:
        raise Invalid("The window reaches too far from the slot. The limit is 1,000 years.")
    if source.window_start > source.window_end:
        raise Invalid(
            f"window_start ({source.window_start}) is after window_end ({source.window_end}). "
            "Both count intervals from the slot: -1 is the one before, and 0 its own."
        )


def _check_table(table: TableInput) -> None:
    if not table.name.strip():
        raise Invalid("The table's name is empty.")
    if table.time_zone:
        load_zone(table.time_zone)
    _check_window(table, table.interval or _DAILY)
    limits.check(len(table.columns), limits.INPUTS, "columns")
    names = {column.name.strip().lower() for column in table.columns}
    if "" in names or len(names) < len(table.columns):
        raise Invalid("Name each partition column once, with a mask or a list of values.")
    for column in table.columns:
        longest = max(map(len, column.values), default=0)
        limits.check(longest, _LABEL_CHARS, "characters in a partition value")


@contextmanager
def _blaming(field: str, number: int) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        kind = "File" if field == _FILES else "Table"
        raise Invalid(f"{kind} input {number}: {error}", field=field) from None
