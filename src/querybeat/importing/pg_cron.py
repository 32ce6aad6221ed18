"""Translates a row of pg_cron's `cron.job`."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from querybeat.errors import Invalid
from querybeat.importing.entry import Entry, name_or_id, without_macros
from querybeat.model.command import Step
from querybeat.model.definition import Definition
from querybeat.sql.grammar.triggers import parse_trigger, unix_cron
from querybeat.timing.trigger import Trigger

_SECONDS = re.compile(r"\s*([0-9]{1,9})\s*seconds?\s*", re.IGNORECASE)
# pg_cron counts seconds from whenever it last started. A fixed start keeps two imports alike.
_SECONDS_COUNT_FROM = datetime(2026, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class PgCronJob:
    id: int
    name: str | None
    schedule: str
    command: str
    host: str
    port: int
    database: str
    user: str
    active: bool

    def entry(self) -> Entry:
        return Entry(
            place=f"job {self.id} ({self.name})" if self.name else f"job {self.id}",
            name=name_or_id(self.name, "pg_cron", self.id),
            key=str(self.id),
            original=f"{self.schedule}\n{self.command}",
            notes=[] if self.active else ["It is inactive in pg_cron too."],
        )

    def definition(self, cluster: str, time_zone: str) -> Definition:
        trigger, start = self._timing()
        steps = (Step(text=self.command),)
        return without_macros(
            Definition(
                steps=steps, trigger=trigger, start=start, cluster=cluster, time_zone=time_zone
            )
        )

    def _timing(self) -> tuple[Trigger, datetime | None]:
        if seconds := _SECONDS.fullmatch(self.schedule):
            count = int(seconds[1])
            # As a cron, a count that does not divide the minute would start again each minute.
            start = _SECONDS_COUNT_FROM if count and 60 % count else None
            return parse_trigger(f"EVERY {count} SECONDS", has_start=bool(start)), start
        fields = self.schedule.split()
        if len(fields) > 5:
            raise Invalid(
                f"pg_cron reads only the first five fields of '{self.schedule[:100]}', which may "
                "not be what was meant. Give it five."
            )
        if fields[2:3] == ["$"]:
            fields[2] = "L"
        return unix_cron(" ".join(fields)), None
