"""What each statement asks for. The service decides whether it may happen."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Flag, auto
from typing import Protocol

from querybeat.model.command import Step
from querybeat.model.definition import Definition, Draft
from querybeat.model.folders import FolderRight
from querybeat.sql.grammar.options import Options, apply_options, shared_dialect
from querybeat.sql.grammar.triggers import Timing
from querybeat.timing.zones import resolve_instant


class Alteration(Protocol):
    """One clause's effect on a definition."""

    def apply(self, definition: Definition) -> Definition: ...


@dataclass(frozen=True, slots=True)
class SetOptions:
    options: Options

    def apply(self, definition: Definition) -> Definition:
        return apply_options(definition, self.options)


@dataclass(frozen=True, slots=True)
class SetEnd:
    end: datetime | None  # As written.

    def apply(self, definition: Definition) -> Definition:
        end = self.end and resolve_instant(self.end, definition.time_zone)
        return replace(definition, end=end)


@dataclass(frozen=True, slots=True)
class SetUpstreams:
    names: tuple[str, ...]

    def apply(self, definition: Definition) -> Definition:
        return replace(definition, after=self.names)


@dataclass(frozen=True, slots=True)
class SetSql:
    """A new statement or script, which is read in the dialect of the one that it replaces.

    A load goes on loading, with this as its query.
    """

    step: Step

    def apply(self, definition: Definition) -> Definition:
        step = replace(self.step, dialect=shared_dialect(definition.steps))
        old, *others = definition.steps
        if old.is_load and not others:
            step = replace(step.loading_like(old), cluster=old.cluster)
        return replace(definition, steps=(step,))


@dataclass(frozen=True, slots=True)
class SetSteps:
    steps: tuple[Step, ...]

    def apply(self, definition: Definition) -> Definition:
        return replace(definition, steps=self.steps)


@dataclass(frozen=True, slots=True)
class _Statement:
    notices: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True, slots=True)
class CreateSchedule(_Statement):
    name: str
    or_replace: bool
    if_not_exists: bool
    owner: str | None
    enabled: bool | None
    timing: Timing
    end: SetEnd | None
    after: tuple[str, ...]
    options: Options
    steps: tuple[Step, ...]

    def draft(self, *, cluster: str, database: str | None) -> Draft:
        """The schedule, made on the connection's cluster and database unless it names others."""
        definition = Definition(
            steps=self.steps,
            trigger=self.timing.trigger,
            after=self.after,
            cluster=cluster,
            database=database,
        )
        definition = apply_options(definition, self.options)
        if "catch_up" not in self.options:
            definition = apply_options(definition, {"catch_up": None})
        if self.timing.start is not None:
            definition = self.timing.apply(definition)
        if self.end is not None:
            definition = self.end.apply(definition)
        return Draft(name=self.name, definition=definition, owner=self.owner, enabled=self.enabled)


@dataclass(frozen=True, slots=True)
class AlterSchedule(_Statement):
    """A new owner, or a change to the definition."""

    name: str
    owner: str | None = None
    changes: tuple[Alteration, ...] = ()

    def apply(self, definition: Definition) -> Definition:
        for change in self.changes:
            definition = change.apply(definition)
        return definition


@dataclass(frozen=True, slots=True)
class SetEnabled(_Statement):
    name: str
    enabled: bool


@dataclass(frozen=True, slots=True)
class ExecuteSchedule(_Statement):
    name: str


@dataclass(frozen=True, slots=True)
class ResetWatermark(_Statement):
    name: str
    value: str | None


@dataclass(frozen=True, slots=True)
class RenameSchedule(_Statement):
    name: str
    new_name: str


class BackfillMode(Flag):
    """With neither flag, the slots that are missing or failed are run."""

    OWED = 0
    ALL = auto()
    DRY_RUN = auto()


@dataclass(frozen=True, slots=True)
class BackfillSchedule(_Statement):
    """The two times are to be read in the schedule's zone. The end is excluded."""

    name: str
    start_text: str
    end_text: str
    mode: BackfillMode


@dataclass(frozen=True, slots=True)
class DropSchedule(_Statement):
    name: str
    if_exists: bool
    force: bool = False


@dataclass(frozen=True, slots=True)
class ShowSchedules(_Statement):
    pattern: str | None


@dataclass(frozen=True, slots=True)
class ShowCreate(_Statement):
    name: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeFolderGrants(_Statement):
    location: str
    rights: frozenset[FolderRight]
    users: tuple[str, ...]
    groups: tuple[str, ...]
    everyone: bool
    revokes: bool


@dataclass(frozen=True, slots=True)
class ShowFolders(_Statement):
    pass


ScheduleStatement = (
    CreateSchedule
    | AlterSchedule
    | SetEnabled
    | ExecuteSchedule
    | ResetWatermark
    | RenameSchedule
    | BackfillSchedule
    | DropSchedule
    | ShowSchedules
    | ShowCreate
    | ChangeFolderGrants
    | ShowFolders
)


def command_text(statement: ScheduleStatement) -> str:
    """The SQL that a statement schedules, to find it in the script. Empty if it sets none."""
    if isinstance(statement, CreateSchedule):
        return statement.steps[0].text
    changes = statement.changes if isinstance(statement, AlterSchedule) else ()
    return next((change.step.text for change in changes if isinstance(change, SetSql)), "")
