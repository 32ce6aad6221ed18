"""The worksheet's form. It holds the database and the settings, so each tab has its own."""

from dataclasses import dataclass, field

from starlette.datastructures import QueryParams

from querybeat.errors import Invalid, suggest
from querybeat.model.command import Dialect
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.model.sheet import Setup
from querybeat.service.statements import carrying


@dataclass(frozen=True, slots=True)
class SheetForm:
    sql: str = ""
    setup: Setup = field(default_factory=Setup)

    @classmethod
    def posted(cls, form: QueryParams) -> "SheetForm":
        dialect = form.get("dialect", Dialect.HIVE)
        if dialect not in list(Dialect):
            raise Invalid(f"There is no such dialect. {suggest(dialect[:80], Dialect)}")
        setup = Setup(
            cluster=form.get("cluster") or DEFAULT_CLUSTER,
            dialect=Dialect(dialect),
            database=form.get("database", "").strip() or None,
            settings=tuple(form.getlist("setting")),
        )
        return cls(form.get("sql", ""), setup)

    def as_schedule(self) -> dict[str, str]:
        """The texts of the schedule editor's fields."""
        setup = self.setup
        return {
            "step0": carrying.with_settings(self.sql, setup),
            "cluster": setup.cluster,
            "database": setup.database or "",
            "dialect": setup.dialect,
        }
