"""The options of WITH (...) and SET (...), and how they map to a definition."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from datetime import time
from typing import Any

from querybeat.errors import Invalid
from querybeat.model import slot_use
from querybeat.model.command import Dialect, Step
from querybeat.model.definition import (
    CatchUp,
    CatchUpSource,
    Check,
    Definition,
    Macro,
    Notification,
)
from querybeat.model.inputs import FileInput, PartitionColumn, TableInput
from querybeat.model.result import FileFormat
from querybeat.sql.grammar import load_options
from querybeat.sql.grammar.shapes import Choice, ListOf, Number, Pairs, Record, Shape, Text
from querybeat.timing.alignment import Alignment
from querybeat.timing.durations import format_duration, parse_duration, plural
from querybeat.timing.intervals import parse_interval
from querybeat.timing.zones import format_utc, load_zone, parse_as_written, resolve_instant

Options = Mapping[str, Any]  # By SQL name. None asks for the default.


def _parse_clock(text: str, *, field: str) -> time:
    clock = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?", text.strip())
    if clock is None:
        message = f"Cannot read '{text[:80]}' as a time of day for {field}. Write it like '04:30'."
        raise Invalid(message, field=field)
    return time(int(clock[1]), int(clock[2]), int(clock[3] or 0))


def _format_clock(clock: time) -> str:
    return clock.isoformat("seconds" if clock.second else "minutes")


TEXT = Text()
TEXTS = ListOf(TEXT)
DIALECT = Choice.of(Dialect)
_NUMBER = Number()
_DURATION = Text("a duration, such as '2 hours',", parse_duration, format_duration)
_ZONE = Text("a time zone", lambda name, field: load_zone(name).key)
_WINDOW: dict[str, Shape] = {
    "window_start": _NUMBER,
    "window_end": _NUMBER,
    "interval": Text("an interval", parse_interval, lambda each: plural(each.count, each.unit)),
}
_FILE = Record(FileInput, {"path": TEXT, "done_flag": TEXT, **_WINDOW, "id": TEXT})
_TABLE = Record(
    TableInput,
    {
        "schema": TEXT,
        "name": TEXT,
        "columns": Pairs(TEXTS, PartitionColumn, lambda column: (column.name, column.values)),
        **_WINDOW,
        "initial_instance": Text("a time", parse_as_written, format_utc),
        "time_zone": _ZONE,
    },
)
_CHECKS = Pairs(Text("a query"), Check, lambda check: (check.name, check.query))

OPTIONS: dict[str, Shape] = {
    "cluster": Text("a cluster's name"),
    "database": Text("a database's name"),
    "dialect": DIALECT,
    **load_options.SHAPES,
    "time_zone": _ZONE,
    "catch_up": Choice.of(CatchUp),
    "align_window": Choice.of(Alignment),
    "concurrency": _NUMBER,
    "in_order": Choice({"true": True, "false": False}),
    "retry": _NUMBER,
    "retry_delay": _DURATION,
    "timeout": _DURATION,
    "idempotent": Choice({"true": True, "false": False}),
    "macros": Pairs(Text("an expression"), Macro, lambda macro: (macro.name, macro.expression)),
    "wait_for_files": ListOf(_FILE),
    "wait_for_tables": ListOf(_TABLE),
    "wait_timeout": _DURATION,
    "deadline": _DURATION,
    "notify": ListOf(Text("a channel's name")),
    "notify_on": ListOf(Choice({"failure": "failure", "success": "success", "rows": "rows"})),
    "attach": Choice.of(FileFormat),
    "digest_at": Text("a time of day", _parse_clock, _format_clock),
    "disable_after_failures": _NUMBER,
    "skip_after_failures": _NUMBER,
    "run_if": Text("a query"),
    "when_changed": ListOf(Text("a table's name")),
    "checks": _CHECKS,
    "warn_checks": _CHECKS,
}

# With STEPS, each step has its own.
OF_THE_STEP = ("dialect", *load_options.SHAPES)
# The options that are a definition's fields by the same name, with their defaults.
_FIELD_DEFAULTS = {each.name: each.default for each in fields(Definition) if each.name in OPTIONS}


def shared_dialect(steps: Iterable[Step]) -> Dialect:
    """The dialect that all the SQL steps have, or else the default."""
    dialects = {step.dialect for step in steps if not step.is_process}
    return dialects.pop() if len(dialects) == 1 else Dialect.HIVE


def _defaults(definition: Definition) -> dict[str, Any]:
    return _FIELD_DEFAULTS | {
        "catch_up": slot_use.default_catch_up(slot_use.as_written(definition)),
        "dialect": Dialect.HIVE,
        **load_options.DEFAULTS,
        "notify": (),
        "notify_on": ("failure",),
        "attach": None,
        "digest_at": None,
    }


def options_of(definition: Definition) -> Options:
    """The options in which a definition differs from SQL's defaults, in the order to write them."""
    notification = definition.notification
    values = {name: getattr(definition, name) for name in _FIELD_DEFAULTS} | {
        "dialect": shared_dialect(definition.steps),
        **load_options.of_steps(definition.steps),
        "notify": notification.channels,
        "notify_on": notification.events,
        "attach": notification.attach,
        "digest_at": notification.digest_at,
    }
    defaults = _defaults(definition)
    if slot_use.chose_to_skip(definition):
        defaults["catch_up"] = None  # A choice is written even where it equals the default.
    return {name: values[name] for name in OPTIONS if values[name] != defaults[name]}


def apply_options(definition: Definition, options: Options) -> Definition:
    defaults = _defaults(definition) if None in options.values() else {}
    given = {name: defaults[name] if value is None else value for name, value in options.items()}
    changes = {name: value for name, value in given.items() if name in _FIELD_DEFAULTS}
    if changes.get("cluster", definition.cluster) != definition.cluster:
        changes.setdefault("database", None)  # A database belongs to its cluster.
    if "catch_up" in given:
        is_chosen = options["catch_up"] is not None
        changes["catch_up_source"] = CatchUpSource.USER if is_chosen else CatchUpSource.PENDING
    changes["steps"] = load_options.applied(definition.steps, given)
    if "dialect" in given:
        changes["steps"] = _in_dialect(changes["steps"], given["dialect"])
    if "wait_for_tables" in given:
        zone = given.get("time_zone", definition.time_zone)
        changes["wait_for_tables"] = tuple(_in_zone(t, zone) for t in given["wait_for_tables"])
    notification = _notification(definition.notification, given)
    return replace(definition, notification=notification, **changes)


def _in_zone(table: TableInput, zone_name: str) -> TableInput:
    """The first instance is kept as written until here, where the zone is known."""
    if table.initial_instance is None:
        return table
    instant = resolve_instant(table.initial_instance, table.time_zone or zone_name)
    return replace(table, initial_instance=instant)


def _in_dialect(steps: tuple[Step, ...], dialect: Dialect) -> tuple[Step, ...]:
    if all(step.is_process for step in steps):
        raise Invalid("This command has no SQL step. Leave dialect out.", field="dialect")
    return tuple(step if step.is_process else replace(step, dialect=dialect) for step in steps)


def _notification(notification: Notification, given: Options) -> Notification:
    if "notify" in given:
        notification = replace(notification, channels=given["notify"])
    if "notify_on" in given:
        events = given["notify_on"]
        notification = replace(
            notification,
            on_failure="failure" in events,
            on_success="success" in events,
            on_rows="rows" in events,
        )
    if "attach" in given:
        notification = replace(notification, attach=given["attach"])
    if "digest_at" in given:
        notification = replace(notification, digest_at=given["digest_at"])
    return notification
