"""Turns questions about tables and schedules into Ranger's requests."""

from collections.abc import Mapping
from dataclasses import dataclass

from querybeat.access.ranger.deciding import Service
from querybeat.metastore.db.clock import Clock
from querybeat.model.identity import Identity, TableAccess


class Guard:
    """One service's decisions for one user. With no policies at hand, it denies everything."""

    def __init__(
        self, name: str, service: Service | None, identity: Identity, clock: Clock
    ) -> None:
        self._name = name
        self._service = service
        self._subject = service.subject(identity) if service else None
        self._clock = clock

    def _refusal(self, access: str, resource: Mapping[str, str], owner: str | None) -> str | None:
        reason: str | None = "its policies have not been downloaded yet (see the node's log)"
        if self._service and self._subject:
            now = self._clock.now()
            reason = self._service.refusal(self._subject, access, resource, owner, now)
        if reason is None:
            return None
        what = ".".join(resource.values())
        return f"Ranger service '{self._name}' refuses '{access}' on {what}: {reason}."


class TableGuard(Guard):
    def refusal(self, access: TableAccess) -> str | None:
        reasons = (self._refusal(access.action, each, access.owner) for each in _resources(access))
        return next(filter(None, reasons), None)


def _resources(access: TableAccess) -> list[dict[str, str]]:
    if access.url is not None:
        return [{"url": access.url}]
    database = {"database": access.database or ""}
    if access.table is None:
        return [database]
    table = {**database, "table": access.table}
    return [{**table, "column": column} for column in access.columns] or [table]


class ScheduleGuard(Guard):
    def refusal(self, access: str, namespace: str, schedule: str, owner: str) -> str | None:
        return self._refusal(access, {"namespace": namespace, "schedule": schedule}, owner)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Policies:
    """The latest downloads. Each change makes a new one."""

    clock: Clock
    namespace: str
    hive_service: str | None = None
    schedule_service: str | None = None
    services: Mapping[str, Service | None]

    def for_tables(self, identity: Identity) -> TableGuard | None:
        name = self.hive_service
        return TableGuard(name, self.services[name], identity, self.clock) if name else None

    def for_schedules(self, identity: Identity) -> ScheduleGuard | None:
        name = self.schedule_service
        return ScheduleGuard(name, self.services[name], identity, self.clock) if name else None
