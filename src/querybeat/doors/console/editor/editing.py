"""One filled-in form, and saving it as a new, cloned or changed schedule.

What is stored is what the form shows. So a form saves only over the version that it started from.
"""

import secrets
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import takewhile

from querybeat.access import Right
from querybeat.doors.console.differences import Line, difference
from querybeat.doors.console.editor import form, merging, rows
from querybeat.doors.console.editor.merging import Merge
from querybeat.doors.console.editor.values import TICKED, Texts
from querybeat.model.definition import Definition, Draft, Unreadable
from querybeat.model.schedule import Schedule, Version
from querybeat.service.caller import Caller
from querybeat.service.schedules import schedules
from querybeat.service.schedules.saving import ChangedMeanwhile
from querybeat.service.schedules.schedules import Saved


class Mode(StrEnum):
    NEW = "new"
    EDIT = "edit"
    CLONE = "clone"


@dataclass(frozen=True, slots=True)
class Overtaking:
    """A change that was saved while the form was open."""

    version: Version
    lines: list[Line]
    merge: Merge


class Editing:
    """`posted` is a whole form if it has its `form_id`. Otherwise it fills in a fresh one."""

    tick_boxes = (*form.TICK_BOXES, "paused")

    def __init__(self, caller: Caller, mode: Mode, reference: str | int, posted: Texts) -> None:
        self._caller = caller
        self.mode = mode
        self.schedule = None if mode is Mode.NEW else schedules.get(caller, reference)
        self.replacing = self.schedule if mode is Mode.EDIT else None
        self._require_right()
        self._history = schedules.versions(caller, self.schedule.id) if self.schedule else []
        self.opened = self._version(posted.get("opened"))
        self.base = self._base()
        self._shown = form.texts_of(self.base) | self._openers()
        self.texts = self._typed(posted)
        self.was_refused = "refused" in posted
        self.overtaking: Overtaking | None = None
        self.next_form_id = secrets.token_hex(8)

        reading = form.Reading(self.texts, self.base)
        self.definition = reading.definition
        self.errors = reading.errors

    def _require_right(self) -> None:
        """The right to create is asked on saving, since it may depend on the name."""
        principal = self._caller.principal
        if self.replacing:
            principal.require(Right.ALTER, self.replacing)
            self.replacing.refuse_if_dropped()
        elif self.schedule:
            principal.require(Right.CLONE, self.schedule)

    def _version(self, number: str | None) -> Version | None:
        known = {str(version.number): version for version in self._history}
        return known.get(number or "") or next(iter(self._history), None)

    def _opened_name(self, schedule: Schedule) -> str:
        name = schedule.name
        for version in takewhile(lambda version: version != self.opened, self._history):
            name = version.renamed_from or name
        return name

    def _base(self) -> Definition:
        if self.opened is None or isinstance(self.opened.definition, Unreadable):
            return form.BLANK
        definition = self.opened.definition
        return schedules.copy_of(definition) if self.mode is Mode.CLONE else definition

    def _openers(self) -> dict[str, str]:
        if self.schedule is None:
            return {"name": "", "paused": ""}
        if self.mode is Mode.CLONE:
            paused = "" if self.schedule.enabled else TICKED
            return {"name": f"{self.schedule.name}_copy", "paused": paused}
        return {"name": self._opened_name(self.schedule)}

    def _typed(self, posted: Texts) -> dict[str, str]:
        """A browser sends nothing for an unticked box, or for a row that was removed."""
        if "form_id" not in posted:
            return {**self._shown, **posted}
        kept = {name: text for name, text in self._shown.items() if rows.list_of(name) is None}
        unticked = {name: "" for name in self.tick_boxes if name in kept}
        return {**kept, **unticked, **posted}

    def rows(self, list_name: str) -> list[str]:
        return list(rows.all_in(self.texts, list_name))

    @cached_property
    def filled_in(self) -> list[str]:
        """The fields that differ from those of a blank form. A stored catch-up always does."""
        blank = form.texts_of(replace(form.BLANK, steps=form.BLANK.steps * len(self.base.steps)))
        names = [name for name, text in self.texts.items() if text != blank.get(name, "")]
        return [name for name in names if name != "catch_up"]

    @cached_property
    def places(self) -> list[str]:
        """Where the page can show an error. The empty name is the top of the form."""
        fields = [name for name in self._shown if rows.list_of(name) is None]
        places = ["", "notify_on", *(name for name in fields if name not in self.tick_boxes)]
        if all(step.is_process for step in self.base.steps):
            places.remove("dialect")
        for list_name in form.lists_of(self.base):
            places.append(list_name)
            for row_name, row in rows.all_in(self.texts, list_name).items():
                places += [row_name, *(f"{row_name}-{cell}" for cell in row)]
        return places

    @property
    def draft(self) -> Draft:
        name = self.texts["name"]
        if self.replacing:
            is_kept = name == self._shown["name"]
            return Draft(name=None if is_kept else name.strip(), definition=self.definition)
        enabled = not self.texts["paused"]
        return Draft(name=name.strip(), definition=self.definition, enabled=enabled)

    @property
    def from_now(self) -> bool:
        """A clone owes no past slot, unless it is given a start of its own."""
        return self.mode is Mode.CLONE and self.definition.start == self.base.start

    @property
    def will_be_enabled(self) -> bool:
        return self.replacing.enabled if self.replacing else not self.texts["paused"]

    @property
    def is_behind(self) -> bool:
        return self.replacing is not None and not self._started_from(self.replacing)

    def _started_from(self, schedule: Schedule) -> bool:
        return self.opened is not None and self.opened.number == schedule.version

    def caught_up(self) -> "Editing":
        """This form, with what was saved meanwhile worked into it."""
        assert self.replacing
        newest = Editing(self._caller, self.mode, self.replacing.id, {})
        assert newest.opened
        lists = form.lists_of(newest.base)
        merge = merging.merge(self._shown, self.texts, newest.texts, lists)
        hidden = {"form_id": newest.next_form_id, "opened": str(newest.opened.number)}
        merged = Editing(self._caller, self.mode, self.replacing.id, merge.texts | hidden)
        merged.overtaking = Overtaking(newest.opened, difference(self.base, newest.base), merge)
        return merged

    def save(self, *, strict: bool) -> Saved:
        """Raises ChangedMeanwhile if the form is behind, and RowsAtStake as `edit` does."""
        caller, draft = self._caller, self.draft
        if self.replacing:
            agreed = [self.texts.get("agreed", "")]
            return schedules.edit(
                caller, self.replacing.id, self._over, strict=strict, agreed=agreed
            )
        if self.schedule:
            return schedules.duplicate(
                caller, self.schedule.id, lambda _: draft, from_now=self.from_now, strict=strict
            )
        return schedules.create(caller, draft, strict=strict)

    def _over(self, current: Schedule) -> Draft:
        if not self._started_from(current):
            raise ChangedMeanwhile("Someone else has just changed this schedule.")
        return self.draft
