"""All that saving a draft would refuse or warn of, found at once and without storing anything."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from querybeat.access import Principal, Right
from querybeat.errors import Denied, Invalid, suggest
from querybeat.metastore import schedules
from querybeat.model import built_in_macros, rendering
from querybeat.model.command import LOAD_FIELDS
from querybeat.model.definition import Definition, Draft
from querybeat.model.schedule import Schedule, ScheduleRef
from querybeat.model.slot import Slot
from querybeat.scheduler.slots import position
from querybeat.service import lookup
from querybeat.service.caller import Caller
from querybeat.service.schedules import (
    delivery,
    links,
    parts,
    proposing,
    validation,
    window_notices,
)
from querybeat.service.schedules.parts import Fault
from querybeat.service.schedules.question_rehearsal import QuestionRehearsal
from querybeat.service.schedules.rehearsal import Rehearsal, about_undeclared

_MOST_UNDECLARED = 10
# What the command needs, to be tried as it will run.
_OF_THE_COMMAND = {"", "cluster", "command", *LOAD_FIELDS}


@dataclass(slots=True)
class SqlFindings:
    """What the clusters said of the SQL."""

    faults: list[Fault] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class Review:
    """Making one asks no cluster, so it is quick enough for every pause in typing."""

    def __init__(self, caller: Caller, draft: Draft, before: Schedule | None) -> None:
        self._caller = caller
        self._before = before
        self._now = caller.now()
        name = before.name if before and draft.name is None else draft.name or ""
        owner = before.owner if before else caller.principal.name
        self._target = ScheduleRef(before.id if before else None, name, owner)
        principal = caller.principal
        if before:
            principal.require(Right.ALTER, before)
        # The right to create may depend on the name. Without it, nothing of the node is looked at.
        self._may_save = before is not None or principal.may(Right.CREATE, self._target)

        whole = position.with_start(draft.definition, before, self._now)
        self.faults: list[Fault] = []
        with _noting(self.faults, "name"):
            self._check_name()
        with _noting(self.faults, "cluster"):
            self._check_cluster(whole)
        self._has_cluster = all(fault.field != "cluster" for fault in self.faults)
        if self._may_save:
            self._note_missing_rights(whole)
        self.sound, found = parts.sound_part(whole, self._check)
        self.faults += found
        self.notices = list(_about_macro_names(whole))
        if before:
            with suppress(Invalid):  # What is left of a faulty draft may have no timetable.
                self.notices += window_notices.about_the_seam(before, self.sound, self._now)
        self._whole = whole

    @property
    def may_try(self) -> bool:
        """The SQL is tried with its owner's rights, so it takes the right to choose it."""
        if self._reads_a_bad_macro or any(fault.field in _OF_THE_COMMAND for fault in self.faults):
            return False
        return self._may_save and self._caller.principal.may(Right.IMPERSONATE, self._target)

    @property
    def _reads_a_bad_macro(self) -> bool:
        text = _all_text(self.sound)
        refused = [macro for macro in self._whole.macros if macro not in self.sound.macros]
        return any(f"${macro.name}$" in text for macro in refused)

    def try_on_clusters(self) -> SqlFindings:
        """The command, and each check and condition by itself. Nothing is run."""
        found = SqlFindings()
        if self.may_try:
            with _noting(found.faults, ""):
                self._try(found)
        return found

    def _try(self, found: SqlFindings) -> None:
        job, slot, owner = self.sound, self._slot(self.sound), self._owner()
        owner.require_job(job)
        strict = self._is_new_work(job)  # As in saving.
        rehearsal = Rehearsal(self._caller, job, owner, slot, self._before)
        with _noting(found.faults, "command", 0, finer=LOAD_FIELDS):
            rehearsal.check_references()
            rehearsal.check_statement(strict=strict)
            rehearsal.check_zones()
        notices = rehearsal.notices
        for option, place, asking in self._each_question():
            with _noting(found.faults, option, place):
                questions = QuestionRehearsal(self._caller, asking, owner, slot)
                notices += questions.notices(strict=strict)
        told = set(about_undeclared(_all_text(job), _macro_names(job)))
        found.notices = [notice for notice in dict.fromkeys(notices) if notice not in told]

    def _each_question(self) -> Iterator[tuple[str, int | None, Definition]]:
        job = self.sound
        bare = replace(job, run_if=None, when_changed=(), checks=(), warn_checks=())
        yield "run_if", None, replace(bare, run_if=job.run_if)
        yield "when_changed", None, replace(bare, when_changed=job.when_changed)
        for check in job.checks:
            yield "checks", self._whole.checks.index(check), replace(bare, checks=(check,))
        for check in job.warn_checks:
            place = self._whole.warn_checks.index(check)
            yield "warn_checks", place, replace(bare, warn_checks=(check,))

    def _check_name(self) -> None:
        caller, name = self._caller, self._target.name
        if self._before and name == self._before.name:
            return
        validation.check_name(name)
        caller.principal.require(Right.CREATE, self._target)
        with caller.store.read() as tx:
            namesake = schedules.named(tx, caller.namespace, name)
        if namesake and namesake.id != self._target.id:
            raise Invalid("Another schedule has this name. Choose a different one.")

    def _check_cluster(self, whole: Definition) -> None:
        is_kept = self._before is not None and self._before.definition.cluster == whole.cluster
        if self._may_save and not is_kept:
            self._owner().require_cluster(whole.cluster)
            bare = Definition(steps=(), trigger=whole.trigger, cluster=whole.cluster)
            self._check_references(bare, Slot(self._now, self._now, self._now))

    def _note_missing_rights(self, whole: Definition) -> None:
        principal, target = self._caller.principal, self._target
        is_new_work = self._is_new_work(whole)
        with _noting(self.faults, "notify"):
            delivery.require_reader(
                principal, whole.notification, self._before, target, is_new_work=is_new_work
            )
        if is_new_work and self._has_cluster:
            with _noting(self.faults, ""):
                principal.require(Right.IMPERSONATE, target)
                self._owner().require_job(whole)

    def _is_new_work(self, definition: Definition) -> bool:
        return self._before is None or proposing.powers_differ(self._before, definition)

    def _check(self, definition: Definition) -> None:
        validation.check_definition(definition)
        delivery.check(definition)
        slot = self._slot(definition)
        rendering.macro_values(definition, slot, 0, self._now)
        if self._may_save:
            self._check_upstreams(definition)
            if self._has_cluster:
                self._check_references(definition, slot)

    def _check_references(self, definition: Definition, slot: Slot) -> None:
        principal = self._caller.principal
        Rehearsal(self._caller, definition, principal, slot, self._before).check_references()

    def _check_upstreams(self, definition: Definition) -> None:
        caller, before = self._caller, self._before
        known = before.definition.after if before else ()
        if not (added := [name for name in definition.after if name not in known]):
            return
        with caller.store.read() as tx:
            for name in added:
                found = schedules.named(tx, caller.namespace, name)
                if found is None:
                    raise Invalid(str(lookup.no_such_schedule(tx, caller, name)))
                caller.principal.require(Right.READ, found)
            if before:
                links.refuse_cycles(tx, caller, [replace(before, definition=definition)])

    def _slot(self, definition: Definition) -> Slot:
        return position.slot_at(definition, position.first_slot(definition, self._now) or self._now)

    def _owner(self) -> Principal:
        return proposing.owner_principal(self._caller, self._target.owner)


def _about_macro_names(definition: Definition) -> Iterator[str]:
    known = _macro_names(definition)
    for name in rendering.undeclared(_all_text(definition), known)[:_MOST_UNDECLARED]:
        yield f"${name}$ is no macro, so it would stay as it is. {suggest(name, known)}"


def _macro_names(definition: Definition) -> dict[str, str]:
    declared = (macro.name for macro in definition.macros)
    return dict.fromkeys([*built_in_macros.NAMES, *declared], "")


def _all_text(definition: Definition) -> str:
    return "\n".join(rendering.all_texts(definition))


@contextmanager
def _noting(
    faults: list[Fault], option: str, place: int | None = None, finer: tuple[str, ...] = ()
) -> Iterator[None]:
    try:
        yield
    except (Invalid, Denied) as error:
        faults.append(Fault.of(error, option, place, finer))
