"""SET and RESET, and the variables that `${name}` stands for."""

import re
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass

from querybeat.engines.protocol import StatementFailed
from querybeat.model.result import Result
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.queries.plan import NULLS_LAST
from querybeat.warehouse.statements.base import DONE, Statement, notice, text_rows
from querybeat.warehouse.statements.idle_settings import notice_for
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.views.answering import REWRITING
from querybeat.warehouse.views.rebuilding import INCREMENTAL
from querybeat.warehouse.work import Work

_DYNAMIC = "hive.exec.dynamic.partition"
_MODE = "hive.exec.dynamic.partition.mode"
_IGNORES_MISSING = "hive.exec.drop.ignorenonexistent"
_SUBSTITUTES = "hive.variable.substitute"
# The settings that take effect, each with its values. The first is the default.
_CHOICES = {
    REWRITING: ("true", "false"),
    INCREMENTAL: ("true", "false"),
    NULLS_LAST: ("false", "true"),
    _DYNAMIC: ("true", "false"),
    _MODE: ("nonstrict", "strict"),
    _IGNORES_MISSING: ("true", "false"),
    _SUBSTITUTES: ("true", "false"),
}
_ZONES = ("hive.local.time.zone", "spark.sql.session.timeZone")
_VARIABLE = re.compile(r"\$\{([^}$\s]+)\}")


@dataclass(frozen=True)
class Set(Statement):
    """With no value it shows the setting, and with no key it shows them all."""

    key: str
    value: str | None

    @classmethod
    def read(cls, reader: Reader) -> "Set":
        if reader.sees("ROLE", "TIME ZONE"):
            raise unsupported("SET ROLE and SET TIME ZONE")
        reader.accept("SESSION")
        key, equals, value = (part.strip() for part in reader.rest().partition("="))
        key = "" if key == "-v" else key.removeprefix("hiveconf:")
        if re.search(r"\s", key) or (equals and not key):
            raise StatementFailed("Write SET name=value, or SET name to see a value.")
        if equals and key in _CHOICES and value.lower() not in _CHOICES[key]:
            raise StatementFailed(f"{key} must be {' or '.join(_CHOICES[key])}, not '{value}'.")
        if equals and key in _ZONES and value.strip("'\"").upper() not in ("UTC", "GMT"):
            raise unsupported("a session time zone other than UTC")
        return cls(key, value if equals else None)

    @property
    def needs_snapshot(self) -> bool:
        return False

    def apply(self, settings: MutableMapping[str, str]) -> None:
        if self.value is not None:
            settings[self.key] = self.value

    def run(self, work: Work) -> Result:
        self.apply(work.session.settings)
        if self.value is None:
            known = {key: values[0] for key, values in _CHOICES.items()} | work.session.settings
            if (variable := f"hivevar:{self.key}") in known:
                known[self.key] = known[variable]
            keys = [self.key] if self.key else sorted(known)
            lines = (f"{k}={known[k]}" if k in known else f"{k} is undefined" for k in keys)
            return text_rows("set", ((line,) for line in lines))
        is_idle = "." in self.key and self.key not in (*_CHOICES, *_ZONES) and ":" not in self.key
        if is_idle and (text := notice_for(self.key, self.value)):
            return notice(text)
        return DONE


@dataclass(frozen=True)
class Reset(Statement):
    keys: Sequence[str]  # Empty for all.

    @classmethod
    def read(cls, reader: Reader) -> "Reset":
        return cls([key for key in reader.rest().split() if key != "-d"])

    @property
    def needs_snapshot(self) -> bool:
        return False

    def apply(self, settings: MutableMapping[str, str]) -> None:
        for key in self.keys or [key for key in settings if not key.startswith("hivevar:")]:
            settings.pop(key, None)

    def run(self, work: Work) -> Result:
        self.apply(work.session.settings)
        return DONE


def substituted(text: str, settings: Mapping[str, str]) -> str:
    """As in Hive, a variable that has no value stays as it is. The environment is never read."""

    def value(found: re.Match[str]) -> str:
        keys = (f"hivevar:{found[1]}", found[1].removeprefix("hiveconf:"))
        return next((settings[key] for key in keys if key in settings), found[0])

    return text if settings.get(_SUBSTITUTES, "").lower() == "false" else _VARIABLE.sub(value, text)


def ignores_missing(work: Work) -> bool:
    return work.session.settings.get(_IGNORES_MISSING, "").lower() != "false"


def require_dynamic_partitions(work: Work, *, any_static: bool) -> None:
    settings = work.session.settings
    if settings.get(_DYNAMIC, "").lower() == "false":
        raise StatementFailed(f"Give every partition column a value, or SET {_DYNAMIC}=true.")
    if settings.get(_MODE, "").lower() == "strict" and not any_static:
        raise StatementFailed(f"Give one partition column a value, or SET {_MODE}=nonstrict.")
