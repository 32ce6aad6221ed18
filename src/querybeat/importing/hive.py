"""Translates a row of Hive's `information_schema.scheduled_queries`."""

import re
from dataclasses import dataclass

from querybeat.importing.entry import Entry, name_or_id, without_macros
from querybeat.model.command import Step
from querybeat.model.definition import Definition
from querybeat.timing.cron_fields import MONTH_NAMES
from querybeat.timing.trigger import Cron

_RANGE = re.compile(r"(\w+)-(\w+)(?:/\d+)?")
_FIELDS_BEFORE_WEEKDAY = 5


@dataclass(frozen=True, slots=True)
class HiveQuery:
    id: int
    name: str
    enabled: bool
    namespace: str
    schedule: str
    user: str
    query: str
    next_execution: int | None  # In seconds since 1970.

    def entry(self) -> Entry:
        notes = [] if self.enabled else ["It is disabled in Hive too."]
        if self._as_hive_fires() != self.schedule:
            notes.append(
                f"In '{self.schedule}' Hive fires only at the first value of a range that wraps "
                "around, so the rest of the range is left out."
            )
        return Entry(
            place=f"'{self.name}' in namespace '{self.namespace}'",
            name=name_or_id(self.name, "hive", self.id),
            key=str(self.id),
            original=f"{self.schedule}\n{self.query}",
            notes=notes,
        )

    def definition(self, cluster: str, time_zone: str) -> Definition:
        steps, trigger = (Step(text=self.query),), Cron(self._as_hive_fires())
        return without_macros(
            Definition(steps=steps, trigger=trigger, cluster=cluster, time_zone=time_zone)
        )

    def _as_hive_fires(self) -> str:
        written = self.schedule.split()
        fields = [_RANGE.sub(_without_wrap, text) for text in written[:_FIELDS_BEFORE_WEEKDAY]]
        fields += written[_FIELDS_BEFORE_WEEKDAY:]
        return self.schedule if fields == written else " ".join(fields)


def _without_wrap(found: re.Match[str]) -> str:
    first, last = _number(found[1]), _number(found[2])
    wraps = first is not None and last is not None and last < first
    return found[1] if wraps else found[0]


def _number(text: str) -> int | None:
    if text.upper() in MONTH_NAMES:
        return MONTH_NAMES.index(text.upper()) + 1
    return int(text) if text.isdecimal() else None
