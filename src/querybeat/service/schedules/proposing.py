"""Checks a draft, slowly, and makes the proposal that `saving` stores."""

from dataclasses import replace
from datetime import datetime

from querybeat.access import Principal, Right
from querybeat.engines.protocol import MissingTable
from querybeat.errors import Denied, Invalid, NotFound, QuerybeatError
from querybeat.model import rendering, slot_use
from querybeat.model.definition import CatchUpSource, Definition, Draft
from querybeat.model.schedule import Schedule, ScheduleRef
from querybeat.model.slot import SlotUse
from querybeat.scheduler.slots import position
from querybeat.service.caller import Caller
from querybeat.service.schedules import delivery, links, validation, window_notices
from querybeat.service.schedules.question_rehearsal import QuestionRehearsal
from querybeat.service.schedules.rehearsal import Rehearsal
from querybeat.service.schedules.saving import Proposal
from querybeat.service.schedules.script_files import ScriptFiles

# Whoever changes one of these chooses what is done with the owner's rights.
_POWERS = (
    *("steps", "macros", "cluster", "database", "wait_for_files", "wait_for_tables"),
    *("checks", "warn_checks", "run_if", "when_changed"),
)


def propose(
    caller: Caller,
    draft: Draft,
    before: Schedule | None,
    *,
    strict: bool,
    scripts: ScriptFiles | None = None,
) -> Proposal:
    """With `strict`, a statement that its engine rejects is refused. Without, it is a notice."""
    scripts = scripts or ScriptFiles(caller.node.scripts)
    name = before.name if before and draft.name is None else draft.name
    owner_name = _owner_name(caller, draft, before)
    after = ScheduleRef(before.id if before else None, name or "", owner_name)
    _require_rights(caller, draft, before, after)
    if name is not None and not (before and name in (before.name, str(before.id))):
        validation.check_name(name)

    now = caller.now()
    definition = position.with_start(draft.definition, before, now)
    validation.check_definition(definition)
    definition = with_catch_up(definition, before, scripts, now)
    if (digests := scripts.digests(definition)) != definition.script_digests:
        definition = replace(definition, script_digests=digests)
    delivery.check(definition)
    notices = _notices_about_catch_up(definition, before)
    notices += delivery.notices(definition, before)
    if draft.definition.catch_up_source is CatchUpSource.PENDING and _has_unread_script(definition):
        notices.append("Its script could not be read and may use its window, so catch_up is 'all'.")
    if before:
        notices += position.check_new_start(before, definition, now, limit=draft.limit_start)
        notices += window_notices.about_the_seam(before, definition, now)
        notices += links.notices_about_successors(caller, before, definition)
    is_new_work = not before or before.owner != owner_name or powers_differ(before, definition)
    delivery.require_reader(
        caller.principal, definition.notification, before, after, is_new_work=is_new_work
    )
    resumes = before is not None and not before.enabled and draft.enabled
    owner = owner_principal(caller, owner_name) if is_new_work or resumes else caller.principal
    if before is None or definition != before.definition or is_new_work:
        slot = position.slot_at(definition, position.first_slot(definition, now) or now)
        rehearsal = Rehearsal(caller, definition, owner, slot, before, scripts)
        rehearsal.check_references()
        if is_new_work:
            owner.require_job(definition)
            rehearsal.check_statement(strict=strict)
            notices += QuestionRehearsal(caller, definition, owner, slot).notices(strict=strict)
        if is_new_work or (before and before.definition.time_zone != definition.time_zone):
            rehearsal.check_zones()
        notices += rehearsal.notices
    complete = Draft(name=name, definition=definition, owner=owner_name, enabled=draft.enabled)
    return Proposal(before, complete, tuple(notices))


def propose_declared(
    caller: Caller, draft: Draft, before: Schedule | None, scripts: ScriptFiles | None = None
) -> Proposal:
    """Files may reach a new server before their tables do, so a missing table is only a notice."""
    try:
        return propose(caller, draft, before, strict=True, scripts=scripts)
    except MissingTable:
        return propose(caller, draft, before, strict=False, scripts=scripts)


def with_catch_up(
    definition: Definition, before: Schedule | None, scripts: ScriptFiles, now: datetime
) -> Definition:
    """Read its scripts, and settle its `catch_up` and who decided it. It must have its start."""
    if definition.catch_up_source is CatchUpSource.UNRECORDED:
        # Judged by the stored command, since this edit may be what makes it read its window.
        was_chosen = slot_use.chose_to_skip(before.definition if before else definition)
        source = CatchUpSource.USER if was_chosen else CatchUpSource.DEFAULT
        definition = replace(definition, catch_up_source=source)
    if (use := _use_by_scripts(definition, scripts, now)) is not definition.scripts_use:
        definition = replace(definition, scripts_use=use)
    return slot_use.with_default_catch_up(definition)


def _use_by_scripts(definition: Definition, scripts: ScriptFiles, now: datetime) -> SlotUse | None:
    """None if there are none, or one cannot be read. It may be there by the time of a run."""
    steps = slot_use.scripts_of(definition)
    if not steps:
        return None
    try:
        values = rendering.macro_values(definition, position.manual_slot(definition, now), 0, now)
        texts = [scripts.text(step.script_location or "", values) for step in steps]
    except QuerybeatError:
        return None
    return slot_use.of_texts(texts, definition.macros)


def _notices_about_catch_up(definition: Definition, before: Schedule | None) -> list[str]:
    use = slot_use.of(definition)
    if not slot_use.skips_by_default(definition) or use is SlotUse.NONE:
        return []
    if use is SlotUse.WINDOW:
        reads = "may read" if _has_unread_script(definition) else "reads"
        return [
            f"Its command {reads} its window, but catch_up is 'latest', so an outage leaves a gap, "
            "with an alert. Set catch_up = 'all' to run every slot, or 'latest' to accept gaps."
        ]
    if before and not powers_differ(before, definition):
        return []
    return [
        "Its command reads its slot's time, and catch_up is 'latest', so after an outage only the "
        "newest slot runs. Set catch_up = 'all' if every slot must run."
    ]


def _has_unread_script(definition: Definition) -> bool:
    return bool(slot_use.scripts_of(definition)) and definition.scripts_use is None


def _owner_name(caller: Caller, draft: Draft, before: Schedule | None) -> str:
    if draft.owner is None:
        return before.owner if before else caller.principal.name
    try:
        return caller.node.access.directory().users.get(draft.owner).name
    except NotFound as error:
        raise Invalid(f"{error} `querybeat user add` makes one.", field="owner") from None


def owner_principal(caller: Caller, name: str) -> Principal:
    if name == caller.principal.name:
        return caller.principal
    try:
        return caller.node.access.principal(name)
    except Denied as error:
        raise Invalid(f"{error} Or give the schedule another owner.", field="owner") from None


def _require_rights(
    caller: Caller, draft: Draft, before: Schedule | None, after: ScheduleRef
) -> None:
    principal = caller.principal
    if before is None:
        principal.require(Right.CREATE, after)
        principal.require(Right.IMPERSONATE, after)
        return
    principal.require(Right.ALTER, before)
    before.refuse_if_dropped()
    if after.name != before.name:
        principal.require(Right.CREATE, after)
    if after.owner != before.owner:
        principal.require(Right.MANAGE, before)
    if after.owner != before.owner or powers_differ(before, draft.definition):
        principal.require(Right.IMPERSONATE, after)


def powers_differ(before: Schedule, definition: Definition) -> bool:
    return any(getattr(before.definition, name) != getattr(definition, name) for name in _POWERS)
