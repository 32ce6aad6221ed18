"""A definition as the texts of a form, and back.

Only the fields that were changed are applied, so whatever the form cannot show stays as it is.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from querybeat.errors import Invalid
from querybeat.model.command import Step
from querybeat.model.definition import CatchUpSource, Definition
from querybeat.sql.grammar import parse_trigger
from querybeat.sql.grammar.options import OPTIONS, apply_options, options_of, shared_dialect
from querybeat.sql.grammar.reader import Reader
from querybeat.sql.grammar.shapes import ListOf, read_settings
from querybeat.sql.grammar.triggers import Timing
from querybeat.sql.quoting import quote_string
from querybeat.timing.trigger import Cron, Interval
from querybeat.timing.words import trigger_text
from querybeat.timing.zones import format_local, format_utc, parse_as_written, parse_instant

Texts = Mapping[str, str]  # By the field's name.

BLANK = Definition(
    steps=(Step(),), trigger=Cron("0 0 * * * ? *"), catch_up_source=CatchUpSource.PENDING
)

# The options with a field of their own. The others are written in SQL, in the field "more".
_OWN_FIELDS = (
    *("time_zone", "cluster", "dialect", "catch_up", "retry", "retry_delay"),
    *("timeout", "deadline", "concurrency", "notify"),
)
_MORE = {name: shape for name, shape in OPTIONS.items() if name not in _OWN_FIELDS}
_FIELD_OF = {"every": "trigger", "cron": "trigger", "command": "step0"}
_BARE_TIME = re.compile(r"(?i)\bat\s+([0-9:]+)$")


def texts_of(definition: Definition) -> dict[str, str]:
    options = options_of(definition)
    texts = {name: _plain(name, options[name]) if name in options else "" for name in _OWN_FIELDS}
    more = [f"{name} = {_MORE[name].write(options[name])}" for name in _MORE if name in options]
    is_automatic = definition.catch_up_source is CatchUpSource.PENDING
    texts |= {
        "time_zone": definition.time_zone,
        "cluster": definition.cluster,
        "dialect": shared_dialect(definition.steps),
        "catch_up": "" if is_automatic else definition.catch_up,
        "trigger": trigger_text(definition.trigger),
        "starting": _instant_text(definition, "start"),
        "ending": _instant_text(definition, "end"),
        "after": ", ".join(definition.after),
        "more": ",\n".join(more),
    }
    for place, step in enumerate(definition.steps):
        if step.script_location is None:
            texts[f"step{place}"] = re.sub(r"\r\n?", "\n", step.text)
    return texts


def _plain(name: str, value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(value)
    return OPTIONS[name].write(value).strip("'")


def _instant_text(definition: Definition, which: str) -> str:
    """Local time, unless that would read back as another instant."""
    instant = getattr(definition, which)
    if instant is None:
        return ""
    try:
        text = format_local(instant, definition.time_zone)
        if parse_instant(text, definition.time_zone, field=which) == instant.replace(microsecond=0):
            return text
    except Invalid:
        pass
    return format_utc(instant)


def field_of(error: Invalid) -> str:
    """Where an error belongs. The empty name is the top of the form."""
    field = error.field or ""
    return "more" if field in _MORE else _FIELD_OF.get(field, field)


class Reading:
    """`typed` against `shown`, applied to a definition. A field with an error is left out."""

    def __init__(self, typed: Texts, shown: Texts, onto: Definition) -> None:
        self._typed = typed
        self._shown = shown
        self.definition = onto
        self.errors: dict[str, str] = {}

        for field in shown:
            if field.startswith("step"):
                self._read(field, self._step)
        for field in _OWN_FIELDS:
            self._read(field, self._option)
        self._read("more", self._more)
        self._read("after", self._after)
        self._read_timing()

    def _changed(self, *fields: str) -> bool:
        return any(self._typed[field] != self._shown[field] for field in fields)

    @contextmanager
    def _blaming(self, field: str) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            self.errors[field] = str(error)

    def _read(self, field: str, read: Callable[[str, str], Definition]) -> None:
        if self._changed(field):
            with self._blaming(field):
                self.definition = read(field, self._typed[field])

    def _step(self, field: str, text: str) -> Definition:
        steps, place = list(self.definition.steps), int(field.removeprefix("step"))
        if place >= len(steps):
            raise Invalid("The newest version no longer has this step. Open the form again.")
        steps[place] = replace(steps[place], text=text)
        return replace(self.definition, steps=tuple(steps))

    def _option(self, field: str, text: str) -> Definition:
        shape, value = OPTIONS[field], None
        if isinstance(shape, ListOf):
            value = _names(text)
        elif text.strip():
            try:
                value = shape.read(Reader(quote_string(text.strip()), 0), field)
            except Invalid as error:
                raise Invalid(_without_place(error)) from None
        return apply_options(self.definition, {field: value})

    def _more(self, field: str, text: str) -> Definition:
        typed, shown = _read_options(text), _read_options(self._shown[field])
        changed = {name: typed.get(name) for name in _MORE if typed.get(name) != shown.get(name)}
        return apply_options(self.definition, changed)

    def _after(self, field: str, text: str) -> Definition:
        return replace(self.definition, after=_names(text))

    def _read_timing(self) -> None:
        """The start and the end are written in the zone, so they follow a change of it."""
        start, end = self._typed["starting"].strip(), self._typed["ending"].strip()
        trigger = self.definition.trigger
        if self._changed("trigger", "starting"):
            with self._blaming("trigger"):
                trigger = _read_trigger(self._typed["trigger"], has_start=bool(start))
        self.definition = replace(self.definition, trigger=trigger)
        if self._changed("trigger", "starting", "time_zone"):
            with self._blaming("starting"):
                written = parse_as_written(start, field="starting") if start else None
                self.definition = Timing(trigger, written, ()).apply(self.definition)
        if self._changed("ending", "time_zone"):
            with self._blaming("ending"):
                zone = self.definition.time_zone
                instant = parse_instant(end, zone, field="ending") if end else None
                self.definition = replace(self.definition, end=instant)


def _read_trigger(text: str, *, has_start: bool) -> Cron | Interval:
    if not text.strip():
        raise Invalid("Say when it runs, such as: every 15 minutes.")
    try:
        return parse_trigger(_BARE_TIME.sub(r"at '\1'", text.strip()), has_start=has_start)
    except Invalid as error:
        raise Invalid(_without_place(error)) from None


def _read_options(text: str) -> dict[str, Any]:
    reader = Reader(f"({text}\n)", 0)
    options = read_settings(reader, OPTIONS)
    reader.finish()
    for name in options.keys() - _MORE.keys():
        raise Invalid(f"{name} has a field of its own. Set it there.")
    return options


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def _without_place(error: Invalid) -> str:
    """A line and a column mean nothing in a field of a few words."""
    return re.sub(r"^Line \d+, column \d+: | at line \d+, column \d+", "", str(error))
