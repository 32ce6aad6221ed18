"""One filled-in form: what it would make, and saving it as a new, cloned or changed schedule."""

import difflib
from dataclasses import dataclass, replace
from enum import StrEnum

from querybeat.access import Right
from querybeat.doors.console import form
from querybeat.doors.console.form import Texts
from querybeat.engines.protocol import StatementFailed
from querybeat.errors import Conflict, Invalid, QuerybeatError
from querybeat.model.definition import Definition, Draft
from querybeat.model.schedule import Schedule, Version
from querybeat.service.caller import Caller
from querybeat.service.schedules import preview, schedules, validation
from querybeat.service.schedules.preview import Preview
from querybeat.service.schedules.saving import ChangedMeanwhile
from querybeat.service.schedules.schedules import Saved
from querybeat.sql.grammar import render_create

_MOST_LINES = 2000  # Comparing takes quadratic time.


@dataclass(frozen=True, slots=True)
class Line:
    mark: str  # "+", "-", " ", or "@" where unchanged lines are left out.
    text: str


def difference(old: Definition, new: Definition) -> list[Line]:
    before, after = (
        render_create("it", each, owner=None, enabled=None).splitlines()[1:_MOST_LINES]
        for each in (old, new)
    )
    lines = list(difflib.unified_diff(before, after, n=2))[3:]
    return [Line(line[0], "" if line[0] == "@" else line[1:]) for line in lines]


class Mode(StrEnum):
    NEW = "new"
    EDIT = "edit"
    CLONE = "clone"


class Editing:
    """The form carries `opened`, the version that it showed, and `seen`, the newest it knows of."""

    def __init__(self, caller: Caller, mode: Mode, reference: str, posted: Texts) -> None:
        self._caller = caller
        self.mode = mode
        self.schedule = None if mode is Mode.NEW else schedules.get(caller, reference)
        self._require_right()
        self._history = self._read_history()
        self.opened = self._version(posted.get("opened"))
        self._seen = self._version(posted.get("seen"))
        self.base = self._base()
        shown = form.texts_of(self.base)
        self.fields = ["", "name", *shown]  # Those with a place for an error.
        self.texts = {**shown, **self._openers(), **posted}

        onto = self.schedule.definition if self.schedule and mode is Mode.EDIT else self.base
        reading = form.Reading(self.texts, shown, onto)
        self.definition = reading.definition
        self.errors = reading.errors
        self.may_force = False

    def _require_right(self) -> None:
        """The right to create is asked on saving, since it may depend on the name."""
        principal = self._caller.principal
        if self.schedule and self.mode is Mode.EDIT:
            principal.require(Right.ALTER, self.schedule)
            self.schedule.refuse_if_dropped()
        elif self.schedule:
            principal.require(Right.CLONE, self.schedule)

    def _read_history(self) -> list[Version]:
        return schedules.versions(self._caller, self.schedule.id) if self.schedule else []

    def _version(self, number: str | None) -> Version | None:
        known = {str(version.number): version for version in self._history}
        return known.get(number or "") or next(iter(self._history), None)

    def _base(self) -> Definition:
        if self.opened is None:
            return form.BLANK
        definition = self.opened.definition
        if self.mode is Mode.CLONE:
            return schedules.copy_of(definition)
        return definition

    def _openers(self) -> dict[str, str]:
        if self.schedule is None:
            return {"name": "", "trigger": "every hour", "paused": ""}
        name = self.schedule.name
        if self.mode is Mode.CLONE:
            return {"name": f"{name}_copy", "paused": "" if self.schedule.enabled else "on"}
        return {"name": name, "opened_name": name}

    @property
    def newer(self) -> Version | None:
        """Someone else's version, saved since the form was opened."""
        if self.mode is Mode.EDIT and self._history[0] != self.opened:
            return self._history[0]
        return None

    @property
    def newer_lines(self) -> list[Line]:
        return difference(self.base, self.newer.definition) if self.newer else []

    def preview(self) -> Preview | None:
        """A field that is still empty is no error yet."""
        steps = [
            step if step.text.strip() or step.script_location else replace(step, text="...")
            for step in self.definition.steps
        ]
        replacing = self.schedule if self.mode is Mode.EDIT else None
        if self.errors.keys() & {"trigger", "time_zone", "starting", "ending"}:
            return None
        try:
            definition = replace(self.definition, steps=tuple(steps))
            return preview.preview(self._caller, definition, replacing=replacing)
        except Invalid as error:
            self._blame(error)
            return None

    def save(self, *, strict: bool) -> Saved | None:
        """None leaves the reasons in `errors`."""
        self._check_required()
        if self.errors:
            return None
        try:
            return self._store(strict)
        except ChangedMeanwhile:
            self._history = self._read_history()
            self.errors[""] = "Someone else changed this schedule meanwhile, so nothing was saved."
        except Conflict:
            self.errors["name"] = "Another schedule has this name. Choose a different one."
        except QuerybeatError as error:
            self.may_force = isinstance(error, StatementFailed)
            self._blame(error)
        return None

    def _check_required(self) -> None:
        try:
            if self._name is not None:
                validation.check_name(self._name)
        except Invalid as error:
            self._blame(error)
        for place, step in enumerate(self.base.steps):
            was_set = step.text.strip() or self.mode is Mode.NEW
            if was_set and not self.texts.get(f"step{place}", "").strip():
                self.errors[f"step{place}"] = "This is empty. Write what it should run."

    @property
    def _name(self) -> str | None:
        """None keeps the name that it has now."""
        name = self.texts["name"]
        is_kept = self.mode is Mode.EDIT and name == self.texts["opened_name"]
        return None if is_kept else name.strip()

    def _store(self, strict: bool) -> Saved:
        caller, schedule = self._caller, self.schedule
        draft = Draft(name=self._name, definition=self.definition)
        if schedule and self.mode is Mode.EDIT:

            def change(current: Schedule) -> Draft:
                if self._seen is None or current.version != self._seen.number:
                    raise ChangedMeanwhile
                return draft

            return schedules.edit(caller, schedule.id, change, strict=strict)
        draft = replace(draft, enabled=not self.texts["paused"])
        if schedule:
            from_now = self.definition.start == self.base.start
            return schedules.duplicate(
                caller, schedule.id, lambda _: draft, from_now=from_now, strict=strict
            )
        return schedules.create(caller, draft, strict=strict)

    def _blame(self, error: QuerybeatError) -> None:
        field = form.field_of(error) if isinstance(error, Invalid) else ""
        self.errors.setdefault(field if field in self.fields else "", str(error))
