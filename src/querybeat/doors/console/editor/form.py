"""A definition as the texts of a form, and back.

Only the fields that were changed are applied, so whatever the form cannot show stays as it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from querybeat.doors.console.editor import rows, when
from querybeat.doors.console.editor.rows import RowKind
from querybeat.doors.console.editor.values import (
    CODE,
    LINE,
    NAMES,
    TICKED,
    Format,
    Texts,
    instant_text,
    like,
)
from querybeat.errors import Invalid
from querybeat.model.command import Step, Watermark, parse_lookback
from querybeat.model.definition import CatchUpSource, Definition
from querybeat.sql.grammar.options import OPTIONS, apply_options, options_of
from querybeat.sql.grammar.triggers import Timing
from querybeat.timing.durations import format_duration
from querybeat.timing.trigger import Cron, Interval
from querybeat.timing.zones import parse_as_written, parse_instant

BLANK = Definition(
    steps=(Step(),), trigger=Cron("0 0 * * * ? *"), catch_up_source=CatchUpSource.PENDING
)

_SIMPLE = (
    *("time_zone", "cluster", "database", "dialect", "catch_up", "align_window", "concurrency"),
    *("retry", "retry_delay", "timeout", "wait_timeout", "deadline", "attach", "digest_at"),
    *("disable_after_failures", "skip_after_failures"),
)
# An empty field stands for the option's default.
_OPTIONS = {name: like(OPTIONS[name], name) for name in _SIMPLE}
_OPTIONS |= {"run_if": CODE, "when_changed": NAMES}
_SWITCHES = ("idempotent", "in_order")
_EVENTS = {"on_failure": "failure", "on_success": "success", "on_rows": "rows"}
_LOAD = {"into": LINE, "source": LINE, "mode": like(OPTIONS["mode"], "mode"), "key": NAMES}
_LOOKBACK = Format(
    lambda amount: str(amount) if isinstance(amount, int) else format_duration(amount),
    lambda text: parse_lookback(text, field="lookback"),
)

TICK_BOXES = (*_SWITCHES, *_EVENTS)


def texts_of(definition: Definition) -> dict[str, str]:
    zone, notification = definition.time_zone, definition.notification
    options = {**options_of(definition), "time_zone": zone, "cluster": definition.cluster}
    options["catch_up"] = definition.catch_up
    if definition.catch_up_source is CatchUpSource.PENDING:
        del options["catch_up"]
    dialects = {step.dialect for step in definition.steps if not step.is_process}
    options["dialect"] = dialects.pop() if len(dialects) == 1 else None

    texts = {name: _shown(each, options.get(name)) for name, each in _OPTIONS.items()}
    texts["trigger"] = when.show(definition.trigger, has_start=definition.start is not None)
    texts["starting"] = instant_text(definition.start, zone)
    texts["ending"] = instant_text(definition.end, zone)
    texts |= {name: TICKED if getattr(definition, name) else "" for name in _SWITCHES}
    texts |= {name: TICKED if getattr(notification, name) else "" for name in _EVENTS}
    for place, step in enumerate(definition.steps):
        texts |= _step_texts(f"step{place}", step)
    for name, kind in rows.LISTS.items():
        texts |= rows.texts_of(name, map(kind.row_of, _entries(definition, name)))
    return texts


def lists_of(definition: Definition) -> list[str]:
    """The names of its form's lists of rows."""
    sql = [place for place, step in enumerate(definition.steps) if not step.is_process]
    return [*rows.LISTS, *(f"step{place}-partition" for place in sql)]


def _shown(how: Format, value: Any) -> str:
    return "" if value is None else how.show(value)


def _entries(definition: Definition, name: str) -> tuple[Any, ...]:
    return definition.notification.channels if name == "notify" else getattr(definition, name)


def _step_texts(field: str, step: Step) -> dict[str, str]:
    if step.script_location is None:
        texts = {field: CODE.show(step.text)}
    else:
        texts = {f"{field}-script_location": LINE.show(step.script_location)}
    if step.is_process:
        return texts
    texts |= {f"{field}-{name}": _shown(each, getattr(step, name)) for name, each in _LOAD.items()}
    texts[f"{field}-watermark"] = _shown(LINE, step.watermark and step.watermark.column)
    texts[f"{field}-lookback"] = _shown(_LOOKBACK, step.watermark and step.watermark.lookback)
    return texts | rows.texts_of(f"{field}-partition", map(rows.PARTITION.row_of, step.partition))


class Reading:
    """What was typed into the form of `opened`. A field with an error is left as it was."""

    def __init__(self, typed: Texts, opened: Definition) -> None:
        self._typed = typed
        self._shown = texts_of(opened)
        self.definition = opened
        self.errors: dict[str, str] = {}

        steps = [self._step(f"step{place}", step) for place, step in enumerate(opened.steps)]
        self.definition = replace(opened, steps=tuple(steps))
        self._read_options()
        self._read_tick_boxes()
        self._read_lists()
        self._read_timing()

    def _changed(self, field: str) -> bool:
        return field in self._shown and self._typed[field] != self._shown[field]

    @contextmanager
    def _blaming(self, field: str) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            self.errors[field] = str(error)

    def _value(self, field: str, how: Format, stored: Any, blank: Any = None) -> Any:
        if self._changed(field):
            with self._blaming(field):
                text = self._typed[field]
                return how.read(text) if text.strip() else blank
        return stored

    def _list(self, name: str, kind: RowKind, stored: tuple[Any, ...]) -> tuple[Any, ...]:
        typed = rows.filled_in(self._typed, name)
        if list(typed.values()) == list(rows.filled_in(self._shown, name).values()):
            return stored
        return tuple(kind.read(typed, stored, self.errors))

    def _set(self, **options: Any) -> None:
        self.definition = apply_options(self.definition, options)

    def _step(self, field: str, step: Step) -> Step:
        step = replace(
            step,
            text=self._value(field, CODE, step.text, ""),
            script_location=self._value(f"{field}-script_location", LINE, step.script_location),
        )
        if step.is_process:
            return step
        load = {
            name: self._value(f"{field}-{name}", how, getattr(step, name), getattr(Step(), name))
            for name, how in _LOAD.items()
        }
        partition = self._list(f"{field}-partition", rows.PARTITION, step.partition)
        watermark = self._watermark(field, step.watermark)
        return replace(step, **load, partition=partition, watermark=watermark)

    def _watermark(self, field: str, stored: Watermark | None) -> Watermark | None:
        column = self._value(f"{field}-watermark", LINE, stored and stored.column)
        lookback = self._value(f"{field}-lookback", _LOOKBACK, stored and stored.lookback)
        if column is not None:
            return Watermark(column=column, lookback=lookback)
        if lookback is not None:
            self.errors[f"{field}-watermark"] = "A lookback needs a watermark. Name its column."
        return None

    def _read_options(self) -> None:
        database = self.definition.database
        for name, how in _OPTIONS.items():
            if self._changed(name):
                with self._blaming(name):
                    text = self._typed[name]
                    self._set(**{name: how.read(text) if text.strip() else None})
        if not self._changed("database"):  # In SQL, it would go with its cluster. Here it shows.
            self._set(database=database)

    def _read_tick_boxes(self) -> None:
        self._set(**{name: bool(self._typed[name]) for name in _SWITCHES})
        self._set(notify_on=[event for name, event in _EVENTS.items() if self._typed[name]])

    def _read_lists(self) -> None:
        for name, kind in rows.LISTS.items():
            entries = self._list(name, kind, _entries(self.definition, name))
            if name == "after":
                self.definition = replace(self.definition, after=entries)
            elif entries != _entries(self.definition, name):
                with self._blaming(name):
                    self._set(**{name: entries})

    def _read_timing(self) -> None:
        start, end = self._typed["starting"].strip(), self._typed["ending"].strip()
        is_interval = isinstance(self.definition.trigger, Interval)
        # Without its start, EVERY HOUR means on the hour.
        if self._changed("trigger") or (is_interval and not start):
            with self._blaming("trigger"):
                trigger = when.read(self._typed["trigger"], has_start=bool(start))
                self.definition = replace(self.definition, trigger=trigger)
        if self._changed("starting"):
            with self._blaming("starting"):
                written = parse_as_written(start, field="starting") if start else None
                timing = Timing(self.definition.trigger, written, ())
                self.definition = timing.apply(self.definition)
        if self._changed("ending"):
            with self._blaming("ending"):
                zone = self.definition.time_zone
                instant = parse_instant(end, zone, field="ending") if end else None
                self.definition = replace(self.definition, end=instant)
