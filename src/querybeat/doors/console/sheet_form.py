"""The worksheet's form. It holds the database and the settings, so each tab has its own."""

from dataclasses import dataclass, field

from starlette.datastructures import QueryParams

from querybeat.errors import Invalid, suggest
from querybeat.model.command import Dialect
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.model.sheet import Setup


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
