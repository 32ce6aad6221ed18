"""What a form would do and what is wrong with it, with each error at its field."""

import hashlib
import json
import re
from enum import StrEnum

from querybeat.doors.console.editor import rows
from querybeat.doors.console.editor.editing import Editing, Mode
from querybeat.errors import Invalid, QuerybeatError
from querybeat.model.command import LOAD_FIELDS
from querybeat.service.caller import Caller
from querybeat.service.schedules.parts import Fault
from querybeat.service.schedules.preview import Preview, preview
from querybeat.service.schedules.review import Review

_TIMING = {"trigger", "time_zone", "starting", "ending"}
# How the names begin of the fields that a cluster judges, and of all that bear on its answer.
_JUDGED = ("step", "checks", "warn_checks", "run_if", "when_changed")
_WORK = (*_JUDGED, "cluster", "database", "dialect", "time_zone", "macros", "after", "wait_for")


class SqlCheck(StrEnum):
    IMPOSSIBLE = "impossible"
    DUE = "due"
    KNOWN = "known"  # The page has the answer for this very work.
    PASSED = "passed"
    FAILED = "failed"


class Findings:
    def __init__(self, caller: Caller, editing: Editing, *, ask_clusters: bool = False) -> None:
        self._caller = caller
        self._editing = editing
        self._review = Review(caller, editing.draft, editing.replacing)
        self.errors = dict(editing.errors)
        self.notices = self._review.notices
        self.sql_notices: list[str] = []
        self._add(self._review.faults)
        self.shows_steps = not any(name.startswith("step") for name in self.errors)
        self.preview = self._preview()
        self.sql_check = self._check_sql(ask_clusters)
        if not editing.was_refused:
            self._excuse_empty_fields()

    @property
    def work(self) -> str:
        """Stays the same for as long as a cluster would be asked the same."""
        texts = self._editing.texts
        fields = sorted(name for name in texts if name.startswith(_WORK) and texts[name])
        content = json.dumps([(name, texts[name]) for name in fields])
        return hashlib.sha256(content.encode()).hexdigest()

    @property
    def settled_places(self) -> list[str]:
        """Where `errors` is the whole truth. A cluster's word stands until it is asked again."""
        is_unasked = self.sql_check in (SqlCheck.DUE, SqlCheck.KNOWN)
        return [
            place
            for place in self._editing.places
            if place in self.errors or not (is_unasked and place.startswith(_JUDGED))
        ]

    @property
    def what_was_checked(self) -> str:
        definition = self._review.sound
        step, *later = definition.steps
        if step.is_process or (step.script_location and not step.is_load):
            return "A program or a script file is not checked before it runs."
        words = f"The check on '{definition.source_of(0)}' found no fault in the SQL."
        return f"{words} Later steps are not checked." if later else words

    def add_refusal(self, error: QuerybeatError) -> None:
        """Saving has the last word, but has mostly found what is marked already."""
        if not any(message in str(error) for message in self.errors.values()):
            field = error.field if isinstance(error, Invalid) else None
            self._add([Fault(field or "", str(error))])

    def _check_sql(self, ask_clusters: bool) -> SqlCheck:
        if not self._review.may_try or any(name.startswith(_WORK) for name in self._editing.errors):
            return SqlCheck.IMPOSSIBLE
        if not ask_clusters:
            is_known = self._editing.texts.get("checked") == self.work
            return SqlCheck.KNOWN if is_known else SqlCheck.DUE
        found = self._review.try_on_clusters()
        self._add(found.faults)
        self.sql_notices = found.notices
        return SqlCheck.FAILED if found.faults else SqlCheck.PASSED

    def _preview(self) -> Preview | None:
        editing = self._editing
        if self.errors.keys() & _TIMING:
            return None
        sound, replacing = self._review.sound, editing.replacing
        try:
            return preview(self._caller, sound, replacing=replacing, from_now=editing.from_now)
        except Invalid as error:
            self.add_refusal(error)
            return None

    def _excuse_empty_fields(self) -> None:
        """Those of a new schedule are no error until its user has tried to create it."""
        for name in ("name", "step0"):
            if self._editing.mode is Mode.NEW and not self._editing.texts[name]:
                self.errors.pop(name, None)

    def _add(self, faults: list[Fault]) -> None:
        places, texts = self._editing.places, self._editing.texts
        for fault in faults:
            place = self._place_of(fault)
            message = fault.message
            if fault.place is not None:  # It stands at its row, whatever that row's number.
                message = re.sub(r"^(File|Table) input \d+: ", "", message)
            if fault.field == "command" and place in texts and not texts[place].strip():
                message = "This is empty. Write what it should run."
            self.errors.setdefault(place if place in places else "", message)

    def _place_of(self, fault: Fault) -> str:
        texts, step = self._editing.texts, f"step{fault.place or 0}"
        if fault.field == "command":
            return step if step in texts else f"{step}-script_location"
        if fault.field in LOAD_FIELDS:
            return f"{step}-{fault.field}"
        if fault.field in rows.LISTS and fault.place is not None:
            row_names = list(rows.filled_in(texts, fault.field))
            return row_names[fault.place] if fault.place < len(row_names) else fault.field
        return "trigger" if fault.field in ("every", "cron") else fault.field
